"""From a box to a place: the foot point on the ground and the class's usual size, weighted.

Cues are fused as inverse ranges, in which an error of tilt or of pixels is the same at any range.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.recognition.result import Place
from cbir_nav.recognition.sizes import Size, usual_size

MAX_RANGE_M = 200.0

_PITCH_SIGMA, _ROLL_SIGMA, _LOCAL_SIGMA = 0.021, 0.02, 0.013
"""Of the ground against the mount's plane, in radians: hills, and the sway of the rig."""
_SLOPE_SIGMA = math.hypot(_PITCH_SIGMA, _LOCAL_SIGMA)
_RULER_SPREAD = 0.1
"""Things whose heights vary by less than this show where the horizon is."""
_KERB_SIGMA_M = 0.06
_OVERHANG_M = 0.6
_OWN_HEIGHT, _OWN_WIDTH = 0.04, 0.12
"""By how much one thing's box varies, as a share of it."""
_STAIRS_SLOPE, _STAIRS_M = 0.5, 10.0
_EDGE_SIGMA = 0.025
"""Of a box's edge, as a share of the box."""

RangeCue = tuple[float, float]
"""An inverse range, and its standard deviation."""


class Measured(NamedTuple):
    """One thing's own size. It ranges the thing once that is too near to be seen whole."""

    width_m: float
    height_m: float | None
    sigma: float
    """Of both, as a share of them."""


