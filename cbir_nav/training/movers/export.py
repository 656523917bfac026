"""Trained weights as the ONNX file that `networks.movers` runs."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from onnx import ModelProto
from onnxruntime.quantization import QuantType, quantize_static
from scipy.optimize import minimize
from scipy.special import logit

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.boxes import overlaps
from cbir_nav.networks.graph import Graph
from cbir_nav.networks.movers import KINDS, LABELS, MoverDetector, input_size
from cbir_nav.sources.pictures.resizing import resized
from cbir_nav.training.mobilenet.onnx_layers import OnnxLayers
from cbir_nav.training.movers.architecture import heads
from cbir_nav.training.movers.examples import DOUBTFUL, Example

_CALIBRATION_PICTURES = 64


def export(weights: Mapping[str, np.ndarray], held_out: Sequence[Example], path: Path) -> None:
    """Write the network in 8 bits, with its scores made the chance of a true box in `held_out`."""
    if not held_out:
        raise CbirNavError("no set is large enough to hold a picture out of training")
    _write(_model(weights, 1.0, 0.0), held_out, path)
    _write(_model(weights, *_platt_scaling(MoverDetector(path), held_out)), held_out, path)


def _model(weights: Mapping[str, np.ndarray], gain: float, shift: float) -> ModelProto:
    graph = Graph(weights)

    def by_cell(outputs: Sequence[str]) -> str:
        rows = (graph.op("Squeeze", graph.op("Reshape", x, [0, 0, -1]), [0]) for x in outputs)
        return graph.op("Concat", *rows, axis=1)

    levels = heads(OnnxLayers(graph), graph.imagenet_input())
    logits, rest = map(by_cell, zip(*levels, strict=True))
    scores = graph.op("Sigmoid", graph.op("Sum", graph.op("Mul", logits, gain), shift))
    return graph.model(scores=scores, rest=rest)


def _write(model: ModelProto, examples: Sequence[Example], path: Path) -> None:
    """In 8 bits, which takes half the time. The first layer is quicker, and better, as it is."""
    for node in model.graph.node:
        node.name = node.output[0]
    some = (e.image for e in examples[:: math.ceil(len(examples) / _CALIBRATION_PICTURES)])
    feeds = ({"image": resized(image, input_size(640, 480))} for image in some)
    quantize_static(
        model,
        path,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        per_channel=True,
        reduce_range=True,  # With weights of eight bits, sums overflow on x86 without VNNI.
        activation_type=QuantType.QUInt8,
        op_types_to_quantize=["Conv", "Add", "Resize", "Relu"],
        nodes_to_exclude=[next(node.name for node in model.graph.node if node.op_type == "Conv")],
        extra_options={"CalibMovingAverage": True},
    )


def _platt_scaling(detector: MoverDetector, examples: Sequence[Example]) -> tuple[float, float]:
    """The gain and shift of the logits that best foretell which boxes are true."""
    scores, truths = [], []
    for example in examples:
        found = detector.detect(example.image, 0.15)
        kinds = np.minimum([LABELS.index(label) for label in found.labels], len(KINDS) - 1)
        on = overlaps(found.corners, example.corners) >= 0.5
        true = (on & (kinds[:, None] == np.minimum(example.classes, len(KINDS) - 1))).any(1)
        judged = true | ~(on & (example.classes == DOUBTFUL)).any(1)
        scores.append(found.scores[judged])
        truths.append(true[judged])
    logits, signs = logit(np.concatenate(scores)), np.where(np.concatenate(truths), -1, 1)
    best = minimize(lambda p: np.logaddexp(0, signs * (p[0] * logits + p[1])).sum(), (1.0, 0.0))
    return float(best.x[0]), float(best.x[1])
