"""The tilt to use: the stated one while the pictures bear it out, and else the measured one.

Three kinds of evidence are weighed, the best first:

- The *ground plane*, from motion or depth, is what ranges depend on, and is good to a degree.
- *Gravity*, from a picture's edges or a pose in the map, is off the ground's normal on a hill.
- The *horizon* can only refute a tilt, by the ground that lies above it.
"""

import math
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.health import Fault, Health
from cbir_nav.motion.direction import Direction
from cbir_nav.motion.horizon import ground_above_horizon
from cbir_nav.motion.rectified import RectifiedFrame
from cbir_nav.motion.up_filter import UpFilter, sigmas_deg
from cbir_nav.motion.vanishing import up_from_edges

# Each pair is for pitch and for roll.
_PLANE_TOLERANCE_DEG = np.array([1.0, 2.5])  # Paths have a camber.
_GRAVITY_TOLERANCE_DEG = np.array([6.0, 7.0])  # A hill of 1 in 10.
_REPORTED_DEG = np.array([3.0, 5.0])
_RELEASE = (
    0.5  # Of a tolerance: once it is exceeded, the error must shrink to this to be within it.
)

_PLANE_SIGMA_DEG, _POSE_SIGMA_DEG = 0.5, 2.0
_PLANE_DRIFT, _GRAVITY_DRIFT = 0.6, 0.5  # Degrees for the root of a metre travelled.
_STEEPEST_DEG = 12.0
_UNCONFIRMED_MARGIN_DEG = 20.0
_EDGES_EVERY_S, _EDGES_IN_DOUBT_S = 2.0, 0.19
_CONFIRM_S = 0.55  # One picture's edges can mislead, so what they say must last this long.
_CONFIRM_READINGS = 4
_DISPUTE_S = 1.5  # A robot that a doubt has stopped gets no more planes, so the doubt must lapse.


@dataclass(frozen=True)
class Tilt:
    """The verdict on one frame's tilt."""

    mount: Mount
    """The stated height with the tilt to use; while that is unknown, the best guess."""
    health: Health
    """`TILT_UNKNOWN`, `TILT_CORRECTED` or neither."""
    margin_deg: float = 0.0
    """How much lower the camera may yet point, which would bring everything nearer."""

    @property
    def known(self) -> bool:
        return Fault.TILT_UNKNOWN not in self.health


