"""A tag is right to the error that it states, or it is refused."""

import math
import re
import shutil

import cv2
import numpy as np
import pytest
from placing import in_street
from sources.command import run

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.patches import PosedImage
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.sky import is_sky
from cbir_nav.mapping.spots import Mark, UnconfirmedError, find_spot
from cbir_nav.mapping.sweep import sweep
from cbir_nav.mapping.tagging import tag_landmark
from cbir_nav.simulation.street import CAMERA, camera_pose
from cbir_nav.sources.calibration import write_camera
from cbir_nav.sources.inputs import InputSettings
from cbir_nav.store.map import Map
from cbir_nav.store.surroundings import NameInUseError

PLAIN = MapSettings(mask_movers=False, looks=False)


@pytest.fixture
def path(street_map, tmp_path):
    """Beside the original, so that it finds its pictures."""
    return shutil.copyfile(street_map, street_map.with_name(f"{tmp_path.name}.map"))


@pytest.fixture(scope="module")
def door(street, mapping_steps):
    """What is seen at the middle of a door ahead. It may be the side of its recess."""
    step = mapping_steps[4]
    middle = street.entrance(step.street_from_camera.translation[0] + 9)
    return seen_at(street, step, np.round(mark_of(step, middle).where))


def seen_at(street, step, pixel):
    pose = step.street_from_camera
    range_m = street.render(CAMERA, pose).range_m[int(pixel[1]), int(pixel[0])]
    return pose.apply(range_m * CAMERA.rays(pixel))


def mark_of(step, point):
    return Mark(step.name, CAMERA.project(step.street_from_camera.inverse().apply(point)))


def checked(path, truth, *marks):
    with Map(path) as opened:
        spot = find_spot(opened, *marks)
        assert math.dist(in_street(opened, spot.position), truth) < spot.error_m
    return spot


def test_a_tagged_door_is_where_the_door_is(path, door, mapping_steps):
    step, reach = mapping_steps[4], np.array([10, 30])
    pixel = mark_of(step, door).where
    where = [*(pixel - reach), *(pixel + reach)]
    spot = tag_landmark(path, step.name, where, " Café  Nord", "Entrance", "two steps")
    with Map(path) as opened:
        (mark,) = opened.landmarks()
        assert math.dist(in_street(opened, mark.position), door) < min(0.25, spot.error_m)
    assert (mark.name, mark.kind, mark.note) == ("Café Nord", "entrance", "two steps")
    assert mark.sigma_m == spot.sigma_m
    assert abs(spot.range_m - math.dist(door, step.street_from_camera.translation)) < 0.25
    assert len(spot.confirming) > 2
    assert step.name not in spot.confirming


def test_thumbnails_serve_with_a_larger_error(street_map, door, mapping_steps, tmp_path):
    (folder := tmp_path / "a" / "b").mkdir(parents=True)
    moved, mark = shutil.copyfile(street_map, folder / "m"), mark_of(mapping_steps[4], door)
    assert checked(moved, door, mark).sigma_m > checked(street_map, door, mark).sigma_m


def test_an_original_that_was_cropped_is_not_used(mapping_walk, door, mapping_steps, tmp_path):
    photos, path = shutil.copytree(mapping_walk.pictures, tmp_path / "photos"), tmp_path / "m"
    pictures = sorted(photos.iterdir())[:9]
    build_map(pictures, path, mapping_walk.settings, PLAIN, poses=mapping_walk.poses)
    for file in pictures:
        cv2.imwrite(str(file), cv2.imread(str(file))[:, 40:])
    checked(path, door, mark_of(mapping_steps[4], door))


def test_two_pictures_are_checked_against_each_other(path, door, mapping_steps):
    far, near = mapping_steps[4], mapping_steps[8]
    first = mark_of(far, door)
    assert checked(path, door, first, mark_of(near, door)).confirming[0] == near.name
    behind = door + 0.4 * (door - far.street_from_camera.translation)
    for other, cause in (behind, "not the same thing"), (np.add(door, (0, 0, 1)), "do not meet"):
        with pytest.raises(UnconfirmedError, match=cause):
            checked(path, door, first, mark_of(near, other))
    with pytest.raises(CbirNavError, match="given twice"):
        checked(path, door, first, first)


