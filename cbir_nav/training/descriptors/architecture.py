"""The dense descriptor: the backbone's first half, under a pyramid down to a fourth of the size."""

from cbir_nav.networks.descriptors import WIDTH
from cbir_nav.training.mobilenet.backbone import Conv, Layers, early_stages, new_layer


def descriptors[T](layers: Layers[T], image: T) -> T:
    """`WIDTH` channels, not yet of unit length. A wider view would guess at what it cannot see."""
    at_4, at_8, at_16 = early_stages(layers, image)
    x = layers.doubled(layers.conv(at_16, new_layer("side_16", 64)))
    x = layers.add(x, layers.conv(at_8, new_layer("side_8", 64, 3)))
    x = layers.add(x, layers.conv(x, new_layer("mix_8", 64, 3)))
    x = layers.add(layers.doubled(x), layers.conv(at_4, new_layer("side_4", 64, 3)))
    x = layers.conv(x, new_layer("mix_4", 64))
    return layers.conv(x, Conv("decoder.out.conv", "decoder.out.bn", relu=False, width=WIDTH))
