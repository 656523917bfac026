"""What the wearer hears, and whether the tick goes on, when the system cannot vouch for the way."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.support.walker import edge, ground
from cbir_nav import Fault, Guide, Pipeline, SceneSegmenter
from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.messages.fields import NANOSECONDS
from cbir_nav.messages.reports import Report
from cbir_nav.pipeline.guidance import GuidancePart
from cbir_nav.simulation.street import Box, Stairs, Street, film, make_walk

THINGS = {"stairs": Stairs(10, 0, -0.17), "box": Box(10.25, 0, (0.5, 0.8, 0.6), (60, 90, 140))}


@pytest.fixture(scope="module")
def segmenter():
    return SceneSegmenter()


@pytest.fixture
def walk(segmenter):
    """The moments of some frames, through segmentation and guidance."""

    def run(frames):
        segmenter.reset()
        return list(map(Pipeline(segmenter=segmenter, guide=Guide()).step, frames))

    return run


@pytest.fixture(scope="module", params=[("stairs", 2), ("box", 3)], ids=lambda p: p[0])
def approach(request):
    """From 4.5 m to 1.5 m before a thing."""
    name, seed = request.param
    steps = make_walk(5.5, 8.5, pitch_deg=15, sway=0.5, seed=seed)
    return list(film(Street(29 + seed, [THINGS[name]]), steps))


def heard(moments):
    return [phrase for moment in moments for phrase in moment.phrases]


def ticks(moments):
    return [moment.advices[-1].all_well for moment in moments]


def test_an_open_view_ticks_and_warns(walk, approach):
    moments = walk(approach)
    assert all(ticks(moments))
    assert any("ahead" in phrase and "metre" in phrase for phrase in heard(moments))


@pytest.mark.parametrize(
    ("share", "colour"),
    [(0.15, (8, 8, 8)), (0.3, (8, 8, 8)), (0.5, (8, 8, 8)), (0.3, (90, 110, 190))],
)
def test_a_strap_or_finger_over_the_way_stops_the_tick_and_is_told(walk, approach, share, colour):
    rng, half = np.random.default_rng(0), round(320 * share)

    def covered(frame):
        image = frame.image.copy()
        image[:, 320 - half : 320 + half] = colour + rng.integers(-2, 3, (480, 2 * half, 3))
        return replace(frame, image=image)

    moments = walk(map(covered, approach))
    assert not any(ticks(moments))
    assert any(phrase.startswith("Cannot see") for phrase in heard(moments))


@pytest.mark.parametrize(
    ("missing", "fault", "phrase"),
    [
        ("camera", Fault.UNCALIBRATED, "Camera not calibrated. No warnings"),
        ("mount", Fault.NO_MOUNT, "Camera height not set. No warnings"),
    ],
)
def test_a_camera_that_is_not_set_up_is_not_called_lost(
    walk, second_frames, missing, fault, phrase
):
    moments = walk(replace(frame, **{missing: None}) for frame in second_frames[:12])
    assert heard(moments) == [phrase]
    assert not any(ticks(moments))
    assert all(fault in moment.health and not moment.health.may_clear for moment in moments)


@pytest.mark.parametrize("buffers", [1, 2, 3])
def test_a_camera_that_repeats_its_buffers_is_called_lost(walk, second_frames, buffers):
    start = second_frames[0].stamp
    repeats = (replace(second_frames[n % buffers], stamp=start + n / 10) for n in range(45))
    moments = walk(repeats)
    assert heard(moments)[-1] == "Camera lost. No warnings"
    assert not any(ticks(moments)[12:])
    assert not any(moment.scene for moment in moments[buffers:])


@pytest.mark.parametrize("age_s", [1.5, 90, 86400, -90])
def test_reports_of_another_time_are_never_spoken_of(age_s):
    part = GuidancePart(Guide(GuidanceSettings(watch_objects=False)))
    scene, advices = ground(edge("kerb", (2, -2), (2, 2))), []
    for tenth in range(50):
        clock_ns = (18_000_000_000 + tenth) * NANOSECONDS // 10
        report = Report(
            "segmentation", clock_ns - round(age_s * NANOSECONDS), "camera", scene=scene
        )
        with pytest.raises(CbirNavError, match="ignored what is"):
            part.hear_live(report, clock_ns, 1.0, tenth / 10)
        advices.append(part.guide.advise(tenth / 10))
    said = [advice.utterance.text for advice in advices if advice.utterance]
    assert said == ["Pictures come too late. No warnings"]
    assert not any(advice.all_well for advice in advices)
