"""What a replay keeps stays bounded, and keeps what matters."""

import numpy as np

from cbir_nav.guidance.notice import Advice
from cbir_nav.health import Fault, Health
from cbir_nav.localization.result import NoFix
from cbir_nav.pipeline.moment import SEGMENTATION, Moment
from cbir_nav.replay.events import MOST_OF_A_KIND, Events
from cbir_nav.replay.journal import Journal
from cbir_nav.replay.samples import Album
from cbir_nav.replay.spread import Spread
from cbir_nav.replay.timeline import timeline
from cbir_nav.scenes.scene import Hazard, Scene
from cbir_nav.sources.frame import Frame

FRAME = Frame(np.zeros((8, 8, 3), np.uint8))
HIDDEN = Health.of({Fault.WAY_HIDDEN: "hidden"})


def events_of(moments):
    events = Events()
    for moment in moments:
        events.add(moment)
    return events.close()


def test_a_spread_is_even_and_keeps_what_weighs_more():
    spread = Spread(50)
    for frame in range(20_000):
        if spread.wants(frame, weight := 32 if frame % 2000 == 777 else 1):
            spread.add(frame, frame, weight)
    assert len(spread.items) == 50
    assert set(range(777, 20_000, 2000)) < set(spread.items)
    assert np.diff([*spread.items, 20_000]).max() < 2.5 * 20_000 / 50


def test_a_hazard_that_is_missed_for_a_moment_is_one_event():
    def at(k):
        hazards = (Hazard("kerb", np.array([[9 - k / 10, 0, 0]])),) * (k in (2, 3, 6, 30))
        return Moment(FRAME, time_s=k / 10, scene=Scene(FRAME.image, (), hazards=hazards))

    found = [
        (e.text, e.start_s, round(e.end_s, 3), e.least_m) for e in events_of(map(at, range(40)))
    ]
    assert found == [("Kerb", 0.2, 0.7, 8.4), ("Kerb", 3.0, 3.1, 6.0)]


def test_a_fault_lasts_through_frames_that_its_stage_left_out():
    def at(k):
        health = {} if k % 3 else {SEGMENTATION: HIDDEN}
        return Moment(
            FRAME, time_s=k, thinned=k % 3 > 0, health_by_part=health, advices=[Advice(k)]
        )

    [event] = events_of(map(at, range(9)))
    assert (event.start_s, event.end_s, event.silenced, event.ticked) == (0, 8, True, False)


def test_of_too_many_losses_the_longest_are_kept():
    lost = (k % 2 or 5000 <= k < 5100 for k in range(6000))
    found = events_of(
        Moment(FRAME, time_s=k, location=NoFix("dark") if is_lost else None)
        for k, is_lost in enumerate(lost)
    )
    assert len(found) == MOST_OF_A_KIND
    assert (4999, 5100) in [(event.start_s, event.end_s) for event in found]


def test_a_long_timeline_is_short_and_hides_no_spike_or_pause():
    journal = Journal(None, None, Album(anonymize=False, threads=1))
    for k in range(6000):
        costs = {SEGMENTATION: 900.0 if k == 1234 else 20.0 + k % 7}
        journal.add(Moment(FRAME, time_s=k / 10 + 60 * (k > 4321), costs_ms=costs))
    table = timeline(journal, [55.5])
    assert len(table["frame"]) < 1500
    assert {0, 555, 1234, 4321, 4322, 5999} < set(table["frame"])


def test_a_loss_ends_with_the_first_pose_though_guidance_holds_it_longer():
    held = {"guidance": Health.of({Fault.NO_POSE: "no pose"})}
    [event] = events_of(
        Moment(FRAME, time_s=k, location=NoFix("dark") if k < 2 else None, health_by_part=held)
        for k in range(5)
    )
    assert (event.text, event.start_s, event.end_s) == ("No pose: dark", 0, 2)
