"""GPS, pose and camera files, as people, loggers and spreadsheets save them."""

import functools
import operator
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.command import localize, refusal, run

from benchmarks.support.picture_forms import card, photo_tags, saved
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint, GeoPose
from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.calibration import read_camera, write_camera
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.inputs import InputSettings, list_pictures
from cbir_nav.sources.positions.gps import GpsLog, read_gps
from cbir_nav.sources.positions.poses import PoseRow, read_poses, write_poses
from cbir_nav.sources.text.values import parse_degrees, parse_time

NOON = 1715947200
GPS = """image,time,latitude,longitude,altitude,accuracy_m
other.jpg,2024-05-17T11:59:58Z,{0:.7f},{1:.7f},1219.2,3.5
café 1.jpg,2024-05-17T12:00:00Z,{0:.7f},{1:.7f},30.48,2.125
"""


def in_feet(text):
    return text.replace("1219.2", "4000").replace("30.48", "100")


TABLE_FORMS = {
    "clean": lambda t: t,
    "semicolons, decimal commas": lambda t: (
        t.replace(",", ";").replace(".", ",").replace(",jpg", ".jpg")
    ),
    "tabs": lambda t: t.replace(",", "\t"),
    "a byte order mark": lambda t: "\ufeff" + t,
    "CRLF": lambda t: t.replace("\n", "\r\n"),
    "no last line break": str.rstrip,
    "empty rows": lambda t: t.replace("\n", "\n\n,,,\n"),
    "a title row": lambda t: "Walk of 17 May, north side\n\n" + t,
    "Excel's sep line": lambda t: "sep=,\n" + t,
    "Lat and LON": lambda t: t.replace("latitude", "Lat").replace("longitude", "LON"),
    "lng": lambda t: t.replace("longitude", "lng"),
    "spaces": lambda t: t.replace(",", " , "),
    "quotes": lambda t: "".join('"' + x.replace(",", '","') + '"\n' for x in t.splitlines()),
    "two files joined": lambda t: t + t,
    "a Markdown fence": lambda t: f"```csv\n{t}```\n",
    "full-width digits": lambda t: t.replace(".48", "\uff0e\uff14\uff18"),
    "Unix seconds": lambda t: t.replace("2024-05-17T12:00:00Z", f"{NOON}"),
    "Unix nanoseconds": lambda t: t.replace("2024-05-17T12:00:00Z", f"{NOON}000000000"),
    "a time zone": lambda t: t.replace("T12:00:00Z", " 14:00:00+02:00"),
    "feet in the heading": lambda t: in_feet(t).replace("altitude", "Altitude (ft)"),
    "a row of units": lambda t: in_feet(t).replace("\n", "\n,UTC,deg,deg,ft\n", 1),
}
NAME_FORMS = {
    "a Windows path": lambda t: t.replace("café", "C:\\walk\\café"),
    "a Mac's accent, a no-break space": lambda t: t.replace("é ", "e\u0301\xa0"),
    "no names": lambda t: t.replace("image", "remark"),
}


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    """Taken at noon by a clock that names no zone."""
    path = tmp_path_factory.mktemp("photo") / "café 1.jpg"
    tags = photo_tags(DateTimeOriginal="2024:05:17 12:00:00", FocalLengthIn35mmFilm=28)
    path.write_bytes(saved(card(), photo=tags))
    return path


