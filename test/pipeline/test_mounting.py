import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.pipeline.mounting import MountNodeSettings, mount_link
from cbir_nav.sources.sensors.transforms import TransformTree

STATED = MountNodeSettings(0.8, 15, "eye", camera_x=0.3, camera_y=-0.1)
DRIVER = [("body", "colour", Pose.planar(0, 0.015, 0.01)), ("colour", "eye", BODY_FROM_OPTICAL)]


def tree_of(links):
    tree = TransformTree()
    for link in links:
        tree.add(*link, None)
    return tree


@pytest.mark.parametrize(("links", "root"), [([], "eye"), (DRIVER, "body")])
def test_the_root_of_the_cameras_tree_is_attached_so_that_the_lens_is_as_stated(links, root):
    link = mount_link(STATED, tree_of(links))
    assert link[:2] == ("base_link", root)
    found = tree_of([*links, link]).lookup("base_link", "eye", 0)
    error = found.inverse() @ Pose.planar(0.3, -0.1, 0) @ Mount(0.8, 15).ground_from_camera
    assert [error.angle, *error.translation] == pytest.approx([0] * 4, abs=1e-6)


@pytest.mark.parametrize(
    "urdf",
    [
        [("base_link", "body")],
        [("base_footprint", "base_link"), ("base_footprint", "body")],
        [("body", "base_link")],
    ],
)
def test_a_camera_that_is_joined_to_the_base_already_is_left_alone(urdf):
    assert mount_link(STATED, tree_of([*DRIVER, *((*pair, Pose()) for pair in urdf)])) is None


def test_a_mount_with_no_frame_is_refused():
    with pytest.raises(CbirNavError, match="camera_frame"):
        mount_link(MountNodeSettings(0.8), TransformTree())
