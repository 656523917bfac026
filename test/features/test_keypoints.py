import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cbir_nav.features.blobs import find_blobs
from cbir_nav.features.keypoints import DESCRIPTOR_BYTES, Detection
from cbir_nav.features.matching import likeness, match, match_near
from cbir_nav.features.spreading import spread_order


@pytest.mark.parametrize("sigma", [1.6, 2, 2.9, 4, 5.6])
def test_a_blob_is_found_to_a_fraction_of_a_pixel(sigma):
    x, y = np.random.default_rng(int(10 * sigma)).uniform(40, 160, 2)
    rows, columns = np.mgrid[:200, :200]
    bump = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
    blobs = find_blobs(np.rint(40 + 180 * bump).astype(np.uint8))
    found = blobs[blobs[:, 3].argmax()]
    assert np.hypot(found[0] - x, found[1] - y) < 0.1 * sigma
    assert found[2] == pytest.approx(sigma, rel=0.3)


@pytest.mark.parametrize("kind", DESCRIPTOR_BYTES)
@pytest.mark.parametrize("shape", [(1, 1), (8, 300), (100, 100)])
def test_a_blank_or_tiny_picture_has_no_keypoints(kind, shape):
    keypoints = Detection(np.full(shape, 128, np.uint8), kind).describe(slice(100))
    assert keypoints.descriptors.shape == (0, DESCRIPTOR_BYTES[kind])


@pytest.mark.parametrize("kind", DESCRIPTOR_BYTES)
def test_keypoints_match_across_scale(kind, second_frames):
    grey = second_frames[0].grey
    small = cv2.resize(grey, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
    first, second = (Detection(image, kind).describe(slice(800)) for image in (grey, small))
    found = match(first.descriptors, second.descriptors)
    expected = (first.pixels[found.query] + 0.5) * 0.7 - 0.5
    misses = np.linalg.norm(expected - second.pixels[found.train], axis=1)
    assert (misses < 1.5).sum() > max(100, 0.75 * len(misses))


@pytest.mark.parametrize("kind", ["fast", "teblid"])
def test_keypoints_match_in_a_rolled_and_dimmer_picture(kind, second_frames):
    grey = second_frames[0].grey
    first = Detection(grey, kind).describe(slice(300))
    rolled = Detection(cv2.rotate(grey // 2, cv2.ROTATE_90_CLOCKWISE), kind)
    counts = [
        len(match(first.descriptors, rolled.describe(slice(600), roll_deg).descriptors).query)
        for roll_deg in (90, 0)
    ]
    assert counts[0] > max(200, 5 * counts[1])


@given(st.integers(0, 1000), st.integers(0, 200))
def test_a_spread_order_holds_each_point_once_and_begins_with_the_strongest(seed, count):
    rng = np.random.default_rng(seed)
    pixels, strengths = rng.uniform(0, 480, (count, 2)), 1.05 ** rng.permutation(count)
    order = spread_order(pixels, strengths, (480, 640))
    assert sorted(order) == list(range(count))
    assert order[:1].tolist() == (-strengths).argsort()[:1].tolist()


@given(st.integers(0, 1000), st.integers(0, 60), st.sampled_from([32, 64]))
def test_matching_undoes_a_shuffle_and_some_noise(seed, count, width):
    rng = np.random.default_rng(seed)
    train, order = rng.integers(256, size=(count, width), dtype=np.uint8), rng.permutation(count)
    query = train[order] ^ np.packbits(rng.random((count, 8 * width)) < 0.05, axis=1)
    pixels = rng.uniform(0, 100, (count, 2))
    near = match_near(query, pixels[order] + 1, train, pixels, np.full(count, 3.0))
    for found in match(query, train), near:
        assert found.train.tolist() == order.tolist()


def test_likeness_picks_the_picture_that_shares_descriptors():
    shared, other = np.random.default_rng(0).integers(256, size=(2, 50, 32), dtype=np.uint8)
    scores = likeness(shared[:20], [other, shared, shared[:1], shared[:0]])
    assert scores[1] > 1000
    assert scores[0] == scores[2] == scores[3] == 0


def test_twin_descriptors_match_nothing():
    one = np.random.default_rng(0).integers(256, size=(1, 32), dtype=np.uint8)
    assert not len(match(one, np.vstack([one, one])).query)


@pytest.mark.parametrize("kind", DESCRIPTOR_BYTES)
def test_mirrored_keypoints_match_the_mirrored_picture(kind, second_frames):
    grey = second_frames[0].grey
    first = Detection(grey, kind).mirrored().describe(slice(300))
    second = Detection(grey[:, ::-1].copy(), kind).describe(slice(600))
    found = match(first.descriptors, second.descriptors)
    assert (np.abs(first.pixels[found.query] - second.pixels[found.train]).max(1) < 1).sum() > 150
