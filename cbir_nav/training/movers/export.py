"""Trained weights as the ONNX file that `networks.movers` runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from cbir_nav.networks.boxes import overlaps
from cbir_nav.networks.graph import Graph
from cbir_nav.networks.movers import KINDS, LABELS, MoverDetector
from cbir_nav.training.mobilenet.onnx_layers import OnnxLayers, store_halves
from cbir_nav.training.movers.architecture import heads
from cbir_nav.training.movers.examples import DOUBTFUL, Example


def export(weights: Mapping[str, np.ndarray], held_out: Sequence[Example], path: Path) -> None:
    """Write the network, with its scores made the chance of a true box in `held_out`."""
    _write(weights, 1.0, 0.0, path)
    if held_out:
        _write(weights, *_platt_scaling(MoverDetector(path), held_out), path)


def _write(weights: Mapping[str, np.ndarray], gain: float, shift: float, path: Path) -> None:
    graph = Graph(weights)
    logits, rest = (
        graph.op(
            "Concat",
            *(graph.op("Squeeze", graph.op("Reshape", x, [0, 0, -1]), [0]) for x in outputs),
            axis=1,
        )
        for outputs in zip(*heads(OnnxLayers(graph), graph.imagenet_input()), strict=True)
    )
    scores = graph.op("Sigmoid", graph.op("Add", graph.op("Mul", logits, gain), shift))
    model = graph.model(scores=scores, rest=rest)
    store_halves(model)
    path.write_bytes(model.SerializeToString())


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