class TiltEstimator:
    """Follows one stream. For each frame call `predict`, any `add_plane`, and then `decide`."""

    def __init__(self) -> None:
        self._plane, self._gravity = UpFilter(_PLANE_DRIFT), UpFilter(_GRAVITY_DRIFT)
        self._cross_checked = False
        self._since_edges_s = math.inf
        # Offsets of pitch and roll from those stated: the last one known, and the last one used.
        self._offset_deg = self._guess_deg = np.zeros(2)
        self._plane_deg = np.zeros(2)  # The last one that the ground plane gave.
        self._proposed_deg, self._proposed_s = np.zeros(2), 0.0  # By gravity, and for how long.
        self._overruled = np.zeros(2, bool)  # The pitch and the roll, by gravity.
        self._corrected = False

    @property
    def is_measured(self) -> bool:
        """Whether the last frame's tilt rests on the ground plane or on gravity."""
        return self._plane.count > 1 or self._gravity.count > 0

    def expected(self, stated: Mount) -> Mount:
        """The next frame's mount, if the stated one is as wrong as it last was."""
        return _turned(stated, self._guess_deg)

    def predict(
        self, last_from_camera: Pose | None, elapsed_s: float, *, is_rough: bool = False
    ) -> None:
        """Go on to the next frame. If its rotation is unknown, the head may now point anywhere."""
        self._since_edges_s += elapsed_s if last_from_camera else math.inf
        self._proposed_s += elapsed_s
        for estimate in self._plane, self._gravity:
            if last_from_camera:
                estimate.predict(last_from_camera, elapsed_s, is_rough=is_rough)
            else:
                estimate.forget()

    def add_plane(self, up: Direction) -> None:
        """Take in the ground's normal, as motion or depth has measured it."""
        self._plane.update(up.widened(_PLANE_SIGMA_DEG))

    def decide(
        self,
        frame: RectifiedFrame,
        stated: Mount,
        ground: np.ndarray | None,
        map_from_camera: Pose | None,
    ) -> Tilt:
        """`ground` is the probability of ground over the frame, at any size, if that is known."""
        plane = self._plane.up
        confirmed = plane is not None and _within(_error(plane, stated), _REPORTED_DEG)
        if not confirmed:
            self._measure_gravity(frame, map_from_camera)
        if plane is not None and (confirmed or self._trusts(plane)):
            return self._by_plane(plane, stated)
        if plane is not None and self._plane.age_s > _DISPUTE_S:
            self._plane.forget()
        if self._gravity.up is not None and self._plane.count < 2:
            return self._by_gravity(self._gravity.up, frame, stated, ground)
        if self._plane.up is not None:
            return self._unknown(stated, "the ground's motion gives", self._plane.up)
        mount = _turned(stated, self._offset_deg)
        if ground is not None and ground_above_horizon(ground, frame.camera, mount):
            return self._unknown(stated, "there is ground above its horizon")
        return self._known(stated, self._offset_deg, _UNCONFIRMED_MARGIN_DEG)

    def _measure_gravity(self, frame: RectifiedFrame, map_from_camera: Pose | None) -> None:
        """Edges take several milliseconds, so they are read only as often as there is need."""
        gravity, best = self._gravity, self._plane.up or self._gravity.up
        settled = self._plane.count > 1 or (gravity.count > 1 and self._plane.count == 0)
        if self._since_edges_s < (_EDGES_EVERY_S if settled else _EDGES_IN_DOUBT_S):
            return
        self._since_edges_s = 0.0
        edges = up_from_edges(frame.grey, frame.camera, best.vector if best else frame.mount.up)
        if edges is not None and gravity.update(edges.up):
            self._cross_checked = edges.cross_checked or (self._cross_checked and gravity.count > 1)
        elif map_from_camera is not None:
            up = Direction.of(map_from_camera.rotation[2], _POSE_SIGMA_DEG)
            self._cross_checked |= gravity.update(up)

    def _trusts(self, plane: Direction) -> bool:
        """The plane in view may be a flight of stairs or a wall, so it needs a second witness."""
        if self._gravity.up is None:
            return self._plane.count > 1
        limit_deg = _STEEPEST_DEG if self._plane.count > 1 else _GRAVITY_TOLERANCE_DEG[0]
        pitch_deg, _ = _error(self._gravity.up, Mount.from_up(1, plane.vector))
        return abs(pitch_deg) < limit_deg

    def _by_plane(self, plane: Direction, stated: Mount) -> Tilt:
        """The stated tilt gives way gradually, so that ranges do not jump as a head nods."""
        error = _error(plane, stated)
        tolerance = np.maximum(_PLANE_TOLERANCE_DEG, 1.5 * np.array(sigmas_deg(plane)))
        self._plane_deg = error * np.clip(np.abs(error) / tolerance - 1, 0, 1)
        self._overruled = np.zeros(2, bool)
        return self._known(stated, self._plane_deg)

    def _by_gravity(
        self, gravity: Direction, frame: RectifiedFrame, stated: Mount, ground: np.ndarray | None
    ) -> Tilt:
        error = _error(gravity, stated)
        tolerance = _GRAVITY_TOLERANCE_DEG * np.where(self._overruled, _RELEASE, 1)
        tolerance = np.maximum(tolerance, 2 * np.array(sigmas_deg(gravity)))
        # The plane may only have left the picture, so what it last gave is a second prior.
        prior = np.where(np.abs(error - self._plane_deg) < np.abs(error), self._plane_deg, 0)
        overruled = np.abs(error - prior) > tolerance
        offset = np.where(overruled, error, prior)
        if overruled.any() and not self._cross_checked:
            return self._unknown(stated, "the picture's edges give", gravity)
        if overruled.any() and self._is_new(offset):
            self._guess_deg = offset  # Obstacles are still marked, and best by this.
            health = self._conflict(stated, "gravity gives", gravity)
            return Tilt(_turned(stated, offset), health)
        # A model that calls everything ground says nothing against the edges.
        if (
            ground is not None
            and ground.min() < 0.5
            and ground_above_horizon(ground, frame.camera, _turned(stated, offset))
        ):
            return self._unknown(stated, "there is ground above its horizon")
        self._overruled = overruled
        # Until the plane is measured, clear only what is clear by every account of the pitch.
        accounts = [0.0, error[0], *([_error(self._plane.up, stated)[0]] if self._plane.up else [])]
        return self._known(stated, offset, max(max(accounts) - offset[0], 0))

    def _is_new(self, offset_deg: np.ndarray) -> bool:
        """Whether gravity has only just begun to ask for this correction (2,)."""
        if _within(offset_deg - self._offset_deg, _REPORTED_DEG):
            return False
        if not _within(offset_deg - self._proposed_deg, _GRAVITY_TOLERANCE_DEG):
            self._proposed_deg, self._proposed_s = offset_deg, 0.0
        return self._proposed_s < _CONFIRM_S and self._gravity.count < _CONFIRM_READINGS

    def _known(self, stated: Mount, offset_deg: np.ndarray, margin_deg: float = 0.0) -> Tilt:
        self._offset_deg, mount = offset_deg, _turned(stated, offset_deg)
        self._proposed_deg = self._guess_deg = offset_deg
        limits = _REPORTED_DEG * (_RELEASE if self._corrected else 1)
        self._corrected = not _within(offset_deg, limits)
        text = f"the camera's tilt is measured as {_text(mount)}, not the stated {_text(stated)}"
        return Tilt(mount, Health.of({Fault.TILT_CORRECTED: text * self._corrected}), margin_deg)

    def _unknown(self, stated: Mount, reason: str, rival: Direction | None = None) -> Tilt:
        self._guess_deg = self._offset_deg
        return Tilt(self.expected(stated), self._conflict(stated, reason, rival))

    def _conflict(self, stated: Mount, reason: str, rival: Direction | None) -> Health:
        mount = _turned(stated, self._offset_deg)
        if rival is not None:
            reason += f" {_text(Mount.from_up(1, rival.vector))}"
        text = f"the camera's tilt is unknown: it was taken as {_text(mount)}, but {reason}"
        return Health.of({Fault.TILT_UNKNOWN: text})


def _error(up: Direction, stated: Mount) -> np.ndarray:
    """The pitch and roll (2,) in degrees that the stated mount lacks."""
    measured = Mount.from_up(1, up.vector)
    roll_deg = (measured.roll_deg - stated.roll_deg + 180) % 360 - 180
    return np.array([measured.pitch_deg - stated.pitch_deg, roll_deg])


def _within(error_deg: np.ndarray, limits_deg: np.ndarray) -> bool:
    return bool((np.abs(error_deg) <= limits_deg).all())


def _turned(mount: Mount, offset_deg: np.ndarray) -> Mount:
    pitch_deg, roll_deg = offset_deg.tolist()
    if not (pitch_deg or roll_deg):
        return mount
    return Mount(mount.height_m, mount.pitch_deg + pitch_deg, mount.roll_deg + roll_deg)


def _text(mount: Mount) -> str:
    return f"pitch {round(mount.pitch_deg)}°, roll {round(mount.roll_deg)}°"
