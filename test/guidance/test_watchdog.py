import pytest

from benchmarks.support.walker import Walker, edge, ground, thing
from cbir_nav.guidance.guide import Guide

ALL = ("pose", "ground", "objects")


@pytest.mark.parametrize(
    ("dead", "lost", "back"),
    [
        (["pose"], "Position lost", "Position found"),
        (["ground"], "No kerb or obstacle warnings", "Obstacle warnings on"),
        (["objects"], "No people or signal warnings", "People warnings on"),
        (ALL, "Camera lost. No warnings", "Ready"),
    ],
)
def test_a_loss_is_announced_within_a_second_and_so_is_the_return(dead, lost, back):
    walker = Walker([])
    assert walker.wait(0.9, dead=dead) == [lost]
    assert walker.advices[-1].all_well == (dead == ["pose"])
    assert walker.wait(10, dead=dead) == []
    assert walker.wait(10) == [back]


def test_nodes_that_fall_silent_a_moment_apart_are_one_fault():
    walker = Walker([])
    heard = walker.wait(0.2, dead=["pose"]) + walker.wait(5, dead=ALL)
    heard += walker.wait(0.3, dead=["objects"]) + walker.wait(5)
    assert heard == ["Camera lost. No warnings", "Ready"]


def test_a_covered_lens_is_not_a_clear_way():
    walker = Walker()
    assert walker.wait(0.9, ground(seen=False)) == ["Cannot see the ground"]
    assert not walker.advices[-1].all_well
    assert walker.guide.what_is_ahead(walker.now) == "Cannot see the ground"


def test_missing_warnings_are_recalled_and_a_flicker_is_not_narrated():
    walker, heard = Walker(), []
    for _ in range(30):
        heard += walker.wait(1, dead=["ground"]) + walker.wait(0.3)
    assert heard == ["No kerb or obstacle warnings"] * 2


def test_a_fault_is_not_held_up_by_a_hazard():
    walker = Walker([])
    walker.wait(0.5, dead=["pose"])
    heard = walker.wait(0.4, objects=[thing(2.2)], dead=["pose"])
    assert heard == ["Person, 12 o'clock, 2 metres", "Position lost"]
    assert not walker.log[-1][1].interrupts


def test_what_a_dead_node_last_saw_is_not_spoken_of():
    walker = Walker()
    walker.wait(3, ground(edge("kerb", (3, -2), (3, 2))))
    walker.wait(2, dead=["ground"])
    assert walker.guide.what_is_ahead(walker.now) == "No kerb or obstacle warnings"


def test_nodes_that_never_start():
    guide = Guide()
    advices = [guide.advise(tenth / 10) for tenth in range(250)]
    heard = [advice.utterance.text for advice in advices if advice.utterance]
    assert heard == ["Starting. No warnings yet", "Camera lost. No warnings"]
    assert not any(advice.all_well for advice in advices)
