"""What could be said now, and what is."""

import enum
import math
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.health import Health


class Urgency(enum.IntEnum):
    SIGHT = 0
    ROUTE = 1
    TURN = 2
    """From here up, a phrase cuts a lesser one short."""
    SIGNAL = 3
    ANSWER = 4
    """From here up, it is spoken while muted."""
    FAULT = 5
    """From here up, it does not wait for the gap between phrases."""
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
