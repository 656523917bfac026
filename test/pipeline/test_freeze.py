import cv2
import numpy as np
import pytest

from cbir_nav.pipeline.freeze import FreezeWatch
from cbir_nav.pipeline.pace import Pace
from cbir_nav.sources.images import decode_image
from cbir_nav.sources.pictures.jpeg import encode_jpeg


def filmed(picture, seed, noise=1.5):
    grain = np.random.default_rng(seed).normal(0, noise, (*picture.shape[:2], 1))
    return (picture + grain).round().clip(0, 255).astype(np.uint8)


def passed(pictures, rate_hz=10):
    watch = FreezeWatch()
    live = [not watch.is_stale(picture, n / rate_hz) for n, picture in enumerate(pictures)]
    return sum(live), watch


@pytest.fixture
def picture(second_frames):
    return second_frames[0].image[::2, ::2]


@pytest.mark.parametrize("buffers", [1, 2, 4, 32])
def test_a_camera_that_goes_round_its_buffers_is_frozen_until_it_wakes(picture, buffers):
    ring = [filmed(picture, seed) for seed in range(buffers)]
    count, watch = passed(ring[n % buffers] for n in range(buffers + 12))
    assert (count, watch.frozen) == (buffers, True)
    assert not watch.is_stale(filmed(picture, 99), 9.0)
    assert not watch.frozen


@pytest.mark.parametrize("corner", [(4, 12), (100, 125), (150, 235)])
@pytest.mark.parametrize(("buffers", "jpeg"), [(1, False), (2, False), (1, True)])
def test_a_clock_burnt_into_old_pictures_does_not_make_them_live(picture, corner, buffers, jpeg):
    def stamped(n):
        text = f"12:{n // 10:02}.{n % 10} {n * 7919}"
        image = cv2.putText(filmed(picture, n % buffers), text, corner, 0, 0.45, (255,) * 3)
        return decode_image(encode_jpeg(image, 85)) if jpeg else image

    count, watch = passed(map(stamped, range(30)))
    assert count <= 12
    assert watch.frozen


@pytest.mark.parametrize("quality", [50, 90])
@pytest.mark.parametrize("clipped", [0, 0.9])
def test_a_still_camera_is_live_by_its_noise(picture, quality, clipped):
    def live(seed):
        image = filmed(picture, seed, noise=0.7)
        image[: round(clipped * len(image))] = 255
        return decode_image(encode_jpeg(image, quality))

    assert passed(map(live, range(30)))[0] == 30


def test_a_simulator_may_repeat_itself(picture):
    watch = FreezeWatch(0)
    assert not any(watch.is_stale(picture, n) for n in range(10))


def test_a_fast_camera_is_thinned_evenly():
    pace, stamps = Pace(16.5), [*np.arange(300) / 30] * 2
    taken = np.array([stamp for stamp in stamps if pace.admits(stamp)])
    assert len(taken) == pytest.approx(330, abs=4)
    assert np.diff(taken).max() < 0.07
    assert all(map(Pace(16.5).admits, np.arange(100) / 15 + np.tile([0, 0.01], 50)))
