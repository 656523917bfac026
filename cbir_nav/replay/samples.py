"""The frames that the report shows."""

import io
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import msgspec
import numpy as np
from PIL import Image

from cbir_nav.anonymization import GREY, anonymized, class_probabilities
from cbir_nav.pipeline.moment import Moment
from cbir_nav.replay.findings import clipped, overlay_of, words
from cbir_nav.replay.spread import Spread
from cbir_nav.replay.top_view import top_view_of
from cbir_nav.scenes.scene import Scene
from cbir_nav.segmentation.overlay import class_colour
from cbir_nav.sources.pictures.jpeg import encode_jpeg
from cbir_nav.sources.pictures.resizing import resized

MOST_SAMPLES = 120
_FEWEST_SAMPLES, _FRAMES_A_SAMPLE = 36, 12  # Blanking one costs about a quarter of a frame's work.
_BESIDE_PHRASES = 12
_LEAST_STEP_S = 0.29
_PIXELS, _LONGEST_SIDE = 640 * 480, 1280
_MOST_JPEG_BYTES, _MOST_PNG_BYTES = 50_000, 6_000
_LEAST_CLASS_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Sample:
    """One frame, and apart from it what is drawn over it."""

    name: str
    time_s: float
    size: tuple[int, int]
    jpeg: bytes
    labels_png: bytes
    classes: dict[str, str]
    """The CSS colour of each class that shows in the labels."""
    overlay: msgspec.Raw
    """An `Overlay` as JSON, which takes a tenth of the memory."""
    top_view: msgspec.Raw | None
    heads: list[list[int]]
    """Boxes to blank: the detector finds distant people whom the segmentation network misses."""
    is_panorama: bool


class Album:
    """Collects frames as they pass, and blanks only those that are left at the end."""

    def __init__(self, *, anonymize: bool, threads: int) -> None:
        self._anonymize, self._threads = anonymize, threads
        self._kept: Spread[Sample] = Spread(MOST_SAMPLES)

    def offer(self, moment: Moment, frame: int, weight: float) -> None:
        """A `weight` above 1 marks a frame at which something happened."""
        kept = self._kept
        too_soon = kept.items and moment.time_s - kept.items[-1].time_s < _LEAST_STEP_S
        if kept.wants(frame, weight) and (weight > 1 or not too_soon):
            kept.add(_take(moment), frame, weight)

    def close(self, frames: int, phrases: int) -> list[Sample]:
        """The samples for a recording with that many frames and phrases."""
        count = max(frames // _FRAMES_A_SAMPLE, phrases + _BESIDE_PHRASES, _FEWEST_SAMPLES)
        self._kept.shrink(count)
        taken, self._kept = self._kept.items, Spread(MOST_SAMPLES)
        # The first one loads the network, which two threads would both do.
        first = [self._finish(sample) for sample in taken[:1]]
        with ThreadPoolExecutor(self._threads) as threads:
            return [*first, *threads.map(self._finish, taken[1:])]

    def _finish(self, sample: Sample) -> Sample:
        image = cv2.imdecode(np.frombuffer(sample.jpeg, np.uint8), cv2.IMREAD_COLOR)
        if self._anonymize:
            probabilities = class_probabilities(image, fine=True)
            image = anonymized(image, probabilities, panorama=sample.is_panorama)
            for left, top, right, bottom in sample.heads:
                image[top:bottom, left:right] = GREY
        return replace(sample, jpeg=_small_jpeg(image))


def _take(moment: Moment) -> Sample:
    frame = moment.frame
    scale = min(math.sqrt(_PIXELS / math.prod(frame.size)), _LONGEST_SIDE / max(frame.size), 1)
    width, height = (max(round(side * scale), 1) for side in frame.size)
    labels_png, classes = _labels(moment.scene, width, height) if moment.scene else (b"", {})
    heads = [
        [max(round(edge * scale), 0) for edge in (left, top, right, top + (bottom - top) / 3)]
        for seen in (moment.recognition.objects if moment.recognition else ())
        for left, top, right, bottom in [seen.box]
        if seen.label == "person"
    ]
    return Sample(
        clipped(frame.name),
        moment.time_s,
        (width, height),
        encode_jpeg(resized(frame.bgr, (width, height)), 92),
        labels_png,
        classes,
        msgspec.Raw(msgspec.json.encode(overlay_of(moment, scale))),
        top_view_of(moment),
        heads,
        frame.camera is not None and frame.camera.lens == "equirectangular",
    )


def _labels(scene: Scene, width: int, height: int) -> tuple[bytes, dict[str, str]]:
    """The labels as a palette PNG, and the colours of the classes in it, largest first."""
    palette = [bytes(class_colour(name)[::-1]) for name in scene.classes]
    for step in 2, 4, 8, 16:
        size = max(width // step, 1), max(height // step, 1)
        labels = cv2.resize(scene.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        picture, png = Image.fromarray(labels), io.BytesIO()
        picture.putpalette(b"".join(palette))
        picture.save(png, "PNG")
        if png.tell() <= _MOST_PNG_BYTES:
            break
    shares = np.bincount(labels.ravel())[: len(palette)] / labels.size
    shown = [k for k in np.argsort(-shares)[:16] if shares[k] >= _LEAST_CLASS_SHARE]
    return png.getvalue(), {words(scene.classes[k]): f"#{palette[k].hex()}" for k in shown}


def _small_jpeg(image: np.ndarray) -> bytes:
    for quality in 75, 55, 35, 20, 8, 1:
        if len(jpeg := encode_jpeg(image, quality)) <= _MOST_JPEG_BYTES:
            break
    return jpeg
