"""The network, written once for torch and for ONNX: MobileNetV4-small under a feature pyramid.

MobileNetV4 (Qin et al., 2024) has only plain convolutions and ReLUs, which processors run, and
train, at about twice the rate of MobileNetV3's. Its layers keep timm's names.
"""

from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from cbir_nav.networks.hub import Pretrained

BACKBONE = Pretrained(
    "timm/mobilenetv4_conv_small.e2400_r224_in1k",
    "331fb803779522b685cf942e15f914fb6741c1eb",
    "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
)
OUTPUT_STRIDE = 4

T = TypeVar("T")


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
    is_gate: bool = False
    """It starts as all ones, so weights from a network without it give the same result."""


class Layers(Protocol[T]):
    """What the network is made of."""

    def conv(self, x: T, layer: Conv) -> T: ...
    def add(self, x: T, y: T) -> T: ...
    def multiply(self, x: T, y: T) -> T: ...
    def doubled(self, x: T) -> T: ...
    def local_mean(self, x: T, side: int) -> T: ...


def features(layers: Layers[T], image: T) -> tuple[T, T]:
    """At a 4th and a 16th of the size of a normalized picture whose sides are multiples of 32."""
    x = layers.conv(image, Conv("conv_stem", "bn1", stride=2))
    at_4 = _plain_stage(layers, x, "blocks.0")
    at_8 = _plain_stage(layers, at_4, "blocks.1")
    at_16 = _inverted_stage(layers, at_8, "blocks.2", ("both", *["mid"] * 4, "start"))
    at_32 = _inverted_stage(layers, at_16, "blocks.3", ("both", "both", *["mid"] * 4))

    x = layers.conv(at_32, Conv("blocks.4.0.conv", "blocks.4.0.bn1"))
    x = layers.conv(x, _new("narrow", 96))
    # A window, not the whole picture, so that context means the same in a crop and in a frame.
    x = layers.add(x, layers.conv(layers.local_mean(x, 7), _new("context", 96)))
    x = layers.add(layers.doubled(x), layers.conv(at_16, _new("side_16", 96)))
    coarse = layers.conv(x, _new("merge_16", 64, 3))
    x = _refined(layers, coarse, at_8, 8, 64)
    return _refined(layers, x, at_4, 4, 32), coarse


def class_scores(layers: Layers[T], x: T, class_count: int, name: str = "classes") -> T:
    """Logits from features."""
    return layers.conv(x, Conv(f"decoder.{name}", None, relu=False, width=class_count))


def _new(name: str, width: int, kernel: int = 1) -> Conv:
    return Conv(f"decoder.{name}.conv", f"decoder.{name}.bn", width=width, kernel=kernel)


def _refined(layers: Layers[T], x: T, detail: T, stride: int, width: int) -> T:
    """Doubled, and joined by the finer layer. What is there decides which details matter."""
    gate = layers.conv(x, replace(_new(f"gate_{stride}", width), relu=False, is_gate=True))
    side = layers.multiply(layers.conv(detail, _new(f"side_{stride}", width)), layers.doubled(gate))
    return layers.conv(layers.add(layers.doubled(x), side), _new(f"merge_{stride}", 32, 3))


def _plain_stage(layers: Layers[T], x: T, name: str) -> T:
    x = layers.conv(x, Conv(f"{name}.0.conv", f"{name}.0.bn1", stride=2))
    return layers.conv(x, Conv(f"{name}.1.conv", f"{name}.1.bn1"))


def _inverted_stage(layers: Layers[T], x: T, name: str, depthwise_at: tuple[str, ...]) -> T:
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
