"""The weights of an exported network, as training takes them: the reverse of `export`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from cbir_nav.errors import CbirNavError
from cbir_nav.segmentation.network import NetworkModel
from cbir_nav.training.mobilenet.backbone import Conv
from cbir_nav.training.segmentation.architecture import class_scores, features
from cbir_nav.training.segmentation.export import NETWORK, caution

# The root mean square of trained kernels, to which the optimizer's rates are suited.
_BACKBONE_SIZE, _DECODER_SIZE = 0.04, 0.08
_NEW_CLASS_BIAS = -2.0


class Start:
    """A network to go on training from."""

    def __init__(self, path: Path) -> None:
        if path.is_file() and NETWORK.recognises and not NETWORK.recognises(path):
            raise CbirNavError(
                f"{path} was not written by `train network`, so cannot be trained on"
            )
        self.classes = NetworkModel(path).classes
        self._path = path

    def weights(self, classes: Sequence[str]) -> dict[str, np.ndarray]:
        """For `classes`, which include its own. It labels as it did, and sees no new class yet."""
        layers = _Unfolding(_convolutions(self._path))
        features(layers, None)
        class_scores(layers, None, len(self.classes))
        weights, rows = layers.weights, [classes.index(name) for name in self.classes]
        old_kernel = weights["decoder.classes.weight"]
        kernel = np.zeros((len(classes), *old_kernel.shape[1:]), np.float32)
        kernel[:] = old_kernel.mean(0)
        bias = np.full(len(classes), _NEW_CLASS_BIAS, np.float32)
        kernel[rows] = old_kernel
        bias[rows] = weights["decoder.classes.bias"] - caution(self.classes)
        return weights | {"decoder.classes.weight": kernel, "decoder.classes.bias": bias}


def _convolutions(path: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    graph = onnx.load(path).graph
    arrays = {t.name.removesuffix("_half"): numpy_helper.to_array(t) for t in graph.initializer}
    for node in graph.node:
        if node.op_type == "Conv":
            yield arrays[node.input[1]].astype(np.float32), arrays[node.input[2]].astype(np.float32)


class _Unfolding:
    """Walks the architecture, and splits each exported convolution into a kernel and a norm."""

    def __init__(self, convolutions: Iterator[tuple[np.ndarray, np.ndarray]]) -> None:
        self._convolutions = convolutions
        self.weights: dict[str, np.ndarray] = {}

    def conv(self, x: None, layer: Conv) -> None:
        kernel, bias = next(self._convolutions)
        if layer.norm is None:
            self.weights |= {f"{layer.name}.weight": kernel, f"{layer.name}.bias": bias}
            return
        size = _DECODER_SIZE if layer.name.startswith("decoder") else _BACKBONE_SIZE
        gain = np.maximum(np.sqrt(np.square(kernel).mean((1, 2, 3))) / size, 1e-6)
        self.weights |= {
            f"{layer.name}.weight": kernel / gain[:, None, None, None],
            f"{layer.norm}.running_mean": np.zeros_like(gain),
            f"{layer.norm}.running_var": gain**-2 - 1e-5,
            f"{layer.norm}.weight": np.ones_like(gain),
            f"{layer.norm}.bias": bias,
        }

    def add(self, x: None, y: None) -> None: ...
    def multiply(self, x: None, y: None) -> None: ...
    def doubled(self, x: None) -> None: ...
    def local_mean(self, x: None, side: int) -> None: ...
