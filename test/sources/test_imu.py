"""Where an IMU is taken to be, and so which tilt it gives the camera."""

import math
from dataclasses import replace

import numpy as np
import pytest

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import Header, Message
from cbir_nav.ros.filling import to_ros
from cbir_nav.sources.sensors.assembler import FrameAssembler
from cbir_nav.sources.sensors.rig import Rig

HEADER = Header(10**11)
ASKEW = Pose.from_rotation_vector((0.4, -2.0, 1.1))


def assembled(stated, imu_frame, level_from_imu, links=(), camera_frame="camera"):
    """The frame's mount, and the problems that were noted."""
    assembler = FrameAssembler(Rig(stated))
    for link in links:
        assembler.rig.tree.add(*link, None)
    imu = {
        "header": HEADER.within(imu_frame),
        "orientation": fields.pose(level_from_imu)["orientation"],
    }
    assembler.add_imu(to_ros(Message("sensor_msgs/msg/Imu", imu)))
    image = fields.image(HEADER.within(camera_frame), np.zeros((4, 4), np.uint8))
    return assembler.frame(to_ros(image)).mount, assembler.problems


@pytest.mark.parametrize("true", [Mount(1.5, 15), Mount(1.5, 60, -8), Mount(1.5, -10, 20)])
@pytest.mark.parametrize("stated_deg", [0, 15])
@pytest.mark.parametrize(
    ("imu_frame", "optical_from_imu", "links"),
    [
        ("imu", BODY_FROM_OPTICAL.inverse(), []),
        ("imu", Pose(), []),
        ("camera", BODY_FROM_OPTICAL.inverse(), []),
        ("camera_imu_optical_frame", Pose(), []),
        ("imu", ASKEW, [("camera", "imu", ASKEW)]),
        ("imu", ASKEW, [("camera", "imu", BODY_FROM_OPTICAL @ ASKEW)]),
        ("camera_imu", Pose(), [("base_link", "camera", Mount(1.5).ground_from_camera)]),
    ],
)
def test_an_imu_in_the_camera_gives_its_tilt(true, stated_deg, imu_frame, optical_from_imu, links):
    level_from_imu = true.ground_from_camera @ optical_from_imu
    mount, problems = assembled(Mount(1.5, stated_deg), imu_frame, level_from_imu, links)
    assert (mount.pitch_deg, mount.roll_deg) == pytest.approx(
        (true.pitch_deg, true.roll_deg), abs=1e-6
    )
    assert not problems


ON_BASE = ("base_link", "camera", Mount(1.5, 10).ground_from_camera)


@pytest.mark.parametrize(
    ("imu_frame", "base_from_imu", "links"),
    [
        ("base_link", Pose(), []),
        ("imu", Pose(), [ON_BASE]),
        ("imu", ASKEW, [ON_BASE, ("base_link", "imu", ASKEW)]),
        ("imu", ASKEW, [("base_link", "imu", ASKEW)]),
    ],
)
def test_an_imu_on_the_base_adds_to_the_mount(imu_frame, base_from_imu, links):
    nodding = Pose.from_rotation_vector((0, math.radians(7), 0))
    mount, _ = assembled(Mount(1.5, 10), imu_frame, nodding @ base_from_imu, links)
    assert mount.pitch_deg == pytest.approx(17)


def test_an_imu_that_is_upside_down_is_refused():
    mount, problems = assembled(Mount(1.5, 10), "imu", Pose.from_rotation_vector((math.pi, 0, 0)))
    assert mount == Mount(1.5, 10)
    assert "check its axes" in problems["imu axes"]


@pytest.mark.parametrize("optical_from_imu", [BODY_FROM_OPTICAL.inverse(), Pose()])
def test_a_gyroscope_gives_the_cameras_turn_in_either_kind_of_axes(optical_from_imu):
    assembler, turn_rate, attitudes = FrameAssembler(Rig(None)), np.array([0.1, 0.8, 0.0]), []
    for k in range(51):
        header = replace(HEADER, stamp_ns=HEADER.stamp_ns + k * 10_000_000)
        imu = {
            "header": header.within("imu"),
            "angular_velocity": dict(
                zip("xyz", turn_rate @ optical_from_imu.rotation, strict=True)
            ),
            "linear_acceleration": dict(
                zip("xyz", -9.8 * optical_from_imu.rotation[1], strict=True)
            ),
        }
        assembler.add_imu(to_ros(Message("sensor_msgs/msg/Imu", imu)))
        image = fields.image(header.within("camera"), np.zeros((4, 4), np.uint8))
        attitudes.append(assembler.frame(to_ros(image)).attitude)
    turn = attitudes[0].inverse() @ attitudes[-1]
    assert turn.rotation_vector == pytest.approx(turn_rate / 2, abs=1e-4)
