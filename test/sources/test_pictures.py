"""Folders of pictures as people bring them, through `localize` and `map build`."""

import json
import math
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL.TiffImagePlugin import IFDRational
from sources.command import is_right, localize, refusal, run

from benchmarks.support.picture_forms import card, gps_tags, photo_tags, png16, saved
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint, distance_m
from cbir_nav.simulation.street import CAMERA, STREET_FRAME
from cbir_nav.sources.calibration import write_camera
from cbir_nav.sources.inputs import list_pictures
from cbir_nav.sources.positions.poses import read_poses

UNKNOWN = IFDRational(0, 0)
GOOD = {
    "orientation 1.jpg": {},
    "orientation 3.jpg": {"orientation": 3},
    "orientation 6.jpg": {"orientation": 6},
    "orientation 8.jpg": {"orientation": 8},
    "phone.HEIC": {"form": "HEIF", "orientation": 6},
    "web.webp": {"form": "WEBP", "method": 0},
    "alpha.png": {"form": "PNG", "mode": "RGBA", "compress_level": 1},
    "print.jpg": {"mode": "CMYK"},
    "grey.jpeg": {"mode": "L"},
    "progressive.jpg": {"progressive": True},
    "Café Süd, 1.JPG": {},
    "misnamed.png": {},
    "no altitude.jpg": {"gps": {"GPSAltitude": UNKNOWN, "GPSDOP": 0}},
    "no focal length.jpg": {"photo": photo_tags(FocalLength=UNKNOWN, FocalLengthIn35mmFilm=0)},
    "null island.jpg": {"gps": {"GPSLatitude": (0, 0, 0), "GPSLongitude": (0, 0, 0)}},
}
BROKEN = {"cut.jpg": "cut off", "empty.jpg": "empty", "text.png": "not a picture"}
LITTER = [".DS_Store", "._0001.jpg", "Thumbs.db", "notes.txt", "__MACOSX/a.jpg"]


