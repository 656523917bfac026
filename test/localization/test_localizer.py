import shutil
from dataclasses import replace

import numpy as np
import pytest
from placing import error_m

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization import localizer as stage
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.street import STREET_FRAME, Street, film, make_walk
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.inputs import InputSettings, read_frames
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark


@pytest.fixture
def localizer(street_map):
    with Localizer(street_map) as opened:
        yield opened


def with_gps_at(frame, x, y=0.0):
    return replace(frame, gps=GpsFix(STREET_FRAME.to_geo((x, y, 0)), 3.0, frame.stamp))


def test_single_pictures_are_placed_within_their_sigmas(localizer, second_frames, second_steps):
    for frame, step in zip(second_frames[::4], second_steps[::4], strict=True):
        fix = localizer.locate(frame)
        assert fix.status == "fix"
        assert error_m(fix, step) < min(0.05, 5 * fix.sigma_m)


def test_a_sequence_is_tracked_and_recovers_by_itself(localizer, second_frames, second_steps):
    frames = list(second_frames)
    frames[8] = replace(frames[8], image=np.zeros_like(frames[8].image))
    results = [localizer.follow(frame) for frame in frames]
    assert [r.status for r in results[:11]] == ["fix", *["tracked"] * 7, "lost", "fix", "tracked"]
    assert "too little detail" in results[8].reason
    placed = [pair for pair in zip(results, second_steps, strict=True) if isinstance(pair[0], Fix)]
    assert len(placed) == len(frames) - 1
    assert max(error_m(*pair) for pair in placed) < 0.1


def test_time_going_back_starts_afresh(localizer, second_frames):
    statuses = [localizer.follow(second_frames[i]).status for i in (1, 2, 1)]
    assert statuses == ["fix", "tracked", "fix"]


@pytest.mark.parametrize("x", [None, 300], ids=["no GPS", "GPS 300 m off"])
def test_gps_is_only_a_hint(localizer, second_frames, second_steps, x):
    frame = with_gps_at(second_frames[0], x) if x else replace(second_frames[0], gps=None)
    assert error_m(localizer.locate(frame), second_steps[0]) < 0.05


def test_a_large_map_is_searched_by_look(localizer, second_frames, second_steps, monkeypatch):
    monkeypatch.setattr(stage, "_FEW_PICTURES", 1)
    assert error_m(localizer.follow(replace(second_frames[0], gps=None)), second_steps[0]) < 0.05


def test_a_fix_far_from_the_map_is_the_reason(localizer, second_frames):
    result = localizer.locate(with_gps_at(second_frames[0], 5000))
    assert (result.status, result.reason) == ("lost", "the GPS fix is 5.0 km from the map")


@pytest.mark.parametrize("quarters", [1, 2])
def test_a_camera_on_its_side_is_placed(localizer, second_frames, second_steps, quarters):
    frame = second_frames[0]
    image, camera = np.rot90(frame.image, -quarters).copy(), frame.camera.turned(quarters)
    fix = localizer.locate(replace(frame, image=image, camera=camera))
    assert error_m(fix, second_steps[0]) < 0.05


def test_a_fisheye_is_placed_in_a_pinhole_map(localizer, street, second_steps):
    fisheye = Camera(800, 600, 400, 400, 399.5, 299.5, (0.02, -0.004), "fisheye")
    frame = next(film(street, second_steps[:1], fisheye))
    assert error_m(localizer.locate(frame), second_steps[0]) < 0.1


def test_other_streets_mirrors_and_noise_give_no_pose(localizer, second_frames):
    frame, rng = second_frames[0], np.random.default_rng(0)
    images = [other.image for other in film(Street(seed=5), make_walk(2, 8, step_m=3))]
    images += [frame.image[:, ::-1].copy(), rng.integers(256, size=(480, 640), dtype=np.uint8)]
    for image in images:
        assert not isinstance(localizer.locate(replace(frame, image=image)), Fix)


def test_a_mirrored_symmetric_facade_gives_no_pose(data, tmp_path):
    castle = data / "castle"
    settings = InputSettings(camera=str(castle / "camera.yaml"))
    plain, poses = MapSettings(mask_movers=False, looks=False), castle / "database-poses.csv"
    build_map([castle / "database"], tmp_path / "m", settings, plain, poses=poses)
    with Localizer(tmp_path / "m") as localizer:
        for frame in read_frames(sorted((castle / "queries").iterdir())[1:5], settings):
            assert localizer.locate(frame).status == "fix"
            assert (
                "mirror"
                in localizer.locate(replace(frame, image=frame.image[:, ::-1].copy())).reason
            )


def test_a_place_with_a_twin_in_the_map_gives_no_pose(street_map, second_frames, tmp_path):
    with edit_map(shutil.copyfile(street_map, tmp_path / "m")) as (opened, writer):
        shift = Pose(translation=np.array([20.0, 0, 0]))
        for picture in opened.pictures():
            pose, points = shift @ picture.map_from_camera, opened.points(picture.id)
            twin = replace(picture, name=f"twin/{picture.name}", map_from_camera=pose)
            writer.add_picture(twin, replace(points, positions=shift.apply(points.positions)), b"")
    with Localizer(tmp_path / "m") as localizer:
        assert "two places" in localizer.locate(replace(second_frames[0], gps=None)).reason


def test_a_poster_of_the_place_gives_no_pose(localizer, second_frames):
    frame = second_frames[0]
    image = np.full_like(frame.image, 120)
    image[130:310, 330:480] = frame.image[130:310, 330:480]
    assert localizer.locate(replace(frame, image=image)).status in ("lost", "coarse")


def test_a_place_that_geometry_cannot_confirm_is_only_coarse(street_map, second_frames):
    frame = second_frames[0]
    with Localizer(street_map, stage.LocalizationSettings(max_sigma_m=0.001)) as localizer:
        result = localizer.locate(frame)
    assert result.status == "coarse", result
    assert np.linalg.norm(STREET_FRAME.to_local(result.near)[:2] - (3, 0.3)) < result.radius_m < 45


def test_a_running_localizer_sees_a_new_landmark(street_map, second_frames, tmp_path):
    path = shutil.copyfile(street_map, tmp_path / "street.map")
    with Localizer(path) as localizer:
        assert not localizer.surroundings(localizer.follow(second_frames[0])).landmarks
        with edit_map(path) as (_, writer):
            writer.set_landmark(Landmark("Door", "entrance", np.zeros(3)))
        around = localizer.surroundings(localizer.follow(second_frames[1]))
    assert [landmark.name for landmark in around.landmarks] == ["Door"]
    assert len(around.points) > 500


def test_the_frame_after_a_rebuild_is_placed_in_the_new_map(
    street_map, mapping_walk, second_frames, second_steps, tmp_path
):
    path, walk = shutil.copyfile(street_map, tmp_path / "street.map"), mapping_walk
    other = MapSettings(features="sift", mask_movers=False, looks=False)
    with Localizer(path) as localizer:
        localizer.follow(second_frames[0])
        pictures = sorted(walk.pictures.iterdir())[1:6]
        build_map(pictures, path, walk.settings, other, poses=walk.poses)
        assert error_m(localizer.follow(second_frames[1]), second_steps[1]) < 0.05
