import logging
import shutil
from dataclasses import replace

import numpy as np
import pytest
from placing import error_m, in_street, offset_m

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import distance_m
from cbir_nav.localization.localizer import Localizer
from cbir_nav.mapping import masks, tiles
from cbir_nav.mapping.build import add_to_map, build_map
from cbir_nav.mapping.export import export_map
from cbir_nav.mapping.places import mark_walked
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.tagging import tag_landmark
from cbir_nav.outputs import LEDGER
from cbir_nav.simulation.recording import save_walk, write_bag
from cbir_nav.simulation.street import CAMERA, STREET_FRAME, Person, Street, film, make_walk
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.sources.images import read_image
from cbir_nav.sources.inputs import list_pictures
from cbir_nav.sources.positions.poses import read_poses
from cbir_nav.sources.settings import InputSettings
from cbir_nav.sources.text.tables import write_table
from cbir_nav.store.map import Map

PLAIN = MapSettings(mask_movers=False, looks=False)


def with_fixes(walk, steps, tmp_path, where, accuracy_m=1):
    """The walk's input settings, with GPS fixes at `where(index, true position)`."""
    places = (where(i, step.street_from_camera.translation) for i, step in enumerate(steps))
    rows = [
        [s.name, s.stamp, *STREET_FRAME.to_geo(at), accuracy_m]
        for s, at in zip(steps, places, strict=True)
    ]
    header = "image", "time", "latitude", "longitude", "altitude", "accuracy_m"
    write_table(tmp_path / "gps.csv", header, rows)
    return replace(walk.settings, gps=str(tmp_path / "gps.csv"))


def errors_of(path, steps):
    """How far each picture of a map is from the truth, in metres and in degrees."""
    truth = {step.name: step.street_from_camera for step in steps}
    with Map(path) as opened:
        found = {p.name: opened.frame.to_geo_pose(p.map_from_camera) for p in opened.pictures()}
    misses = [truth[name].inverse() @ STREET_FRAME.to_local_pose(p) for name, p in found.items()]
    return np.array([(np.linalg.norm(m.translation), np.degrees(m.angle)) for m in misses])


def test_points_lie_on_what_the_pictures_show(street_map, street, mapping_steps):
    with Map(street_map) as opened:
        points = in_street(opened, opened.points(5).positions)
    pose = mapping_steps[4].street_from_camera
    seen = pose.inverse().apply(points)
    columns, rows = np.rint(CAMERA.project(seen)).astype(int).T
    ratios = seen[:, 2] / street.render(CAMERA, pose).depth[rows, columns]
    assert len(ratios) > 200
    assert np.mean(np.abs(ratios - 1) < 0.05) > 0.8


def test_fixes_on_one_line_and_one_far_off_make_an_upright_map_across_tiles(
    mapping_walk, mapping_steps, tmp_path, monkeypatch
):
    monkeypatch.setattr(tiles, "_MOST_PICTURES", 8)
    settings = with_fixes(
        mapping_walk, mapping_steps, tmp_path, lambda i, at: (at[0], 500 * (i == 6), 1.5)
    )
    summary = build_map([mapping_walk.pictures], tmp_path / "m", settings, PLAIN)
    assert (len(summary.used), summary.pieces) == (len(mapping_steps), 1)
    assert (errors_of(tmp_path / "m", mapping_steps).max(0) < (0.3, 1.5)).all()
    assert 0.3 < summary.earth_sigma_m < 2
    (path,) = mark_walked(tmp_path / "m", "Walk")
    assert (np.diff(path.points[:, 0]) > 0).all()
    assert {path.name for path in tmp_path.glob(".*")} <= {LEDGER}


