"""An object's velocity over the ground and its time to collision. A complex number is x + iy."""

import cmath
import math
from collections.abc import Sequence
from typing import Literal

from cbir_nav.motion.odometry import GroundStep
from cbir_nav.recognition.labels import FURNITURE, VEHICLES
from cbir_nav.recognition.result import Place
from cbir_nav.recognition.trail import Trail

Sizing = Literal["detector", "flow", "predicted"]
"""What gave a box its size in this frame."""

HORIZON_S = 10.0
_SETTLED_S = 0.35
_TRUSTED_UNMEASURED_S = 0.5
_COURSE_DOUBT_M_S = 0.12
_LEAP = 0.2
"""Of the range: more than anything moves between two frames, beyond what was expected."""
_TRAVEL_DOUBT, _TURN_DOUBT_RAD_S, _LEAST_DOUBT_M_S = 0.15, 0.015, 0.1
"""Of the camera's own speed, as a share of it, of its rate of turn, and of any speed."""
_SWELLING, _SWELLING_OF_A_PERSON = 0.07, 0.03
"""The share by which a box may grow in a second, only because more of the thing is made out."""
_FILTER_SHARE = 0.5
"""The filter allows for sudden turns, and so errs by less than it says while there are none."""
_SIGMAS_OF_A_PERSON, _SIGMAS, _SIGMAS_OF_A_PARKED_THING = 2.0, 3.0, 6.0
_PROOF_S = 0.3
_STILL_SIGMAS, _CREEP_M_S = 1.5, 0.3
"""What seems to move by more than both is not yet known to, but is not called still either."""


class _Axis:
    """The covariance of a constant-velocity Kalman filter along one direction."""

    def __init__(self, speed_sigma: float) -> None:
        self._place, self._both, self._speed = 1e4, 0.0, speed_sigma**2

    def gains(self, dt: float, acceleration: float, sigma_m: float) -> tuple[float, float]:
        """Step on and take in a measurement: the shares of its innovation for place and speed."""
        noise = acceleration**2 * dt
        place = self._place + dt * (2 * self._both + dt * (self._speed + noise / 3))
        both = self._both + dt * (self._speed + noise / 2)
        of_place, of_speed = place / (place + sigma_m**2), both / (place + sigma_m**2)
        self._place, self._both = place * (1 - of_place), both * (1 - of_place)
        self._speed += noise - of_speed * both
        return of_place, of_speed

    @property
    def speed_sigma(self) -> float:
        return math.sqrt(self._speed)


