"""The small copy of each picture that a map keeps."""

import math
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.anonymization import anonymized, class_probabilities
from cbir_nav.geometry.camera import Camera
from cbir_nav.progress import track
from cbir_nav.sources.images import UnreadablePictureError, decode_image
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.originals import best_copy

_PIXELS = 224 * 168
_SOURCE_SIDE = 1024


def find_movers(bgr: np.ndarray, camera: Camera) -> np.ndarray:
    """A picture's `class_probabilities`, as fine as its thumbnail needs them."""
    return class_probabilities(bgr, fine=camera.lens == "equirectangular")


def make_thumbnail(image: np.ndarray, camera: Camera, probabilities: np.ndarray | None) -> bytes:
    """A JPEG of about 38,000 pixels. Given the result of `find_movers`, it has them blanked."""
    shrink = min(1.0, math.sqrt(_PIXELS / (image.shape[0] * image.shape[1])))
    size = max(1, round(image.shape[1] * shrink)), max(1, round(image.shape[0] * shrink))
    return _encoded(cv2.resize(image, size, interpolation=cv2.INTER_AREA), camera, probabilities)


def anonymize_map(path: Path) -> int:
    """Blank people and vehicles in the thumbnails that a map holds. Returns how many it holds."""
    with edit_map(path) as (opened, writer):
        for picture in track(list(opened.pictures()), "Blanking people and vehicles"):
            small = decode_image(opened.thumbnail(picture.id))
            try:
                source = decode_image(best_copy(opened, picture), max_side=_SOURCE_SIDE)
            except UnreadablePictureError:
                source = small
            probabilities = find_movers(source, picture.camera)
            writer.set_thumbnail(picture.id, _encoded(small, picture.camera, probabilities))
        return opened.picture_count


def _encoded(small: np.ndarray, camera: Camera, probabilities: np.ndarray | None) -> bytes:
    if probabilities is not None:
        small = anonymized(small, probabilities, panorama=camera.lens == "equirectangular")
    options = [cv2.IMWRITE_JPEG_QUALITY, 45, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", small, options)[1].tobytes()
