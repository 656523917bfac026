import re

from benchmarks.support.walker import Walker, signal, thing
from cbir_nav.guidance.phrases import ENGLISH
from cbir_nav.sources.text.documents import read_document


def test_a_whole_cycle_in_few_words():
    walker, crowd = Walker(), [thing(5, 3)]
    assert walker.wait(20, objects=crowd, signals=[signal("stop")]) == ["Signal shows stop"]
    assert walker.advices[-1].hushed
    heard = []
    for tenth in range(100):
        heard += walker.wait(0.1, signals=[signal("walk", change_seen=True, held_s=tenth / 10)])
    assert heard == ["Signal just changed to walk"]
    assert walker.wait(0.1, signals=[signal("stop")]) == ["Signal shows stop"]


def test_a_walk_phase_that_was_not_seen_to_begin():
    assert Walker().wait(9, signals=[signal("walk")]) == ["Signal already showing walk"]


def test_walk_is_taken_back_when_it_is_no_longer_seen():
    walker = Walker()
    walker.wait(0.3, signals=[signal("walk")])
    assert walker.wait(0.7, signals=[signal("unknown")]) == ["Signal no longer readable"]
    assert walker.guide.repeat(walker.now) == "Signal no longer readable"
    assert "walk" not in " ".join(walker.wait(9)) + walker.guide.repeat(walker.now)


def test_only_the_faced_signal_counts():
    aside = signal("walk", bearing_deg=32)
    assert Walker().wait(5, signals=[aside, signal("stop", -3)]) == ["Signal shows stop"]
    assert Walker().wait(5, signals=[signal("walk", 5), signal("stop", -9)]) == []
    assert Walker().wait(5, signals=[signal("walk", 12), signal("unknown", 0)]) == []


def test_a_glance_at_the_other_crossing_does_not_count():
    walker = Walker([])
    walker.walk_to(4, 0)
    walker.at = (4, 0, 75)
    assert walker.wait(1.5, signals=[signal("walk")]) == []


def test_a_signal_is_spoken_of_in_the_answer_to_what_is_ahead_while_muted():
    walker = Walker()
    walker.guide.mute(True, walker.now)
    assert walker.wait(9, signals=[signal("stop")]) == ["Muted, except for warnings"]
    assert walker.guide.what_is_ahead(walker.now) == "Signal shows stop"


def test_no_phrase_promises_safety():
    phrases = " ".join(read_document(ENGLISH)["phrases"].values())
    assert not re.search(r"\b(safe\w*|clear|cross|go)\b", phrases, re.I)
