"""Positions in XMP, and tags that are damaged."""

import math

import pytest

from benchmarks.support.picture_forms import card, gps_tags, photo_tags, saved
from cbir_nav.sources.inputs import list_pictures

STANDARD = b"""<exif:GPSLatitude>33,30.75S</exif:GPSLatitude><exif:GPSLongitude>70,15,0W
</exif:GPSLongitude><exif:GPSAltitude>57/2</exif:GPSAltitude><r exif:GPSAltitudeRef='1'
exif:FocalLengthIn35mmFilm="26" exif:DateTimeOriginal="2024-05-17T11:30:00+02:00"/>"""
DRONE = b"""<r drone-dji:GpsLatitude="-33.5125" drone-dji:GpsLongtitude="-70.25"
drone-dji:AbsoluteAltitude="-28.50"/>"""


def listed(folder, **files):
    for name, data in files.items():
        (folder / name.replace("_", ".")).write_bytes(data)
    return list_pictures([folder])


@pytest.mark.parametrize(
    ("xmp", "sea_level"),
    [(STANDARD, True), (DRONE, True), (DRONE + b'drone-dji:AltitudeType="RtkAlt"', False)],
    ids=["standard", "drone", "drone with RTK"],
)
def test_a_position_in_xmp_alone(xmp, sea_level, tmp_path):
    (picture,), _ = listed(tmp_path, a_jpg=saved(card(), xmp=xmp))
    assert picture.gps.point == pytest.approx((-33.5125, -70.25, -28.5))
    assert picture.gps.sea_level == sea_level


@pytest.mark.parametrize("name", ["a_xmp", "a_jpg_xmp"])
def test_a_sidecar_corrects_the_position_and_adds_the_lens_and_time(name, tmp_path):
    (picture,), _ = listed(tmp_path, a_jpg=saved(card(), gps=gps_tags(1, 2)), **{name: STANDARD})
    assert (picture.gps.point, picture.stamp) == ((-33.5125, -70.25, -28.5), 1715938200)
    diagonal = math.hypot(*picture.camera.size)
    assert picture.camera.focal == pytest.approx(26 * diagonal / math.hypot(36, 24))


def test_exif_comes_before_xmp_and_no_hemisphere_is_guessed(tmp_path):
    both = saved(card(), gps=gps_tags(1, 2), xmp=STANDARD)
    unsigned = saved(card(), xmp=STANDARD.replace(b"75S", b"75"))
    (picture,), (skipped,) = listed(tmp_path, a_jpg=both, b_jpg=unsigned)
    assert picture.gps.point[:2] == (1, 2)
    assert skipped.reason == "its XMP position '33,30.75' has no N or S"


def test_damaged_tags_are_counted_and_named_once(tmp_path, caplog, recwarn):
    good = saved(card(), gps=gps_tags(1, 2))
    pictures, _ = listed(
        tmp_path,
        good_jpg=good,
        bare_png=saved(card(), "PNG", exif=b""),
        header_jpg=good.replace(b"Exif\0\0MM", b"Exif\0\0XX"),
        short_jpg=saved(card(), exif=b"Exif\0\0MM\0*\0\0\0\x08\0\x09\x01"),
        clock_jpg=saved(card(), photo=photo_tags(DateTimeOriginal="2024:13:45 09:30:00")),
    )
    (said,) = caplog.messages
    assert (len(pictures), len(recwarn)) == (5, 0)
    assert all(words in said for words in ("3 picture(s)", "header.jpg", "short.jpg", "2024:13:45"))
