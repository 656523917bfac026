"""MobileNetV4-small (Qin et al., 2024), written once for torch and for ONNX.

It has only plain convolutions and ReLUs, which processors run, and train, at about twice the rate
of MobileNetV3's. Its layers keep timm's names, and those laid over it begin with `decoder`.
"""

from dataclasses import dataclass
from typing import Protocol

from cbir_nav.networks.hub import Pretrained

BACKBONE = Pretrained(
    "timm/mobilenetv4_conv_small.e2400_r224_in1k",
    "331fb803779522b685cf942e15f914fb6741c1eb",
    "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
)


@dataclass(frozen=True)
class Conv:
    """A convolution with its batch norm. A pretrained one's weights give its width and kernel."""

    name: str
    norm: str | None
    stride: int = 1
    relu: bool = True
    depthwise: bool = False
    width: int = 0
    kernel: int = 1
    first_bias: float = 0.0
    """Of a new layer that has no norm."""
    is_gate: bool = False
    """It starts as all ones, so weights from a network without it give the same result."""


class Layers[T](Protocol):
    """What the network is made of."""

    def conv(self, x: T, layer: Conv) -> T: ...
    def add(self, x: T, y: T) -> T: ...
    def multiply(self, x: T, y: T) -> T: ...
    def doubled(self, x: T) -> T: ...
    def local_mean(self, x: T, side: int) -> T: ...


def backbone[T](layers: Layers[T], image: T) -> tuple[T, T, T, T]:
    """Features at a 4th, an 8th, a 16th and a 32nd of the size of a normalized picture."""
    at_4, at_8, at_16 = early_stages(layers, image)
    at_32 = _inverted_stage(layers, at_16, "blocks.3", ("both", "both", *["mid"] * 4))
    return at_4, at_8, at_16, layers.conv(at_32, Conv("blocks.4.0.conv", "blocks.4.0.bn1"))


def early_stages[T](layers: Layers[T], image: T) -> tuple[T, T, T]:
    """The first three of those."""
    x = layers.conv(image, Conv("conv_stem", "bn1", stride=2))
    at_4 = _plain_stage(layers, x, "blocks.0")
    at_8 = _plain_stage(layers, at_4, "blocks.1")
    return at_4, at_8, _inverted_stage(layers, at_8, "blocks.2", ("both", *["mid"] * 4, "start"))


def new_layer(name: str, width: int, kernel: int = 1, stride: int = 1) -> Conv:
    """A convolution of the decoder, with its batch norm and ReLU."""
    return Conv(f"decoder.{name}.conv", f"decoder.{name}.bn", stride, width=width, kernel=kernel)


def _plain_stage[T](layers: Layers[T], x: T, name: str) -> T:
    x = layers.conv(x, Conv(f"{name}.0.conv", f"{name}.0.bn1", stride=2))
    return layers.conv(x, Conv(f"{name}.1.conv", f"{name}.1.bn1"))


def _inverted_stage[T](layers: Layers[T], x: T, name: str, depthwise_at: tuple[str, ...]) -> T:
    """Inverted bottlenecks with a depthwise layer at the start, in the middle or both."""
    for index, where in enumerate(depthwise_at):
        parts = ("dw_start", "pw_exp", "dw_mid", "pw_proj")
        start, expand, mid, project = (
            (f"{name}.{index}.{part}.conv", f"{name}.{index}.{part}.bn") for part in parts
        )
        y = x if where == "mid" else layers.conv(x, Conv(*start, relu=False, depthwise=True))
        y = layers.conv(y, Conv(*expand))
        if where != "start":
            y = layers.conv(y, Conv(*mid, stride=1 if index else 2, depthwise=True))
        y = layers.conv(y, Conv(*project, relu=False))
        x = layers.add(x, y) if index else y
    return x
