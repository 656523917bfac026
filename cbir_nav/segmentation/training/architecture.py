"""The network, written once for torch and for ONNX: MobileNetV4-small under a feature pyramid.

MobileNetV4 (Qin et al., 2024) has only plain convolutions and ReLUs, which processors run, and
train, at about twice the rate of MobileNetV3's. Its layers keep timm's names.
"""

from dataclasses import dataclass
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


class Layers(Protocol[T]):
    """What the network is made of."""

    def conv(self, x: T, layer: Conv) -> T: ...
    def add(self, x: T, y: T) -> T: ...
    def doubled(self, x: T) -> T: ...
    def local_mean(self, x: T, side: int) -> T: ...


def class_scores(layers: Layers[T], image: T, class_count: int) -> T:
    """Logits at a quarter of the size of a normalized picture whose sides are multiples of 32."""
    x = layers.conv(image, Conv("conv_stem", "bn1", stride=2))
    at_4 = _plain_stage(layers, x, "blocks.0")
    at_8 = _plain_stage(layers, at_4, "blocks.1")
    at_16 = _inverted_stage(layers, at_8, "blocks.2", ("both", *["mid"] * 4, "start"))
    at_32 = _inverted_stage(layers, at_16, "blocks.3", ("both", "both", *["mid"] * 4))

    def new(x: T, name: str, width: int, kernel: int = 1) -> T:
        names = f"decoder.{name}.conv", f"decoder.{name}.bn"
        return layers.conv(x, Conv(*names, width=width, kernel=kernel))

    x = layers.conv(at_32, Conv("blocks.4.0.conv", "blocks.4.0.bn1"))
    x = new(x, "narrow", 96)
    # A window, not the whole picture, so that context means the same in a crop and in a frame.
    x = layers.add(x, new(layers.local_mean(x, 7), "context", 96))
    x = new(layers.add(layers.doubled(x), new(at_16, "side_16", 96)), "merge_16", 64, 3)
    x = new(layers.add(layers.doubled(x), new(at_8, "side_8", 64)), "merge_8", 32, 3)
    x = new(layers.add(layers.doubled(x), new(at_4, "side_4", 32)), "merge_4", 32, 3)
    return layers.conv(x, Conv("decoder.classes", None, relu=False, width=class_count))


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
