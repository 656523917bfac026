import cv2
import numpy as np
import pytest
from recognition.painted import STOP, pasted

from benchmarks.support.detectors import MAGENTA
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.simulation.street import CAMERA, camera_pose
from cbir_nav.sources.frame import Frame
from cbir_nav.store.surroundings import Landmark, Surroundings

MOUNT = Mount(1.5)
FACING_NORTH = camera_pose(100, 50, 1.5, yaw_deg=90)


def around(*landmarks):
    """Each is a name, a kind, and metres ahead, to the left and up."""
    known = [
        Landmark(name, kind, np.array([100 - y, 50 + x, z])) for name, kind, x, y, z in landmarks
    ]
    return Surroundings(FACING_NORTH, 0.05, tuple(known))


def test_landmarks_have_a_bearing_and_a_range_in_view_or_not(quick, scenery):
    known = around(("button", "crossing_button", 10, 5, 1.5), ("steps", "stairs", -3, -3, 0))
    steps, button = quick.detect(Frame(scenery, CAMERA, mount=MOUNT), known).landmarks
    assert (button.range_m, button.bearing_deg) == pytest.approx((11.18, 26.57), abs=0.01)
    assert button.pixel == pytest.approx((319.5 - 230, 239.5), abs=0.6)
    assert (steps.bearing_deg, steps.pixel) == (pytest.approx(-135), None)


@pytest.mark.parametrize(("x", "y", "blocks"), [(5, 0, True), (5, 2, False), (14, 0, False)])
def test_only_someone_on_the_way_to_an_entrance_blocks_it(quick, scenery, x, y, blocks):
    corners = MOUNT.pixels(CAMERA, [(x, y + 0.3, 1.7), (x, y - 0.3, 0)]).astype(int)
    image = cv2.rectangle(scenery.copy(), *corners, MAGENTA, cv2.FILLED)
    known = around(("door", "entrance", 9, 0, 1), ("steps", "stairs", 10, 0, 0))
    recognition = quick.recognise(Frame(image, CAMERA, 1.0, mount=MOUNT), known)
    door, steps = recognition.landmarks
    assert door.blocked_by == (recognition.objects[0].id,) * blocks
    assert steps.blocked_by == ()


def test_a_known_signal_is_read_at_full_resolution(quick, scenery):
    camera = Camera.pinhole(3840, 2880, 2760.0)
    empty = cv2.resize(scenery, camera.size)
    image, _ = pasted(empty, STOP, MOUNT.pixels(camera, (45, 6, 3)), height=28)
    frame, known = Frame(image, camera, mount=MOUNT), around(("far side", "signal", 45, 6.2, 3))
    assert not quick.detect(frame).signals
    (signal,) = quick.detect(frame, known).signals
    assert (signal.state, signal.landmark) == ("stop", "far side")
    (signal,) = quick.detect(Frame(empty, camera, mount=MOUNT), known).signals
    assert (signal.state, signal.landmark) == ("unknown", "far side")
