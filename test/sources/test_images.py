"""Picture files and image messages, as pixels."""

import warnings
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from benchmarks.support.message_forms import compressed_forms, raw, raw_forms
from benchmarks.support.picture_forms import card, png16, saved
from cbir_nav.errors import CbirNavError
from cbir_nav.sources.images import decode_image, read_header, shrink
from cbir_nav.sources.sensors.image_messages import decode_depth, decode_message

CARD = card()
FORMS = raw_forms(CARD) | compressed_forms(CARD)
NOISY = saved(np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8))
SIDES = st.integers(8, 100)


def grey_of(bgr):
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)


def difference(a, b):
    assert (a.shape, a.dtype) == (b.shape, np.uint8)
    return cv2.absdiff(a, b).mean()


def assert_decodes(name, fields, bgr):
    message = SimpleNamespace(**fields)
    expected = cv2.cvtColor(grey_of(bgr), cv2.COLOR_GRAY2BGR) if "mono" in name else bgr
    assert difference(decode_message(message), expected) < 3, name
    # Luma alone is passed on as it is, from 16 to 235.
    assert difference(decode_message(message, grey=True), grey_of(bgr)) < 6, name


@pytest.mark.parametrize("name", FORMS)
def test_red_stays_red(name):
    assert_decodes(name, FORMS[name], CARD)


@settings(max_examples=12)
@given(st.integers(24, 40), st.integers(24, 40), st.integers(0, 9))
def test_any_size_and_any_padding_of_rows(half_width, half_height, padding):
    picture = card(2 * half_width, 2 * half_height)
    for name, fields in raw_forms(picture, padding).items():
        assert_decodes(name, fields, picture)


