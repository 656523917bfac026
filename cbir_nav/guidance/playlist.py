"""The phrases that are due and not yet heard. One that cannot be heard in time is dropped."""

from dataclasses import dataclass

import numpy as np

from cbir_nav.guidance.notice import Urgency, Utterance
from cbir_nav.guidance.speech import RATE

LATE_S = 2.0
"""How far behind its time a phrase may be played."""

_LONG_TEXT_S_A_LETTER = 0.02  # Text that is read out takes a neural voice longer to prepare.
_PLAYER_HOLDS = RATE * 3 // 10  # Samples that a player may have taken and not yet played.
_SILENCE = np.zeros(0, np.float32)


@dataclass(eq=False)
class Phrase:
    """An utterance on its way. `due` is when it should begin, in seconds."""

    utterance: Utterance
    due: float
    samples: np.ndarray | None = None
    """Mono, once synthesized."""
    played: int = 0
    lost_before: int = 0
    """`Playlist.lost` when it was added."""

    def is_late(self, now: float) -> bool:
        allowed_s = max(LATE_S, _LONG_TEXT_S_A_LETTER * len(self.utterance.text))
        return now - self.due - self.played / RATE > allowed_s


class Playlist:
    """Keeps no clock, and is for one thread at a time."""

    def __init__(self) -> None:
        self.lost = 0
        """How many phrases were dropped. One that another has cut off is not counted."""
        self._phrases: list[Phrase] = []
        self._in_player: list[tuple[Phrase, int]] = []
        """Phrases that were given out whole, each with the `_position` at which it is heard."""
        self._position = 0
        self._owes_warning = False

    @property
    def is_clear(self) -> bool:
        """Whether no phrase waits to be heard. After a lost warning, not until a newer one is."""
        return not (self._phrases or self._owes_warning)

    @property
    def to_synthesize(self) -> Phrase | None:
        return next((phrase for phrase in self._phrases if phrase.samples is None), None)

    def add(self, utterance: Utterance, now: float) -> None:
        if utterance.interrupts:
            self._phrases.clear()
        self._phrases.append(Phrase(utterance, now, lost_before=self.lost))

    def take(self, count: int, now: float) -> np.ndarray:
        """Up to `count` samples of speech, for the next block of that length."""
        self._position += count
        while self._in_player and self._in_player[0][1] <= self._position:
            heard, _ = self._in_player.pop(0)
            self._owes_warning &= heard.lost_before != self.lost
        if not self._phrases or (phrase := self._phrases[0]).samples is None:
            return _SILENCE
        part = phrase.samples[phrase.played : phrase.played + count]
        phrase.played += count
        if phrase.played >= len(phrase.samples):
            self._in_player.append((self._phrases.pop(0), self._position + _PLAYER_HOLDS))
            for following in self._phrases:
                following.due = now
        return part

    def drop_if_late(self, now: float) -> Phrase | None:
        """If the phrase whose turn it is has fallen behind, drop every phrase, and give that."""
        if not (self._phrases and self._phrases[0].is_late(now)):
            return None
        late = self._phrases[0]
        self.drop()
        return late

    def drop(self) -> None:
        """Count as lost every phrase that is not surely heard."""
        self._phrases += [phrase for phrase, _ in self._in_player]
        self._in_player = []
        for phrase in tuple(self._phrases):
            self.give_up(phrase)

    def give_up(self, phrase: Phrase) -> None:
        """Count one phrase as lost, if it is still waiting."""
        if phrase in self._phrases:
            self._phrases.remove(phrase)
            self.lost += 1
            self._owes_warning |= phrase.utterance.urgency >= Urgency.FAULT
