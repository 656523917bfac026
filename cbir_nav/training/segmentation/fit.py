"""Training the segmenter."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from cbir_nav.training.mobilenet.loop import Task, Weights, train
from cbir_nav.training.mobilenet.torch_layers import TorchLayers, normalized, quickly
from cbir_nav.training.segmentation.architecture import OUTPUT_STRIDE, class_scores, features
from cbir_nav.training.segmentation.examples import Examples
from cbir_nav.training.segmentation.loss import partial_label_loss
from cbir_nav.training.segmentation.start import Start

_CROPS, _CROP_SIZE = 4, (384, 288)
_COARSE_WEIGHT = 0.4
_BACKBONE_RATE = 1.3e-4


def fit(
    examples: Examples,
    steps: int,
    checkpoint: Path,
    minutes: float | None = None,
    start: Start | None = None,
) -> Weights:
    """The segmenter's weights, by `train`."""
    task = Task(examples.classes, partial(_loss, examples), _BACKBONE_RATE)
    return train(task, steps, checkpoint, minutes, start.weights(task.classes) if start else None)


def _loss(examples: Examples, layers: TorchLayers, random: np.random.Generator) -> torch.Tensor:
    """Coarse scores from within the network count too, to hasten it."""
    images, cells = examples.batch(_CROPS, _CROP_SIZE, random)
    with quickly():
        fine, coarse = features(layers, normalized(images))
        fine = class_scores(layers, fine, len(examples.classes))
        coarse = class_scores(layers, coarse, len(examples.classes), "classes_16")
    shares, likelihoods = torch.from_numpy(cells), torch.from_numpy(examples.likelihoods)
    side = _CROP_SIZE[0] // OUTPUT_STRIDE // coarse.shape[3]
    pooled = shares.view(-1, side, coarse.shape[3], side, shares.shape[1]).mean((1, 3))
    coarse_loss = partial_label_loss(coarse, pooled.flatten(0, 1), likelihoods)
    return partial_label_loss(fine, shares, likelihoods) + _COARSE_WEIGHT * coarse_loss
