import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose, heading_deg

VECTORS = st.tuples(*[st.floats(-4, 4)] * 3)
POSES = st.builds(Pose.from_rotation_vector, VECTORS, VECTORS)
MOUNTS = st.builds(Mount, st.floats(0.1, 3), st.floats(-80, 80), st.floats(-170, 170))


@given(VECTORS)
@example((math.pi, 0, 0))
@example((0, math.pi / math.sqrt(2), -math.pi / math.sqrt(2)))
@example((1e-9, 0, 0))
def test_every_form_of_a_rotation_is_scipys(vector):
    pose, reference = Pose.from_rotation_vector(vector), Rotation.from_rotvec(vector)
    for same in (
        reference.as_matrix(),
        Rotation.from_quat(pose.quaternion).as_matrix(),
        Rotation.from_rotvec(pose.rotation_vector).as_matrix(),
        Pose.from_quaternion(-3 * reference.as_quat()).rotation,
    ):
        assert same == pytest.approx(pose.rotation, abs=1e-9)
    assert pose.quaternion[3] >= 0
    assert pose.angle == pytest.approx(reference.magnitude(), abs=1e-9)


@given(POSES, POSES, VECTORS)
def test_poses_chain_as_their_names_read(a_from_b, b_from_c, in_c):
    in_a = (a_from_b @ b_from_c).apply(in_c)
    assert in_a == pytest.approx(a_from_b.apply(b_from_c.apply(in_c)), abs=1e-9)
    assert a_from_b.inverse().apply(in_a) == pytest.approx(b_from_c.apply(in_c), abs=1e-9)


@given(POSES)
def test_two_halves_of_a_turn_make_the_turn(pose):
    half = pose.scaled(0.5)
    assert (half @ half).rotation == pytest.approx(pose.rotation, abs=1e-9)


@pytest.mark.parametrize(("yaw_deg", "heading"), [(0, 90), (89, 1), (180, 270), (-90, 180)])
def test_yaw_counts_left_from_east_and_heading_right_from_north(yaw_deg, heading):
    enu_from_body = Pose.planar(0, 0, math.radians(yaw_deg))
    assert math.degrees(enu_from_body.yaw) == pytest.approx(yaw_deg)
    assert heading_deg(enu_from_body @ BODY_FROM_OPTICAL) == pytest.approx(heading)


def test_the_optical_frame_is_that_of_rep_103():
    forward, left, up = np.eye(3)
    assert BODY_FROM_OPTICAL.apply(np.eye(3)).tolist() == np.array([-left, -up, forward]).tolist()


@pytest.mark.parametrize(
    "numbers", [((0, 0, 0, 0),), ((0, 0, math.nan, 1),), ((0, 0, 0, 1), (math.inf, 0, 0))]
)
def test_what_is_no_pose_is_refused(numbers):
    with pytest.raises(CbirNavError, match="not a pose"):
        Pose.from_quaternion(*numbers)


@given(MOUNTS)
def test_a_mount_is_found_again_from_its_up_direction(mount):
    found = Mount.from_up(mount.height_m, mount.ground_from_camera.rotation[2])
    assert (found.pitch_deg, found.roll_deg) == pytest.approx(
        (mount.pitch_deg, mount.roll_deg), abs=1e-6
    )


@given(MOUNTS, st.floats(1, 20), st.floats(-5, 5))
def test_a_spot_on_the_ground_comes_back_from_its_pixel(mount, x, y):
    camera = Camera.panorama(2000, 1000)
    found = mount.ground_points(camera, mount.pixels(camera, (x, y, 0)))
    assert found == pytest.approx((x, y), abs=1e-6)


def test_pitch_is_positive_down_and_the_sky_is_no_ground():
    camera = Camera.pinhole(101, 101, 100)
    assert Mount(1.5, 45).ground_points(camera, (50, 50)) == pytest.approx((1.5, 0))
    assert Mount(1.5, 45).ground_points(camera, (0, 50))[1] > 0
    assert np.isnan(Mount(1.5).ground_points(camera, [(50, 50), (50, 0)])).all()
