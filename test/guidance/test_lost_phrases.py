"""Phrases that are cut off or late, on a clock of the test's own."""

import numpy as np
import pytest

from cbir_nav.guidance.announcer import Announcer
from cbir_nav.guidance.notice import Notice, Urgency, Utterance
from cbir_nav.guidance.playlist import LATE_S, Playlist
from cbir_nav.guidance.speech import RATE

FAULTS = [
    Notice("objects", "No people or vehicle warnings", Urgency.FAULT),
    Notice("pose", "Position lost", Urgency.FAULT),
]
TENTH = RATE // 10


def heard_shares(notices_at, pace, seconds=30):
    """For each phrase that began, its subject and the share heard of a voice `pace` times slow."""
    announcer, playlist, phrases = Announcer(220), Playlist(), []
    for now in np.arange(0, seconds, 0.1):
        if utterance := announcer.choose(notices_at(now), Urgency.SIGHT, now):
            playlist.add(utterance, now)
            phrases.append(phrase := playlist.to_synthesize)
            phrase.samples = np.ones(round(pace * len(utterance.text) * 12 / 220 * RATE))
        assert playlist.drop_if_late(now) is None
        playlist.take(TENTH, now)
    return [(p.utterance.subject, min(p.played / len(p.samples), 1)) for p in phrases]


@pytest.mark.parametrize("seed", range(20))
def test_every_fault_is_heard_through_a_run_of_hazards_and_then_not_again(seed):
    rng = np.random.default_rng(seed)
    faults_from, hazards_from = rng.uniform(0, 3, 2), np.cumsum(rng.uniform(0.2, 1.6, 6))

    def notices_at(now):
        faults = [fault for fault, start in zip(FAULTS, faults_from, strict=True) if now >= start]
        return faults + [
            Notice(number, f"Pole number {number} ahead", Urgency.HAZARD, 4 * 0.55**number)
            for number, start in enumerate(hazards_from)
            if start <= now < start + 2
        ]

    shares = heard_shares(notices_at, pace=0.95)
    for fault in FAULTS:
        *earlier, last = [share for subject, share in shares if subject == fault.subject]
        assert last > 0.9
        assert sum(share == 1 for share in earlier) <= 1


@pytest.mark.parametrize("pace", [0.8, 1.0, 1.35])
@pytest.mark.parametrize("urgency", [Urgency.ROUTE, Urgency.SIGNAL, Urgency.ANSWER])
def test_a_lesser_phrase_waits_for_a_slow_voice_to_finish_a_fault(pace, urgency):
    notices = [*FAULTS, Notice("other", "Something else", urgency)]
    assert heard_shares(lambda _: notices, pace) == [("objects", 1), ("pose", 1), ("other", 1)]


def test_a_fault_that_has_passed_is_not_said_again():
    hazard = Notice("kerb", "Kerb ahead", Urgency.HAZARD, 2)
    shares = heard_shares(lambda now: FAULTS[:1] if now < 0.5 else [hazard], 1)
    assert [subject for subject, _ in shares] == ["objects", "kerb"]


@pytest.mark.parametrize("least", [Urgency.SIGHT, Urgency.ANSWER])
@pytest.mark.parametrize("urgency", [Urgency.ROUTE, Urgency.FAULT, Urgency.HAZARD])
def test_after_forgetting_what_is_still_true_is_said_at_once_and_only_once(least, urgency):
    announcer, notices = Announcer(220), [Notice("it", "Words", urgency)]
    assert announcer.choose(notices, Urgency.SIGHT, 0)
    announcer.forget()
    said_at = [n for n in range(1, 90) if announcer.choose(notices, least, n / 10)]
    assert said_at == [1]


@pytest.mark.parametrize("urgency", [Urgency.SIGNAL, Urgency.FAULT, Urgency.HAZARD])
@pytest.mark.parametrize("tenths_played", [None, 0, 4])
def test_a_late_phrase_is_dropped_with_those_behind_it(urgency, tenths_played):
    playlist = Playlist()
    playlist.add(Utterance("a", "Signal just changed to walk", urgency), 0)
    phrase = playlist.to_synthesize
    playlist.add(Utterance("b", "Other", Urgency.SIGHT, interrupts=False), 0)
    if tenths_played is not None:
        phrase.samples = np.ones(RATE)
    now = (tenths_played or 0) / 10
    playlist.take((tenths_played or 0) * TENTH, now)
    assert playlist.drop_if_late(now + LATE_S - 0.1) is None
    assert not playlist.is_clear
    assert playlist.drop_if_late(now + LATE_S + 0.1) is phrase
    phrase.samples = np.ones(RATE)
    assert (len(playlist.take(RATE, 10)), playlist.lost) == (0, 2)

    assert playlist.is_clear == (urgency == Urgency.SIGNAL)
    playlist.add(Utterance("c", "Ready", Urgency.ROUTE), 10)
    playlist.to_synthesize.samples = np.ones(TENTH)
    assert [len(playlist.take(RATE, now)) for now in (10, 11)] == [TENTH, 0]
    assert playlist.is_clear


@pytest.mark.parametrize(("tenths_after", "lost"), [(0, 1), (2, 1), (5, 0)])
def test_what_a_player_still_holds_is_lost_with_it(tenths_after, lost):
    playlist = Playlist()
    playlist.add(Utterance("kerb", "Kerb", Urgency.HAZARD), 0)
    playlist.to_synthesize.samples = np.ones(TENTH)
    for tenth in range(1 + tenths_after):
        playlist.take(TENTH, tenth / 10)
    playlist.drop()
    assert playlist.lost == lost