@pytest.mark.parametrize("stale", [True, False], ids=["one stale fix", "a short walk"])
def test_no_scale_is_refused_and_a_height_then_reuses_the_work(
    stale, mapping_walk, mapping_steps, tmp_path, caplog
):
    pictures, settings = sorted(mapping_walk.pictures.iterdir())[:7], mapping_walk.settings
    if stale:
        settings = with_fixes(mapping_walk, mapping_steps, tmp_path, lambda i, at: (0, 0, 0))
    with pytest.raises(CbirNavError, match="gives no scale: give --camera-height"):
        build_map(pictures, tmp_path / "m", settings, PLAIN)
    assert not (tmp_path / "m").exists()
    with caplog.at_level(logging.INFO, "cbir_nav"):
        summary = build_map(pictures, tmp_path / "m", settings, replace(PLAIN, camera_height=1.5))
    assert "Finding keypoints" not in caplog.text
    with Map(summary.path) as opened:
        first, *_, last = (picture.map_from_camera.translation for picture in opened.pictures())
    assert np.linalg.norm(last - first) == pytest.approx(6, rel=0.05)
    assert summary.heading_sigma_deg > 15
    assert {path.name for path in tmp_path.glob(".*")} <= {LEDGER}


def test_side_files_are_read_before_the_long_work(mapping_walk, tmp_path, caplog):
    (tmp_path / "c.csv").write_text("image,x,y,latitude,longitude\nnone.jpg,1,1,47,8\n")
    for option, cause in ("control", "none.jpg is not the name"), ("colmap", "COLMAP model"):
        settings = replace(PLAIN, **{option: str(tmp_path / "c.csv")})
        with caplog.at_level(logging.INFO, "cbir_nav"), pytest.raises(CbirNavError, match=cause):
            build_map([mapping_walk.pictures], tmp_path / "m", mapping_walk.settings, settings)
    assert "Finding keypoints" not in caplog.text


def test_altitudes_that_would_make_the_walls_lean_are_not_used(
    mapping_walk, mapping_steps, tmp_path
):
    settings = with_fixes(
        mapping_walk,
        mapping_steps,
        tmp_path,
        lambda i, at: (*at[:2], 0.15 * at[0]),
        accuracy_m=0.02,
    )
    summary = build_map([mapping_walk.pictures], tmp_path / "m", settings, PLAIN)
    assert "altitudes were not used" in str(summary)
    assert errors_of(tmp_path / "m", mapping_steps)[:, 1].max() < 1.5


def test_control_points_beat_gps(mapping_walk, mapping_steps, street, tmp_path):
    rows = []
    for first, pixel in (1, (560, 200)), (5, (60, 150)), (9, (540, 100)), (9, (400, 440)):
        pose = mapping_steps[first + 2].street_from_camera
        range_m = street.render(CAMERA, pose).range_m[pixel[::-1]]
        spot = pose.apply(range_m * CAMERA.rays(pixel))
        for step in mapping_steps[first - 1], mapping_steps[first + 2]:
            seen = CAMERA.project(step.street_from_camera.inverse().apply(spot))
            rows.append([step.name, *seen, *STREET_FRAME.to_geo(spot)])
    write_table(tmp_path / "c.csv", ("image", "x", "y", "latitude", "longitude", "altitude"), rows)
    settings = replace(PLAIN, control=str(tmp_path / "c.csv"))
    summary = build_map([mapping_walk.pictures], tmp_path / "m", mapping_walk.settings, settings)
    assert errors_of(tmp_path / "m", mapping_steps)[:, 0].max() < 0.2
    assert summary.placed_by.startswith("4 control points")
    assert summary.earth_sigma_m < 0.2

    rows[0][3:] = rows[1][3:] = STREET_FRAME.to_geo(STREET_FRAME.to_local(rows[0][3:]) + 2)
    write_table(tmp_path / "c.csv", ("image", "x", "y", "latitude", "longitude", "altitude"), rows)
    with pytest.raises(CbirNavError, match="control points do not fit"):
        build_map([mapping_walk.pictures], tmp_path / "m", mapping_walk.settings, settings)


