"""Training the detector."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from cbir_nav.networks.movers import LABELS, cell_grid
from cbir_nav.training.mobilenet.loop import Task, Weights, train
from cbir_nav.training.mobilenet.torch_layers import TorchLayers, normalized, quickly
from cbir_nav.training.movers.architecture import heads
from cbir_nav.training.movers.examples import Examples
from cbir_nav.training.movers.loss import detection_loss

_CROPS, _CROP_SIZES = 8, ((288, 256), (288, 256), (256, 288), (384, 192))
_BACKBONE_RATE = 3e-4


def fit(examples: Examples, steps: int, checkpoint: Path, minutes: float | None = None) -> Weights:
    """The detector's weights, by `train`."""
    return train(Task(LABELS, partial(_loss, examples), _BACKBONE_RATE), steps, checkpoint, minutes)


def _loss(examples: Examples, layers: TorchLayers, random: np.random.Generator) -> torch.Tensor:
    size = _CROP_SIZES[random.integers(len(_CROP_SIZES))]
    crops = [examples.crop(size, random) for _ in range(_CROPS)]
    with quickly():
        levels = heads(layers, normalized(np.array([crop[0] for crop in crops])))
    logits, rest = (
        torch.cat([x.permute(0, 2, 3, 1).flatten(1, 2) for x in outputs], 1).float()
        for outputs in zip(*levels, strict=True)
    )
    return detection_loss(logits, rest, cell_grid(*size), [crop[1:] for crop in crops])
