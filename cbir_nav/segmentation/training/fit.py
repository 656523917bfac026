"""The training loop, made to be quick on a processor. It checkpoints and resumes."""

import logging
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.graph import IMAGENET_MEAN_RGB, IMAGENET_STD_RGB
from cbir_nav.progress import track
from cbir_nav.segmentation.training.architecture import BACKBONE, Conv, class_scores
from cbir_nav.segmentation.training.examples import Examples
from cbir_nav.store.arrays import load_arrays, save_arrays
from cbir_nav.threads import thread_count

_KIND, _VERSION = "training checkpoint", 1
_CHECKPOINT_EVERY, _WARM_UP_STEPS = 250, 100
_BACKBONE_RATE, _DECODER_RATE = 7e-4, 3e-3
_FROZEN = ("conv_stem", "blocks.0.")
_SMALL_CROPS, _LARGE_CROPS = (10, (288, 224)), (5, (416, 320))
_SETTLING_SHARE = 0.9
_PRESSING_STEPS = range(750, 2750)
_MILD_DAMPING, _SLIGHT_DAMPING = 0.2, 0.04

_log = logging.getLogger("cbir_nav")


class TorchLayers:
    """Runs the architecture, taking each layer's weights from `start` or else drawing them.

    The first layers and the depthwise kernels stay as they are: their gradients would take over
    half of the time.
    """

    def __init__(self, start: Mapping[str, np.ndarray], class_count: int) -> None:
        self.weights: dict[str, Tensor] = {}
        self.learns_statistics = False
        self._start = start
        class_scores(self, torch.zeros(1, 3, 224, 224), class_count)

    def conv(self, x: Tensor, layer: Conv) -> Tensor:
        if f"{layer.name}.weight" not in self.weights:
            self._create(layer, x.shape[1])
        kernel, bias = self.weights[f"{layer.name}.weight"], self.weights.get(f"{layer.name}.bias")
        if layer.depthwise:
            x = _FixedDepthwise.apply(x, kernel, layer.stride)
        else:
            x = functional.conv2d(x, kernel, bias, layer.stride, kernel.shape[-1] // 2)
        if layer.norm:
            parts = ("running_mean", "running_var", "weight", "bias")
            learns = self.learns_statistics and not layer.name.startswith(_FROZEN)
            norm = (self.weights[f"{layer.norm}.{part}"] for part in parts)
            x = functional.batch_norm(x, *norm, training=learns, momentum=0.03)
        return x.relu_() if layer.relu else x

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        return x + y

    def doubled(self, x: Tensor) -> Tensor:
        return _Doubled.apply(x)

    def local_mean(self, x: Tensor, side: int) -> Tensor:
        return functional.avg_pool2d(x, side, 1, side // 2, count_include_pad=False)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value.detach().contiguous().numpy() for name, value in self.weights.items()}

    def _create(self, layer: Conv, inputs: int) -> None:
        fresh = torch.randn(layer.width, inputs, layer.kernel, layer.kernel)
        fresh *= math.sqrt(1 / (inputs * layer.kernel**2))
        drawn = {f"{layer.name}.weight": fresh}
        if layer.norm:
            levels = {"running_mean": 0.0, "running_var": 1.0, "weight": 1.0, "bias": 0.0}
            for part, level in levels.items():
                drawn[f"{layer.norm}.{part}"] = torch.full((layer.width,), level)
        else:
            drawn[f"{layer.name}.bias"] = torch.zeros(layer.width)
        for name, value in drawn.items():
            weight = torch.tensor(self._start[name]) if name in self._start else value
            if weight.ndim == 4:
                weight = weight.contiguous(memory_format=torch.channels_last)
            fixed = layer.name.startswith(_FROZEN) or (layer.depthwise and weight.ndim == 4)
            self.weights[name] = weight.requires_grad_(not fixed and "running_" not in name)


class _FixedDepthwise(torch.autograd.Function):
    """Its gradient is a mirrored convolution, ten times as quick as torch's own with a stride."""

    @staticmethod
    def forward(context: Any, x: Tensor, kernel: Tensor, stride: int) -> Tensor:
        context.kernel, context.stride, context.shape = kernel.to(x.dtype), stride, x.shape
        return functional.conv2d(
            x, context.kernel, None, stride, kernel.shape[-1] // 2, 1, len(kernel)
        )

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        kernel, stride = context.kernel.flip(2, 3), context.stride
        if stride > 1:
            spread = torch.empty(
                context.shape, dtype=gradient.dtype, memory_format=torch.channels_last
            )
            spread.zero_()[..., ::stride, ::stride] = gradient
            gradient = spread
        return functional.conv2d(gradient, kernel, None, 1, "same", 1, len(kernel)), None, None


class _Doubled(torch.autograd.Function):
    """Bilinear doubling. Its gradient is a strided blur, which is far quicker than torch's own."""

    @staticmethod
    def forward(_context: object, x: Tensor) -> Tensor:
        return functional.interpolate(x, scale_factor=2, mode="bilinear")

    @staticmethod
    def backward(_context: object, gradient: Tensor) -> Tensor:
        taps, channels = gradient.new_tensor([0.25, 0.75, 0.75, 0.25]), gradient.shape[1]
        kernel = torch.outer(taps, taps).expand(channels, 1, 4, 4).contiguous()
        padded = functional.pad(gradient, (1, 1, 1, 1), mode="replicate")
        return functional.conv2d(padded, kernel, stride=2, groups=channels)


def fit(
    examples: Examples, steps: int, checkpoint: Path, minutes: float | None = None
) -> dict[str, np.ndarray]:
    """The weights after `steps` steps in all, going on from `checkpoint` if it exists.

    If `minutes` would run out first, the schedule follows the clock and ends with them.
    """
    torch.set_num_threads(thread_count())
    torch.manual_seed(0)
    start, done = _resume(checkpoint, examples.classes)
    layers = TorchLayers(start, len(examples.classes))
    optimizer = _optimizer(layers)
    likelihoods = torch.from_numpy(examples.likelihoods)
    losses, began = [], time.monotonic()
    for step in track(range(done, steps), "Training"):
        time_used = (time.monotonic() - began) / (60 * minutes) if minutes else 0.0
        progress = min(max(step, done + time_used * (steps - done)) / steps, 1)
        # Crops as large as frames come last, under the statistics that the export will have.
        settling = progress >= _SETTLING_SHARE
        layers.learns_statistics = not settling
        count, size = _LARGE_CROPS if settling else _SMALL_CROPS
        images, shares = examples.batch(count, size, np.random.default_rng(step))
        pace = min((step - done + 1) / _WARM_UP_STEPS, 1) * (1 - progress)
        for group in optimizer.param_groups:
            group["lr"] = pace * group["full_rate"] * (0.5 if settling else 1)
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            scores = class_scores(layers, _normalized(images), len(examples.classes))
        # Rare classes need pressing to be learnt at all; kept up, it puts poles on bare ground.
        damping = _SLIGHT_DAMPING if step in _PRESSING_STEPS and not settling else _MILD_DAMPING
        loss = partial_label_loss(scores, torch.from_numpy(shares), likelihoods, damping)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if (step + 1) % _CHECKPOINT_EVERY == 0 or step + 1 == steps or progress == 1:
            _log.info("Step %d of %d: loss %.3f", step + 1, steps, np.mean(losses))
            losses.clear()
            notes = {"step": np.array(step + 1), "classes": np.array(examples.classes)}
            save_arrays(checkpoint, _KIND, _VERSION, layers.arrays() | notes)
        if progress == 1:
            break
    return layers.arrays()


def partial_label_loss(
    scores: Tensor, shares: Tensor, likelihoods: Tensor, damping: float = _MILD_DAMPING
) -> Tensor:
    """Cross-entropy on what each code allows, plus a soft IoU so that rare classes count.

    `shares` is (cells, codes). For a class's IoU, a cell counts only if its code settles it.
    The less `damping`, the more a rare code outweighs a common one.
    """
    probabilities = scores.transpose(0, 1).flatten(1).float().contiguous().softmax(0).T
    totals = shares.sum(0)
    rarity = 1 / torch.log(1 + damping + totals / totals.sum().clamp(min=1))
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


def _resume(checkpoint: Path, classes: tuple[str, ...]) -> tuple[dict[str, np.ndarray], int]:
    if not checkpoint.exists():
        return BACKBONE.weights(), 0
    arrays = load_arrays(checkpoint, _KIND, _VERSION)
    if tuple(arrays["classes"]) != classes:
        raise CbirNavError(f"{checkpoint} was trained on other classes: move it away to start anew")
    _log.info("Going on from step %d of %s", arrays["step"], checkpoint)
    return arrays, int(arrays["step"])


def _optimizer(layers: TorchLayers) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [
                weight
                for name, weight in layers.weights.items()
                if weight.requires_grad and name.startswith(prefix) and (weight.ndim > 1) == kernels
            ],
            "full_rate": rate,
            "weight_decay": 0.02 if kernels else 0.0,
        }
        for prefix, rate in (("blocks", _BACKBONE_RATE), ("decoder", _DECODER_RATE))
        for kernels in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _normalized(images: np.ndarray) -> Tensor:
    """BGR bytes as the backbone takes them, with the channels last in memory."""
    levels = (np.arange(256)[:, None] / 255 - IMAGENET_MEAN_RGB) / IMAGENET_STD_RGB
    rgb = cv2.cvtColor(images.reshape(-1, *images.shape[2:]), cv2.COLOR_BGR2RGB)
    floats = cv2.LUT(rgb, levels.astype(np.float32)[:, None]).reshape(images.shape)
    return torch.from_numpy(floats).permute(0, 3, 1, 2)
