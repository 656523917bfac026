"""Trained weights as the ONNX file that `networks.descriptors` runs."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from cbir_nav.networks.graph import Graph
from cbir_nav.training.descriptors.architecture import descriptors
from cbir_nav.training.mobilenet.onnx_layers import OnnxLayers


def export(weights: Mapping[str, np.ndarray], path: Path) -> None:
    graph = Graph(weights)
    field = graph.op("Squeeze", descriptors(OnnxLayers(graph), graph.imagenet_input()), [0])
    field = graph.op("LpNormalization", graph.op("Transpose", field, perm=[1, 2, 0]), axis=2)
    onnx.save(graph.model(descriptors=field), path)
