"""Visual odometry over the ground: each frame is registered against a key frame.

The camera's height gives the scale, so this needs no other odometry. Where there is some, it says
where to look, and stands in when the ground shows nothing to follow.
"""

import cmath
import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.motion.corners import Corners
from cbir_nav.motion.recovery import RelativeView, likeliest_stride, relative_view
from cbir_nav.motion.rectified import RectifiedFrame
from cbir_nav.motion.registration import FramePair, register

_BASELINE_M = 0.33  # Shorter, and a thin pole shows too little parallax until it is very near.
_MAX_BASELINE_PER_HEIGHT = 0.65  # Longer, and the two frames share too little of the ground.
_MAX_TURN = math.radians(12)
_SOUND_SHARE = 0.6
_COAST_S = _USUAL_OVER_S = 1.0
_PARALLAX_WITHIN_S = 0.35  # Any later, and the camera is only creeping.
_AHEAD = math.cos(math.radians(40))
_TURN_LASTS_S = 0.25  # A walker's head swings back with every step.
_STILL_M_S, _WALKING_M_S, _BRISK_M_S = 0.2, 1.2, 2.0
_JOLT_M, _SURGE_M_S, _MOST_ACCELERATION = 0.06, 0.4, 3.0
_RESCALING = (0.6, 2.5)
_SMOOTHING_S = 0.25


@dataclass(frozen=True, eq=False)
class Tracking:
    """How the camera has moved since the last frame, between their optical frames."""

    last_from_camera: Pose
    rotation_known: bool
    """From the pictures. Odometry may know nothing of a camera that nods."""
    travel_known: bool
    """If not, it is taken to go on as before: for a second, or while keypoints show it."""
    pair: FramePair | None = None
    """This frame and the key frame, once they are far enough apart to show parallax."""
    is_rough: bool = False
    """Whether the rotation rests on keypoints, which can take a step for a nod."""


@dataclass(frozen=True, eq=False)
class GroundStep:
    """The same motion between the two ground frames."""

    last_from_ground: Pose
    """Planar."""
    velocity: np.ndarray
    """x, y in m/s along the new frame's axes, smoothed."""
    measured: bool
    """If not, it is taken to go on as before: for a second, or while keypoints show it."""

    @cached_property
    def ground_from_last(self) -> Pose:
        return self.last_from_ground.inverse()

    def closed_m(self, bearing_deg: float) -> float:
        """How far it went towards what now lies on that bearing."""
        towards = cmath.rect(1, math.radians(bearing_deg) + self.last_from_ground.yaw)
        return (complex(*self.last_from_ground.translation[:2]) / towards).real