def test_a_colmap_export_builds_the_same_map(street_map, mapping_walk, mapping_steps, tmp_path):
    export_map(street_map, "colmap", tmp_path / "model")
    inputs = with_fixes(mapping_walk, mapping_steps, tmp_path, lambda i, at: at)
    settings = replace(PLAIN, colmap=str(tmp_path / "model"))
    build_map([mapping_walk.pictures], tmp_path / "m", inputs, settings)
    assert (errors_of(tmp_path / "m", mapping_steps).max(0) < (0.1, 1)).all()


def test_the_papers_sift_maps_and_localizes(mapping_walk, second_frames, second_steps, tmp_path):
    pictures, settings = (
        sorted(mapping_walk.pictures.iterdir())[1:6],
        replace(PLAIN, features="sift"),
    )
    build_map(pictures, tmp_path / "m", mapping_walk.settings, settings, poses=mapping_walk.poses)
    with Localizer(tmp_path / "m") as localizer:
        assert error_m(localizer.locate(second_frames[0]), second_steps[0]) < 0.05


def test_a_bag_is_mapped_by_keyframes(second_frames, second_steps, tmp_path):
    frames = [
        replace(frame, gps=GpsFix(step.geo.point, 0.1, step.stamp))
        for frame, step in zip(second_frames, second_steps, strict=True)
    ]
    standing = [replace(frames[0], stamp=frames[0].stamp - k / 10) for k in range(10, 0, -1)]
    bag = write_bag(tmp_path / "walk", standing + frames)
    summary = build_map([bag], tmp_path / "m", settings=PLAIN)
    assert 3 <= len(summary.used) < len(frames) / 2
    with Localizer(tmp_path / "m") as localizer:
        assert error_m(localizer.locate(frames[9]), second_steps[9]) < 0.1


def test_panoramas_place_an_ordinary_camera(street, second_frames, second_steps, tmp_path):
    steps = make_walk(0, 10, step_m=5, height_m=2)
    walk = save_walk(tmp_path, steps, film(street, steps, Camera.panorama(2400, 1200)))
    settings = replace(walk.settings, camera=None, projection="equirectangular")
    build_map([walk.pictures], tmp_path / "m", settings, poses=walk.poses)
    with Localizer(tmp_path / "m") as localizer:
        assert error_m(localizer.locate(second_frames[0]), second_steps[0]) < 0.15


def test_a_person_is_kept_out_of_the_map(mapping_steps):
    view = Street(things=[Person(3.5, 0)]).render(CAMERA, mapping_steps[0].street_from_camera)
    pixels = np.mgrid[0:640:8, 0:480:8].reshape(2, -1).T
    kept = masks.lasting(masks.segment_views(view.image, CAMERA), CAMERA, pixels.astype(float))
    assert kept[view.mask("person")[tuple(pixels.T[::-1])]].mean() < 0.35
    assert kept[view.mask("building")[tuple(pixels.T[::-1])]].mean() > 0.95


def test_a_walk_is_added_and_nothing_moves(street_map, street, tmp_path):
    path = shutil.copyfile(street_map, tmp_path / "m")
    with Map(path) as before:
        origin, first = before.frame.origin, before.picture(1).map_from_camera.translation
    steps = make_walk((10, 0.4), (22, 0.4), step_m=1.5, seed=3)
    walk = save_walk(tmp_path / "more", steps, film(street, steps))
    summary = add_to_map(path, [walk.pictures], walk.settings, PLAIN)
    assert (summary.placed_by, summary.pieces) == ("the earlier map", 1)
    beyond = make_walk(20, 20.1)[:1]
    with Localizer(path) as localizer:
        assert localizer.map.frame.origin == origin
        assert (localizer.map.picture(1).map_from_camera.translation == first).all()
        assert np.abs(offset_m(localizer.locate(next(film(street, beyond))), beyond[0])).max() < 0.2
    with pytest.raises(CbirNavError, match="already in the map"):
        add_to_map(path, [walk.pictures], walk.settings, PLAIN)

    steps = make_walk(200, 206, step_m=1.5, gps_sigma_m=0.5, seed=4)
    walk = save_walk(tmp_path / "apart", steps, film(street, steps))
    summary = add_to_map(path, [walk.pictures], walk.settings, PLAIN)
    assert (summary.placed_by, summary.pieces) == ("GPS", 2)


