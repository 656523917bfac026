"""The loss on labels that may each allow several classes."""

import torch
from torch import Tensor

_DAMPING = 0.1
"""The less, the more a rare code outweighs a common one. Too little puts poles on bare ground."""


def partial_label_loss(scores: Tensor, shares: Tensor, likelihoods: Tensor) -> Tensor:
    """Cross-entropy on what each code allows, plus a soft IoU so that rare classes count.

    `shares` is (cells, codes). For a class's IoU, a cell counts only if its code settles it.
    """
    probabilities = scores.transpose(0, 1).flatten(1).float().contiguous().softmax(0).T
    totals = shares.sum(0)
    rarity = 1 / torch.log(1 + _DAMPING + totals / totals.sum().clamp(min=1))
    surprise = -torch.log(probabilities @ likelihoods.T + 1e-6)
    entropy = ((shares * surprise).sum(0) @ rarity) / (totals @ rarity).clamp(min=1)

    likely = (likelihoods == 1).float()
    settled = likely * (likely.sum(1, keepdim=True) == 1)
    called = shares.T @ probabilities
    present = totals @ settled
    union = present + (called * (likelihoods == 0)).sum(0)
    overlap = (called * settled).sum(0) / (union + 1)
    seen = (present > 10).float()
    return entropy + ((1 - overlap) @ seen) / seen.sum().clamp(min=1)
