"""A height above sea level is never given out as one above the ellipsoid."""

import json
import math
from dataclasses import replace
from pathlib import Path

import pytest

from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.guidance.area import Area
from cbir_nav.localization.localizer import Localizer
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.export import export_map
from cbir_nav.mapping.heights import Heights
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.side_files import SideFiles
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.inputs import InputSettings, read_frames
from cbir_nav.sources.pictures.finding import Picture
from cbir_nav.sources.positions.poses import read_poses
from cbir_nav.store.map import Map

PLAIN = MapSettings(mask_movers=False, looks=False, anonymize=False)


def test_a_map_at_sea_level_publishes_no_altitude(mapping_walk, mapping_steps, tmp_path):
    poses, path = tmp_path / "poses.csv", tmp_path / "a.map"
    poses.write_text(mapping_walk.poses.read_text().replace("altitude", "elevation"))
    pictures = sorted(mapping_walk.pictures.iterdir())[:3]
    build_map(pictures, path, mapping_walk.settings, PLAIN, poses=poses)
    height = pytest.approx(mapping_steps[1].geo.point.altitude, abs=0.1)
    with Localizer(path) as localizer:
        geo = localizer.locate(next(read_frames(pictures[1], mapping_walk.settings))).geo
    assert math.isnan(geo.point.altitude)
    assert geo.elevation == height
    with Map(path) as opened:
        assert math.isnan(Area.of(opened).origin.altitude)
    export_map(path, "poses", out := tmp_path / "out.csv")
    assert "altitude" not in out.read_text()
    assert read_poses(out)[1].pose.elevation == height
    export_map(path, "geojson", out := tmp_path / "out.geojson")
    assert len(json.loads(out.read_text())["features"][0]["geometry"]["coordinates"]) == 2


def picture(altitude, sea_level):
    return Picture(Path("a.jpg"), "a.jpg", gps=GpsFix(GeoPoint(47, 8, altitude), 3, 0, sea_level))


@pytest.mark.parametrize(
    ("fixes", "geoid_m", "sea_level", "altitudes"),
    [
        ([(450, False)], None, False, [450]),
        ([(400, True), (400, True), (450, False)], None, True, [400, 400, math.nan]),
        ([(400, True), (400, True), (450, False)], 50, False, [450, 450, 450]),
        ([(math.nan, False)], 50, True, [math.nan]),
    ],
)
def test_the_two_kinds_are_never_mixed(fixes, geoid_m, sea_level, altitudes):
    pictures = [picture(*fix) for fix in fixes]
    frame = SideFiles(replace(PLAIN, geoid_height=geoid_m), InputSettings()).frame_for(pictures)
    found = [Heights(frame.sea_level, geoid_m).picture(p).gps.point.altitude for p in pictures]
    assert (frame.sea_level, found) == (sea_level, pytest.approx(altitudes, nan_ok=True))
    assert frame.datum.altitude == pytest.approx(math.nan if sea_level else 450, nan_ok=True)


def test_a_map_that_does_not_say_takes_every_height():
    assert Heights(None).picture(picture(400, True)).gps.point.altitude == 400
