"""The backbone's kinds of layer in torch, made to train quickly on a processor."""

import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cbir_nav.networks.graph import IMAGENET_MEAN_RGB, IMAGENET_STD_RGB
from cbir_nav.training.mobilenet.backbone import Conv

QUICK_TYPE = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
_FROZEN = ("conv_stem", "blocks.0.")
_NORM = ("running_mean", "running_var", "weight", "bias")


class TorchLayers:
    """Runs a network, taking each layer's weights from `start` or else drawing them.

    The first layers and the depthwise kernels stay as they are: their gradients are costly, and
    made the network worse. Batch norms keep their statistics, as those of a few crops from unlike
    sets are far off; only the decoder's are measured, while `learns_statistics` is set.
    """

    def __init__(self, start: Mapping[str, np.ndarray]) -> None:
        self.weights: dict[str, Tensor] = {}
        self.learns_statistics = False
        self._start = start

    def conv(self, x: Tensor, layer: Conv) -> Tensor:
        if f"{layer.name}.weight" not in self.weights:
            self._create(layer, x.shape[1])
        kernel = self.weights[f"{layer.name}.weight"]
        if layer.norm is None:
            return _convolved(x, kernel, self.weights[f"{layer.name}.bias"], layer.stride)
        mean, variance, gain, shift = (self.weights[f"{layer.norm}.{part}"] for part in _NORM)
        if layer.depthwise:
            x = _FixedDepthwise.apply(x, kernel, layer.stride)
            x = functional.batch_norm(x, mean, variance, gain, shift)
        elif self.learns_statistics and layer.name.startswith("decoder"):
            x = _convolved(x, kernel, None, layer.stride)
            x = functional.batch_norm(x, mean, variance, gain, shift, training=True, momentum=0.05)
        else:
            gain = gain / (variance + 1e-5).sqrt()
            x = _convolved(x, kernel * gain[:, None, None, None], shift - mean * gain, layer.stride)
        return x.relu() if layer.relu else x

    def multiply(self, x: Tensor, y: Tensor) -> Tensor:
        return x * y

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
            gain, shift = (0.0, 1.0) if layer.is_gate else (1.0, 0.0)
            for part, level in zip(_NORM, (0.0, 1.0, gain, shift), strict=True):
                drawn[f"{layer.norm}.{part}"] = torch.full((layer.width,), level)
        else:
            fresh *= 0.05  # Wild first scores would upset the trained layers beneath.
            drawn[f"{layer.name}.bias"] = torch.full((layer.width,), layer.first_bias)
        for name, value in drawn.items():
            weight = torch.tensor(self._start[name]) if name in self._start else value
            if weight.ndim == 4:
                weight = weight.contiguous(memory_format=torch.channels_last)
            fixed = layer.name.startswith(_FROZEN) or (layer.depthwise and weight.ndim == 4)
            self.weights[name] = weight.requires_grad_(not fixed and "running_" not in name)


def _convolved(x: Tensor, kernel: Tensor, bias: Tensor | None, stride: int) -> Tensor:
    if kernel.shape[-1] > 1:
        return functional.conv2d(x, kernel, bias, stride, kernel.shape[-1] // 2)
    # On one thread, torch's own 1x1 convolution is slower than this product.
    return functional.linear(x.permute(0, 2, 3, 1), kernel[:, :, 0, 0], bias).permute(0, 3, 1, 2)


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


def quickly() -> torch.autocast:
    """A context in which layers work in `QUICK_TYPE`."""
    return torch.autocast("cpu", torch.bfloat16, torch.bfloat16 == QUICK_TYPE)


def normalized(images: np.ndarray) -> Tensor:
    """BGR bytes as the backbone takes them, with the channels last in memory."""
    levels = (np.arange(256)[:, None] / 255 - IMAGENET_MEAN_RGB) / IMAGENET_STD_RGB
    rgb = cv2.cvtColor(images.reshape(-1, *images.shape[2:]), cv2.COLOR_BGR2RGB)
    floats = cv2.LUT(rgb, levels.astype(np.float32)[:, None]).reshape(images.shape)
    return torch.from_numpy(floats).permute(0, 3, 1, 2)
