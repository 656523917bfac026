"""COLMAP models of photos that are stored on their side or upside down."""

import numpy as np
import pytest

from benchmarks.support.picture_forms import saved
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping import colmap
from cbir_nav.mapping.imported import ColmapModel
from cbir_nav.sources.inputs import list_pictures

UPRIGHT = Camera(120, 160, 150, 140, 62, 75, (0.1, 0, 0.01, 0.02))
POSE = Pose.from_rotation_vector((0.2, 1, 0.1), (1, 2, 3))
PIXELS = np.array([(20, 30), (90, 50), (40, 100)])


def view_from(folder, orientation, quarters, size=None):
    """What comes of a model made from the pixels that need so many clockwise turns."""
    image = np.zeros((160, 120, 3), np.uint8)
    for x, y in PIXELS:
        image[y - 2 : y + 3, x - 2 : x + 3] = 255
    camera, pycolmap = UPRIGHT.turned(-quarters), colmap.library()
    pose = POSE @ Pose.from_rotation_vector((0, 0, quarters * np.pi / 2))
    seen = camera.project(pose.inverse().apply(POSE.apply(UPRIGHT.rays(PIXELS))))
    marked = np.rot90(image, quarters)[tuple(seen.round().astype(int).T[::-1])]
    assert marked.all()
    model = pycolmap.Reconstruction()
    model.add_camera_with_trivial_rig(colmap.to_colmap(camera.resized(*size or camera.size)))
    for number in (1, 2):
        (folder / f"{number}.jpg").write_bytes(saved(image, orientation=orientation))
        posed = pycolmap.Image(f"{number}.jpg", seen + 0.5, 1, number)
        model.add_image_with_trivial_frame(posed, colmap.to_rigid(pose.inverse()))
    model.write(folder)
    return ColmapModel(folder).views_of(list_pictures([folder])[0])[0]


@pytest.mark.parametrize(("orientation", "quarters"), [(6, 1), (8, 3), (3, 2), (6, 0), (3, 0)])
def test_poses_and_lenses_come_out_upright(orientation, quarters, tmp_path):
    pose, camera = view_from(tmp_path, orientation, quarters)
    points = POSE.apply(UPRIGHT.rays(PIXELS))
    assert camera.size == UPRIGHT.size
    assert camera.project(pose.inverse().apply(points)) == pytest.approx(PIXELS, abs=0.01)


def test_a_model_of_other_pixels_is_refused(tmp_path):
    with pytest.raises(CbirNavError, match="it is 160x120 there but 120x160 here"):
        view_from(tmp_path, 1, 0, (160, 120))
