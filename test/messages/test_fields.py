import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import Header, Message
from cbir_nav.ros.filling import to_ros

HEADER = Header(1_800_000_000_123_456_789).within("camera")


def over_the_wire(message):
    filled = to_ros(message)
    return deserialize_message(serialize_message(filled), type(filled))


def test_a_stamp_survives_to_the_nanosecond():
    received = over_the_wire(fields.image(HEADER, np.zeros((2, 2), np.uint8)))
    assert fields.read_time(received.header.stamp) == 1_800_000_000_123_456_789


def test_an_image_that_is_a_view_keeps_its_pixels():
    pixels = np.random.default_rng(0).integers(0, 255, (6, 10, 3), np.uint8)[:, ::2]
    received = over_the_wire(fields.image(HEADER, pixels))
    assert (received.encoding, received.step) == ("bgr8", 15)
    assert np.array_equal(np.reshape(received.data, (6, 5, 3)), pixels)


@pytest.mark.parametrize("count", [0, 1, 50])
def test_a_cloud_round_trips(count):
    points, ids = np.random.default_rng(0).normal(size=(count, 3)), np.arange(count, dtype="u4")
    rows = fields.read_cloud(over_the_wire(fields.cloud(HEADER, points, id=ids)), "id")
    assert fields.positions(rows) == pytest.approx(points, abs=1e-6)
    assert np.array_equal(rows["id"], ids)


def test_a_bad_cloud_is_refused():
    received = over_the_wire(fields.cloud(HEADER, np.zeros((3, 3))))
    with pytest.raises(CbirNavError, match="no field id"):
        fields.read_cloud(received, "id")
    received.width = 4
    with pytest.raises(CbirNavError, match="does not fit"):
        fields.read_cloud(received)


def test_numbers_take_the_type_of_their_field():
    pose = Pose.planar(1, 2, 0.5)
    body = {"pose": {"pose": fields.pose(pose), "covariance": np.eye(6, dtype=int)}}
    received = over_the_wire(Message("geometry_msgs/msg/PoseWithCovarianceStamped", body)).pose
    assert fields.read_pose(received.pose).yaw == pytest.approx(0.5)
    assert received.covariance[35] == 1
    assert over_the_wire(Message("geometry_msgs/msg/Point", {"x": 1, "y": np.float32(2)})).y == 2
