import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recognition.painted import (
    DARK,
    ORANGE,
    RED,
    STOP,
    WALK,
    WHITE,
    green_plate,
    head,
    lamp,
    pasted,
    stop_sign,
)

from cbir_nav.networks.boxes import overlaps
from cbir_nav.recognition.phase import SignalPhase
from cbir_nav.sources.frame import Frame

READ = {
    "green figure": (WALK, "signal_walk"),
    "white figure": (head(lamp("walking", WHITE), lamp()), "signal_walk"),
    "red figure": (STOP, "signal_stop"),
    "orange figure": (head(lamp("standing", ORANGE), lamp("countdown", ORANGE)), "signal_stop"),
    "stop sign": (stop_sign((150, 150, 155)), "stop_sign"),
}
NOT_WALK = {
    "vehicle's green": head(lamp(), lamp(), lamp("disc")),
    "green of two": head(lamp(), lamp("disc")),
    "arrow": head(lamp(), lamp(), lamp("arrow")),
    "arrow up": head(lamp(), lamp("arrow up")),
    "green countdown": head(lamp(), lamp("countdown")),
    "white countdown": head(lamp("countdown", WHITE), lamp()),
    "red walking figure": head(lamp("walking", RED), lamp()),
    "both lit": head(lamp("standing", RED), lamp("walking")),
    "green sign": green_plate(),
    "dark": DARK,
}


def labels(recognizer, image):
    return [item.label for item in recognizer.detect(Frame(image)).objects]


def states(recognizer, scenery, heads, rate_hz=10):
    """The signal of each frame, or None, from a camera that pans."""
    signals = []
    for number, shown in enumerate(heads):
        image = np.roll(pasted(scenery, shown)[0], -2 * number, axis=1)
        recognition = recognizer.recognise(Frame(image, stamp=100 + number / rate_hz))
        signals.append(next(iter(recognition.signals), None))
        walking = any(item.label == "signal_walk" for item in recognition.objects)
        assert walking == (signals[-1] is not None and signals[-1].state == "walk")
    return [signal and signal.state for signal in signals], signals[-1]


@pytest.mark.parametrize("height", [36, 70, 220])
@pytest.mark.parametrize("name", READ)
def test_near_and_far_signals_are_read(quick, scenery, name, height):
    image, box = pasted(scenery, READ[name][0], height=height)
    (item,) = quick.detect(Frame(image)).objects
    assert item.label == READ[name][1]
    assert overlaps(np.array([item.box]), np.array([box]))[0, 0] > 0.5


@pytest.mark.parametrize("name", NOT_WALK)
def test_nothing_else_is_walk(quick, scenery, name):
    for height in (22, 30, 45, 90, 240):
        assert "signal_walk" not in labels(quick, pasted(scenery, NOT_WALK[name], height=height)[0])


def test_a_monochrome_camera_never_says_walk(quick, scenery):
    image = pasted(scenery, head(lamp("walking", WHITE), lamp()))[0]
    assert "signal_walk" not in labels(quick, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def test_detr_does_not_add_a_person_or_a_traffic_light_to_a_signal(recognizer, scenery):
    found = labels(recognizer, pasted(scenery, WALK, height=200)[0])
    assert "signal_walk" in found
    assert not {"person", "traffic_light"} & set(found)


def test_walk_needs_a_steady_second_and_ends_with_its_light(quick, scenery):
    seen, last = states(quick, scenery, [STOP] * 8 + [WALK] * 13)
    assert seen == ["unknown"] + ["stop"] * 7 + ["unknown"] * 10 + ["walk"] * 3
    assert last.change_seen
    quick.reset()
    seen, last = states(quick, scenery, [WALK] * 12 + [DARK])
    assert seen[-2:] == ["walk", "unknown"]


def test_a_flashing_figure_is_never_walk(quick, scenery):
    assert "walk" not in states(quick, scenery, ([WALK] * 7 + [DARK] * 3) * 3)[0]


def test_frames_too_far_apart_to_see_a_flash_never_say_walk(quick, scenery):
    assert "walk" not in states(quick, scenery, [WALK] * 5, rate_hz=1)[0]


@given(st.floats(0.4, 1.0), st.floats(0.3, 0.6), st.floats(8, 60), st.floats(0, 1))
def test_no_rate_of_flashing_or_of_frames_gives_walk(period_s, lit_share, rate_hz, start):
    phase = SignalPhase()
    if period_s * (1 - lit_share) > 1 / rate_hz:
        for number in range(200):
            lit = (start + number / rate_hz / period_s) % 1 < lit_share
            phase.see("signal_walk" if lit else None, 1 / rate_hz)
            assert phase.state != "walk"
