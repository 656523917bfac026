"""Learning the weights: each keypoint's bits must be nearest to its own in the other view."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cbir_nav.features import rings
from cbir_nav.progress import track

_RUNS, _RUN = 8, 96  # A batch is a few runs of pairs, each from one scene, with its look-alikes.
_SHARPNESS = 17.0  # With more, near keypoints lie further apart, and so do true pairs.
_PRUNING = 0.15, 0.7  # Shares of the steps.
_FAINTEST = 2.0  # Grey levels. Less contrast than this is mostly noise, and is not amplified.


def fit(pairs: np.ndarray, steps: int) -> dict[str, np.ndarray]:
    """Each bit's `boxes` and `weights`, from the `draw_pairs` of many scenes, one after another.

    A bit begins with all the boxes, and loses the one that it weighs least until `TERMS` are left.
    """
    torch.manual_seed(0)
    random, values = np.random.default_rng(0), torch.from_numpy(pairs)
    values = (values - values.mean(2, True)) / (values.var(2, keepdim=True) + _FAINTEST**2).sqrt()
    weights = (0.05 * torch.randn(rings.BOXES, rings.BITS)).requires_grad_()
    kept = torch.ones_like(weights)
    optimizer = torch.optim.AdamW([weights], weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, steps, pct_start=0.1)
    for step in track(range(steps), "Training"):
        starts = random.integers(len(pairs) - _RUN, size=_RUNS)
        left = (1 - min(max(step / steps - _PRUNING[0], 0) / np.ptp(_PRUNING), 1)) ** 3
        sizes = _balanced(weights.detach(), kept).abs() + kept
        boxes = sizes.topk(round(rings.TERMS + left * (rings.BOXES - rings.TERMS)), 0).indices
        kept = torch.zeros_like(kept).scatter(0, boxes, 1.0)
        sums = values[np.unique(starts[:, None] + np.arange(_RUN))] @ _balanced(weights, kept)
        hardness = 1 + 4 * step / steps
        optimizer.zero_grad()
        _loss(torch.tanh(hardness * sums * sums.square().mean((0, 1)).rsqrt())).backward()
        optimizer.step()
        schedule.step()
    found = _balanced(weights.detach(), kept).gather(0, boxes).T.contiguous().numpy()
    return {
        "boxes": boxes.T.contiguous().numpy().astype(np.uint8),
        "weights": np.rint(127 * found / np.abs(found).max(1, keepdims=True)).astype(np.int8),
    }


def _balanced(weights: Tensor, kept: Tensor) -> Tensor:
    """Each bit's weights on the boxes that are `kept`, made to add up to zero."""
    return kept * (weights - (kept * weights).sum(0) / kept.sum(0))


def _loss(bits: Tensor) -> Tensor:
    first, second = functional.normalize(bits, dim=2).unbind(1)
    logits = _SHARPNESS * first @ second.T
    return (logits.logsumexp(0) + logits.logsumexp(1) - 2 * logits.diagonal()).mean()
