"""Keypoints that the detector finds in both of two views of a scene of flat layers."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from cbir_nav.features import rings
from cbir_nav.features.keypoints import Detection
from cbir_nav.sources.images import decode_image
from cbir_nav.sources.pictures.jpeg import encode_jpeg
from cbir_nav.training.descriptors.night import in_other_light
from cbir_nav.training.mobilenet.lighting import log_uniform
from cbir_nav.training.rings.textures import SIDE, noise

_VIEW = 384
_KEYPOINTS = 500
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def draw_pairs(textures: Sequence[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """The samples (n, 2, `rings.BOXES`) of keypoints in the first view, and in the second."""
    views, layer_seen = np.zeros((2, _VIEW, _VIEW), np.uint8), np.zeros((2, _VIEW, _VIEW), np.uint8)
    shared, motions = _viewpoint(random, 1.0), []
    for layer in range(random.integers(1, 4)):
        texture = textures[int(random.integers(len(textures)))]
        cover = (
            noise(int(random.integers(3, 14)), random) > 0.5
            if layer
            else np.ones((SIDE, SIDE), bool)
        )
        first = _homography(SIDE * _SQUARE + SIDE / 2, _facing(random))
        moved = (shared + _viewpoint(random, 0.5) - _SQUARE) if layer else shared
        motions.append(_homography(_VIEW * (_SQUARE + 0.5), _VIEW * (moved + 0.5)))
        for view, seen, into in zip(views, layer_seen, (first, motions[-1] @ first), strict=True):
            shown = _warped(cover.astype(np.uint8), into, cv2.INTER_NEAREST) > 0
            view[shown], seen[shown] = _warped(texture, into, cv2.INTER_LINEAR)[shown], layer
    greys = [_photographed(view, random) for view in views]
    (a, scales_a), (b, scales_b) = (
        (found.pixels[:_KEYPOINTS], found.scales[:_KEYPOINTS]) for found in map(Detection, greys)
    )
    if not (len(a) and len(b)):
        return np.empty((0, 2, rings.BOXES), np.float32)
    layers = layer_seen[0][a[:, 1].astype(int), a[:, 0].astype(int)]
    motion = np.array(motions)[layers]
    moved = np.einsum("nij,nj->ni", motion, np.c_[a, np.ones(len(a))])
    growth = np.sqrt(np.abs(np.linalg.det(motion) / moved[:, 2] ** 3))
    gaps = np.linalg.norm((moved[:, :2] / moved[:, 2:])[:, None] - b, axis=2) / (
        0.8 + 0.3 * scales_b
    )
    gaps = np.hypot(gaps, np.log((growth * scales_a)[:, None] / scales_b) / 0.45)
    gaps[layers[:, None] != layer_seen[1][b[:, 1].astype(int), b[:, 0].astype(int)]] = math.inf
    own = np.flatnonzero((gaps.min(1) < 1) & (gaps.argmin(0)[gaps.argmin(1)] == np.arange(len(a))))
    other = gaps.argmin(1)[own]
    found = (greys[0], a[own], scales_a[own]), (greys[1], b[other], scales_b[other])
    return np.stack([rings.samples(cv2.integral(grey), *at) for grey, *at in found], 1)


def _facing(random: np.random.Generator) -> np.ndarray:
    """Where a texture's corners lie in the first view. It may be a wall that is seen aslant."""
    shape = np.array([[math.exp(random.normal(0, 0.2)), 0], [random.normal(0, 0.15), 1]])
    size = SIDE * log_uniform(random, 0.8, 1.4) * random.choice((-1, 1), 2)
    return (size * _SQUARE) @ shape.T + _VIEW / 2 + random.normal(0, 20, 2)


def _viewpoint(random: np.random.Generator, reach: float) -> np.ndarray:
    """Where the corners of the unit square go: a step squeezes walls and shears the ground."""
    reach *= random.uniform(0.2, 1.3)
    roll = math.radians(random.normal(0, 5 * reach))
    turn = np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])
    shears = random.normal(0, (0.3, 0.15)) * (random.random(2) < (0.25, 0.6)) * reach
    sizes = np.exp(reach * random.normal(0, (0.25, 0.1)))
    matrix = (
        math.exp(reach * random.normal(0, 0.25))
        * turn
        @ (np.diag(sizes) + np.diag(shears)[:, ::-1])
    )
    return _SQUARE @ matrix.T + reach * (random.normal(0, 0.04, 2) + random.normal(0, 0.02, (4, 2)))


def _homography(corners: np.ndarray, moved: np.ndarray) -> np.ndarray:
    return cv2.getPerspectiveTransform(corners.astype(np.float32), moved.astype(np.float32))


def _warped(image: np.ndarray, homography: np.ndarray, flags: int) -> np.ndarray:
    return cv2.warpPerspective(image, homography, (_VIEW, _VIEW), None, flags, cv2.BORDER_WRAP)


def _photographed(view: np.ndarray, random: np.random.Generator) -> np.ndarray:
    curve = (
        255
        * np.linspace(0, 1, 256) ** log_uniform(random, 0.7, 1.5)
        * log_uniform(random, 0.7, 1.3)
    )
    view = cv2.LUT(cv2.GaussianBlur(view, (3, 3), 0.5), curve.clip(0, 255).astype(np.uint8))
    if random.random() < 0.5:
        view = in_other_light(view, random, strongly=random.random() < 0.5)
    return decode_image(encode_jpeg(view, int(random.integers(60, 96))), grey=True)
