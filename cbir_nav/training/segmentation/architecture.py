"""The segmenter: a feature pyramid over the backbone."""

from dataclasses import replace

from cbir_nav.training.mobilenet.backbone import Conv, Layers, backbone, new_layer

OUTPUT_STRIDE = 4


def features[T](layers: Layers[T], image: T) -> tuple[T, T]:
    """At a 4th and a 16th of the size of a normalized picture whose sides are multiples of 32."""
    at_4, at_8, at_16, at_32 = backbone(layers, image)
    x = layers.conv(at_32, new_layer("narrow", 96))
    # A window, not the whole picture, so that context means the same in a crop and in a frame.
    x = layers.add(x, layers.conv(layers.local_mean(x, 7), new_layer("context", 96)))
    x = layers.add(layers.doubled(x), layers.conv(at_16, new_layer("side_16", 96)))
    coarse = layers.conv(x, new_layer("merge_16", 64, 3))
    x = _refined(layers, coarse, at_8, 8, 64)
    return _refined(layers, x, at_4, 4, 32), coarse


def class_scores[T](layers: Layers[T], x: T, class_count: int, name: str = "classes") -> T:
    """Logits from features."""
    return layers.conv(x, Conv(f"decoder.{name}", None, relu=False, width=class_count))


def _refined[T](layers: Layers[T], x: T, detail: T, stride: int, width: int) -> T:
    """Doubled, and joined by the finer layer. What is there decides which details matter."""
    gate = layers.conv(x, replace(new_layer(f"gate_{stride}", width), relu=False, is_gate=True))
    side = layers.multiply(
        layers.conv(detail, new_layer(f"side_{stride}", width)), layers.doubled(gate)
    )
    return layers.conv(layers.add(layers.doubled(x), side), new_layer(f"merge_{stride}", 32, 3))
