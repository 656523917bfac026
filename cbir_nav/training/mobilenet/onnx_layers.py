"""The backbone's kinds of layer as ONNX nodes."""

import numpy as np

from cbir_nav.networks.graph import Graph
from cbir_nav.training.mobilenet.backbone import Conv


class OnnxLayers:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def conv(self, x: str, layer: Conv) -> str:
        groups = len(self._graph.weights[f"{layer.name}.weight"]) if layer.depthwise else 1
        x = self._graph.conv(x, layer.name, stride=layer.stride, groups=groups, norm=layer.norm)
        return self._graph.op("Relu", x) if layer.relu else x

    def add(self, x: str, y: str) -> str:
        return self._graph.op("Add", x, y)

    def multiply(self, x: str, y: str) -> str:
        return self._graph.op("Mul", x, y)

    def doubled(self, x: str) -> str:
        return self._graph.op("Resize", x, "", np.array([1.0, 1, 2, 2]), mode="linear")

    def local_mean(self, x: str, side: int) -> str:
        return self._graph.op("AveragePool", x, kernel_shape=[side] * 2, pads=[side // 2] * 4)