class VisualOdometry:
    """Call `track` and then `advance` for each frame: the tilt is settled between the two."""

    def __init__(self) -> None:
        self._key: RectifiedFrame | None = None
        self._key_from_camera = Pose()
        self._mount = Mount(1.0)
        self._rates = np.zeros(3)  # x, y and yaw a second, as the plane in view has them.
        self._velocity: np.ndarray | None = None
        self._speed_m_s = self._key_age_s = 0.0
        self._usual_m_s = _WALKING_M_S  # While it moves.
        self._was_moving = False  # When that was last measured.
        self._lost_s = math.inf
        self._renew = True

    def track(
        self,
        frame: RectifiedFrame,
        corners: Corners,
        tilt_sigma_deg: float,
        odometry: Pose | None,
        elapsed_s: float,
        hint: Pose | None = None,
    ) -> Tracking:
        """Register a frame, whose mount is a guess. `odometry` is another `last_from_camera`.

        So is `hint`, from poses in a map. It only says where else to look.
        """
        key, key_from_last = self._key, self._key_from_camera
        if key is None:
            return Tracking(Pose(), False, False)
        steps = self._guesses(frame.mount, odometry, elapsed_s)
        guesses = [key_from_last @ step for step in ([steps[0], hint] if hint else steps)]
        span_m = _span_m(math.hypot(*guesses[0].translation), self._lost_s, elapsed_s)
        pair, view, by_stride = _search(frame, key, corners, tilt_sigma_deg, guesses, span_m)
        moved = Pose(view.rotation, guesses[0].translation) if view else guesses[0]
        found = pair.earlier_from_camera if pair else None if odometry else by_stride
        self._lost_s = 0.0 if found else self._lost_s + elapsed_s
        self._key_age_s += elapsed_s
        if found:
            moved = found
        elif view and not odometry and self._was_moving and _leads_ahead(view, key.mount):
            # A floor may be blank, while all else shows that the walk goes on.
            shift = view.way * self._usual_m_s * elapsed_s
            moved, self._lost_s = Pose(view.rotation, key_from_last.translation + shift), 0.0
        self._key_from_camera = moved
        baseline_m = min(_BASELINE_M, _MAX_BASELINE_PER_HEIGHT * frame.mount.height_m)
        far_enough = math.hypot(*moved.translation) > baseline_m
        awaits_parallax = view is not None and self._key_age_s < _PARALLAX_WITHIN_S
        self._renew = not (pair or awaits_parallax) or far_enough or moved.angle > _MAX_TURN
        # Of several tries one may pass by luck, and its parallax would draw steps on flat ground.
        is_sound = pair and (view is None or pair.inlier_share > _SOUND_SHARE)
        return Tracking(
            key_from_last.inverse() @ moved,
            bool(pair or view),
            bool(found or odometry),
            pair if far_enough and is_sound else None,
            view is not None and not is_sound,
        )

    def advance(
        self,
        frame: RectifiedFrame,
        tracking: Tracking,
        odometry: Pose | None,
        on_level: bool,
        elapsed_s: float,
    ) -> GroundStep:
        """The step over the ground, given the frame with its mount settled.

        `on_level` says that the corners were on the ground underfoot, and not past a step.
        """
        self._mount = mount = frame.mount
        if self._renew or self._key is None:
            self._key, self._key_from_camera, self._key_age_s = frame, Pose(), 0.0
        else:
            up = self._key_from_camera.rotation @ mount.up
            self._key = replace(self._key, mount=Mount.from_up(self._key.mount.height_m, up))
        step = _planar(tracking.last_from_camera, mount)
        self._rates = np.append(step.translation[:2], step.yaw) / elapsed_s
        step = self._to_scale(step, on_level, odometry, elapsed_s)
        velocity = step.translation / elapsed_s
        if self._velocity is not None:
            velocity += max(1 - elapsed_s / _SMOOTHING_S, 0) * (self._velocity - velocity)
        velocity = velocity @ step.rotation
        if tracking.travel_known or self._velocity is not None:
            self._velocity = velocity
        if tracking.travel_known:
            self._was_moving = math.hypot(*velocity[:2]) > _STILL_M_S
            weight = min(elapsed_s / _USUAL_OVER_S, 1) * self._was_moving
            self._usual_m_s += weight * (math.hypot(*self._rates[:2]) - self._usual_m_s)
        return GroundStep(step, velocity[:2], tracking.travel_known)

    def _guesses(self, mount: Mount, odometry: Pose | None, elapsed_s: float) -> list[Pose]:
        """What `last_from_camera` may be, the likeliest first."""
        if odometry:
            return [odometry]
        turning = math.exp(-(self._lost_s + elapsed_s) / _TURN_LASTS_S)
        rates = [self._rates * (1, 1, turning) * (self._lost_s < _COAST_S)]
        # After a sudden stop or start, optical flow would be led too far astray.
        for speed_m_s in 0.0, _WALKING_M_S:
            if elapsed_s * abs(speed_m_s - rates[0][0]) > 0.1 * mount.height_m:
                rates.append(np.array([speed_m_s, 0, 0]))
        last_from_ground = self._mount.ground_from_camera.inverse()
        steps = (Pose.planar(*(rate * elapsed_s)) for rate in rates)
        return [last_from_ground @ step @ mount.ground_from_camera for step in steps]

    def _to_scale(
        self, step: Pose, on_level: bool, odometry: Pose | None, elapsed_s: float
    ) -> Pose:
        """Ground past a step is not at the camera's height below it, so there the speed is held."""
        length_m = math.hypot(*step.translation) + 1e-9
        if odometry or on_level:
            true_m = math.hypot(*odometry.translation) if odometry else length_m
            self._speed_m_s = true_m / elapsed_s
        scale = 1 if on_level else np.clip(self._speed_m_s * elapsed_s / length_m, *_RESCALING)
        return Pose(step.rotation, step.translation * scale)


def _search(
    frame: RectifiedFrame,
    key: RectifiedFrame,
    corners: Corners,
    tilt_sigma_deg: float,
    guesses: list[Pose],
    span_m: tuple[float, float],
) -> tuple[FramePair | None, RelativeView | None, Pose | None]:
    """Register by the first guess of `key_from_camera`; failing that by keypoints, or the others.

    Also gives what keypoints showed, and the pose by the stride in `span_m` if one clearly fits.
    """
    attempt = partial(register, frame, key, corners=corners, tilt_sigma_deg=tilt_sigma_deg)
    if pair := attempt(guesses[0]):
        return pair, None, None
    # The head may have turned quickly, or the walker have stopped or started.
    if (view := relative_view(frame, key, corners.unusable)) is None:
        return next(filter(None, map(attempt, guesses[1:])), None), None, None
    pair = attempt(Pose(view.rotation, guesses[0].translation))
    if pair or (view.travels and not _leads_ahead(view, key.mount)):
        return pair, view, None
    stride = likeliest_stride(frame, key, view, corners.ground, span_m)
    guess = view.after(stride.length_m)
    matches = view.matches if view.travels else None  # Else whatever moved fits too.
    return attempt(guess, matched=matches), view, guess if stride.is_clear else None


def _span_m(expected_m: float, lost_s: float, elapsed_s: float) -> tuple[float, float]:
    """The strides that a walker can have made. Paving repeats, so others may fit as well."""
    change_m_s = min(_SURGE_M_S + _MOST_ACCELERATION * (lost_s + elapsed_s), _BRISK_M_S)
    slack_m = _JOLT_M + change_m_s * (elapsed_s + min(lost_s, _PARALLAX_WITHIN_S))
    return expected_m - slack_m, expected_m + slack_m


def _leads_ahead(view: RelativeView, mount: Mount) -> bool:
    """A head that looks round shows parallax too, and so does a passing bus, but sideways."""
    return view.travels and mount.ground_from_camera.rotation[0] @ view.way > _AHEAD


def _planar(last_from_camera: Pose, mount: Mount) -> Pose:
    """`last_from_ground`. Both are levelled by the new mount: a corrected tilt is no motion."""
    ground_from_last = mount.ground_from_camera @ last_from_camera.inverse()
    last_mount = Mount.from_up(mount.height_m, ground_from_last.rotation[2])
    yaw = (ground_from_last @ last_mount.ground_from_camera.inverse()).yaw
    x, y, _ = ground_from_last.translation
    return Pose.planar(x, y, yaw).inverse()
