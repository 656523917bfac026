"""The map tests, corrects and finds the camera's lens."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from placing import error_m
from sources.command import localize

from benchmarks.lens_faults import unstated, zoomed
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.street import CAMERA, film, make_walk
from cbir_nav.sources.inputs import InputSettings, list_pictures

PIXELS = np.dstack(np.meshgrid(np.arange(640), np.arange(480)))


@pytest.fixture
def localizer(street_map):
    with Localizer(street_map) as opened:
        yield opened


def longer(camera, factor):
    return replace(camera, fx=factor * camera.fx, fy=factor * camera.fy)


def through(lens, frame):
    """The frame as that lens would have taken it, with the stated lens unchanged."""
    sources = np.float32(frame.camera.project(lens.rays(PIXELS)))
    return replace(frame, image=cv2.remap(frame.image, sources, None, cv2.INTER_LINEAR))


def test_a_right_lens_is_kept_as_it_is(localizer, second_frames):
    lens = localizer.locate(second_frames[0]).lens
    assert (lens.camera.matrix == CAMERA.matrix).all()
    assert not lens.remark
    for frame in second_frames:
        localizer.follow(frame)
        assert localizer.with_lens(frame) is frame
    assert not localizer.lens_remark


@pytest.mark.parametrize(
    ("true", "kinds"),
    [
        *((longer(CAMERA, factor), {"focal"}) for factor in (0.75, 0.98, 1.02, 1.3)),
        (replace(longer(CAMERA, 1.15), cx=350, cy=225), {"focal", "centre"}),
        (replace(CAMERA, distortion=(-0.2, 0.05)), {"distortion"}),
    ],
)
def test_one_picture_corrects_a_wrong_lens(localizer, second_frames, second_steps, true, kinds):
    fix = localizer.locate(through(true, second_frames[5]))
    assert error_m(fix, second_steps[5]) < min(0.06, 4 * fix.sigma_m)
    assert fix.lens.camera.focal == pytest.approx(true.focal, rel=0.005)
    assert fix.lens.faults.keys() == kinds


@pytest.mark.parametrize("zoom", [0.7, 1, 2])
def test_with_no_calibration_the_lens_is_solved_for(localizer, second_frames, second_steps, zoom):
    frame = replace(through(longer(CAMERA, zoom), second_frames[0]), camera=None)
    assert error_m(localizer.locate(frame), second_steps[0]) < 0.08
    localizer.follow(frame)
    assert localizer.lens.camera.focal == pytest.approx(zoom * CAMERA.focal, rel=0.01)
    assert "no lens is stated" in localizer.lens_remark


def test_a_small_fault_is_reported_once_it_has_lasted(localizer, street):
    remarks = []
    for frame in film(street, make_walk(2, 9, step_m=1, speed_m_s=0.5, seed=1)):
        localizer.follow(replace(frame, camera=longer(CAMERA, 1.03)))
        remarks.append(localizer.lens_remark)
    assert not remarks[0]
    assert "the focal length is 2.9% shorter" in remarks[-1]
    assert localizer.solved_camera.focal == pytest.approx(CAMERA.focal, rel=0.003)


def test_a_zoom_in_mid_sequence_is_noticed_at_once(localizer, second_frames, second_steps):
    for k, (frame, step) in enumerate(zip(second_frames[:12], second_steps, strict=False)):
        zoomed = 3 <= k < 8
        fix = localizer.follow(through(longer(CAMERA, 1.15), frame) if zoomed else frame)
        assert error_m(fix, step) < 0.06
        focal = localizer.with_lens(frame).camera.focal
        assert focal == pytest.approx(CAMERA.focal * (1.15 if zoomed else 1), rel=0.005)
    assert "has changed" in localizer.lens_remark


def test_turns_show_a_rolling_shutters_readout_time(localizer, street):
    def yaw(time_s):
        return 0.2 * np.sin(5 * time_s)

    rays, row_times_s = CAMERA.rays(PIXELS), 0.03 * (PIXELS[..., 1:] / 480 - 0.5)
    for step in make_walk(2, 3.2, step_m=0.05, sway=0):
        turn = Pose.from_rotation_vector((0, yaw(step.time_s), 0))
        frame = next(
            film(street, [replace(step, street_from_camera=step.street_from_camera @ turn)])
        )
        turned = rays + (yaw(step.time_s + row_times_s) - yaw(step.time_s)) * np.cross(
            (0, 1, 0), rays
        )
        image = cv2.remap(frame.image, np.float32(CAMERA.project(turned)), None, cv2.INTER_LINEAR)
        assert error_m(localizer.follow(replace(frame, image=image)), step) < 0.06
    assert localizer.lens.readout_s == pytest.approx(0.03, abs=0.01)
    assert "rolling shutter" in localizer.lens_remark


def test_real_photos_with_a_wrong_lens_give_no_false_pose(data, tmp_path):
    castle = data / "castle"
    settings = InputSettings(camera=str(castle / "camera.yaml"))
    plain, poses = MapSettings(mask_movers=False, looks=False), castle / "database-poses.csv"
    build_map([castle / "database"], tmp_path / "m", settings, plain, poses=poses)
    pictures, _ = list_pictures([castle / "queries"], settings, poses=castle / "queries-poses.csv")
    near = []
    with Localizer(tmp_path / "m") as localizer:
        for picture in pictures:
            frame = picture.load(grey=True, max_side=1024)
            for camera in longer(frame.camera, 1.02), longer(frame.camera, 0.7), None:
                fix = localizer.locate(replace(frame, camera=camera), everywhere=False)
                if isinstance(fix, Fix):
                    true = localizer.map.frame.to_local(picture.pose.point)
                    off_m = np.linalg.norm(fix.map_from_camera.translation - true)
                    assert off_m < 3 * np.hypot(fix.sigma_m, 0.03), picture.name
                    near.append(off_m < 0.25)
    assert sum(near) >= 0.9 * 3 * len(pictures)


def test_a_guessed_lens_is_not_borne_out_by_points_at_one_distance(data, tmp_path):
    """At this corner the guess fits the houses opposite, from 2.8 m nearer to them."""
    corners = data / "street-corners"
    settings = InputSettings(camera=str(corners / "camera.yaml"), gps=str(corners / "gps.csv"))
    poses = corners / "poses.csv"
    pictures, _ = list_pictures([corners / "images"], settings, poses=poses)
    mapped = [picture.path for picture in pictures[::2]]
    build_map(mapped, tmp_path / "m", settings, MapSettings(looks=False), poses=poses)
    with Localizer(tmp_path / "m") as localizer:
        for picture in pictures[89:99:2]:
            fix = localizer.locate(unstated(zoomed(1.5))(picture.load(grey=True)))
            true = localizer.map.frame.to_local(picture.pose.point)
            assert np.linalg.norm(fix.map_from_camera.translation - true) < 0.5, picture.name


def test_a_second_camera_adapts_to_a_map_that_its_lens_has_stretched(data, tmp_path):
    """The phone's lens is near 960 pixels, and its map is built with EXIF's 1035."""
    pytest.importorskip("pycolmap")
    from cbir_nav.sources.calibration import write_camera

    photos = sorted((data / "lund").iterdir())[:8]
    write_camera(tmp_path / "exif.yaml", Camera.pinhole(1024, 768, 1035))
    write_camera(tmp_path / "true.yaml", Camera.pinhole(1024, 768, 960))
    settings = InputSettings(camera=str(tmp_path / "exif.yaml"))
    build_map(photos, tmp_path / "m", settings, MapSettings(mask_movers=False, looks=False))
    found = localize(tmp_path / "m", *photos[1::2], "--camera", tmp_path / "true.yaml")
    with Localizer(tmp_path / "m") as localizer:
        for name, record in found.items():
            place = localizer.map.picture_named(name).map_from_camera.translation
            assert [record[axis] for axis in "xyz"] == pytest.approx(place, abs=0.1)
            assert "the stated lens is wrong" in record["lens"]
