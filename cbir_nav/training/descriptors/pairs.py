"""Pairs of crops that show the same spots: one as a map's thumbnail, and one in other light."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.descriptors import PIXELS, local_contrast
from cbir_nav.sources.images import read_image
from cbir_nav.sources.pictures.finding import find_pictures
from cbir_nav.training.descriptors.night import in_other_light
from cbir_nav.training.mobilenet.lighting import log_uniform

CROP, SPOTS = (192, 160), 96

_WEBCAM_SHARE = 0.3
_STORED_SIDE, _WEBCAM_SIDE = 640, 2500
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * CROP


class Pairs:
    """`webcams` are folders that each hold one fixed camera's pictures, at many hours."""

    def __init__(self, pictures: Sequence[Path], webcams: Sequence[Path]) -> None:
        self._pictures = [path for _, path in find_pictures(pictures)]
        self._webcams = [
            [
                read_image(path, grey=True, max_side=_WEBCAM_SIDE)
                for _, path in find_pictures([folder])
            ]
            for folder in webcams
        ]
        if not (self._pictures and all(self._webcams)):
            raise CbirNavError("each folder must hold pictures")

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Two crops as the network takes them, and the pixels (2, `SPOTS`, 2) of spots in both."""
        while True:
            first, second, is_real = self._pictures_of_one_view(random)
            into_first = _view_of(first.shape, random)
            between = _other_viewpoint(random)
            crops = _cropped(first, into_first), _cropped(second, between @ into_first)
            known = _as_thumbnail(crops[0], random)
            if (spots := _spots(known, between, random)) is not None:
                break
        if random.random() < 0.15:  # A map may be made at night, too.
            known = _as_thumbnail(in_other_light(crops[0], random, strongly=not is_real), random)
        other = in_other_light(crops[1], random, strongly=not is_real or random.random() < 0.3)
        return local_contrast(known), local_contrast(other), spots

    def _pictures_of_one_view(
        self, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        if self._webcams and random.random() < _WEBCAM_SHARE:
            hours = self._webcams[random.integers(len(self._webcams))]
            first, *others = (hours[index] for index in random.integers(len(hours), size=4))
            return first, max(others, key=lambda grey: _unlikeness(first, grey)), True
        path = self._pictures[random.integers(len(self._pictures))]
        grey = read_image(path, grey=True, max_side=_STORED_SIDE)
        return grey, grey, False


def _unlikeness(first: np.ndarray, second: np.ndarray) -> float:
    return float(cv2.absdiff(first[::16, ::16], second[::16, ::16]).mean())


def _view_of(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """The homography from a picture to a crop of it, perhaps mirrored."""
    whole = np.array(shape[::-1])
    zoom = math.sqrt(PIXELS / whole.prod()) * log_uniform(random, 0.8, 1.9)
    zoom = max(zoom, *(1.1 * np.divide(CROP, whole)))
    centre = whole / 2 + (whole - np.divide(CROP, zoom)) * random.uniform(-0.5, 0.5, 2)
    zooms = zoom * np.array([random.choice((-1, 1)), 1])
    return np.block([[np.diag(zooms), (np.divide(CROP, 2) - zooms * centre)[:, None]], [0, 0, 1]])


def _other_viewpoint(random: np.random.Generator) -> np.ndarray:
    """A step aside or ahead squeezes walls and shears the ground. Upright things stay upright."""
    roll = math.radians(random.normal(0, 4))
    turn = np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])
    shears = random.normal(0, (0.35, 0.15)) * (random.random(2) < (0.2, 0.5))
    shape = np.array([[math.exp(random.normal(0, 0.2)), shears[0]], [shears[1], 1]])
    matrix = math.exp(random.normal(0, 0.2)) * turn @ shape
    middle = np.divide(CROP, 2)
    moved = (
        (_CORNERS - middle) @ matrix.T
        + middle
        + random.normal(0, 14, 2)
        + random.normal(0, 5, (4, 2))
    )
    return cv2.getPerspectiveTransform(_CORNERS.astype(np.float32), moved.astype(np.float32))


def _cropped(grey: np.ndarray, homography: np.ndarray) -> np.ndarray:
    if abs(np.linalg.det(homography[:2, :2])) < 0.4:
        grey = cv2.GaussianBlur(grey, (3, 3), 0)
    return cv2.warpPerspective(grey, homography, CROP)


def _as_thumbnail(crop: np.ndarray, random: np.random.Generator) -> np.ndarray:
    shrink = random.uniform(0.45, 0.75)
    small = cv2.resize(crop, [round(shrink * side) for side in CROP], interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 60))])[1]
    return cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)), CROP)


def _spots(
    known: np.ndarray, between: np.ndarray, random: np.random.Generator
) -> np.ndarray | None:
    """Where a map would have points, which is on detail. None if too few show in both crops."""
    corners = cv2.goodFeaturesToTrack(known, 2 * SPOTS, 0.02, 5, blockSize=5)
    if corners is None:
        return None
    corners = corners + random.normal(0, 1.5, corners.shape)
    spots = np.stack([corners, cv2.perspectiveTransform(corners, between)]).reshape(2, -1, 2)
    shown = np.flatnonzero(((spots > 2) & (spots < np.subtract(CROP, 3))).all((0, 2)))
    return spots[:, np.resize(random.permutation(shown), SPOTS)] if len(shown) > SPOTS / 3 else None
