"""Running an ONNX model, within the thread cap and on an accelerator where there is one."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.threads import loading, reuses_memory, thread_count

# Best first. TensorRT is left out because it compiles for minutes at every start.
PROVIDERS = (
    "CUDAExecutionProvider",
    "MIGraphXExecutionProvider",
    "ROCMExecutionProvider",
    "OpenVINOExecutionProvider",
    "CPUExecutionProvider",
)


class Network:
    """One model, ready to run from any thread."""

    def __init__(
        self, path: Path, *, threads: int | None = None, sizes: Mapping[str, int] | None = None
    ) -> None:
        """`sizes` fixes named axes, so that what depends only on them is computed once."""
        import onnxruntime

        if not path.is_file():
            raise CbirNavError(f"cannot read the model {path}: there is no such file")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or thread_count()
        options.log_severity_level = 4  # Failures come as exceptions; do not print them as well.
        # A spinning thread takes its core from the other nodes between frames.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if reuses_memory():
            _share_pool(options)
        for axis, size in (sizes or {}).items():
            options.add_free_dimension_override_by_name(axis, size)
        present = [name for name in PROVIDERS if name in onnxruntime.get_available_providers()]
        try:
            # Falling back prints to standard output, and is of no use with only the CPU.
            with loading():
                self._session = session = onnxruntime.InferenceSession(
                    str(path), options, providers=present, enable_fallback=len(present) > 1
                )
            self.inputs: dict[str, list[Any]] = {i.name: i.shape for i in session.get_inputs()}
            self.outputs: dict[str, list[Any]] = {o.name: o.shape for o in session.get_outputs()}
            self.metadata: dict[str, str] = session.get_modelmeta().custom_metadata_map
        except Exception as error:  # onnxruntime's errors have no other base class.
            raise CbirNavError(
                f"{path} is damaged, or is not an ONNX model: {_one_line(error)}"
            ) from error
        self.path = path

    def run(self, *arrays: np.ndarray) -> list[np.ndarray]:
        """Every output, for the inputs in the model's order."""
        try:
            return self._session.run(None, dict(zip(self.inputs, arrays, strict=True)))
        except Exception as error:
            given = ", ".join(f"{array.dtype} {list(array.shape)}" for array in arrays)
            raise CbirNavError(
                f"the model {self.path} takes {self.inputs} and failed on {given}: "
                f"{_one_line(error)}"
            ) from error


def _share_pool(options: Any) -> None:
    """One pool of working memory for all models, in place of 15 to 20 MB each.

    With no pool at all, glibc's heap would grow without end: it seldom reuses aligned blocks.
    """
    with loading():
        _register_pool()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.enable_mem_pattern = False  # Or each model would take a block of its own from it.


@functools.cache
def _register_pool() -> None:
    import onnxruntime as ort

    kind = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    ort.create_and_register_allocator(kind, ort.OrtArenaCfg({"arena_extend_strategy": 1}))


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
