"""Pretrained weights from huggingface.co, fetched once and kept as ONNX models."""

import hashlib
import logging
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path, cache_folder, can_write, writable_cache

if TYPE_CHECKING:
    from onnx import ModelProto

_FILE = "model.safetensors"

_log = logging.getLogger("cbir_nav")


@dataclass(frozen=True)
class Pretrained:
    """The `model.safetensors` of a repository at one commit, and that file's SHA-256."""

    repository: str
    revision: str
    sha256: str

    @property
    def local_path(self) -> Path:
        """Where a user can put the file on a machine with no internet."""
        return cache_folder() / self.repository / _FILE

    def weights(self) -> dict[str, np.ndarray]:
        """The named arrays, downloaded unless they are on this machine."""
        from safetensors.numpy import load

        path = self.local_path if os.access(self.local_path, os.R_OK) else self._download()
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise CbirNavError(
                f"{path.resolve()} is damaged, or is another version: delete it and try again"
            )
        return load(content)

    def _download(self) -> Path:
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        held = try_to_load_from_cache(self.repository, _FILE, revision=self.revision)
        if isinstance(held, str):
            return Path(held)
        folder = None if can_write(Path(constants.HF_HUB_CACHE)) else writable_cache() / "hub"
        try:
            return Path(
                hf_hub_download(self.repository, _FILE, revision=self.revision, cache_dir=folder)
            )
        # No connection is an OSError, but one that breaks half-way is the HTTP library's own
        # error, and huggingface_hub has changed that library between releases.
        except Exception as error:
            raise CbirNavError(
                f"cannot download {self.repository} ({_cause(error)}): save "
                f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{_FILE} as "
                f"{self.local_path}, or set CBIR_NAV_CACHE to a copy of the cache folder of a "
                "machine that has run this"
            ) from error


def _cause(error: BaseException) -> str:
    """The hub reports no connection, offline mode and most HTTP errors as one wrapping error."""
    from huggingface_hub.errors import LocalEntryNotFoundError

    if isinstance(error, LocalEntryNotFoundError):
        error = error.__cause__ or error
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    return " ".join(str(error).split()) or type(error).__name__


def built_model(
    name: str, source: Pretrained, build: Callable[[dict[str, np.ndarray]], "ModelProto"]
) -> Path:
    """The cached ONNX file that `build` makes of the weights. A changed graph needs a new name.

    The file's name ends in its checksum: a model with a damaged weight would load, and see nothing.
    """
    stem = f"{name}-{source.revision[:8]}"
    if path := _find(stem, cache_folder()) or _find(stem, writable_cache()):
        return path
    _log.info("Preparing %s, which happens once", source.repository)
    content = build(source.weights()).SerializeToString()
    with atomic_path(path := writable_cache() / _name_for(stem, content)) as scratch:
        scratch.write_bytes(content)
    return path


def _find(stem: str, folder: Path) -> Path | None:
    held = folder.glob(f"{stem}-*.onnx") if os.access(folder, os.R_OK) else ()
    return next((path for path in held if path.name == _name_for(stem, path.read_bytes())), None)


def _name_for(stem: str, content: bytes) -> str:
    return f"{stem}-{zlib.crc32(content):08x}.onnx"