class VelocityFilter:
    """Filters one object's places. A range is far noisier than a bearing, so each has its axis."""

    def __init__(self, label: str) -> None:
        self._fast = fast = label in VEHICLES
        self._fixed, self._is_person = label in FURNITURE, label == "person"
        self._acceleration = 1.5 if fast else 0.6
        self._along, self._across = (_Axis(8.0 if fast else 2.0) for _ in range(2))
        self._position = self._velocity = self._relative = self._own = 0j
        self._age_s = self._unmeasured_s = self._whole_s = self._moved_s = 0.0
        self._unforeseen_m, self._seems_still, self._trail = 0.0, False, Trail()

    def update(
        self, place: Place, step: GroundStep, dt: float, cuts: Sequence[bool], sizing: Sizing
    ) -> None:
        """Take in this frame's place, after the camera has made `step`, and its `cut_edges`."""
        cut_off, runs_out = any(cuts), self._fast and (cuts[0] or cuts[2])
        shift, own = complex(*step.last_from_ground.translation[:2]), complex(*step.velocity)
        turn = cmath.rect(1, step.last_from_ground.yaw)
        self._position = (self._position + self._velocity * dt - shift) / turn
        self._velocity /= turn
        if step.measured and self._unmeasured_s:
            # Only the relative motion was known, and the camera's share of it was a guess.
            self._velocity = self._relative / turn + own
        seen = complex(*place.position[:2])
        direction = seen / abs(seen)
        innovation = (seen - self._position) / direction
        # Most of a range's error is the same in every frame, and so does no harm to a speed.
        # The middle of a box that is cut off, though, moves as more of it comes into view.
        jitter_m = (0.3 if sizing == "flow" and not cut_off else 0.8) * place.range_sigma_m + 0.03
        if sizing == "predicted" and self._age_s:
            jitter_m = math.inf  # This range is the filter's own, and confirms nothing.
        along = self._along.gains(dt, self._acceleration, jitter_m)
        jitter_m = abs(seen) * math.radians(place.bearing_sigma_deg) + 0.02
        across = self._across.gains(dt, self._acceleration, jitter_m)
        if abs(innovation) > _LEAP * abs(seen) or runs_out:
            # The box has been put right, or shows too little of a long thing: that is no motion.
            along = across = 1.0, 0.0
            self._trail = Trail()
        elif not step.measured:
            self._trail = Trail()
        elif sizing != "predicted":
            self._trail.add(place, step, dt)
        # A velocity holds only for as long as the range bears it out.
        self._unforeseen_m = (self._unforeseen_m + innovation.real) * runs_out
        denied = innovation.real > _LEAP * abs(seen) and (self._velocity / direction).real < 0
        if denied or (abs(self._unforeseen_m) > _LEAP * abs(seen) and self._velocity):
            self._velocity, self._moved_s = 0j, 0.0
            self._whole_s *= self._seems_still
        self._position += direction * complex(
            along[0] * innovation.real, across[0] * innovation.imag
        )
        self._velocity += direction * complex(
            along[1] * innovation.real, across[1] * innovation.imag
        )
        self._relative, self._own = self._velocity - own, own
        self._age_s += dt
        self._whole_s += dt * (along != (1.0, 0.0))
        self._unmeasured_s = 0.0 if step.measured else self._unmeasured_s + dt

    def judge(self, place: Place, dt: float, *, cut_off: bool, ridden: bool | None) -> None:
        """After `update`: weigh its velocity against all that makes a still thing seem to move.

        A range that is a tenth out, or a camera's speed that is, moves it at a tenth of that speed.
        `ridden` is None unless it is a cycle.
        """
        direction = cmath.rect(1, math.radians(place.bearing_deg))
        velocity, own = self._velocity / direction, self._own / direction
        share = math.hypot(_TRAVEL_DOUBT, place.range_sigma_m / place.range_m, 0.4 * cut_off)
        swelling = _SWELLING_OF_A_PERSON if self._is_person else _SWELLING
        along, across = (
            math.hypot(_FILTER_SHARE * axis.speed_sigma, share * speed, _LEAST_DOUBT_M_S, more)
            for axis, speed, more in (
                (self._along, own.real, swelling * place.range_m),
                (self._across, own.imag, _TURN_DOUBT_RAD_S * place.range_m),
            )
        )
        needed = _SIGMAS_OF_A_PARKED_THING if ridden is False else _SIGMAS
        needed = _SIGMAS_OF_A_PERSON if self._is_person else needed
        sigmas = math.hypot(velocity.real / along, velocity.imag / across)
        steady = self._trail.sigmas(swelling, share) * (velocity.real < -_CREEP_M_S)
        proves = max(sigmas, steady) > needed * (0.6 if self.moves else 1)
        proves &= not (self._fixed or self._is_adrift)
        # However slow the camera, one look proves nothing but a person's walk.
        gain_s = _PROOF_S if self._is_person else min(dt, _PROOF_S / 2)
        self._moved_s = min(max(self._moved_s + (gain_s if proves else -dt), 0), 2 * _PROOF_S)
        vague = along > (2.0 if self._fast else 0.7)
        # The camera's own speed is the doubt that makes a parked thing seem to creep.
        drifts = abs(velocity) > max(_CREEP_M_S, _STILL_SIGMAS * share * abs(own))
        restless = drifts and max(sigmas, steady) > (needed if ridden is False else 1)
        self._seems_still = not (vague or restless or ridden)

    @property
    def moves(self) -> bool:
        return self._moved_s > _PROOF_S - 1e-3 and self._whole_s >= _SETTLED_S

    @property
    def _is_adrift(self) -> bool:
        return self._unmeasured_s >= min(_TRUSTED_UNMEASURED_S, self._age_s)

    def growth(self, dt: float) -> float:
        """How many times as large it will look after this time."""
        later = abs(self._position + self._relative * dt)
        return min(max(abs(self._position) / later, 0.8), 1.25) if later else 1.0

    @property
    def velocity(self) -> tuple[float, float] | None:
        """Zero for a still thing. None until that or its motion is fairly sure."""
        if self._fixed:
            return 0.0, 0.0
        if self._whole_s < _SETTLED_S or self._is_adrift:
            return None
        if self.moves:
            return self._velocity.real, self._velocity.imag
        return (0.0, 0.0) if self._seems_still else None

    def time_to_collision(self, place: Place, body_radius_m: float) -> float | None:
        """This needs only the relative motion, so it outlasts `velocity`.

        A still thing has one only if it lies in the camera's own path.
        """
        seen, still = complex(*place.position[:2]), self.velocity == (0, 0)
        relative = -self._own if still and not self._is_adrift else self._relative
        motion = relative / (seen / abs(seen))
        if self._age_s < _SETTLED_S or motion.real > -0.1:
            return None
        time_s = max(place.range_m - body_radius_m, 0) / -motion.real
        miss_m = abs(seen) * abs(motion.imag) / abs(motion)
        reach_m = place.radius_m + body_radius_m + _COURSE_DOUBT_M_S * time_s * (not still)
        return time_s if miss_m <= reach_m and time_s <= HORIZON_S else None