def put(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture(scope="module")
def results(tmp_path_factory, street_map, mapping_walk, second_frames, seen, truth):
    """One run over one folder that holds every form."""
    files = {}
    for name, form in GOOD.items():
        gps = gps_tags(*truth.gps.point[:2], **form.get("gps", {}))
        files[name] = saved(seen.image, **form | {"gps": gps})
    plain = files["orientation 1.jpg"]
    files |= {"deep.png": png16(seen.image), "a/1.jpg": plain}
    files |= {"b/1.jpg": saved(second_frames[-1].image)}
    files |= {"cut.jpg": plain[:9000], "empty.jpg": b"", "text.png": b"404"}
    folder = put(tmp_path_factory.mktemp("forms"), files | dict.fromkeys(LITTER, b"\0\5\26\7"))
    return localize(street_map, folder, "--camera", mapping_walk.camera)


@pytest.mark.parametrize("name", [*GOOD, "deep.png"])
def test_each_form_gives_one_position_and_one_direction(results, truth, name):
    assert is_right(results[name], truth), results[name]


def test_equal_names_in_two_folders_are_not_confused(results, second_steps):
    assert is_right(results["a/1.jpg"], second_steps[0])
    assert is_right(results["b/1.jpg"], second_steps[-1])


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_with_its_cause(results, name):
    assert results[name]["status"] == "lost"
    assert BROKEN[name] in results[name]["reason"]


def test_litter_is_passed_over(results):
    assert set(results) == {*GOOD, *BROKEN, "deep.png", "a/1.jpg", "b/1.jpg"}


def test_a_sequence_is_in_the_order_that_a_person_reads(tmp_path, street_map):
    names = ["img1.jpg", "IMG2.jpg", "img10.jpg", "t1700000000.25.jpg", "t1700000000.5.jpg"]
    put(tmp_path, dict.fromkeys(names, saved(card())))
    assert list(localize(street_map, tmp_path, "--sequence")) == names
    assert list(localize(street_map, *sorted(tmp_path.iterdir()), "--sequence")) == names


def test_each_camera_in_a_folder_gets_its_own_lens(tmp_path, street, street_map, seen, truth):
    def other(width, height, equivalent_mm):
        focal = equivalent_mm * math.hypot(width, height) / math.hypot(36, 24)
        image = street.render(Camera.pinhole(width, height, focal), truth.street_from_camera).image
        return saved(image, photo=photo_tags(FocalLengthIn35mmFilm=equivalent_mm))

    files = {"ours.jpg": saved(seen.image), "wide.jpg": other(600, 400, 26)}
    put(tmp_path, files | {"portrait.jpg": other(450, 600, 24), "unknown.jpg": saved(card())})
    write_camera(tmp_path / "camera.yaml", CAMERA)
    found = localize(street_map, tmp_path, "--camera", tmp_path / "camera.yaml")
    assert "for 640x480 but the picture is 64x48" in found.pop("unknown.jpg")["reason"]
    assert [is_right(record, truth, 0.3) for record in found.values()] == [True] * 3


def test_a_calibration_turns_with_the_camera(tmp_path, street, street_map, truth):
    sensor = replace(CAMERA, cx=350, cy=215)
    upright = street.render(sensor.turned(1), truth.street_from_camera).image
    put(tmp_path, {"portrait.jpg": saved(upright, orientation=6)})
    write_camera(tmp_path / "camera.yaml", sensor)
    found = localize(street_map, tmp_path, "--camera", tmp_path / "camera.yaml")
    assert is_right(found["portrait.jpg"], truth)


def test_a_calibration_for_another_size_is_refused(tmp_path, street_map, mapping_walk):
    write_camera(camera := tmp_path / "camera.yaml", CAMERA.resized(1280, 720))
    line = refusal("localize", street_map, mapping_walk.pictures, "--camera", camera)
    assert "for 1280x720 but the picture is 640x480" in line


def test_south_and_west_reach_the_localizer(tmp_path, street_map, seen):
    santiago, lens = GeoPoint(-33.45, -70.66), photo_tags(FocalLengthIn35mmFilm=25)
    put(tmp_path, {"a.jpg": saved(seen.image, gps=gps_tags(*santiago[:2]), photo=lens)})
    reason = localize(street_map, tmp_path)["a.jpg"]["reason"]
    km = float(reason.split(" km")[0].split()[-1].replace(",", ""))
    chord_m = np.linalg.norm(STREET_FRAME.to_local(santiago))
    assert km == pytest.approx(chord_m / 1000, rel=0.001)


@pytest.mark.parametrize(
    ("tags", "point", "sigma_m"),
    [
        ({"GPSAltitude": 28.5, "GPSAltitudeRef": b"\x01"}, (-33.45, -70.66, -28.5), 10),
        ({"GPSAltitude": 28.5, "GPSAltitudeRef": 1}, (-33.45, -70.66, -28.5), 10),
        ({"GPSAltitude": 28.5, "GPSAltitudeRef": 0, "GPSDOP": 0}, (-33.45, -70.66, 28.5), 10),
        ({"GPSAltitude": UNKNOWN, "GPSHPositioningError": 3.5}, (-33.45, -70.66, math.nan), 3.5),
        ({"GPSLatitude": (33, 27.3, UNKNOWN), "GPSDOP": 0.3}, (-33.455, -70.66, math.nan), 5),
        ({"GPSLatitude": (UNKNOWN,) * 3}, None, None),
        ({"GPSStatus": "V"}, None, None),
    ],
)
def test_exif_positions(tmp_path, tags, point, sigma_m):
    put(tmp_path, {"a.jpg": saved(card(), gps=gps_tags(-33.45, -70.66, **tags))})
    fix = list_pictures([tmp_path])[0][0].gps
    assert (fix and (*fix.point, fix.sigma_m)) == (
        point and pytest.approx((*point, sigma_m), nan_ok=True)
    )


@pytest.mark.parametrize(
    ("photo", "gps", "hours_ahead"),
    [
        ({"OffsetTimeOriginal": "+02:00"}, {}, 2),
        ({"OffsetTimeOriginal": "   :  "}, {}, 0),
        ({}, {"GPSDateStamp": "2024:05:17", "GPSTimeStamp": (3, 59, 12)}, 5.5),
    ],
)
def test_exif_times(tmp_path, photo, gps, hours_ahead):
    photo = photo_tags(DateTimeOriginal="2024:05:17 09:30:00", SubsecTimeOriginal="05", **photo)
    put(tmp_path, {"a.jpg": saved(card(), photo=photo, gps=gps_tags(1, 1, **gps))})
    stamp = list_pictures([tmp_path])[0][0].stamp
    assert stamp == pytest.approx(1715938200.05 - 3600 * hours_ahead, abs=1e-3)


def test_a_sphere_is_known_by_its_tags_or_its_look_but_not_by_its_shape(tmp_path, street, truth):
    pose = truth.street_from_camera
    sphere = street.render(Camera.panorama(512, 256), pose).image
    wide = street.render(Camera.pinhole(512, 256, 300), pose).image
    xmp = b'<rdf:Description GPano:ProjectionType="equirectangular"/>'
    put(tmp_path, {"1.jpg": saved(sphere), "2.jpg": saved(wide, xmp=xmp), "3.jpg": saved(wide)})
    lenses = [picture.camera for picture in list_pictures([tmp_path])[0]]
    assert lenses == [Camera.panorama(512, 256), Camera.panorama(512, 256), None]


def test_nothing_to_map_is_one_line_with_the_path_and_the_cause(tmp_path):
    folder, out = tmp_path / "walk", tmp_path / "a.map"
    assert refusal("map", "build", folder, "--out", out) == f"{folder} does not exist"
    folder.mkdir()
    assert refusal("map", "build", folder, "--out", out) == f"{folder} holds no pictures"
    put(folder, {"a.jpg": saved(card(), photo=photo_tags(FocalLengthIn35mmFilm=28))})
    assert f"no picture in {folder} has a position" in refusal("map", "build", folder, "--out", out)
    assert not out.exists()


def tagged(folder, walk, steps, position):
    """The arguments that map the walk's pictures by EXIF, with each at `position(index, xyz)`."""
    for index, step in enumerate(steps):
        point = STREET_FRAME.to_geo(position(index, step.street_from_camera.translation))
        gps = gps_tags(*point[:2], GPSAltitude=point.altitude, GPSHPositioningError=1)
        put(folder, {step.name: saved(cv2.imread(str(walk.pictures / step.name)), gps=gps)})
    options = "--camera", walk.camera, "--no-mask-movers", "--json"
    return "map", "build", folder, "--out", folder / "a.map", *options


def test_one_stale_fix_gives_no_scale(tmp_path, mapping_walk, mapping_steps):
    build = tagged(tmp_path, mapping_walk, mapping_steps[:10], lambda *_: (0, 0, 1.5))
    assert "scale" in refusal(*build)


def test_fixes_on_a_line_with_one_far_off_make_an_upright_map(
    tmp_path, mapping_walk, mapping_steps
):
    steps = mapping_steps[::2]
    build = tagged(tmp_path, mapping_walk, steps, lambda i, xyz: (xyz[0], 500 * (i == 3), 1.5))
    unsigned = gps_tags(1, 1, GPSLatitudeRef="")
    put(tmp_path, {"unsigned.jpg": saved(card(640, 480), gps=unsigned), "empty.jpg": b""})
    put(tmp_path, {"cut.jpg": (tmp_path / steps[0].name).read_bytes()[:9000]})
    left_out = {item["name"]: item["reason"] for item in json.loads(run(*build))["left_out"]}
    assert set(left_out) == {"unsigned.jpg", "empty.jpg", "cut.jpg"}
    assert "no N or S tag" in left_out["unsigned.jpg"]
    run("map", "export", tmp_path / "a.map", "--format", "poses", "--out", tmp_path / "poses.csv")
    for row, step in zip(read_poses(tmp_path / "poses.csv"), steps, strict=True):
        assert row.pose.rotation[2] @ step.geo.rotation[2] > np.cos(np.radians(3))
        assert distance_m(row.pose.point, step.geo.point) < 1


def test_a_link_back_up_is_followed_once(tmp_path, mapping_walk):
    shutil.copy(mapping_walk.pictures / "000000.jpg", tmp_path)
    (tmp_path / "again").symlink_to(tmp_path)
    assert [picture.name for picture in list_pictures([tmp_path])[0]] == ["000000.jpg"]


def test_real_photos_and_panoramas(data):
    photo, sphere = (list_pictures([data / name])[0][0] for name in ("lund", "panoramas"))
    assert photo.gps.point == pytest.approx((55.698167, 13.195389, 37))
    assert photo.camera.fx == pytest.approx(1035, abs=1)
    assert sphere.camera == Camera.panorama(5760, 2880)