@pytest.fixture
def file(tmp_path):
    def write(text, name="gps.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def reason(street_map, photo, gps, *options):
    return localize(street_map, photo, "--gps", gps, *options)[photo.name]["reason"]


@pytest.mark.parametrize("form", TABLE_FORMS | NAME_FORMS)
def test_a_gps_table_reads_as_the_clean_one(form, file, street_map, photo, far_off):
    gps = file((TABLE_FORMS | NAME_FORMS)[form](GPS.format(*far_off)))
    assert "5.0 km from the map" in reason(street_map, photo, gps)
    fix = read_gps(gps).fix_for(photo.name, NOON if form == "no names" else None)
    expected = (*far_off[:2], 30.48, 2.125, NOON)
    assert (*fix.point, fix.sigma_m, fix.stamp) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("form", TABLE_FORMS)
def test_a_poses_table_reads_as_the_clean_one(form, file):
    clean = GPS.format(-33.8567844, 151.2152967).replace("accuracy_m", "qx,qy,qz,qw")
    clean = clean.replace("3.5\n", "0,0,0,1\n").replace("2.125", "-0.707,0,0,0.707")
    _, row = read_poses(file(TABLE_FORMS[form](clean)))
    assert (row.image, row.time) == ("café 1.jpg", NOON)
    assert row.pose.point == pytest.approx((-33.8567844, 151.2152967, 30.48), abs=1e-9)
    assert row.pose.rotation[:, 2] == pytest.approx((0, 1, 0))


def test_a_spreadsheets_poses_make_the_same_map(file, tmp_path, mapping_walk, mapping_steps):
    text = TABLE_FORMS["semicolons, decimal commas"](mapping_walk.poses.read_text())
    pictures, out = sorted(mapping_walk.pictures.iterdir())[:3], tmp_path / "a.map"
    options = "--camera", mapping_walk.camera, "--no-mask-movers", "--out", out
    run("map", "build", *pictures, "--poses", file(f"\ufeffPoses\r\n{text}"), *options)
    run("map", "export", out, "--format", "poses", "--out", tmp_path / "out.csv")
    for row, step in zip(read_poses(tmp_path / "out.csv"), mapping_steps[:3], strict=True):
        assert row.pose.point[:2] == pytest.approx(step.geo.point[:2], abs=1e-6)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GPS.format(5426783.2, 455394.4), "line 2: latitude 5426783.2"),
        (GPS.format(151.2, -33.8), "line 2: latitude 151.2, longitude -33.8 is out of range: are"),
        (GPS.format(48, 8.39)[:-20], "line 3: only 4 of 6 values: is it cut off?"),
        (GPS.format(48, 8).replace(".", ","), "line 2: 11 values stand under 6 headings"),
        (GPS.format(48, 8).replace("30.48", "#DIV/0!"), "line 3: altitude '#DIV/0!' is not a"),
        (GPS.format(48, 8).replace("2024-05-17T", "05/06/2024 "), "could be more than one date"),
        (GPS.format(48, 8).replace("2024-05-17T12:00:00Z", "1.71595E+09"), "has lost digits"),
        (GPS.format(48, 8) + "other.jpg,,49,8\n", "line 4: other.jpg already has another"),
        (GPS.format(48, 8).replace("altitude", "latitude"), "two columns headed latitude"),
        (GPS.format(48, 8).encode("cp1252"), "line 3: not UTF-8 text; save it as UTF-8"),
        (GPS.format(48, 8).encode("utf-16"), "save it as UTF-8"),
        (GPS.format(0, 0), "holds no valid position"),
        ("x,y\n1,2\n", "no column headed latitude, longitude"),
        ("", "is empty"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
def test_a_wrong_gps_table_is_refused_with_its_cause(text, words, file, street_map, photo):
    line = refusal("localize", street_map, photo, "--gps", file(text))
    assert "gps.csv" in line
    assert words in line


def test_a_swap_that_is_in_range_gives_the_distance_from_the_map(file, street_map, photo, truth):
    gps = file(GPS.format(truth.geo.point.longitude, truth.geo.point.latitude))
    assert " km from the map" in reason(street_map, photo, gps)


def track(point, times):
    return "time,lat,lon\n" + "".join(f"{time},{point[0]},{point[1]}\n" for time in times)


def test_two_fixes_with_one_time(file, street_map, photo, far_off):
    gps = file(track(far_off, [NOON - 1, NOON - 1, NOON + 1, NOON + 1]))
    assert "5.0 km" in reason(street_map, photo, gps)


def test_a_clock_in_local_time_is_named_and_can_be_set(file, street_map, photo, far_off):
    gps = file(track(far_off, range(NOON - 7260, NOON - 7140)))
    assert "give --clock-offset-s -7200" in refusal("localize", street_map, photo, "--gps", gps)
    assert "5.0 km" in reason(street_map, photo, gps, "--clock-offset-s", -7200)


def test_a_zone_is_not_guessed_where_several_would_fit(file, street_map, photo, far_off):
    gps = file(track(far_off, range(NOON - 7260, NOON + 60, 30)))
    assert "has no time zone" in refusal("localize", street_map, photo, "--gps", gps)


def test_a_picture_outside_the_track_is_left_out_of_a_map(file, tmp_path, photo, far_off):
    late = file(photo.read_bytes().replace(b"12:00:00", b"12:10:00"), "late.jpg")
    settings = InputSettings(gps=str(file(track(far_off, [NOON - 1, NOON + 1]))))
    (kept,), (skipped,) = list_pictures([photo, late], settings)
    assert (kept.name, skipped.name) == (photo.name, "late.jpg")
    assert skipped.reason == "taken at 2024-05-17 12:10:00 UTC, outside the track in gps.csv"


def test_a_track_crosses_the_antimeridian_the_short_way_and_no_long_gap():
    fixes = [(179.9999, 0), (-179.9997, 4), (-179.9, 400)]
    log = GpsLog(GpsFix(GeoPoint(-16.8, longitude), 3, stamp) for longitude, stamp in fixes)
    assert log.at(2).point.longitude == pytest.approx(-179.9999, abs=1e-9)
    assert log.at(200) is None


def nmea(*bodies):
    sums = (functools.reduce(operator.xor, body.encode()) for body in bodies)
    return "".join(f"${body}*{check:02X}\r\n" for body, check in zip(bodies, sums, strict=True))


def test_nmea_and_gpx_reach_the_localizer(file, street_map, photo, far_off):
    (north, minutes), (east, east_minutes) = (divmod(abs(x) * 60, 60) for x in far_off[:2])
    place = f"{north:02.0f}{minutes:08.5f},{'NS'[far_off[0] < 0]},"
    place += f"{east:03.0f}{east_minutes:08.5f},{'EW'[far_off[1] < 0]}"
    log = file(nmea(f"GNRMC,120000.00,A,{place},0.1,,170524,,,A"), "log.txt")
    point = '<trkpt lat="{}" lon="{}"><time>2024-05-17T14:00:00+02:00</time></trkpt>'
    gpx = f'<gpx version="1.1"><trk><trkseg>{point.format(*far_off)}</trkseg></trk></gpx>'
    for gps in (log, file(f"\ufeff{gpx}", "walk.GPX")):
        assert "5.0 km" in reason(street_map, photo, gps)


def test_nmea_over_midnight_with_void_and_corrupt_sentences(file):
    place = "3351.4070,S,07039.6000,W"
    text = nmea(
        f"GPGGA,235958.00,{place},1,08,2.0,520.0,M,28.5,M,,",
        f"GPRMC,235959.00,A,{place},0.1,,311224,,,A",
        f"GPGGA,000000.00,{place},4,08,2.0,520.0,M,28.5,M,,",
        f"GPRMC,000001.00,V,{place},0.1,,010125,,,N",
        f"GPGGA,000002.00,{place},6,00,2.0,520.0,M,28.5,M,,",
        "GPGGA,000003.00,,,,,0,00,99.9,,,,,,",
    )
    corrupt = nmea(f"GPGGA,000004.00,{place},1,08,2.0,520.0,M,28.5,M,,").replace("3351", "3352")
    fixes = read_gps(file(text + corrupt + "$GPGGA,0000", "log.nmea")).fixes
    new_year = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
    assert [(fix.stamp - new_year, fix.sigma_m) for fix in fixes] == [(-2, 8), (-1, 10), (0, 0.05)]
    assert fixes[0].point == pytest.approx((-33.8567833, -70.66, 548.5), abs=1e-7)


@pytest.mark.parametrize(
    ("name", "count", "start", "point"),
    [
        ("Pixel4_chipset.nmea", 1737, "2020-05-14 22:10:46", (37.4235845, -122.0941221, -32.83)),
        ("pixel6.nmea", 48, "2023-11-07 23:42:57", (37.4265066, -122.1737089, 23.5)),
        ("gpsdf.log", 51, "2020-02-02 00:01:45", (44.0687833, -121.3140691, 1113.3)),
        ("around-visnjan-with-car.gpx", 104, "2020-12-18 06:15:50", (45.2735189, 13.71421, 211.15)),
    ],
)
def test_real_logs(data, name, count, start, point):
    log = read_gps(data / "gps-logs" / name)
    assert (len(log.stamps), log.stamps[0]) == (count, parse_time(start))
    assert log.fixes[0].point == pytest.approx(point, abs=1e-7)


@pytest.mark.parametrize(
    "text",
    [
        "-33.5125",
        "\u221233,5125°",
        "S 33.5125",
        "33°30'45\"S",
        "33º 30\u2032 45\u2033 s",
        "33 30.75 S",
    ],
)
def test_angles_as_people_write_them(text):
    assert parse_degrees(text, "NS") == pytest.approx(-33.5125)


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1), st.floats(-3, 3))
def test_any_name_comes_back_from_a_poses_file_and_is_no_formula(tmp_path_factory, name, angle):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    pose = GeoPose(
        GeoPoint(-77.85, 179.99, -3.0), Pose.from_rotation_vector((angle, 1, 0)).rotation
    )
    write_poses(path, [PoseRow(image, NOON + 0.25, pose) for image in (name, f"={name}")])
    rows = read_poses(path)
    assert [row.image for row in rows] == [name, f"={name}"]
    assert (rows[0].time, rows[0].pose.point) == (NOON + 0.25, pose.point)
    assert np.abs(rows[0].pose.rotation - pose.rotation).max() < 1e-8
    assert "\n=" not in path.read_text()


