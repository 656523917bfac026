"""The detector: a feature pyramid over the backbone, in which every cell proposes a box."""

from cbir_nav.networks.movers import KINDS, MOTOR_VEHICLES, STRIDES
from cbir_nav.training.mobilenet.backbone import Conv, Layers, backbone, new_layer

_RARE_LOGIT = -4.6


def heads[T](layers: Layers[T], image: T) -> list[tuple[T, T]]:
    """For each of `STRIDES`: the logits of `KINDS`, and the rest of what a cell gives."""
    _, at_8, at_16, at_32 = backbone(layers, image)
    at_32 = _deeper(layers, layers.conv(at_32, new_layer("narrow", 96)), "down_32", 96)
    at_16 = layers.add(layers.doubled(at_32), layers.conv(at_16, new_layer("side_16", 96)))
    at_16 = layers.conv(at_16, new_layer("down_16", 64, 3))
    at_8 = layers.add(layers.doubled(at_16), layers.conv(at_8, new_layer("side_8", 64)))
    at_8 = layers.conv(at_8, new_layer("down_8", 32, 3))
    at_16 = layers.add(at_16, layers.conv(at_8, new_layer("up_16", 64, 3, stride=2)))
    at_32 = layers.add(at_32, layers.conv(at_16, new_layer("up_32", 96, 3, stride=2)))
    found = []
    for x, stride, width in zip((at_8, at_16, at_32), STRIDES, (32, 64, 96), strict=True):
        x = _deeper(layers, x, f"head_{stride}", width)
        name, rest = f"decoder.classes_{stride}", len(MOTOR_VEHICLES) + 4
        kinds = Conv(name, None, relu=False, width=len(KINDS), first_bias=_RARE_LOGIT)
        others = Conv(f"{name}_rest", None, relu=False, width=rest)
        found.append((layers.conv(x, kinds), layers.conv(x, others)))
    return found


def _deeper[T](layers: Layers[T], x: T, name: str, width: int) -> T:
    return layers.add(x, layers.conv(x, new_layer(name, width, 3)))
