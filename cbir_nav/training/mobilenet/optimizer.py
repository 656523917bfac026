"""Muon (Jordan et al., 2024) for the kernels, and AdamW for the other weights.

Muon makes each kernel's step orthogonal, which reaches AdamW's loss in far fewer steps. Torch's
own takes only matrices, and always works in 16 bits, which most processors emulate slowly.
"""

import math
from collections.abc import Mapping
from concurrent.futures import Executor

import torch
from torch import Tensor

from cbir_nav.training.mobilenet.torch_layers import QUICK_TYPE

_DECODER_RATE = 2.5e-3
_MOMENTUM, _DECAY = 0.9, 0.05
_ADAM_SIZE = 0.2  # The root mean square of AdamW's steps: matched, so that both take one rate.


class Optimizer:
    def __init__(self, weights: Mapping[str, Tensor], backbone_rate: float) -> None:
        self._kernels: list[tuple[Tensor, Tensor, float]] = []
        others: dict[float, list[Tensor]] = {}
        for name, weight in weights.items():
            rate = _DECODER_RATE if name.startswith("decoder") else backbone_rate
            if not weight.requires_grad:
                continue
            if weight.ndim == 4 and weight.shape[1] > 3 and ".classes" not in name:
                self._kernels.append((weight, torch.zeros_like(weight), rate))
            else:
                others.setdefault(rate, []).append(weight)
        groups = [{"params": group, "full_rate": rate} for rate, group in others.items()]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0, fused=True)

    def step(self, pace: float, threads: Executor) -> None:
        """Follow the gradients at `pace` times the full rate, and clear them."""
        for group in self._adam.param_groups:
            group["lr"] = pace * group["full_rate"]
        self._adam.step()
        self._adam.zero_grad()
        list(threads.map(lambda k: _muon_step(k[0], k[1], pace * k[2]), self._kernels))


@torch.no_grad()
def _muon_step(kernel: Tensor, momentum: Tensor, rate: float) -> None:
    gradient, kernel.grad = kernel.grad, None
    assert gradient is not None
    ahead = gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
    length = rate * _ADAM_SIZE * math.sqrt(max(ahead.shape))
    kernel.mul_(1 - rate * _DECAY).sub_(_orthogonal(ahead).reshape(kernel.shape), alpha=length)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    x = (matrix / (matrix.norm() + 1e-7)).to(QUICK_TYPE)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()