CAMERA = Camera(640, 480, 461.5, 460.25, 322.0, 238.5, (0.157, -0.286, -1e-05, 0.0016, 0.0))
CALIBRATION = """image_width: 640
image_height: 480
camera_matrix:
  rows: 3
  cols: 3
  data: [461.5, 0., 322, 0., 460.25, 238.5, 0., 0., 1.]
distortion_model: plumb_bob
distortion_coefficients:
  data: [0.157, -0.286, -1e-05, 0.0016, 0]
"""


@pytest.mark.parametrize(
    "text",
    [
        CALIBRATION,
        "\ufeff" + CALIBRATION.replace("\n", "\r\n"),
        "%YAML:1.0\n---\n" + CALIBRATION.replace("matrix:", "matrix: !!opencv-matrix"),
        CALIBRATION.replace("640", '"640"').replace("plumb_bob", "Plumb_Bob"),
    ],
    ids=["clean", "Notepad", "OpenCV", "typed"],
)
def test_a_calibration_reads_as_the_clean_one(text, file):
    assert read_camera(file(text, "camera.yaml")) == CAMERA


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("461.5", "461,5", "camera_matrix must be a list of 9 numbers, with decimal points"),
        ("461.5", "0", "not calibrated"),
        ("322, 0., 460.25, 238.5, 0., 0.", "0, 0, 460.25, 0, 322, 238.5", "row by row"),
        ("  rows", "\trows", "line 4: not valid YAML"),
        ("image_height", "image_width", "image_width is given twice"),
        ("image_height", "height", "has no image_height"),
        ("plumb_bob", "double_sphere", "'double_sphere' is not one of"),
        ("-0.286, -1e-05, 0.0016, 0", "-0,286, 0,002, 0,0016, 0", "with decimal points"),
        ("plumb_bob", "!!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_wrong_calibration_is_refused_with_its_cause(old, new, words, file, street_map, photo):
    camera = file(CALIBRATION.replace(old, new), "camera.yaml")
    assert words in refusal("localize", street_map, photo, "--camera", camera)


@pytest.mark.parametrize(
    "camera",
    [
        CAMERA,
        replace(CAMERA, distortion=(5.3, 3.4, 0.0001, -0.0001, 0.17, 5.6, 5.2, 0.93)),
        replace(CAMERA, distortion=(0.1, 0.01, 0.0, 0.002), lens="fisheye"),
        Camera.panorama(2048, 1024),
    ],
)
def test_every_lens_comes_back_from_its_file(camera, tmp_path):
    write_camera(tmp_path / "camera.yaml", camera)
    assert read_camera(tmp_path / "camera.yaml") == camera


def test_a_quaternion_that_is_not_one_is_refused(file):
    with pytest.raises(CbirNavError, match=r"line 2: .* unit quaternion"):
        read_poses(file("image,lat,lon,qx,qy,qz,qw\na.jpg,48,8,0,0,90,0\n"))


def test_poses_in_a_map_with_no_gps_come_back_only_when_asked_for(tmp_path):
    path, pose = tmp_path / "poses.csv", Pose.from_rotation_vector((1, 2, 0), (0, 0, -1.25))
    write_poses(path, [PoseRow("a.jpg", NOON, pose)])
    assert path.read_text().startswith("image,time,x,y,z,qx,qy,qz,qw")
    (row,) = read_poses(path, local=True)
    assert row.pose.translation.tolist() == [0, 0, -1.25]
    assert np.abs(row.pose.rotation - pose.rotation).max() < 1e-8
    with pytest.raises(CbirNavError, match="no column headed latitude, longitude"):
        read_poses(path)


def test_a_latitude_comes_before_x_y_z_and_the_two_are_not_mixed(file):
    top = "image,lat,lon,x,y,z,qx,qy,qz,qw\na.jpg,48,8,1,2,3,0,0,0,1\n"
    assert read_poses(file(top), local=True)[0].pose.point[:2] == (48, 8)
    for cells, cause in (",,1,2,3", "others only x, y, z"), (",,1,2,", "all of x, y and z"):
        with pytest.raises(CbirNavError, match=f"line 3: .*{cause}"):
            read_poses(file(f"{top}b.jpg,{cells},0,0,0,1\n"), local=True)