def test_two_pictures_are_added_where_the_map_finds_them(street_map, street, tmp_path):
    path, steps = shutil.copyfile(street_map, tmp_path / "m"), make_walk(5, 7, step_m=1.5, seed=3)
    walk = save_walk(tmp_path / "two", steps, film(street, steps))
    summary = add_to_map(path, str(walk.pictures), walk.settings, PLAIN)
    assert (len(summary.used), summary.placed_by, summary.pieces) == (2, "the earlier map", 1)
    with Map(path) as grown:
        file = walk.pictures / steps[0].name
        assert grown.picture_named(str(file)).path == file
        with pytest.raises(CbirNavError, match="no pictures named"):
            grown.picture_named(str(tmp_path / file.name))


def test_an_interrupted_build_resumes(mapping_walk, tmp_path, caplog):
    def build():
        pictures, out = sorted(mapping_walk.pictures.iterdir())[:4], tmp_path / "m"
        return build_map(pictures, out, mapping_walk.settings, PLAIN, poses=mapping_walk.poses)

    def interrupt(record):
        if record.getMessage().startswith("Intersecting"):
            raise KeyboardInterrupt
        return True

    with caplog.at_level(logging.INFO, "cbir_nav"):
        with caplog.filtering(interrupt), pytest.raises(KeyboardInterrupt):
            build()
        assert "Matching pairs" in caplog.text
        assert not (tmp_path / "m").exists()
        caplog.clear()
        assert len(build().used) == 4
    assert "Finding keypoints" not in caplog.text
    assert "Matching pairs" not in caplog.text


def test_a_build_destroys_no_other_file_and_no_landmark(mapping_walk, street_map, tmp_path):
    (tmp_path / "notes").write_text("mine")
    tagged = shutil.copyfile(street_map, street_map.with_name("tagged.map"))
    with Map(tagged) as opened:
        tag_landmark(tagged, opened.picture(5).name, (520, 200), "Spot")
    for out, cause in (tmp_path / "notes", "not an unchanged map"), (tagged, "tagged landmarks"):
        before = out.read_bytes()
        with pytest.raises(CbirNavError, match=cause):
            build_map([mapping_walk.pictures], out, mapping_walk.settings)
        assert out.read_bytes() == before


