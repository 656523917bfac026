"""DINOv2-small (Oquab et al., Apache-2.0): a general-purpose feature for each 14-pixel patch."""

from functools import partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from cbir_nav.networks.hub import Pretrained, built_model
from cbir_nav.networks.runtime import Network

if TYPE_CHECKING:
    from onnx import ModelProto

    from cbir_nav.networks.graph import Graph

SOURCE = Pretrained(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
PATCH = 14
WIDTH = 384
_HEADS, _LAYERS, _TRAINED_GRID, _EPSILON = 6, 12, 37, 1e-6


class Dinov2:
    """The network at one input size: (width, height), both multiples of `PATCH`."""

    def __init__(
        self, size: tuple[int, int], *, int8: bool = False, threads: int | None = None
    ) -> None:
        if size[0] % PATCH or size[1] % PATCH:
            raise ValueError(f"{size} is not a multiple of {PATCH}")
        self.size = size
        name = "dinov2-small-int8-v1" if int8 else "dinov2-small-v1"
        path = built_model(name, SOURCE, partial(_build, int8=int8))
        self._network = Network(path, threads=threads, sizes={"width": size[0], "height": size[1]})

    def features(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class token (384,) and the patches (rows, columns, 384) of a BGR or grey picture."""
        image = cv2.resize(image, self.size, interpolation=cv2.INTER_AREA)
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        tokens = self._network.run(image)[0][0]
        return tokens[0], tokens[1:].reshape(self.size[1] // PATCH, self.size[0] // PATCH, WIDTH)


def _build(weights: dict[str, np.ndarray], int8: bool) -> "ModelProto":
    from cbir_nav.networks.graph import Graph

    graph = Graph(weights, int8=int8)
    x = _tokens(graph, graph.imagenet_input())
    for layer in range(_LAYERS):
        x = _block(graph, x, f"encoder.layer.{layer}")
    return graph.model(tokens=graph.layer_norm(x, "layernorm", _EPSILON))


def _tokens(graph: "Graph", image: str) -> str:
    """Patches with their positions, which were learned on another grid, after the class token."""
    x = graph.conv(image, "embeddings.patch_embeddings.projection", stride=PATCH, pad=0)
    positions = graph.weights["embeddings.position_embeddings"][0]
    grid = positions[1:].T.reshape(1, WIDTH, _TRAINED_GRID, _TRAINED_GRID)
    x = graph.op("Add", x, graph.op("Resize", grid, "", "", graph.op("Shape", x), mode="cubic"))
    x = graph.op("Transpose", graph.op("Reshape", x, [1, WIDTH, -1]), perm=[0, 2, 1])
    return graph.op("Concat", graph.weights["embeddings.cls_token"] + positions[0], x, axis=1)


def _block(graph: "Graph", x: str, name: str) -> str:
    gains = [graph.weights[f"{name}.layer_scale{half}.lambda1"] for half in (1, 2)]
    y = graph.layer_norm(x, f"{name}.norm1", _EPSILON)
    parts = (graph.linear(y, f"{name}.attention.attention.{p}") for p in ("query", "key", "value"))
    y = graph.attention(*parts, heads=_HEADS, width=WIDTH)
    x = graph.op("Add", x, graph.linear(y, f"{name}.attention.output.dense", gain=gains[0]))
    y = graph.gelu(graph.linear(graph.layer_norm(x, f"{name}.norm2", _EPSILON), f"{name}.mlp.fc1"))
    return graph.op("Add", x, graph.linear(y, f"{name}.mlp.fc2", gain=gains[1]))
