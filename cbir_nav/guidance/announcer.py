"""Choosing, of all that is true, the one thing to say."""

import math
from collections.abc import Hashable, Sequence

from cbir_nav.guidance.notice import Notice, Urgency, Utterance
from cbir_nav.guidance.phrases import capitalized

GAP_S = 2.0
"""The least time from the start of one phrase to the next, but for answers, faults and hazards."""

_ECHO_S = 3.0
_HEARD_SHARE = 0.6
_SLOWEST_VOICE = 1.4  # Piper takes up to 1.35 times as long over a fault as its letters suggest.
_MUCH_NEARER = 0.6
_LETTERS_A_WORD = 5


class Announcer:
    def __init__(self, words_per_minute: int) -> None:
        self._letter_s = 60 / (words_per_minute * _LETTERS_A_WORD)
        self._said: dict[tuple[Hashable, str, int], float] = {}
        """Until when each state and stage of a subject that has been spoken of is no news."""
        self._current: Notice | None = None
        self._began = self._ends = self._faults_end = -math.inf
        self._faults: list[tuple[Notice, float]] = []
        """The faults that are being said or wait their turn, each with the time when it ends."""
        self._must_speak = False

    def forget(self) -> None:
        """Take nothing as said, since sound was lost: whatever is still true is news again.

        One phrase is then said even while muted, for the tick waits until a phrase is heard.
        """
        self._said, self._faults, self._current = {}, [], None
        self._began = self._ends = self._faults_end = -math.inf
        self._must_speak = True

    def choose(self, notices: Sequence[Notice], least: Urgency, now: float) -> Utterance | None:
        """The most urgent news, if its time has come. What is less urgent than `least` is not."""
        self._said = {key: until for key, until in self._said.items() if now < until}
        least = min(least, Urgency.ROUTE) if self._must_speak else least
        news = []
        for notice in notices:
            said = (key for key in _stages(notice) if key in self._said)
            self._said |= dict.fromkeys(said, now + notice.recalled_s)
            if self._is_echo(notice, now):
                self._remember(notice, now)
            if notice.urgency >= least and _stages(notice)[-1] not in self._said:
                news.append(notice)
        for notice in sorted(news, key=_precedence):
            if self._may_begin(notice, notices, now):
                return self._say(notice, now)
            if notice.urgency == Urgency.FAULT:
                # It may not cut a hazard short, and must not be held up by a run of them.
                self._remember(notice, now)
                self._ends = max(self._ends, now) + self._duration_s(notice)
                self._await_fault(notice)
                return Utterance(notice.subject, capitalized(notice.text), notice.urgency, False)
        return None

    def unsaid(self, subject: Hashable, now: float) -> str:
        """If that subject is being spoken of, its words from where a slow voice has got to."""
        if self._current is None or self._current.subject != subject or now >= self._ends:
            return ""
        text = self._current.text
        letters = int((now - self._began) / (self._letter_s * _SLOWEST_VOICE))
        return text[text.rfind(" ", 0, letters) + 1 :]

    def _is_echo(self, notice: Notice, now: float) -> bool:
        """The words just spoken, of something else: an object that is now under a new number."""
        last = self._current
        return (
            last is not None
            and notice.urgency in (Urgency.SIGHT, Urgency.HAZARD)
            and (notice.text, notice.urgency) == (last.text, last.urgency)
            and notice.subject != last.subject
            and now - self._began < _ECHO_S
        )

    def _was_heard(self, now: float) -> bool:
        """Whether enough of the last phrase has been spoken to be understood."""
        last = self._current
        return last is None or now - self._began >= _HEARD_SHARE * self._duration_s(last)

    def _may_begin(self, notice: Notice, notices: Sequence[Notice], now: float) -> bool:
        if self._current and notice.urgency == self._current.urgency == Urgency.ANSWER:
            # Each press of a button is answered at once.
            return not notice.patient or now >= self._ends
        if (notice.urgency < Urgency.ANSWER or notice.patient) and now - self._began < GAP_S:
            return False
        if self._current is None or now >= max(self._ends, self._faults_end):
            return True
        if notice.urgency == Urgency.HAZARD and now >= self._ends:
            return True
        if notice.urgency == self._current.urgency == Urgency.HAZARD:
            # Against where the other is by now. Were each to cut in, none would be heard.
            rival = next((n for n in notices if n.subject == self._current.subject), self._current)
            within_m = rival.range_m * (1 if self._was_heard(now) else _MUCH_NEARER)
            return notice.range_m <= within_m and math.isfinite(notice.range_m)
        if notice.subject == self._current.subject and notice.state != self._current.state:
            return True  # What is being said is no longer true.
        return notice.urgency > max(self._current.urgency, Urgency.ROUTE)

    def _say(self, notice: Notice, now: float) -> Utterance:
        cut_off = [fault for fault, ends in self._faults if now < ends]
        if self._current and not self._was_heard(now):
            cut_off.append(self._current)
        for unheard in cut_off:
            self._said.pop(_stages(unheard)[-1], None)
        self._remember(notice, now)
        self._current, self._began, self._ends = notice, now, now + self._duration_s(notice)
        self._faults, self._faults_end, self._must_speak = [], -math.inf, False
        if notice.urgency == Urgency.FAULT:
            self._await_fault(notice)
        return Utterance(notice.subject, capitalized(notice.text), notice.urgency)

    def _await_fault(self, fault: Notice) -> None:
        """It counts as said only if nothing cuts in before `_ends`."""
        self._faults.append((fault, self._ends))
        begins = max(self._faults_end, self._ends - self._duration_s(fault))
        self._faults_end = begins + _SLOWEST_VOICE * self._duration_s(fault)

    def _remember(self, notice: Notice, now: float) -> None:
        self._said = {key: at for key, at in self._said.items() if key[0] != notice.subject}
        self._said |= dict.fromkeys(_stages(notice), now + notice.recalled_s)

    def _duration_s(self, notice: Notice) -> float:
        return len(notice.text) * self._letter_s


def _stages(notice: Notice) -> list[tuple[Hashable, str, int]]:
    return [(notice.subject, notice.state, stage) for stage in range(notice.stage + 1)]


def _precedence(notice: Notice) -> tuple[int, float]:
    return -notice.urgency, notice.range_m
