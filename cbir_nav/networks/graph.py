"""Writing a network as an ONNX graph, layer by layer, from weights named as PyTorch names them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

OPSET = 17
IR_VERSION = 8  # Stated, because onnx's default is often newer than onnxruntime reads.

IMAGENET_MEAN_RGB = (0.485, 0.456, 0.406)
IMAGENET_STD_RGB = (0.229, 0.224, 0.225)

Value = str | np.ndarray | float | int | Sequence[int]
"""An earlier result, by name, or a constant: float32 if it has fractions, int64 if plain ints."""


class Graph:
    """Each method adds nodes and returns the name of their result.

    With `int8`, linear layers multiply in 8 bits: faster on a CPU, and a quarter of the size.
    """

    def __init__(self, weights: Mapping[str, np.ndarray], *, int8: bool = False) -> None:
        self.weights = weights
        self._int8 = int8
        self._inputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> str:
        """Declare an input. An axis with a name in place of a size is free."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        """Any ONNX operator with one output. An empty string skips an optional input."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        result = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def constant(self, value: Value) -> str:
        """Store an array once, for several nodes to use."""
        array = np.asarray(value)
        name = f"constant_{len(self._constants)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def imagenet_input(self, height: int | str = "height", width: int | str = "width") -> str:
        """Take OpenCV's (height, width, 3) BGR bytes; give normalized (1, 3, height, width) RGB."""
        x = self.op("Transpose", self.input("image", [height, width, 3], np.uint8), perm=[2, 0, 1])
        x = self.op("Cast", self.op("Gather", x, [2, 1, 0]), to=TensorProto.FLOAT)
        x = self.op("Sub", x, 255 * np.reshape(IMAGENET_MEAN_RGB, (1, 3, 1, 1)))
        return self.op("Mul", x, 1 / (255 * np.reshape(IMAGENET_STD_RGB, (1, 3, 1, 1))))

    def conv(
        self,
        x: str,
        layer: str,
        *,
        stride: int = 1,
        pad: int | None = None,
        groups: int = 1,
        norm: str | None = None,
        epsilon: float = 1e-5,
    ) -> str:
        """A convolution, padded by half its kernel by default, with batch norm `norm` folded in."""
        weight, bias = self.folded(layer, norm, epsilon) if norm else self._parameters(layer)
        pads = [weight.shape[-1] // 2 if pad is None else pad] * 4
        return self.op("Conv", x, weight, bias, strides=[stride] * 2, pads=pads, group=groups)

    def folded(self, layer: str, norm: str, epsilon: float = 1e-5) -> tuple[np.ndarray, np.ndarray]:
        """The weight and bias of one convolution that does the work of `layer` and then `norm`."""
        (weight, bias), (gain, shift) = self._parameters(layer), self._parameters(norm)
        gain = gain / np.sqrt(self.weights[f"{norm}.running_var"] + epsilon)
        bias = (bias - self.weights[f"{norm}.running_mean"]) * gain + shift
        return weight * gain[:, None, None, None], bias

    def linear(self, x: str, layer: str, *, gain: np.ndarray | float = 1.0) -> str:
        """A linear layer on the last axis, with a factor on its outputs folded in."""
        weight, bias = self._parameters(layer)
        weight, bias = weight.T * gain, bias * gain
        if not self._int8:
            return self.op("Add", self.op("MatMul", x, weight), bias)
        # Seven bits a weight: with eight, sums overflow on x86 processors that lack VNNI.
        step = np.maximum(np.abs(weight).max(axis=0), 1e-12) / 63
        steps = np.round(weight / step).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, steps, step, "", bias, domain="com.microsoft")

    def layer_norm(self, x: str, layer: str, epsilon: float = 1e-5) -> str:
        """Layer normalization over the last axis."""
        return self.op("LayerNormalization", x, *self._parameters(layer), epsilon=epsilon)

    def gelu(self, x: str) -> str:
        """The exact GELU, in the form that onnxruntime fuses into one kernel."""
        gate = self.op("Add", self.op("Erf", self.op("Div", x, 2**0.5)), 1.0)
        return self.op("Mul", self.op("Mul", x, gate), 0.5)

    def attention(self, query: str, key: str, value: str, *, heads: int, width: int) -> str:
        """Scaled dot-product attention over projected (batch, tokens, width) arrays."""

        def by_head(x: str, order: list[int]) -> str:
            return self.op("Transpose", self.op("Reshape", x, [0, 0, heads, -1]), perm=order)

        scores = self.op("MatMul", by_head(query, [0, 2, 1, 3]), by_head(key, [0, 2, 3, 1]))
        shares = self.op("Softmax", self.op("Mul", scores, (width / heads) ** -0.5), axis=-1)
        mixed = self.op("MatMul", shares, by_head(value, [0, 2, 1, 3]))
        return self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, width])

    def model(self, **outputs: str) -> ModelProto:
        """The finished model, with these float results under these names, in this order."""
        naming = [helper.make_node("Identity", [x], [name]) for name, x in outputs.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(
            self._nodes + naming, "cbir_nav", self._inputs, results, self._constants
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _parameters(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        weight = self.weights[f"{layer}.weight"]
        return weight, self.weights.get(f"{layer}.bias", np.zeros(len(weight), np.float32))
