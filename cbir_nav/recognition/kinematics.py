"""An object's velocity over the ground and its time to collision. A complex number is x + iy."""

import cmath
import math
from typing import Literal

from cbir_nav.motion.odometry import GroundStep
from cbir_nav.recognition.result import Place

Sizing = Literal["detector", "flow", "predicted"]
"""What gave a box its size in this frame."""

HORIZON_S = 10.0
_SETTLED_S = 0.35
_TRUSTED_UNMEASURED_S = 0.5
_COURSE_DOUBT_M_S = 0.12
_LEAP = 0.2
"""Of the range: more than anything moves between two frames, beyond what was expected."""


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

    def __init__(self, fast: bool) -> None:
        self._fast = fast
        self._acceleration = 1.5 if fast else 0.6
        self._along, self._across = (_Axis(8.0 if fast else 2.0) for _ in range(2))
        self._position = self._velocity = self._relative = 0j
        self._age_s = self._unmeasured_s = 0.0

    def update(
        self, place: Place, step: GroundStep, dt: float, cut_off: bool, sizing: Sizing
    ) -> None:
        """Take in this frame's place, after the camera has made `step`."""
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
        if abs(innovation) > _LEAP * abs(seen) or (cut_off and self._fast):
            # The box has been put right, or shows too little of a long thing: that is no motion.
            along = across = 1.0, 0.0
        self._position += direction * complex(
            along[0] * innovation.real, across[0] * innovation.imag
        )
        self._velocity += direction * complex(
            along[1] * innovation.real, across[1] * innovation.imag
        )
        self._relative = self._velocity - own
        self._age_s += dt
        self._unmeasured_s = 0.0 if step.measured else self._unmeasured_s + dt

    def growth(self, dt: float) -> float:
        """How many times as large it will look after this time."""
        later = abs(self._position + self._relative * dt)
        return min(max(abs(self._position) / later, 0.8), 1.25) if later else 1.0

    @property
    def velocity(self) -> tuple[float, float] | None:
        """None until it is fairly sure, and while the camera's own motion is unknown."""
        vague = self._along.speed_sigma > (4.0 if self._fast else 1.2)
        adrift = self._unmeasured_s >= min(_TRUSTED_UNMEASURED_S, self._age_s)
        if self._age_s < _SETTLED_S or vague or adrift:
            return None
        return self._velocity.real, self._velocity.imag

    def time_to_collision(self, place: Place, body_radius_m: float) -> float | None:
        """This needs only the relative motion, so it outlasts `velocity`."""
        seen = complex(*place.position[:2])
        motion = self._relative / (seen / abs(seen))
        if self._age_s < _SETTLED_S or motion.real > -0.1:
            return None
        time_s = max(place.range_m - body_radius_m, 0) / -motion.real
        miss_m = abs(seen) * abs(motion.imag) / abs(motion)
        reach_m = place.radius_m + body_radius_m + _COURSE_DOUBT_M_S * time_s
        return time_s if miss_m <= reach_m and time_s <= HORIZON_S else None