def cut_edges(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Which edges (n, 4) are the picture's. Detectors stop a little short of it."""
    margin = 0.02 * np.array(size) + 1
    return np.concatenate([boxes[:, :2] <= margin, boxes[:, 2:] >= size - margin], 1)


def place_boxes(
    labels: Sequence[str], boxes: np.ndarray, camera: Camera | None, mount: Mount | None
) -> list[Place | None]:
    """Where each labelled box is in the ground frame."""
    return places_of(box_angles(labels, boxes, camera, mount))


def places_of(boxes: Sequence["BoxAngles | None"]) -> list[Place | None]:
    """People and cars show how the ground slopes, and so each helps to place the others."""
    rulers = {box: slope for box in boxes if box and (slope := box.slope())}
    return [
        box.place(*_slope_to(box, [(r, *s) for r, s in rulers.items() if r is not box]))
        if box
        else None
        for box in boxes
    ]


def _slope_to(
    box: "BoxAngles", rulers: Sequence[tuple["BoxAngles", float, float]]
) -> tuple[float, float]:
    """The slope and its sigma, by the pitch and roll that best fit those of the rulers."""
    pitch = roll = both = 0.0  # With the next two, a Kalman filter's state and covariance.
    of_pitch, of_roll = _PITCH_SIGMA**2, _ROLL_SIGMA**2
    for ruler, slope, sigma in rulers:
        x, y = math.cos(ruler.bearing), math.sin(ruler.bearing)
        a, b = of_pitch * x + both * y, both * x + of_roll * y
        spread = a * x + b * y + sigma**2
        surprise = (slope - pitch * x - roll * y) / spread
        pitch, roll = pitch + a * surprise, roll + b * surprise
        of_pitch, of_roll = of_pitch - a * a / spread, of_roll - b * b / spread
        both -= a * b / spread
    x, y = math.cos(box.bearing), math.sin(box.bearing)
    spread = of_pitch * x * x + 2 * both * x * y + of_roll * y * y
    return pitch * x + roll * y, math.sqrt(spread + _LOCAL_SIGMA**2)


def box_angles(
    labels: Sequence[str], boxes: np.ndarray, camera: Camera | None, mount: Mount | None
) -> list["BoxAngles | None"]:
    """None where there is nothing to place it by."""
    if camera is None or mount is None or not len(boxes):
        return [None] * len(boxes)
    x1, y1, x2, y2 = boxes.T - 0.5
    x, y = (x1 + x2) / 2, (y1 + y2) / 2
    middles = np.array([[x1, y], [x, y1], [x2, y], [x, y2]]).transpose(2, 0, 1)
    rays = camera.rays(middles) @ mount.ground_from_camera.rotation.T
    level = rays[..., 0] + 1j * rays[..., 1]
    slopes = rays[:, [1, 3], 2] / np.maximum(np.abs(level[:, [1, 3]]), 1e-6)
    cuts = cut_edges(boxes, camera.size)
    rows = zip(labels, level[:, [0, 2]].tolist(), slopes.tolist(), cuts.tolist(), strict=True)
    return [
        BoxAngles(size, sides, slope, cut, mount.height_m, max(camera.size) / 600 / camera.focal)
        if (size := usual_size(label))
        else None
        for label, sides, slope, cut in rows
    ]


class BoxAngles:
    """One box as angles: the bearings of its sides, and the slopes to its top and bottom."""

    def __init__(
        self,
        size: Size,
        sides: list[complex],
        slopes: list[float],
        cuts: list[bool],
        camera_height_m: float,
        least_sigma: float,
    ) -> None:
        self._size, self._camera_height_m = size, camera_height_m
        self._top, self._bottom = slopes
        self._left_cut, self._top_cut, self._right_cut, self._bottom_cut = cuts
        self._half_angle = abs(cmath.phase(sides[0] * sides[1].conjugate())) / 2
        self.bearing = cmath.phase(sides[1] * cmath.rect(1, self._half_angle))
        self._tall = self._top - self._bottom
        self._edge_sigma = math.hypot(_EDGE_SIGMA * self._tall, least_sigma)
        self._wide = 2 * math.tan(min(self._half_angle, 1.4))
        self.measured: Measured | None = None
        """Set it from earlier frames, and `place` brings it up to date."""

    def slope(self) -> tuple[float, float] | None:
        """Of the ground from here to its foot, and the sigma, if its height can tell that."""
        size = self._size
        cut = self._top_cut or self._bottom_cut or self._left_cut or self._right_cut
        if cut or size.spread > _RULER_SPREAD or self._tall <= 0:
            return None
        (inverse_range, sigma), height_m = self._by_size()[0], self._camera_height_m
        slope = self._bottom + height_m * inverse_range
        sigma = math.hypot(height_m * sigma, self._edge_sigma, _LOCAL_SIGMA)
        # One that is far out is a child, or is half hidden.
        return (slope, sigma) if abs(slope) < 2 * math.hypot(sigma, _PITCH_SIGMA) else None

    def misfit(self, tilt_sigma: float, *, climbs: bool) -> float:
        """In sigmas, how far its foot is from where that of any thing of its class could be.

        What `climbs` may be on stairs, if it is near.
        """
        size, height_m = self._size, self._camera_height_m
        tallest_m = size.height_m * (1 + 3 * size.spread)
        highest = -height_m * self._tall / tallest_m
        lowest = -height_m * self._tall / (0.35 * size.height_m / (1 + size.spread))
        highest += _STAIRS_SLOPE * (climbs and size.height_m < _STAIRS_M * self._tall)
        # What is cut off may be taller, or stand lower, than it shows.
        too_high = 0.0 if self._bottom_cut else self._bottom - highest
        too_low = 0.0 if self._top_cut or self._bottom_cut else lowest - self._bottom
        sigma = math.hypot(tilt_sigma * (1 + self._bottom**2), self._edge_sigma)
        return max(too_high, too_low, 0) / sigma

    def place(self, slope: float, slope_sigma: float) -> Place | None:
        """On ground that rises towards it by `slope`."""
        if min(self._tall, self._half_angle) <= 1e-6:
            return None
        cues = [*self._by_foot(slope, slope_sigma), *self._by_size()]
        inverse_range, sigma = self._within_bounds(_fused(cues))
        if inverse_range < max(1 / MAX_RANGE_M, sigma):
            return None
        range_m = self._nearest_point(self._to_bumper(1 / inverse_range))
        self._measure(inverse_range, sigma)
        sine = min(math.sin(self._half_angle), 0.9)
        radius_m = min(range_m * sine / (1 - sine), self._size.length_m / 2)
        centre = cmath.rect(range_m + radius_m, self.bearing)
        base_m = self._camera_height_m + self._bottom / inverse_range
        # A bird or a window box that is above the horizon is not on the ground. A person is.
        aloft = not self._size.standing or (self._size.height_m < 1 and self._bottom > 0.05)
        base_m = max(base_m, 0.0) if aloft else 0.0
        height_m = self._tall / inverse_range
        if self._top_cut or self._bottom_cut:
            height_m = max(height_m, self._size.height_m)
        side_cut = self._left_cut or self._right_cut
        return Place(
            (centre.real, centre.imag, base_m),
            range_m,
            range_m * sigma / inverse_range,
            math.degrees(self.bearing),
            math.degrees(math.hypot(0.005, self._half_angle * (0.5 if side_cut else 0.1))),
            radius_m,
            height_m,
        )

    def _measure(self, inverse_range: float, sigma: float) -> None:
        known, whole = self.measured, not (self._top_cut or self._bottom_cut)
        if self._left_cut or self._right_cut or (known and not whole):
            return
        width_m, height_m = self._wide / inverse_range, self._tall / inverse_range
        if known and known.height_m:
            width_m, height_m = (
                (2 * known.width_m + width_m) / 3,
                (2 * known.height_m + height_m) / 3,
            )
        self.measured = Measured(width_m, height_m if whole else None, sigma / inverse_range)

    def _by_foot(self, slope: float, slope_sigma: float) -> list[RangeCue]:
        if self._bottom_cut or not self._size.standing or self._bottom >= slope:
            return []
        inverse_range = (slope - self._bottom) / self._camera_height_m
        tilt = slope_sigma * (1 + self._bottom**2)
        sigma = math.hypot(tilt, self._edge_sigma, _KERB_SIGMA_M * inverse_range)
        return [(inverse_range, sigma / self._camera_height_m)]

    def _by_size(self) -> list[RangeCue]:
        """The whole height; for a box that is cut off, whatever is left to go by."""
        size = self._size
        if not (self._top_cut or self._bottom_cut):
            sigma = math.hypot(size.spread * self._tall, self._edge_sigma)
            return [(self._tall / size.height_m, sigma / size.height_m)]
        cues, known = [], self.measured
        height_m = (known and known.height_m) or size.height_m
        spread = min(size.spread, _OWN_HEIGHT) if known and known.height_m else size.spread
        rise_m, rise_sigma_m = height_m - self._camera_height_m, spread * height_m
        if size.standing and not self._top_cut and rise_m * self._top > 0:
            inverse_range = self._top / rise_m
            if abs(rise_m) > 2 * rise_sigma_m:
                sigma = math.hypot(_SLOPE_SIGMA, rise_sigma_m * inverse_range) / abs(rise_m)
                cues.append((inverse_range, sigma))
        if not (self._left_cut or self._right_cut):
            inverse_range = self._wide / (known.width_m if known else _middle(size))
            spread = math.hypot(math.log(size.length_m / size.width_m) / 2, size.spread, 0.2)
            spread = min(math.hypot(known.sigma, _OWN_WIDTH), spread) if known else spread
            cues.append((inverse_range, inverse_range * spread))
        return cues

    def _within_bounds(self, cue: RangeCue | None) -> RangeCue:
        """What is cut off is nearer than its visible part makes it seem."""
        if not (self._top_cut or self._bottom_cut):
            return cue or (0.0, 1.0)
        least = self._tall / (self._size.height_m * (1 + self._size.spread))
        if self.measured:
            least = max(least, self._wide / (self.measured.width_m * (1 + 2 * _OWN_WIDTH)))
        if self._bottom_cut and self._size.standing:
            least = max(least, -self._bottom / self._camera_height_m)
        if cue is None or cue[1] >= cue[0]:
            return 1.5 * least, 0.6 * least
        return max(cue[0], least), cue[1]

    def _to_bumper(self, range_m: float) -> float:
        """A vehicle's box reaches from its tyres to its roof, and its end juts out before both."""
        juts_m = _OVERHANG_M * (
            self._size.length_m > 4 and not (self._bottom_cut and not self.measured)
        )
        return max(range_m - juts_m, range_m / 2)

    def _nearest_point(self, range_m: float) -> float:
        """A wide box's lower edge is its nearest corner's depth, which is not at its middle.

        Of the two ways in which a vehicle may be turned, take the one that brings it nearer.
        """
        inner, outer = (abs(self.bearing) + sign * self._half_angle for sign in (-1, 1))
        if outer > math.radians(60) or self._size.length_m < 2:
            return range_m
        depth_m = range_m * math.cos(self.bearing)
        runs_out = self._left_cut if self.bearing > 0 else self._right_cut
        if runs_out and self._bottom_cut:  # It is alongside, and its nearest part is out of view.
            ahead_m = max(depth_m - self._size.length_m / 4, depth_m / 2)
            return min(math.hypot(ahead_m, depth_m * math.tan(max(inner, 0))), depth_m)
        by_far_corner = (depth_m + self._size.length_m) * math.tan(max(inner, 0))
        by_near_corner = depth_m * math.tan(outer) - self._size.width_m
        if runs_out:
            by_near_corner = depth_m * math.tan(outer)
        aside_m = max(min(by_far_corner, by_near_corner), depth_m * math.tan(max(inner, 0)))
        return math.hypot(depth_m, aside_m)


def _middle(size: Size) -> float:
    return math.sqrt(size.width_m * size.length_m)


def _fused(cues: list[RangeCue]) -> RangeCue | None:
    """Weighted by trust. Where cues conflict, as for a child or on a hill, the nearer one wins."""
    if not cues:
        return None
    nearest, nearest_sigma = max(cues)
    weights = []
    for inverse_range, sigma in cues:
        conflict = (nearest - inverse_range) / math.hypot(sigma, nearest_sigma)
        weights.append(1 / (sigma * max(conflict / 1.5, 1) ** 2) ** 2)
    total = sum(weights)
    return sum(w * cue[0] for w, cue in zip(weights, cues, strict=True)) / total, total**-0.5