def test_a_refusal_names_a_picture_in_which_the_spot_is_found(path, street, mapping_steps):
    step, pixel = mapping_steps[0], (365, 216)
    with Map(path) as opened, pytest.raises(UnconfirmedError, match="try --image") as refusal:
        find_spot(opened, Mark(step.name, pixel))
    checked(path, seen_at(street, step, pixel), refusal.value.instead)


def test_the_command_answers_and_keeps_a_name_in_use(path, door, mapping_steps):
    marks = [str(mark_of(mapping_steps[k], door)).split() for k in (4, 8)]
    answer = run("map", "tag", path, *marks[0], *marks[1], "--name", "Door", "--note", "Ring")
    assert re.match(r"Door \(other\) is \d+\.\d m from 000004.jpg, .* by 000008.jpg, ", answer)
    with pytest.raises(NameInUseError):
        tag_landmark(path, mapping_steps[4].name, (520, 200), "door")
    run("map", "tag", path, *marks[1], "--name", "door", "--replace")
    with Map(path) as opened:
        assert [(mark.name, mark.note) for mark in opened.landmarks()] == [("door", "")]


@pytest.mark.parametrize(
    ("where", "name", "kind", "cause"),
    [
        ((280, 5), "Sky", "other", "sky or cloud"),
        ((700, 10), "Out", "other", "640x480"),
        ((math.nan, 10), "Out", "other", "640x480"),
        ((1, 2, 3), "Odd", "other", "not a point or a box"),
        ((520, 200), " ", "other", "needs a name"),
        ((520, 200), "Door", "gate", "kind is one of"),
    ],
)
def test_a_bad_tag_is_refused(path, mapping_steps, where, name, kind, cause):
    before = path.read_bytes()
    with pytest.raises(CbirNavError, match=cause):
        tag_landmark(path, mapping_steps[4].name, where, name, kind)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("camera", "yaw_deg"),
    [
        (Camera(480, 480, 200, 200, 239.5, 239.5, (0.02,), "fisheye"), 0),
        (Camera.panorama(1280, 640), 135),  # The spot lies on the seam.
    ],
    ids=["fisheye", "panorama"],
)
def test_any_lens_gives_the_range_and_knows_the_sky(street, camera, yaw_deg):
    poses = [camera_pose(x, yaw_deg=yaw_deg) for x in (5, 4, 6)]
    views = [street.render(camera, pose) for pose in poses]
    source, *others = (
        PosedImage("", view.image, camera, pose) for view, pose in zip(views, poses, strict=True)
    )
    ray = np.array([1, -1, 0]) / math.sqrt(2)
    column, row = source.pixels_of(source.position + ray).astype(int)
    best = sweep(source, ray, others)[0]
    assert abs(best.range_m - views[0].range_m[row, column]) < min(0.3, 2 * best.sigma_m)
    up = np.array([0.6, 0.3, 0.74])
    assert [is_sky(source.bgr, camera, r @ poses[0].rotation) for r in (ray, up)] == [False, True]


def test_real_doors_are_placed_and_a_cloud_is_not(data, tmp_path):
    write_camera(lens := tmp_path / "lens.yaml", Camera.pinhole(1024, 768, 960))
    pictures = [data / "lund" / f"{number}.jpg" for number in range(16, 23)]
    build_map(pictures, tmp_path / "m", InputSettings(camera=str(lens)), PLAIN)
    with Map(tmp_path / "m") as opened:
        far = find_spot(opened, Mark("19.jpg", (769, 401)))
        near = find_spot(opened, Mark("20.jpg", (901, 410)))
        assert math.dist(far.position, near.position) < math.hypot(far.error_m, near.error_m) < 3
        white = find_spot(opened, Mark("18.jpg", (962, 460)))
        assert white.range_m / near.range_m == pytest.approx(0.9, abs=0.1)
        with pytest.raises(UnconfirmedError, match="sky or cloud"):
            find_spot(opened, Mark("18.jpg", (635, 223)))
        with pytest.raises(UnconfirmedError):  # A window that no other of these pictures shows.
            find_spot(opened, Mark("16.jpg", (118, 400)))