@pytest.mark.parametrize("wanted", ["bgr8", "mono8"])
def test_the_pixels_are_cv_bridges(wanted):
    cv_bridge = pytest.importorskip("cv_bridge")
    picture, compared = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8), 0
    for name, fields in raw_forms(picture).items():
        message = SimpleNamespace(**fields | {"data": fields["data"].tobytes()})
        try:
            theirs = cv_bridge.CvBridge().imgmsg_to_cv2(message, wanted)
        except (cv_bridge.CvBridgeError, TypeError):  # It knows fewer encodings.
            continue
        if name != "8UC3":  # Which it hands back unconverted.
            compared += 1
            ours = decode_message(message, grey=wanted == "mono8")
            assert cv2.absdiff(ours, theirs).max() <= 1, name
    assert compared >= 14


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (FORMS["bgr8"] | {"data": np.zeros(100, np.uint8)}, "has 100 bytes of data"),
        (FORMS["bgr8"] | {"step": 0}, "has step 0"),
        (FORMS["bgr8"] | {"height": 0}, "has no pixels"),
        (FORMS["bgr8"] | {"width": 10**5, "height": 10**5}, "limit of 256 megapixels"),
        (FORMS["bgr8"] | {"encoding": "h264"}, "'h264' is not supported"),
        (raw("32FC1", np.ones((4, 4), np.float32)), "not a camera's picture"),
        (raw("yuyv", np.ones((4, 5, 2), np.uint8)), "cannot have that width"),
        ({"format": "jpeg", "data": b""}, "empty"),
        ({"format": "h264", "data": b"\0\0\0\1"}, "not a picture"),
        ({"format": "16UC1; compressedDepth png", "data": b"0"}, "depth image"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(fields, words):
    with pytest.raises(CbirNavError, match=words):
        decode_message(SimpleNamespace(**fields))


def test_depth_is_in_metres_and_unknown_where_rep_118_says_so():
    millimetres = raw("16UC1", np.array([[0, 1500]], np.uint16))
    metres = raw("32FC1", np.array([[np.inf, 1.5]], ">f4"))
    for fields in (millimetres, metres):
        assert decode_depth(SimpleNamespace(**fields))[0] == pytest.approx(
            [np.nan, 1.5], nan_ok=True
        )


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(form, orientation):
    data = saved(card(96, 64), form, orientation=orientation)
    assert difference(decode_image(data), card(96, 64)) < 4
    assert read_header(data).size == (96, 64)


@given(SIDES, SIDES, st.sampled_from(["RGB", "RGBA", "L", "P", "16 bits"]), st.integers(0, 999))
def test_png_loses_nothing(width, height, mode, seed):
    picture = np.random.default_rng(seed).integers(0, 6, (height, width, 3), np.uint8) * 51
    picture = picture[..., :1].repeat(3, 2) if mode == "L" else picture
    data = png16(picture) if mode == "16 bits" else saved(picture, "PNG", mode=mode)
    assert difference(decode_image(data), picture) == 0


def test_a_drawing_on_a_clear_ground_is_on_white():
    data = cv2.imencode(".png", np.array([[(0, 0, 0, 0), (0, 0, 0, 255)]], np.uint8))[1].tobytes()
    assert decode_image(data, grey=True).tolist() == [[255, 0]]


@given(st.integers(25, 100), st.integers(25, 100), st.sampled_from([1, 4, 8]), st.integers(24, 300))
def test_a_reduced_picture_does_not_shift_against_its_lens(across, down, unit, max_side):
    width, height = across * max(unit, 3), down * max(unit, 3)
    x, y = np.meshgrid(np.arange(width) / width - 0.4, np.arange(height) / height - 0.55)
    spot = (255 * np.exp(-(x * x + y * y) / 0.02)).astype(np.uint8)
    data = cv2.imencode(".jpg", spot)[1].tobytes()
    small = decode_image(data, grey=True, max_side=max_side)
    assert max(small.shape) == min(max_side, max(width, height))
    moments = cv2.moments(small)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    expected = (np.array([0.4 * width, 0.55 * height]) + 0.5) * small.shape[::-1] / (width, height)
    assert centre == pytest.approx(expected - 0.5, abs=0.08)


@pytest.mark.parametrize("max_side", [37, 100, 140, 170])
def test_shrinking_does_not_alias(max_side):
    stripes = np.tile(np.array([0, 255], np.uint8), (301, 300))
    assert shrink(stripes, max_side).std() < 20


@pytest.mark.parametrize(
    "data",
    [
        NOISY[: len(NOISY) // 2],
        NOISY[: len(NOISY) // 2] + b"\xff\xd9",
        NOISY[:3000] + NOISY[4000:],
        NOISY[:4000] + NOISY[3000:],
        saved(CARD, "PNG")[:-40],
    ],
    ids=["cut", "cut and closed", "a block lost", "a block doubled", "a cut PNG"],
)
def test_lost_data_is_not_painted_over(data):
    with pytest.raises(CbirNavError, match="cut off or damaged"):
        decode_image(data)


@pytest.mark.parametrize(
    "data",
    [
        NOISY[:-2] + b"\x12\x34" * 9 + NOISY[-2:],
        NOISY[:-2] + bytes(500) + NOISY[-2:],
        NOISY + bytes(500),
        NOISY + b"ftypmp42, as in a motion photo",
        NOISY.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
        NOISY.replace(b"\x03\x11\x00\x3f\x00", b"\x03\x11\x00\x00\x00", 1),
    ],
    ids=["stray bytes", "padding", "a padded buffer", "a video", "a gap", "a wrong scan header"],
)
def test_the_quirks_of_webcams_and_phones_do_no_harm(data, capfd):
    assert data != NOISY
    assert difference(decode_image(data), decode_image(NOISY)) == 0
    assert capfd.readouterr().err == ""


def test_a_phones_200_megapixels_open_with_no_warning_and_pillows_limit_is_put_back():
    photo = cv2.imencode(".jpg", np.zeros((12240, 16320), np.uint8))[1].tobytes()
    limit = Image.MAX_IMAGE_PIXELS
    with warnings.catch_warnings(action="error"):
        assert decode_image(photo, max_side=2040).shape == (1530, 2040, 3)
    assert limit == Image.MAX_IMAGE_PIXELS < 12240 * 16320 / 2
