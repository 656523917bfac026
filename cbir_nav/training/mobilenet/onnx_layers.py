"""The backbone's kinds of layer as ONNX nodes."""

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from cbir_nav.networks.graph import Graph
from cbir_nav.training.mobilenet.backbone import Conv

_LARGE_ARRAY = 1000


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


def store_halves(model: ModelProto) -> None:
    """Keep kernels in 16 bits. The runtime widens them once, as it loads the file."""
    for tensor in model.graph.initializer:
        array, name = numpy_helper.to_array(tensor), tensor.name
        if array.dtype == np.float32 and array.size > _LARGE_ARRAY:
            tensor.CopyFrom(numpy_helper.from_array(array.astype(np.float16), f"{name}_half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