def test_a_real_phone_walk_becomes_one_upright_map_for_any_camera(data, tmp_path):
    summary = build_map([data / "lund"], tmp_path / "m")
    assert (len(summary.used), summary.pieces) == (29, 1)
    with Map(tmp_path / "m") as opened:
        downs = [picture.map_from_camera.rotation[2, 1] for picture in opened.pictures()]
        lens = opened.picture(1).camera
    assert np.median(downs) < -np.cos(np.radians(8))
    # Walking straight on cannot show the focal length, so EXIF's stands, and stays in doubt.
    assert (lens.focal, lens.calibrated) == (pytest.approx(1035, rel=0.02), False)
    assert lens.focal_sigma > 0.04
    # A second camera: the same pictures, cropped, with another lens.
    with Localizer(tmp_path / "m") as localizer:
        for picture in localizer.map.pictures()[1::4]:
            image = read_image(data / "lund" / picture.name)
            top, left = (side // 8 for side in image.shape[:2])
            cropped = image[top:-top, left:-left]
            fix = localizer.locate(
                Frame(cropped, Camera.pinhole(*cropped.shape[1::-1], focal=1035))
            )
            offset = fix.map_from_camera.translation - picture.map_from_camera.translation
            assert np.linalg.norm(offset) < 0.25


def test_a_real_drive_round_three_corners_keeps_its_shape(data, tmp_path):
    folder = data / "street-corners"
    settings = InputSettings(camera=str(folder / "camera.yaml"), gps=str(folder / "gps.csv"))
    summary = build_map([folder / "images"], tmp_path / "m", settings, MapSettings(looks=False))
    truth = {row.image: row.pose.point for row in read_poses(folder / "poses.csv")}
    with Map(summary.path) as opened:
        offsets = [
            picture.map_from_camera.translation - opened.frame.to_local(truth[picture.name])
            for picture in opened.pictures()
        ]
    assert (len(summary.used), summary.pieces) == (134, 1)
    assert np.linalg.norm(np.array(offsets)[:, :2], axis=1).max() < 5
    assert 1 < summary.earth_sigma_m < 6


@pytest.mark.parametrize("step", [1, 2])
def test_a_slow_straight_drive_gives_a_straight_map(data, tmp_path, step):
    """Its frames are 7 cm apart, where a step aside with a turn fits a pair's matches too."""
    pictures = sorted((data / "walks" / "robot").iterdir())[:60:step]
    lens = InputSettings(camera=str(data / "walks" / "robot.yaml"))
    settings = replace(PLAIN, camera_height=0.5, ground=False, anonymize=False)
    with Map(build_map(pictures, tmp_path / "m", lens, settings).path) as opened:
        ahead, aside, up = opened.picture(opened.picture_count).map_from_camera.translation
    assert ahead > 5 * abs(aside)
    assert ahead > 10 * abs(up - 0.5)


def test_a_poster_at_two_doors_does_not_join_a_real_walk_to_itself(data, tmp_path):
    """The walk has no shared view between pictures 43 and 44. 6 and 52 show the same poster."""
    pictures = sorted((data / "campus-walk" / "day_right").iterdir())
    settings = MapSettings(looks=False, camera_height=1.5)
    inputs = pictures[:16] + pictures[46:56]
    summary = build_map(inputs, tmp_path / "m", InputSettings(fov_deg=58), settings)
    assert summary.used == [picture.name for picture in pictures[:16]]
    assert all("shares no view with the rest" in skipped.reason for skipped in summary.left_out)


@pytest.mark.parametrize("first", [250, 251])
def test_a_quick_turn_before_a_repeating_facade_makes_no_leap(data, tmp_path, first):
    pictures = sorted((data / "walks" / "oxford").iterdir())[first::2]
    inputs = InputSettings(camera=str(data / "walks" / "oxford.yaml"))
    build_map(pictures, tmp_path / "m", inputs, MapSettings(looks=False, camera_height=1.7))
    with Map(tmp_path / "m") as opened:
        centres = [picture.map_from_camera.translation for picture in opened.pictures()]
    steps_m = np.linalg.norm(np.diff(centres, axis=0), axis=1)
    assert len(steps_m) > 15
    assert 1 < np.percentile(steps_m, 25) < steps_m.max() < 3


def test_real_photos_in_no_order_with_lookalike_wings_make_one_right_map(data, tmp_path):
    castle, rows = data / "castle", []
    settings = InputSettings(
        camera=str(castle / "camera.yaml"), gps=str(castle / "database-gps.csv")
    )
    pictures, _ = list_pictures(
        [castle / "database"], settings, poses=castle / "database-poses.csv"
    )
    order = np.random.default_rng(3).permutation(len(pictures))
    for number, picture in enumerate(pictures[i] for i in order):
        shutil.copyfile(picture.path, tmp_path / f"{number}.jpg")
        rows.append([f"{number}.jpg", *picture.gps.point])
    write_table(tmp_path / "gps.csv", ("image", "latitude", "longitude", "altitude"), rows)
    summary = build_map(
        [tmp_path], tmp_path / "m", replace(settings, gps=str(tmp_path / "gps.csv")), PLAIN
    )
    assert (len(summary.used), summary.pieces) == (15, 1)
    with Map(summary.path) as opened:
        for i, stored in zip(order, opened.pictures(), strict=True):
            found = opened.frame.to_geo(stored.map_from_camera.translation)
            assert distance_m(found, pictures[i].pose.point) < 4
