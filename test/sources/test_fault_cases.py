"""The small inputs on which the released version failed, where they are at hand."""

from pathlib import Path

import pytest
from sources.command import localize, run

from cbir_nav.mapping.summary import MapInfo
from cbir_nav.sources.calibration import read_camera
from cbir_nav.sources.inputs import list_pictures, read_frames
from cbir_nav.sources.positions.gps import read_gps, read_tracks

CASES = Path(__file__).parents[3] / "shared" / "faults" / "inputs"
START = 1715938200

pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason=f"the cases are not in {CASES}")


@pytest.mark.parametrize(
    ("name", "east", "stamps"),
    [
        ("gps-logger-tables/gnsslogger.txt", 8.0001, [START, START + 5]),
        ("gps-logger-tables/rostopic.csv", 8.0001, [START, START + 5]),
        ("gps-logger-tables/rtk.pos", 8.0001, [START, START + 5]),
        ("gps-logger-tables/exiftool.csv", 8.0000333, []),
        ("gps-other-formats/track.kml", 8.0001, [START, START + 5]),
        ("gps-other-formats/clip.srt", 8.000016, [START, START + 1]),
    ],
)
def test_gps_logs(name, east, stamps):
    log = read_gps(CASES / name)
    first, last = log.fixes
    assert (*first.point[:2], last.point[1]) == pytest.approx((47, 8, east), abs=3e-6)
    assert log.stamps == stamps


def test_waypoints():
    tracks = read_tracks(CASES / "gpx-waypoints" / "places.gpx")
    assert {track.name: track.is_waypoint for track in tracks} == {"Way": False, "Bakery": True}


def test_calibrations():
    case = CASES / "camera-kalibr"
    options = "--camera", case / "camchain.yaml"
    fix = localize(CASES / "maps" / "demo.map", case / "query.jpg", *options)["query.jpg"]
    assert (fix["latitude"], fix["longitude"]) == pytest.approx((47.0000049, 8.0000839), abs=5e-7)
    assert fix["altitude"] == pytest.approx(451.5, abs=3)  # A map of format 1 gives it as before.
    assert read_camera(CASES / "camera-no-break-space" / "camera.yaml").size == (640, 480)
    camera = read_camera(CASES / "rectified-topic-with-camera" / "camera.yaml", rectified=True)
    assert (camera.fx, camera.fy, camera.distortion) == (460, 460, ())


@pytest.mark.parametrize("case", ["photos-gps-in-xmp", "photos-without-35mm-tag"])
def test_photos(case, tmp_path):
    pictures, skipped = list_pictures([CASES / case / "photos"])
    assert (len(pictures), skipped) == (6, [])
    assert pictures[0].gps.point[:2] == pytest.approx((47, 8), abs=3e-6)
    run("map", "build", CASES / case / "photos", "--out", tmp_path / "m", "--no-looks")
    info = MapInfo.of(tmp_path / "m")
    assert (info.pictures, 0.15 < info.scale_sigma < 0.3) == (6, True)


@pytest.mark.parametrize(
    ("recording", "more", "longitude"),
    [
        ("bag-h264/bag", [], 7.9999880),
        ("bag-realsense-viewer/viewer.bag", [], 7.9999880),
        ("camera-14-coefficients/bag", [], 7.9999880),
        ("rectified-topic-with-camera/bag", ["camera.yaml"], 8.0000839),
        ("video-folder/videos", ["camera.yaml"], 7.9999880),
    ],
)
def test_recordings(recording, more, longitude, caplog):
    options = [part for name in more for part in ("--camera", (CASES / recording).with_name(name))]
    first, *_ = localize(CASES / "maps" / "demo.map", CASES / recording, *options).values()
    assert first["longitude"] == pytest.approx(longitude, abs=1e-6)
    assert not caplog.text


def test_a_cut_down_gpsfix():
    fixes = [frame.gps.point[:2] for frame in read_frames([CASES / "bag-gpsfix" / "bag"])]
    assert fixes == [pytest.approx((47, 8), abs=2e-4)] * 3
