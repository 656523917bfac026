"""What could be said now, and what is."""

import enum
import math
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.guidance.body import wrap
from cbir_nav.health import Fault, Health

ON_COURSE = math.radians(15)
"""Within this of the way to go, the tone is high."""


class Urgency(enum.IntEnum):
    SIGHT = 0
    ROUTE = 1
    TURN = 2
    """From here up, a phrase cuts a lesser one short."""
    SIGNAL = 3
    ANSWER = 4
    """From here up, it is spoken while muted, and does not wait for the gap between phrases."""
    FAULT = 5
    HAZARD = 6


@dataclass(frozen=True)
class Notice:
    """Something that is true at this moment. Its source offers it for as long as it stays so.

    Notices are never queued: each is worded afresh at every turn, so none can go stale.
    """

    subject: Hashable
    text: str
    urgency: Urgency
    range_m: float = math.inf
    """Of two that are as urgent, the nearer goes first."""
    stage: int = 0
    """A subject is spoken of again when it reaches a higher stage, such as by coming closer."""
    state: str = ""
    """And whenever its state changes."""
    quiet: bool = False
    """Not worth a word yet, unless asked for. Of a hazard, the range tone tells."""
    recalled_s: float = 3.0
    """If it ceases and is back within this long, that is no news."""
    stands: bool = False
    """Whether it keeps its place, so that there may be room to pass it."""
    moves: bool = False
    """Whether it is a person, an animal or a vehicle under way."""
    patient: bool = False
    """Of an answer: it waits for another to end, since no button has just asked for it."""


@dataclass(frozen=True)
class Utterance:
    subject: Hashable
    text: str
    urgency: Urgency
    interrupts: bool = True
    """Whether it cuts off what is being said, or follows it."""


@dataclass(frozen=True, eq=False)
class Advice:
    """What to do at one moment."""

    time: float
    utterance: Utterance | None = None
    """A phrase to begin now."""
    cue: np.ndarray | None = None
    """The way to go, as a unit vector of the body frame: x ahead, y to the left."""
    head_turn: float = 0.0
    """How far to the left of the body the camera looks, in radians."""
    hushed: bool = False
    """Whether the tone must be silent: when muted, or where the wearer listens for traffic."""
    all_well: bool = False
    """Whether everything that gives warnings is working, and the way ahead is seen."""
    checked: bool = True
    """False while only its looks say that the ground ahead is flat, so a step may be missed."""
    health: Health = field(default_factory=Health)
    """What is wrong. `all_well` is whether this `may_tick`."""
    hazard_m: float = math.inf
    """For the range tone: how far off the hazard is that the wearer is nearing."""
    cue_is_fresh: bool = True
    """A tone waits for a new pose: one placed by where the head was makes the wearer weave."""

    @property
    def tone_sounds(self) -> bool:
        """Only all being well lets it say "go on". It still turns someone who faces a wall."""
        if self.cue is None or self.hushed or not self.cue_is_fresh:
            return False
        if self.all_well:
            return True
        bearing = math.atan2(self.cue[1], self.cue[0])
        turns = min(abs(bearing), abs(wrap(bearing - self.head_turn))) >= ON_COURSE
        unseen = self.health.without(Fault.WAY_HIDDEN).without(Fault.NO_GROUND)
        return turns and unseen.may_tick and not self.health.may_tick
