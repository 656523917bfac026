"""DETR-R50 (Carion et al., Apache-2.0): boxes round the 80 kinds of thing in COCO."""

import json
import math
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cbir_nav.networks.boxes import Boxes, clipped, from_centres, non_maximum_suppression, overlaps
from cbir_nav.networks.coco import COCO, COCO_IDS
from cbir_nav.networks.hub import Pretrained, built_model
from cbir_nav.networks.runtime import Network
from cbir_nav.sources.pictures.resizing import resized

if TYPE_CHECKING:
    from onnx import ModelProto

    from cbir_nav.networks.graph import Graph

SOURCE = Pretrained(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
)
BACKBONE = "model.backbone.conv_encoder.model."
RANGES = Path(__file__).parent / "data" / "detr_ranges.json"
"""The backbone's ranges, so that making the 8-bit model needs no pictures."""

_STRIDE, _WIDTH, _HEADS, _LAYERS = 32, 256, 8, 6
_FAST_DECODER_LAYERS = 4
"""DETR was trained to answer after every layer, and at these sizes the last two add nothing."""
_WIDEST = 1.8
_MOTOR_VEHICLES = [COCO.index(name) for name in ("car", "truck", "bus")]


class Detr:
    """The detector, with `size` pixels on the short side. Without `int8`, it is as published."""

    def __init__(self, size: int = 288, *, int8: bool = True, threads: int | None = None) -> None:
        self.labels = COCO
        self._size = size
        name = "detr-r50-int8-v3" if int8 else "detr-r50-v1"
        self._network = Network(
            built_model(name, SOURCE, partial(_build, int8=int8)), threads=threads
        )

    def detect(
        self, image: np.ndarray, min_score: float = 0.5, size: tuple[int, int] | None = None
    ) -> Boxes:
        """What is in a BGR picture. `size` is a width and height to run at, in whole cells."""
        whole = image.shape[1], image.shape[0]
        shares, corners = self._run(resized(image, size or input_size(*whole, self._size)))
        classes, scores = _best_classes(shares[:, COCO_IDS])
        corners = clipped(corners * (*whole, *whole), whole)
        kinds = np.where(np.isin(classes, _MOTOR_VEHICLES), -1, classes)
        # In a small picture several queries answer for one object, and their mean is the best box.
        twins = (overlaps(corners, corners) > 0.55) & (kinds[:, None] == kinds)
        kept = [row for row in non_maximum_suppression(twins, scores) if scores[row] >= min_score]
        votes = (twins | np.eye(len(twins), dtype=bool))[kept] * (scores**2 + 1e-12)
        corners = votes @ corners / votes.sum(1, keepdims=True)
        return Boxes(corners, scores[kept], [COCO[index] for index in classes[kept]])

    def _run(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each query's share for COCO's ids, and its corners as parts of the picture."""
        rows, columns = (side // _STRIDE for side in image.shape[:2])
        # DETR never saw a wide strip, and draws flat boxes in one. So its cells are given the
        # places that they would have in the middle of a taller picture.
        tall = max(rows, math.ceil(columns / _WIDEST))
        top = (tall - rows) // 2
        positions = _positions(tall, columns)[:, top * columns : (top + rows) * columns]
        shares, boxes = self._network.run(image, positions)
        corners = from_centres(boxes[0])
        corners[:, 1::2] = (corners[:, 1::2] * tall - top) / rows
        return shares[0], corners


def input_size(width: int, height: int, size: int) -> tuple[int, int]:
    """Whole cells, `size` on the short side. Rows give the range, so a wide view is squeezed."""
    shape = max(width, height) / min(width, height)
    # A squarer picture is given more, up to as many cells as one of the usual shape has.
    short = round(size / _STRIDE * math.sqrt(max(1.4 / shape, 1)))
    long = round(short * min(shape, math.sqrt(shape * 4 / 3), 3))
    columns, rows = (long, short) if width > height else (short, long)
    return _STRIDE * columns, _STRIDE * rows


def _best_classes(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A van that is half car and half truck is still surely a vehicle, and scores as one."""
    classes = shares.argmax(1)
    vehicle = np.isin(classes, _MOTOR_VEHICLES)
    return classes, np.where(vehicle, shares[:, _MOTOR_VEHICLES].sum(1).clip(0, 1), shares.max(1))


@lru_cache(maxsize=4)
def _positions(rows: int, columns: int) -> np.ndarray:
    """The sines and cosines (1, cells, 256) that tell the transformer where each cell is."""
    y, x = np.mgrid[1 : rows + 1, 1 : columns + 1].reshape(2, -1, 1)
    rates = math.tau / 10000 ** (np.arange(_WIDTH // 4) / (_WIDTH // 4))
    angles = np.concatenate([y / rows * rates, x / columns * rates], 1)
    return np.stack([np.sin(angles), np.cos(angles)], 2).reshape(1, -1, _WIDTH).astype(np.float32)


def _build(weights: dict[str, np.ndarray], int8: bool) -> "ModelProto":
    from cbir_nav.networks.graph import Graph
    from cbir_nav.networks.resnet import Resnet

    projection = weights["model.input_projection.weight"][:, :, 0, 0]
    graph = Graph({**weights, "model.input_projection.weight": projection}, int8=int8)
    ranges = json.loads(RANGES.read_text("utf-8")) if int8 else None
    x = Resnet(graph, BACKBONE, ranges).features(graph.imagenet_input())
    x = graph.op("Reshape", graph.op("Transpose", x, perm=[0, 2, 3, 1]), [1, -1, 2048])
    positions = graph.input("positions", [1, "cells", _WIDTH])
    x = _encode(graph, graph.linear(x, "model.input_projection"), positions)
    x = _decode(graph, x, positions, _FAST_DECODER_LAYERS if int8 else _LAYERS)
    shares = graph.op("Softmax", _exact(graph, x, "class_labels_classifier"), axis=-1)
    for layer in range(3):
        x = _exact(graph, x, f"bbox_predictor.layers.{layer}")
        x = graph.op("Relu" if layer < 2 else "Sigmoid", x)
    return graph.model(shares=shares, boxes=x)


def _encode(graph: "Graph", x: str, positions: str) -> str:
    for layer in range(_LAYERS):
        name = f"model.encoder.layers.{layer}"
        placed = graph.op("Add", x, positions)
        x = _feed_forward(graph, _attend(graph, x, f"{name}.self_attn", placed, placed, x), name)
    return x


def _decode(graph: "Graph", memory: str, positions: str, layers: int) -> str:
    learned = graph.weights["model.query_position_embeddings.weight"][None]
    x, queries = graph.constant(np.zeros_like(learned)), graph.constant(learned)
    keys = graph.op("Add", memory, positions)
    for layer in range(layers):
        name = f"model.decoder.layers.{layer}"
        placed = graph.op("Add", x, queries)
        x = _attend(graph, x, f"{name}.self_attn", placed, placed, x)
        x = _attend(graph, x, f"{name}.encoder_attn", graph.op("Add", x, queries), keys, memory)
        x = _feed_forward(graph, x, name)
    return graph.layer_norm(x, "model.decoder.layernorm")


def _attend(graph: "Graph", x: str, name: str, *query_key_value: str) -> str:
    parts = (
        _exact(graph, source, f"{name}.{part}_proj")
        for source, part in zip(query_key_value, "qkv", strict=True)
    )
    y = _exact(graph, graph.attention(*parts, heads=_HEADS, width=_WIDTH), f"{name}.out_proj")
    return graph.layer_norm(graph.op("Add", x, y), f"{name}_layer_norm")


def _feed_forward(graph: "Graph", x: str, name: str) -> str:
    y = graph.linear(graph.op("Relu", graph.linear(x, f"{name}.fc1")), f"{name}.fc2")
    return graph.layer_norm(graph.op("Add", x, y), f"{name}.final_layer_norm")


def _exact(graph: "Graph", x: str, layer: str) -> str:
    """A linear layer in floating point: with these in 8 bits, boxes are a quarter too tall."""
    product = graph.op("MatMul", x, graph.weights[f"{layer}.weight"].T)
    return graph.op("Add", product, graph.weights[f"{layer}.bias"])
