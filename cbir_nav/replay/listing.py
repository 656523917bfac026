"""The report's list of what happened: the events and the phrases, in order of time."""

import itertools
from dataclasses import dataclass

from cbir_nav.guidance.notice import Urgency
from cbir_nav.replay.events import Event
from cbir_nav.replay.findings import clipped
from cbir_nav.replay.summary import Summary

MOST_PHRASES = 1000
_QUICKEST_LETTER_S = 0.035


@dataclass(frozen=True)
class Entry:
    """`kind` is "phrase" or an event's kind. Times are seconds."""

    kind: str
    start: float
    end: float
    text: str
    detail: str = ""
    warns: bool = False
    """Whether it is a phrase that tells of a hazard or a fault."""


def entries(summary: Summary) -> list[Entry]:
    """Of too many phrases, the most urgent are kept."""
    found = [
        Entry(e.kind, round(e.start_s, 3), round(e.end_s, 3), e.text, _detail(e, summary.ticks))
        for e in summary.journal.events
    ]
    by_urgency = sorted(summary.phrases, key=lambda phrase: -phrase.utterance.urgency)
    cut = {
        phrase.time_s
        for phrase, following in itertools.pairwise(summary.phrases)
        if following.utterance.interrupts
        and following.time_s - phrase.time_s < _QUICKEST_LETTER_S * len(phrase.utterance.text)
    }
    for time_s, _, said in by_urgency[:MOST_PHRASES]:
        at, warns = round(time_s, 3), said.urgency >= Urgency.FAULT
        found.append(
            Entry("phrase", at, at, clipped(said.text), "cut short" * (time_s in cut), warns)
        )
    return sorted(found, key=lambda entry: entry.start)


def _detail(event: Event, ticks: bool) -> str:
    parts = [f"for {event.length_s:.1f}\xa0s" if event.length_s >= 0.05 else "for a moment"]
    if event.kind == "hazard":
        first, least = f"{event.first_m:.1f}\xa0m", f"{event.least_m:.1f}\xa0m"
        parts.append(f"at {first}" if first == least else f"from {first} to {least}")
    elif ticks and event.silenced:
        parts.append("tick silent in part" if event.ticked else "tick silent")
    elif ticks and event.ticked:
        parts.append("tick went on")
    return ", ".join(parts)
