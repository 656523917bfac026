"""What the wearer hears, and whether the tick goes on, when the system cannot vouch for the way."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.support.walker import edge, ground
from cbir_nav import Fault, Guide, Pipeline, SceneSegmenter
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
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
    assert all(ticks(moments)[:-4])  # In the end its foot is below the picture.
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


@pytest.mark.parametrize("seed", range(2))
def test_a_textured_cover_that_shakes_stops_the_tick(walk, approach, seed):
    rng = np.random.default_rng(seed)
    weave = cv2.GaussianBlur(rng.uniform(0, 200, (490, 266)), (0, 0), 2)
    cloth = (weave[..., None] * (1.1, 1.35, 1.9)).clip(0, 255)

    def covered(frame):
        image, (down, right) = frame.image.copy(), rng.integers(0, 5, 2)
        image[:, 192:448] = cloth[down : down + 480, right : right + 256]
        return replace(frame, image=image)

    moments = walk(map(covered, approach))
    assert not any(ticks(moments))
    assert "Cannot see the way ahead" in heard(moments)


def test_ground_that_was_never_in_the_picture_does_not_count_as_checked(walk):
    """A level camera sees the ground from 2.9 m on, and starts 1.8 m before a low box."""
    street = Street(31, [Box(10.15, 0, (0.3, 0.8, 0.3), (60, 90, 140))])
    moments = walk(film(street, make_walk(8.2, 9.6, pitch_deg=0, sway=0.5, seed=31)))
    assert any(moment.scene.shape_checked for moment in moments)
    assert not any(moment.advices[-1].checked for moment in moments)


def test_ground_counts_as_checked_once_the_wearer_has_walked_onto_what_was(walk, approach):
    assert any(moment.advices[-1].checked for moment in walk(approach[:14]))


def test_a_picture_that_stays_under_its_noise_while_the_wheels_turn_is_frozen(walk, second_frames):
    rng, first = np.random.default_rng(0), second_frames[0]

    def later(n, speed_m_s):
        image = (first.image + rng.normal(0, 1.5, first.image.shape)).clip(0, 255).astype(np.uint8)
        place = Pose.planar(speed_m_s * n / 10, 0, 0) @ first.mount.ground_from_camera
        return replace(first, image=image, stamp=first.stamp + n / 10, odom_from_camera=place)

    for speed_m_s in 0, 1.2:
        last = walk(later(n, speed_m_s) for n in range(7))[-1]
        assert (Fault.FROZEN in last.health) == (last.scene is None) == (speed_m_s > 0)


class Masks:
    """Independent masks: sidewalk everywhere, and a person on it."""

    classes, person = ("sidewalk", "person"), 1.0

    def probabilities(self, _):
        masks = np.full((48, 64, 2), (0.75, 0.0))
        masks[:36, 24:40, 1] = self.person
        return masks


def test_an_own_model_clears_nothing_through_a_person_or_when_it_fails(second_frames):
    pipeline = Pipeline(segmenter=SceneSegmenter(model=(model := Masks())))
    scan = pipeline.step(second_frames[0]).scene.scan
    assert scan.ranges[len(scan.ranges) // 2] < 8
    model.person = np.nan
    health = pipeline.step(second_frames[1]).health
    assert (health.may_tick, health.may_clear) == (False, False)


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
