"""What is left undone when the parts of one process ask for more time than there is.

The least urgent work goes first:

1. The search for signs and street furniture, whose thread yields to the others.
2. Ground and objects, down to `LEAST_RATE_HZ`.
3. Poses, down to the same rate, and only while ground or objects fall short of it.

Beyond that each part takes the newest frame whenever it is free.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from cbir_nav.health import Fault, Health
from cbir_nav.pipeline.moment import LOCALIZATION

LEAST_RATE_HZ = 11.0
"""A little over 10, so that a frame lost now and then leaves 10."""
_FULL_RATE_HZ, _TOO_FEW_HZ = 30.0, 9.0
_LOAD = 0.8
"""Parts at work, or waiting for a processor, for each core. With more, their results come late."""
_QUICKEST_FALL, _QUICKEST_RISE = 0.6, 1.1
_NEARLY_ALL, _IN_HAND = 0.9, 2


@dataclass
class Tally:
    """A part's work so far, or over some time."""

    wanted: int = 0
    """Frames that it would have taken on a machine with time to spare."""
    done: int = 0
    busy_s: float = 0.0
    """By the clock, so that what other programs take counts too."""

    def __sub__(self, before: "Tally") -> "Tally":
        return Tally(
            self.wanted - before.wanted, self.done - before.done, self.busy_s - before.busy_s
        )

    @property
    def sheds(self) -> bool:
        return self.done < min(_NEARLY_ALL * self.wanted, self.wanted - _IN_HAND)

    def falls_short(self, span_s: float) -> bool:
        return self.sheds and self.done < _TOO_FEW_HZ * span_s

    def health(self, name: str, span_s: float) -> Health:
        done, wanted = (f"{count / span_s:.0f}" for count in (self.done, self.wanted))
        share = f"{name} takes {done} of {wanted} frames a second"
        if self.falls_short(span_s):
            return Health.of({Fault.OVERLOADED: f"the machine is overloaded: {share}"})
        return Health.of({Fault.SHEDDING: f"to keep up, {share}" * self.sheds})


class Governor:
    """Sets each part's rate by how busy all of them have just been."""

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._ground_hz = self._pose_hz = _FULL_RATE_HZ

    def rates_hz(self, tallies: Mapping[str, Tally], span_s: float) -> dict[str, float]:
        """The most that each may take from now on, given their work over the last `span_s`."""
        load = sum(tally.busy_s for tally in tallies.values()) / span_s / self._cores
        factor = min(max(_LOAD / max(load, 1e-3), _QUICKEST_FALL), _QUICKEST_RISE)
        ground = [tally for name, tally in tallies.items() if name != LOCALIZATION]
        if len(tallies) > self._cores:  # Or else no part takes time from another.
            starved = factor < 1 and any(tally.falls_short(span_s) for tally in ground)
            if starved and self._ground_hz == LEAST_RATE_HZ:
                self._pose_hz = _within_range(self._pose_hz * factor)
            elif self._pose_hz < _FULL_RATE_HZ:
                self._pose_hz = _within_range(self._pose_hz * _QUICKEST_RISE)
            else:
                self._ground_hz = _within_range(self._ground_hz * factor)
        rates = {n: self._pose_hz if n == LOCALIZATION else self._ground_hz for n in tallies}
        return {name: hz if hz < _FULL_RATE_HZ else math.inf for name, hz in rates.items()}


def _within_range(rate_hz: float) -> float:
    return min(max(rate_hz, LEAST_RATE_HZ), _FULL_RATE_HZ)
