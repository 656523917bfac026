"""Whole builds of rendered walks that once gave wrong maps."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from placing import in_street

from cbir_nav.calibration.motion import lens_from_motion
from cbir_nav.errors import CbirNavError
from cbir_nav.localization.localizer import Localizer
from cbir_nav.mapping.build import add_to_map, build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.summary import MapInfo
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import CAMERA, Street, film, make_walk
from cbir_nav.simulation.street.walk import out_and_back, oval, steps_through
from cbir_nav.sources.settings import InputSettings
from cbir_nav.store.map import Map
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark

PLAIN = MapSettings(mask_movers=False, looks=False)


def offsets_m(path, steps):
    truth = {round(step.stamp, 2): step.street_from_camera.translation for step in steps}
    with Map(path) as opened:
        own = [p for p in opened.pictures() if round(p.stamp, 2) in truth]
        found = in_street(opened, [picture.map_from_camera.translation for picture in own])
    return found - [truth[round(picture.stamp, 2)] for picture in own]


@pytest.mark.parametrize("route", [out_and_back, oval])
def test_a_walk_that_comes_back_does_not_fold(route, tmp_path):
    steps = steps_through(route(1), gps_sigma_m=0)
    walk = save_walk(tmp_path, steps, film(Street(1), steps))
    summary = build_map([walk.pictures], tmp_path / "m", walk.settings, PLAIN)
    assert (len(summary.used), summary.pieces) == (len(steps), 1)
    assert np.linalg.norm(offsets_m(summary.path, steps), axis=1).max() < 0.5


def test_turns_give_a_calibration_and_a_straight_walk_does_not(mapping_walk, street, tmp_path):
    camera, steps = replace(CAMERA, fx=380, fy=380), steps_through(oval()[:36])
    walk = save_walk(tmp_path, steps, film(street, steps, camera))
    assert lens_from_motion(walk.pictures, InputSettings()).focal == pytest.approx(380, rel=0.02)
    straight = sorted(mapping_walk.pictures.iterdir())[:6]
    with pytest.raises(CbirNavError, match="turns too little"):
        lens_from_motion(straight, mapping_walk.settings)
    with pytest.raises(CbirNavError, match="give --camera or --fov-deg"):
        build_map(straight, tmp_path / "m", InputSettings(), replace(PLAIN, camera_height=1.5))


def test_a_height_alone_makes_a_map_that_is_not_on_the_earth(
    mapping_walk, mapping_steps, street, second_frames, second_steps, tmp_path
):
    inputs, worn = InputSettings(camera=str(mapping_walk.camera)), replace(PLAIN, camera_height=1.5)
    with pytest.raises(CbirNavError, match="give --gps or --poses, or --camera-height"):
        build_map([mapping_walk.pictures], tmp_path / "m", inputs, PLAIN)
    summary = build_map([mapping_walk.pictures], tmp_path / "m", inputs, worn)
    assert "Not on the Earth" in str(summary)
    assert "Not on the Earth" in str(MapInfo.of(summary.path))

    steps = make_walk((10, 0.4), (19, 0.4), step_m=1.5, seed=3)
    more = save_walk(tmp_path / "more", steps, film(street, steps))
    assert add_to_map(summary.path, [more.pictures], more.settings, PLAIN).pieces == 1
    start = mapping_steps[0].street_from_camera.translation
    with Localizer(summary.path) as localizer:
        for frame, step in (
            (second_frames[0], second_steps[0]),
            (*film(street, steps[-1:]), steps[-1]),
        ):
            fix = localizer.locate(frame)
            x, y, z = fix.map_from_camera.translation
            away_m = np.linalg.norm(step.street_from_camera.translation - start)
            assert fix.geo is None
            assert (np.hypot(x, y), z) == pytest.approx((away_m, 1.5), rel=0.04, abs=0.15)


def test_a_long_walk_mends_the_short_one_that_it_is_added_to_or_says_how_wrong_it_is(
    street, tmp_path
):
    walks = []
    for number, (start, end) in enumerate([(0, 14), (1, 81)]):
        steps = make_walk(start, end, step_m=2, speed_m_s=1.2, seed=3 + 24 * number)
        walks.append(save_walk(tmp_path / str(number), steps, film(street, steps)))
    build_map([walks[0].pictures], moved := tmp_path / "moved", walks[0].settings, PLAIN)
    with edit_map(moved) as (opened, writer):
        beside, frame_id = opened.points(3).positions[0], opened.frame_id
        writer.set_landmark(Landmark("Door", "entrance", beside))
    held = shutil.copyfile(moved, tmp_path / "held")
    errors_m = {}
    for path, refit in (held, False), (moved, True):
        summary = add_to_map(
            path, [walks[1].pictures], walks[1].settings, replace(PLAIN, refit=refit)
        )
        errors_m[refit] = np.sqrt(np.mean(offsets_m(path, steps)[:, :2] ** 2))
        assert errors_m[refit] < 2 * summary.earth_sigma_m
        assert MapInfo.of(path).earth_sigma_m == summary.earth_sigma_m
        assert ("were resized" in str(summary)) == refit
        with Map(path) as opened:
            assert (opened.frame_id != frame_id) == refit
            assert opened.landmarks()[0].position == pytest.approx(
                opened.points(3).positions[0], abs=1e-3
            )
    assert errors_m[True] < 4 < errors_m[False]
