"""ResNet-50 as ONNX nodes, in floating point or wholly in 8 bits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cbir_nav.networks.graph import Graph, Value

_BLOCKS = (3, 4, 6, 3)


class Resnet:
    """Adds the network to a graph.

    `ranges` gives the least and greatest value to expect of each result, by name. With them all
    arithmetic is in 8 bits. Without, it is in floating point, and `results` serves to measure them.
    """

    def __init__(
        self, graph: Graph, prefix: str, ranges: Mapping[str, Sequence[float]] | None = None
    ) -> None:
        self._graph, self._prefix, self._ranges = graph, prefix, ranges
        self.results: dict[str, str] = {}
        self._grids: dict[str, tuple[float, np.ndarray]] = {}

    def features(self, image: str) -> str:
        """The 2,048 channels at a 32nd of the size of a normalized picture."""
        if self._ranges is None:
            self.results["image"] = x = image
        else:
            # onnxruntime's fast kernel needs channels in fours. The fourth gets no weight.
            padded = self._graph.op("Gather", image, [0, 1, 2, 0], axis=1)
            x = self._quantized("image", "QuantizeLinear", padded)
        stem = self._conv(x, "conv1", "bn1", stride=2)
        x = self._graph.op("MaxPool", stem, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        if self._ranges is not None:
            self._grids[x] = self._grids[stem]
        for stage, blocks in enumerate(_BLOCKS, 1):
            for block in range(blocks):
                x = self._block(x, f"layer{stage}.{block}", 2 if stage > 1 and not block else 1)
        return x if self._ranges is None else self._graph.op("DequantizeLinear", *self._operand(x))

    def _block(self, x: str, name: str, stride: int) -> str:
        y = self._conv(x, f"{name}.conv1", f"{name}.bn1")
        y = self._conv(y, f"{name}.conv2", f"{name}.bn2", stride=stride)
        y = self._conv(y, f"{name}.conv3", f"{name}.bn3", relu=False)
        if name.endswith(".0"):
            skip = f"{name}.downsample"
            x = self._conv(x, f"{skip}.0", f"{skip}.1", stride=stride, relu=False)
        if self._ranges is None:
            self.results[name] = self._graph.op("Relu", self._graph.op("Add", x, y))
            return self.results[name]
        operands = *self._operand(x), *self._operand(y)
        return self._quantized(name, "QLinearAdd", *operands, domain="com.microsoft")

    def _conv(self, x: str, name: str, norm: str, *, stride: int = 1, relu: bool = True) -> str:
        graph, layer, norm = self._graph, self._prefix + name, self._prefix + norm
        if self._ranges is None:
            x = graph.conv(x, layer, stride=stride, norm=norm)
            self.results[name] = graph.op("Relu", x) if relu else x
            return self.results[name]
        weights = graph.weights
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        weight = weights[f"{layer}.weight"] * gain[:, None, None, None]
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
        steps, step = _seven_bits(weight)
        steps = np.pad(steps, [(0, 0), (0, -steps.shape[1] % 4), (0, 0), (0, 0)])
        unit = step * self._grids[x][0]
        return self._quantized(
            name,
            "QLinearConv",
            *self._operand(x),
            *(steps, step, np.zeros(len(step), np.int8)),
            bias=np.round(bias / unit).astype(np.int32),
            strides=[stride] * 2,
            pads=[weight.shape[-1] // 2] * 4,
        )

    def _operand(self, x: str) -> tuple[str, float, np.ndarray]:
        return x, *self._grids[x]

    def _quantized(
        self, name: str, kind: str, *inputs: Value, bias: np.ndarray | None = None, **options: Any
    ) -> str:
        """A node whose bytes span `name`'s range. One that starts at 0 is its own ReLU."""
        assert self._ranges is not None
        low, high = self._ranges[name]
        step = (high - low) / 255
        grid = step, np.array(round(-low / step), np.uint8)
        result = self._graph.op(kind, *inputs, *grid, *([] if bias is None else [bias]), **options)
        self._grids[result] = grid
        return result


def _seven_bits(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole steps, and each filter's step. With eight bits, sums overflow on x86 without VNNI."""
    filters = weight.reshape(len(weight), -1)
    # The floor keeps the bias of a dead filter within 32 bits.
    step = np.maximum(np.abs(filters).max(1) / 63, 1e-6)
    exact = filters / step[:, None]
    steps = np.round(exact)
    # Inputs are never negative, so rounding errors that do not cancel shift the output. Round the
    # closest calls the other way until each filter's errors sum to nothing.
    excess = np.round((steps - exact).sum(1, keepdims=True))
    rank = np.argsort(np.argsort((exact - steps) * np.sign(excess), axis=1), axis=1)
    steps -= np.sign(excess) * (rank < np.abs(excess))
    return steps.reshape(weight.shape).astype(np.int8), step
