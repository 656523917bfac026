"""What the system can vouch for at one moment.

`Fault` is the one table of what can be wrong and what follows from it. A `Health` lists the
faults that stand, and alone decides the heartbeat tick, whether ground may be cleared, which
faults are spoken, and what `/diagnostics` says.
"""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass


class Level(enum.IntEnum):
    """As in `diagnostic_msgs`. An error means that outputs have stopped or are incomplete."""

    OK = 0
    WARN = 1
    ERROR = 2


class Stops(enum.Flag):
    """The promises that a fault takes back."""

    NOTHING = 0
    TICK = enum.auto()
    """That the wearer's silence means "the way ahead is seen, and nothing is in it"."""
    CLEARING = enum.auto()
    """That ground which looks free may be cleared in a costmap."""
    BOTH = TICK | CLEARING


class Fault(enum.Enum):
    """Each kind of trouble: its level, what it stops, and the key of the phrase that tells it.

    A cause comes before its consequences.
    """

    level: Level
    stops: Stops
    phrase: str

    def __new__(cls, key: str, level: Level, stops: Stops, phrase: str = "") -> Fault:
        fault = object.__new__(cls)
        fault._value_, fault.level, fault.stops, fault.phrase = key, level, stops, phrase
        return fault

    # The camera
    NO_IMAGES = "no_images", Level.ERROR, Stops.BOTH, "camera_lost"
    FROZEN = "frozen", Level.ERROR, Stops.BOTH, "camera_lost"
    UNCALIBRATED = "uncalibrated", Level.ERROR, Stops.BOTH, "uncalibrated"
    NO_MOUNT = "no_mount", Level.ERROR, Stops.BOTH, "no_height"
    LATE = "late", Level.ERROR, Stops.TICK, "late"
    # The ground
    NO_SCENES = "no_scenes", Level.ERROR, Stops.BOTH, "ground_lost"
    BAD_PICTURE = "bad_picture", Level.ERROR, Stops.BOTH, "sight_lost"
    TILT_UNKNOWN = "tilt_unknown", Level.ERROR, Stops.BOTH, "tilt_unknown"
    NO_GROUND = "no_ground", Level.WARN, Stops.TICK, "sight_lost"
    WAY_HIDDEN = "way_hidden", Level.WARN, Stops.TICK, "way_hidden"
    TILT_CORRECTED = "tilt_corrected", Level.WARN, Stops.NOTHING
    # Objects
    NO_OBJECTS = "no_objects", Level.ERROR, Stops.TICK, "objects_lost"
    DETECTOR_BEHIND = "detector_behind", Level.ERROR, Stops.TICK, "objects_lost"
    NO_DETR = "no_detr", Level.WARN, Stops.NOTHING
    # The pose
    NO_POSE = "no_pose", Level.WARN, Stops.NOTHING, "pose_lost"
    LENS = "lens", Level.WARN, Stops.NOTHING
    NO_BASE = "no_base", Level.ERROR, Stops.NOTHING
    NO_ODOMETRY = "no_odometry", Level.WARN, Stops.NOTHING
    HALTED = "halted", Level.ERROR, Stops.NOTHING
    # A robot
    HELD = "held", Level.WARN, Stops.NOTHING
    GOAL_FAILED = "goal_failed", Level.ERROR, Stops.NOTHING
    # Sound
    NO_SOUND = "no_sound", Level.ERROR, Stops.TICK
    # Any part. If one of these ends its results, their absence stops what it must.
    NOT_LOADED = "not_loaded", Level.ERROR, Stops.NOTHING
    FAILED = "failed", Level.ERROR, Stops.NOTHING
    STUCK = "stuck", Level.ERROR, Stops.NOTHING
    BAD_INPUT = "bad_input", Level.WARN, Stops.NOTHING
    TIME_JUMP = "time_jump", Level.WARN, Stops.NOTHING
    OVERLOADED = "overloaded", Level.WARN, Stops.NOTHING
    SHEDDING = "shedding", Level.OK, Stops.NOTHING


@dataclass(frozen=True)
class Problem:
    """A fault, and one line on its cause for whoever reads the diagnostics."""

    fault: Fault
    text: str


@dataclass(frozen=True)
class Health:
    """The problems that stand. `a | b` has those of both, and `fault in health` asks for one."""

    problems: tuple[Problem, ...] = ()

    @classmethod
    def of(cls, texts: Mapping[Fault, str]) -> Health:
        """A problem for each fault whose text is not empty."""
        return cls(tuple(Problem(fault, text) for fault, text in texts.items() if text))

    def __or__(self, other: Health) -> Health:
        return Health(tuple(dict.fromkeys(self.problems + other.problems)))

    def __contains__(self, fault: Fault) -> bool:
        return any(problem.fault is fault for problem in self.problems)

    def only(self, fault: Fault) -> Health:
        return Health(tuple(problem for problem in self.problems if problem.fault is fault))

    def without(self, fault: Fault) -> Health:
        return Health(tuple(problem for problem in self.problems if problem.fault is not fault))

    @property
    def may_tick(self) -> bool:
        """Whether silence means that the way ahead is seen, and that nothing is seen in it."""
        return not self._stops(Stops.TICK)

    @property
    def may_clear(self) -> bool:
        """Whether ground that looks free may be reported as free."""
        return not self._stops(Stops.CLEARING)

    @property
    def faults(self) -> list[Fault]:
        """Each once, causes first."""
        return [fault for fault in Fault if fault in self]

    @property
    def level(self) -> Level:
        return max((problem.fault.level for problem in self.problems), default=Level.OK)

    @property
    def summary(self) -> str:
        """One line, errors first."""
        ranked = sorted(self.problems, key=lambda problem: -problem.fault.level)
        return "; ".join(dict.fromkeys(problem.text for problem in ranked)) or "OK"

    def _stops(self, promise: Stops) -> bool:
        return any(promise & problem.fault.stops for problem in self.problems)
