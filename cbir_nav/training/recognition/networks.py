"""The spotter and the reader in PyTorch, and as the ONNX files that `recognition.signs` runs."""

from pathlib import Path

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from cbir_nav.networks.graph import Graph
from cbir_nav.outputs import Kind, writing
from cbir_nav.recognition.signs import CLASSES, CROP, MODELS

_LEAST_CONTRAST = 25.0
"""A dark crop is brightened, but not until a lamp that is off looks lit."""


class _Stack(nn.Module):
    """Convolutions given as channels, kernel, stride and padding; then `outputs` at each place."""

    def __init__(self, outputs: int, *layers: tuple[int, int, int, int]) -> None:
        super().__init__()
        self._layers, widths = layers, [3] + [layer[0] for layer in layers]
        self.convs = nn.ModuleList(
            nn.Conv2d(width, *layer, bias=False)
            for width, layer in zip(widths, layers, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for width in widths[1:])
        self.head = nn.Conv2d(widths[-1], outputs, 1)

    def _run(self, x: torch.Tensor) -> torch.Tensor:
        x = x.permute(0, 3, 1, 2)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = torch.relu_(norm(conv(x)))
        return self.head(x).flatten(1)

    def _start(self, shape: list[int | str]) -> tuple[Graph, str]:
        graph = Graph({name: value.numpy() for name, value in self.state_dict().items()})
        x = graph.op("Transpose", graph.input("image", shape, np.uint8), perm=[0, 3, 1, 2])
        return graph, graph.op("Cast", x, to=TensorProto.FLOAT)

    def _write(self, graph: Graph, x: str) -> str:
        for index, (_, _, stride, pad) in enumerate(self._layers):
            x = graph.conv(x, f"convs.{index}", stride=stride, pad=pad, norm=f"norms.{index}")
            x = graph.op("Relu", x)
        return graph.conv(x, "head")


class SpotterNetwork(_Stack):
    """Unpadded, so that what it learns of single windows holds for a whole picture."""

    def __init__(self) -> None:
        super().__init__(4, (8, 4, 2, 0), (16, 3, 2, 0), (32, 3, 2, 0), (48, 3, 1, 0))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        return self._run(crops.float())

    def save(self, path: Path) -> None:
        graph, x = self._start([1, "height", "width", 3])
        x = self._write(graph, x)
        chance = graph.op("Sigmoid", graph.op("Slice", x, [0], [1], [1]))
        _save(graph, path, chance=chance, offsets=graph.op("Slice", x, [1], [4], [1]))


class ReaderNetwork(_Stack):
    def __init__(self) -> None:
        halving = (24, 4, 2, 1), (32, 3, 2, 1), (32, 3, 1, 1), (64, 3, 2, 1), (64, 3, 1, 1)
        super().__init__(len(CLASSES) + 4, *halving, (96, 3, 2, 1), (128, 3, 1, 0))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        x = crops.float()
        x = x - x.mean((1, 2, 3), keepdim=True)
        return self._run(x / (x.abs().mean((1, 2, 3), keepdim=True) + _LEAST_CONTRAST))

    def save(self, path: Path) -> None:
        graph, x = self._start(["crops", CROP, CROP, 3])
        x = graph.op("Sub", x, graph.op("ReduceMean", x, axes=[1, 2, 3]))
        contrast = graph.op("ReduceMean", graph.op("Abs", x), axes=[1, 2, 3])
        x = graph.op("Div", x, graph.op("Add", contrast, _LEAST_CONTRAST))
        x, count = graph.op("Flatten", self._write(graph, x)), len(CLASSES)
        shares = graph.op("Softmax", graph.op("Slice", x, [0], [count], [1]))
        _save(graph, path, shares=shares, offsets=graph.op("Slice", x, [count], [count + 4], [1]))


def _save(graph: Graph, path: Path, **outputs: str) -> None:
    # The package's own copy is there to be retrained, and version control keeps the old one.
    is_shipped = path.resolve().parent == MODELS.resolve()
    with writing(
        path, Kind("sign network", lambda _: is_shipped, editable=not is_shipped)
    ) as scratch:
        scratch.write_bytes(graph.model(**outputs).SerializeToString())
