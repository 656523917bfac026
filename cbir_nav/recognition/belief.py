"""How far a box is to be believed, by two detectors and by whether it makes sense."""

import math
from dataclasses import dataclass

UNSEEN_SCORE = 0.15
"""Stands for the small detector's score of what only DETR has found."""

_PLAIN_SCORE = 0.9
_WEAK_SHARE = 0.5
_DENIAL, _MOST_SUPPORT = -1.2, 3.0


@dataclass(eq=False)
class Belief:
    """`support` and `doubt` are log-odds, added to and taken from those of `seen`."""

    seen: float
    """The score of the detector that follows it, smoothed over its looks."""
    support: float = 0.0
    """DETR's last word on what the small detector follows."""
    doubt: float = 0.0
    """By `plausibility`."""
    looks: int = 1
    held: bool = False
    """Whether the detectors' word has been enough to report it."""

    def see(self, score: float, weight: float) -> None:
        """Take in a look, with a score of 0 for one that missed it."""
        self.seen += weight * (score - self.seen)
        self.looks += score > 0

    def advise(self, score: float | None) -> None:
        """Take in DETR's score, or None if it should have found this and did not."""
        said = _DENIAL if score is None else min(0.6 * (_log_odds(score) - 0.5), _MOST_SUPPORT)
        self.support = (2 * said + self.support) / 3 if self.support else said

    def settle(self, min_score: float, least_looks: int) -> None:
        """Decide `held`. What is plain needs one look fewer, and what is held less of a score."""
        score = self.detected
        if self.held:
            self.held = score >= weak(min_score)
        else:
            self.held = score >= min_score and self.looks + (score >= _PLAIN_SCORE) >= least_looks

    @property
    def detected(self) -> float:
        """The chance that it is there, by the detectors alone."""
        return _shifted(self.seen, self.support)

    @property
    def score(self) -> float:
        return _shifted(self.seen, self.support - self.doubt)

    def makes_sense(self, min_score: float) -> bool:
        """False where its doubt is what leaves it short of `min_score`."""
        return self.score >= min(min_score, 0.8 * self.detected)


def weak(min_score: float) -> float:
    """What is enough to go on following an object that is known."""
    return _WEAK_SHARE * min_score


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-3), 1 - 1e-3)
    return math.log(chance / (1 - chance))


def _shifted(chance: float, log_odds: float) -> float:
    return 1 / (1 + math.exp(-_log_odds(chance) - log_odds)) if log_odds else chance
