"""What the detector minimizes.

Each object is given to the cells that already fit it best, as in RTMDet (Lyu et al., 2022). Their
scores learn how well their boxes overlap it, by the quality focal loss (Li et al., 2020).
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cbir_nav.networks.boxes import centres, overlaps
from cbir_nav.networks.movers import KINDS, REACH_CELLS
from cbir_nav.training.movers.examples import DOUBTFUL

_MOST_CELLS, _BOX_WEIGHT, _VEHICLE_WEIGHT = 13, 2.0, 0.3
_USUAL_OVERLAP = 12.0
"""Summed over a crop's chosen cells. Being fixed, it keeps nearly empty crops from ruling."""
_VEHICLE = len(KINDS) - 1


def detection_loss(
    logits: Tensor, rest: Tensor, grid: np.ndarray, truths: list[tuple[np.ndarray, np.ndarray]]
) -> Tensor:
    """From the cells' outputs (crops, cells, ...), and each crop's classes and corners."""
    cells = torch.from_numpy(grid)
    reaches = rest[..., -4:].clamp(max=3).exp() * REACH_CELLS * cells[:, 2:]
    boxes = cells[:, :2].repeat(1, 2) + reaches * torch.tensor([-1, -1, 1, 1])
    chances = logits.detach().sigmoid()
    targets, counts = np.zeros(logits.shape, np.float32), np.ones(logits.shape[:2], np.float32)
    rows = []
    for crop, (classes, corners) in enumerate(truths):
        doubtful = classes == DOUBTFUL
        found = boxes[crop].detach().numpy()
        if doubtful.any():
            fits = overlaps(found, corners[doubtful]) > 0.3
            counts[crop] = ~(_within(grid, corners[doubtful]) & fits).any(1)
        classes, corners = classes[~doubtful], corners[~doubtful]
        if len(classes):
            kinds = np.minimum(classes, _VEHICLE)
            chosen, owners, fit = _assigned(grid, found, chances[crop].numpy()[:, kinds], corners)
            targets[crop, chosen, kinds[owners]], counts[crop, chosen] = fit, 1
            rows.append(
                np.column_stack([0 * chosen + crop, chosen, classes[owners], fit, corners[owners]])
            )

    wanted = torch.from_numpy(targets)
    errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    loss = ((errors * (logits.sigmoid() - wanted).square()).sum(2) * torch.from_numpy(counts)).sum()
    table = torch.from_numpy(np.concatenate([np.empty((0, 8)), *rows])).float()
    (crops, picked, labels), weights = table[:, :3].long().T, table[:, 3]
    loss += (
        _BOX_WEIGHT
        * (weights * (1 - _generalized_overlap(boxes[crops, picked], table[:, 4:]))).sum()
    )
    which = (labels - _VEHICLE).clamp(min=-1)
    naming = functional.cross_entropy(
        rest[crops, picked, :-4], which, ignore_index=-1, reduction="none"
    )
    return (loss + _VEHICLE_WEIGHT * (weights * naming).sum()) / (_USUAL_OVERLAP * len(truths))


def _assigned(
    grid: np.ndarray, boxes: np.ndarray, chances: np.ndarray, corners: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that are to find an object, which one each is to find, and its overlap so far."""
    off_cells = np.linalg.norm(grid[:, None, :2] - centres(corners), axis=2) / grid[:, 2:]
    near = (_within(grid, corners) & (off_cells < 5)) | (
        (off_cells < 0.75) & (grid[:, 2:] == grid[0, 2])
    )
    cells = np.flatnonzero(near.any(1))
    fits, chances = (
        overlaps(boxes[cells], corners) * near[cells],
        chances[cells].clip(1e-6, 1 - 1e-6),
    )
    surprise = -fits * np.log(chances) - (1 - fits) * np.log(1 - chances)
    costs = surprise * (fits - chances) ** 2 - 3 * np.log(fits + 1e-7)
    costs = np.where(near[cells], costs + 10 ** (off_cells[cells].clip(max=6) - 3), np.inf)
    shares = np.sort(fits, 0)[-_MOST_CELLS:].sum(0).astype(int).clip(1)
    costs[costs.argsort(0).argsort(0) >= shares] = np.inf
    rows = np.flatnonzero(np.isfinite(costs).any(1))
    owners = costs[rows].argmin(1)
    return cells[rows], owners, fits[rows, owners]


def _within(grid: np.ndarray, corners: np.ndarray) -> np.ndarray:
    x, y = grid[:, :1], grid[:, 1:2]
    return (x > corners[:, 0]) & (y > corners[:, 1]) & (x < corners[:, 2]) & (y < corners[:, 3])


def _generalized_overlap(a: Tensor, b: Tensor) -> Tensor:
    shared = (a[:, 2:].minimum(b[:, 2:]) - a[:, :2].maximum(b[:, :2])).clamp(min=0).prod(1)
    union = (a[:, 2:] - a[:, :2]).prod(1) + (b[:, 2:] - b[:, :2]).prod(1) - shared
    hull = (a[:, 2:].maximum(b[:, 2:]) - a[:, :2].minimum(b[:, :2])).prod(1)
    return shared / union - (hull - union) / hull
