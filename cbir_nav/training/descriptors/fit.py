"""Training the dense descriptor: each spot must be found among all the cells of two crops."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cbir_nav.networks.descriptors import SHARPNESS, STRIDE
from cbir_nav.training.descriptors.architecture import descriptors
from cbir_nav.training.descriptors.pairs import CROP, Pairs
from cbir_nav.training.mobilenet.loop import Task, Weights, train
from cbir_nav.training.mobilenet.torch_layers import TorchLayers, normalized, quickly

_PAIRS = 4
_BACKBONE_RATE = 8e-4


def fit(pairs: Pairs, steps: int, checkpoint: Path, minutes: float | None = None) -> Weights:
    """The descriptor's weights, by `train`."""
    return train(Task(("spot",), partial(_loss, pairs), _BACKBONE_RATE), steps, checkpoint, minutes)


def _loss(pairs: Pairs, layers: TorchLayers, random: np.random.Generator) -> Tensor:
    """Cross entropy against the four cells round the true place, each by its nearness."""
    known, other, spots = map(
        np.array, zip(*(pairs.draw(random) for _ in range(_PAIRS)), strict=True)
    )
    with quickly():
        fields = descriptors(layers, normalized(np.concatenate([known, other])))
    fields = functional.normalize(fields.permute(0, 2, 3, 1).flatten(1, 2).float(), dim=2)
    wanted = functional.normalize(_sampled(fields[:_PAIRS], spots[:, 0]), dim=2) * SHARPNESS
    true = (wanted * _sampled(fields[_PAIRS:], spots[:, 1])).sum(2)
    # Two pairs at a time, so that each has the other's crop as a wrong place.
    cells = fields[_PAIRS:].reshape(_PAIRS // 2, -1, fields.shape[2])
    logits = wanted.reshape(_PAIRS // 2, -1, fields.shape[2]) @ cells.mT
    return logits.logsumexp(2).mean() - true.mean()


def _sampled(fields: Tensor, pixels: np.ndarray) -> Tensor:
    """From cells (crops, cells, channels), bilinearly at pixels (crops, spots, 2)."""
    at = (pixels + 0.5) / STRIDE - 0.5
    steps = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
    around = np.floor(at)[:, :, None].astype(int) + steps
    shares = torch.from_numpy((1 - np.abs(around - at[:, :, None])).prod(3)).float()
    cells = torch.from_numpy(around @ (1, CROP[0] // STRIDE))
    return (fields[torch.arange(len(fields))[:, None, None], cells] * shares[..., None]).sum(2)
