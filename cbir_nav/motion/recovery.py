"""Finding the motion anew, when optical flow has lost the ground or was given a poor guess."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cbir_nav.features.keypoints import Detection, Keypoints
from cbir_nav.features.matching import match
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.vectors import lengths
from cbir_nav.motion.direction import unit
from cbir_nav.motion.rectified import RectifiedFrame, values_at
from cbir_nav.motion.registration import ground_homography

_KEYPOINTS, _RATIO = 400, 0.85
_MIN_INLIERS, _MIN_INLIER_SHARE, _INLIER_PX = 20, 0.4, 1.0
_CONFIDENCE, _MAX_SAMPLES = 0.99, 200
_PARALLAX_PX = 2.0
_BOBBING, _LEVEL, _STEEPEST = np.sin(np.radians([8, 25, 40]))  # Stairs lie between the last two.
_PLANAR_SHARE, _WHOLLY_PLANAR_SHARE = 0.7, 0.95
_STRIDES = np.arange(-0.04, 1.8, 0.04)  # In heights of the camera.
_FEWEST_PATCHES, _CLEAR_PEAK = 15, 0.15
_PATCH = np.dstack(np.meshgrid(*[np.arange(-4, 5, 2, dtype=np.float32)] * 2)).reshape(-1, 2)
_NOISE = 2.0  # In grey levels, over a patch.


@dataclass(frozen=True, eq=False)
class RelativeView:
    """What matched keypoints tell of `earlier_from_camera`: all but the length of the stride."""

    rotation: np.ndarray
    """(3, 3)."""
    way: np.ndarray
    """(3,), of length 1. It means nothing unless the camera `travels`."""
    travels: bool
    """Whether the keypoints show parallax."""
    matches: tuple[np.ndarray, np.ndarray]
    """Their pixels (n, 2) in this frame, and in the earlier one."""

    def after(self, stride_m: float) -> Pose:
        return Pose(self.rotation, self.way * stride_m)


class Stride(NamedTuple):
    length_m: float
    is_clear: bool
    """Whether it fits far better than the others. If not, it is only a guess."""


def relative_view(
    frame: RectifiedFrame, earlier: RectifiedFrame, unusable: np.ndarray
) -> RelativeView | None:
    """By the essential matrix, which needs no guess, no ground and no tilt. None if too few fit.

    `unusable` is a map over the frame, at any size, of what moves or covers the lens.
    """
    camera, own, other = frame.camera, _keypoints(frame.grey), _keypoints(earlier.grey)
    own = own[~values_at(unusable, camera, own.pixels)]
    if min(len(own), len(other)) < _MIN_INLIERS:
        return None
    found = match(own.descriptors, other.descriptors, _RATIO)
    now, then = own.pixels[found.query], other.pixels[found.train]
    if len(now) < _MIN_INLIERS:
        return None
    essential, fits = cv2.findEssentialMat(
        now, then, camera.matrix, cv2.USAC_DEFAULT, _CONFIDENCE, _INLIER_PX, _MAX_SAMPLES
    )
    if essential is None or fits.sum() < max(_MIN_INLIERS, _MIN_INLIER_SHARE * len(now)):
        return None
    now, then = now[fits.ravel() > 0], then[fits.ravel() > 0]
    *rotations, way = cv2.decomposeEssentialMat(essential)
    rotation, way = max(rotations, key=np.trace), way.ravel()  # The other is upside down.
    rays, seen = camera.rays(now), camera.rays(then)
    travels = bool(np.median(lengths(seen - rays @ rotation.T)) * camera.focal > _PARALLAX_PX)
    if travels and (slope := abs(way @ earlier.mount.up)) > _BOBBING:
        rotation, way = _level_twin(earlier, now, then, slope) or (rotation, way)
        if abs(way @ earlier.mount.up) > _STEEPEST:
            return None
    way *= np.copysign(1, np.median((seen - rays @ rotation.T) @ way))
    return RelativeView(rotation, way, travels, (now, then))


def _level_twin(
    earlier: RectifiedFrame, now: np.ndarray, then: np.ndarray, slope: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """A more level rotation and way, for matches (n, 2) that seem to climb or dive by that sine.

    Points on one plane leave the essential matrix loose, by a nod of several degrees.
    """
    homography, fits = cv2.findHomography(now, then, cv2.USAC_DEFAULT, 2 * _INLIER_PX)
    share = _PLANAR_SHARE if slope > _LEVEL else _WHOLLY_PLANAR_SHARE
    if homography is None or fits.mean() < share:
        return None
    _, rotations, shifts, _ = cv2.decomposeHomographyMat(homography, earlier.camera.matrix)
    motions = zip(rotations, (unit(shift.ravel()) for shift in shifts), strict=True)
    rotation, way = min(motions, key=lambda motion: abs(motion[1] @ earlier.mount.up))
    return (rotation, way) if abs(way @ earlier.mount.up) < min(slope, _LEVEL) else None


def likeliest_stride(
    frame: RectifiedFrame,
    earlier: RectifiedFrame,
    view: RelativeView,
    ground: np.ndarray,
    span_m: tuple[float, float],
) -> Stride:
    """Within a span, the one at which the patches round `ground` corners (n, 2) correlate best.

    All patches vote together, so this finds faint paving on which each corner's flow goes astray.
    """
    if len(ground) < _FEWEST_PATCHES:
        return Stride(0.0, False)
    now, then = (cv2.GaussianBlur(np.float32(each.grey), (0, 0), 1) for each in (frame, earlier))
    pixels, down = ground[:, None] + _PATCH, -earlier.mount.up @ view.rotation
    strides_m = _STRIDES * frame.mount.height_m
    planes = (ground_homography(frame, view.after(stride_m), down) for stride_m in strides_m)
    there = _patches(then, np.vstack([cv2.perspectiveTransform(pixels, each) for each in planes]))
    correlations = np.einsum(
        "snk,nk->sn", there.reshape(-1, *pixels.shape[:2]), _patches(now, pixels)
    )
    scores = (correlations.clip(0) ** 2).mean(1)
    best = 1 + int((scores * ((strides_m >= span_m[0]) & (strides_m <= span_m[1])))[1:-1].argmax())
    before, peak, after = scores[best - 1 : best + 2]
    if peak <= max(before, after):
        return Stride(float(strides_m[best]), False)
    between = (after - before) / (2 * (2 * peak - before - after))
    length_m = strides_m[best] + between * (strides_m[1] - strides_m[0])
    return Stride(float(length_m), bool(peak - np.median(scores) > _CLEAR_PEAK))


@functools.cache
def prepare() -> None:
    """Load the keypoints' compiled loops now, rather than in the middle of a walk."""
    noise = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)
    descriptors = _keypoints(cv2.resize(noise, (96, 96))).descriptors
    match(descriptors, descriptors)


def _keypoints(grey: np.ndarray) -> Keypoints:
    return Detection(grey).describe(slice(_KEYPOINTS))


def _patches(grey: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The values (n, m) at pixels (n, m, 2), each row with a mean of 0 and a length of up to 1."""
    values = cv2.remap(grey, pixels, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    values -= values.mean(1, keepdims=True)
    return values / (np.linalg.norm(values, axis=1, keepdims=True) + _NOISE)
