"""Trained weights as the ONNX file that `segmentation.network` runs."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from cbir_nav.networks.graph import Graph
from cbir_nav.outputs import Kind, writing
from cbir_nav.scenes.classes import CARRIAGEWAY
from cbir_nav.segmentation.network import CLASSES_KEY, VERSION, VERSION_KEY
from cbir_nav.training.mobilenet.onnx_layers import OnnxLayers
from cbir_nav.training.segmentation.architecture import class_scores, features

_LARGE_ARRAY = 1000
_CAUTION = {"sidewalk": -0.35} | dict.fromkeys(CARRIAGEWAY, 0.35)
"""Added to the logits: to take road for sidewalk is counted twice as bad as the other way round."""


def _is_our_network(path: Path) -> bool:
    return path.stat().st_size < 1 << 30 and CLASSES_KEY.encode() + b"\x12" in path.read_bytes()


NETWORK = Kind("segmentation network", _is_our_network, editable=False)


def export(weights: Mapping[str, np.ndarray], classes: Sequence[str], path: Path) -> None:
    """Write a network from BGR bytes (rows, columns, 3) to logits (1, classes, rows, columns)."""
    bias = "decoder.classes.bias"
    graph = Graph({**weights, bias: weights[bias] + caution(classes)})
    layers = OnnxLayers(graph)
    fine, _ = features(layers, graph.imagenet_input())
    model = graph.model(scores=class_scores(layers, fine, len(classes)))
    helper.set_model_props(model, {CLASSES_KEY: json.dumps(classes), VERSION_KEY: str(VERSION)})
    _store_halves(model)
    with writing(path, NETWORK) as scratch:
        scratch.write_bytes(model.SerializeToString())


def caution(classes: Sequence[str]) -> np.ndarray:
    """What `export` adds to the logit of each class."""
    return np.array([_CAUTION.get(name, 0) for name in classes], np.float32)


def _store_halves(model: ModelProto) -> None:
    """Keep kernels in 16 bits. The runtime widens them once, as it loads the file."""
    for tensor in model.graph.initializer:
        array, name = numpy_helper.to_array(tensor), tensor.name
        if array.dtype == np.float32 and array.size > _LARGE_ARRAY:
            tensor.CopyFrom(numpy_helper.from_array(array.astype(np.float16), f"{name}_half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
