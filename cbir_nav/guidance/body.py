"""Which way the wearer's body points, when the camera is on a head that looks around."""

import collections
import math

import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.geometry.pose import Pose
from cbir_nav.store.surroundings import LOOSE_M

_STRIDE_S = 1.2  # Two steps, over which the sway from side to side cancels.
_WALKING_M_PER_S = 0.4
_SETTLE_S = 2.0
_LEAP_M = 2.0
_NECK = math.radians(80)


class Body:
    """Places in the *body frame* have x along the direction of travel and y to the left.

    Without a pose the direction of travel is unknown, and the body frame is the camera's.
    """

    def __init__(self, head_mounted: bool) -> None:
        self._head_mounted = head_mounted
        self._trail: collections.deque[tuple[float, np.ndarray]] = collections.deque()
        self.position: np.ndarray | None = None
        """x, y, z in the map."""
        self.sigma_m = math.inf
        self.tie_sigma_m = 0.0
        """As in `Fix`: how far the position may be off against the map's paths and places."""
        self.yaw = 0.0
        """The body's direction in the map, in radians."""
        self.head_turn = 0.0
        """How far to the left of that the camera looks."""
        self.standing = False
        """Whether the last stride's poses show that the wearer is not walking."""
        self.moved_at = -math.inf
        """When the last pose came."""

    @property
    def is_loose(self) -> bool:
        return self.tie_sigma_m > LOOSE_M

    def move(self, map_from_camera: Pose, sigma_m: float, now: float) -> None:
        if (
            self.position is not None
            and math.dist(self.position, map_from_camera.translation) > _LEAP_M
        ):
            self.lose()  # A new fix or a bag's next lap, and no direction of travel.
        self.position, self.sigma_m = map_from_camera.translation, sigma_m
        # From the camera's right-hand axis, which stays level when the wearer looks down.
        right = map_from_camera.rotation[:, 0]
        looking = math.atan2(right[0], -right[1])
        self.moved_at = now
        if self._head_mounted and self._trail:
            then, start = self._trail[0]
            stride = self.position[:2] - start
            least_m = max(_WALKING_M_PER_S * max(now - then, _STRIDE_S), 2 * sigma_m)
            self.standing = math.hypot(*stride) <= least_m
            self.head_turn = self._head_turn(looking, stride, now)
        self.yaw = wrap(looking - self.head_turn)
        self._trail.append((now, self.position[:2]))
        while len(self._trail) > 1 and now - self._trail[1][0] >= _STRIDE_S:
            self._trail.popleft()

    def lose(self) -> None:
        self.position, self.sigma_m, self.head_turn = None, math.inf, 0.0
        self.standing = False
        self._trail.clear()

    def from_ground(self, points: ArrayLike) -> np.ndarray:
        """x, y (..., 2) of points of the camera's ground frame."""
        return _turned(points, self.head_turn)

    def to_ground(self, points: ArrayLike) -> np.ndarray:
        return _turned(points, -self.head_turn)

    def from_map(self, points: ArrayLike) -> np.ndarray:
        assert self.position is not None
        return _turned(np.asarray(points)[..., :2] - self.position[:2], -self.yaw)

    def _head_turn(self, looking: float, stride: np.ndarray, now: float) -> float:
        if not self.standing:
            turn = wrap(looking - math.atan2(stride[1], stride[0]))
            # No neck turns further: the wearer is stepping sideways or back.
            if abs(turn) < _NECK:
                return turn
        # A glance leaves the body as it was, but someone who keeps looking one way has turned.
        kept = math.exp(-(now - self._trail[-1][0]) / _SETTLE_S)
        return float(np.clip(kept * wrap(looking - self.yaw), -_NECK, _NECK))


def wrap(angle: float) -> float:
    return math.remainder(angle, math.tau)


def bearing_deg(point: np.ndarray) -> float:
    """Positive to the left."""
    return math.degrees(math.atan2(point[1], point[0]))


def _turned(points: ArrayLike, angle: float) -> np.ndarray:
    cosine, sine = math.cos(angle), math.sin(angle)
    return np.asarray(points, float)[..., :2] @ np.array([[cosine, sine], [-sine, cosine]])
