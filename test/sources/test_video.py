"""Videos, with a GPS log beside them."""

import struct

import cv2
import pytest
from sources.command import is_right, localize, refusal

from benchmarks.support.picture_forms import card, write_video
from cbir_nav.errors import CbirNavError
from cbir_nav.sources.inputs import InputSettings, Skipped, read_frames

NOON = 1715947200


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "walk.mp4", [card()] * 11)


@pytest.fixture
def gps(tmp_path):
    (tmp_path / "gps.csv").write_text(f"time,lat,lon\n{NOON - 10},48,8\n{NOON + 10},48.002,8\n")
    return tmp_path / "gps.csv"


def patch(video, box, offset, value):
    data = bytearray(video.read_bytes())
    start = data.rindex(box) + offset
    data[start : start + len(value)] = value
    video.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("Café 1.MP4", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v"), ("a.mov", "mp4v")],
)
def test_a_video_is_localized(
    name, codec, tmp_path, street_map, mapping_walk, second_frames, truth
):
    video = write_video(tmp_path / name, [frame.image for frame in second_frames[:3]], codec)
    found = list(localize(street_map, video, "--camera", mapping_walk.camera).values())
    assert is_right(found[0], truth)
    assert [record["status"] for record in found] == ["fix", "tracked", "tracked"]


def test_a_video_held_upright_is_turned(video):
    quarter_turn = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    patch(video, b"tkhd", 44, quarter_turn)
    expected = cv2.rotate(card(), cv2.ROTATE_90_CLOCKWISE)
    assert cv2.absdiff(next(read_frames([video])).image, expected).mean() < 6


def test_frames_are_placed_by_the_time_in_the_header(video, gps):
    patch(video, b"mvhd", 8, struct.pack(">I", NOON + 2_082_844_800))
    *_, last = read_frames([video], InputSettings(gps=str(gps)))
    assert (last.stamp - NOON, last.gps.point.latitude) == pytest.approx((1, 48.0011), abs=1e-6)


def test_a_video_with_no_time_asks_for_one(video, gps, street_map):
    assert "give --video-start" in refusal("localize", street_map, video, "--gps", gps)
    settings = InputSettings(gps=str(gps), video_start="2024-05-17 14:00:00+02:00")
    assert next(read_frames([video], settings)).gps.point.latitude == pytest.approx(48.001)


def test_a_cut_video_is_read_as_far_as_it_goes_or_refused(tmp_path, video, street_map, cli):
    stream = write_video(tmp_path / "a.avi", [card(320, 240)] * 30, "MJPG")
    for file in (video, stream):
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    (line,) = cli("localize", street_map, video, fails=True).stderr.splitlines()
    assert "it is cut off" in line
    *frames, last = read_frames([stream])
    assert len(frames) > 10
    assert isinstance(last, Skipped)
    assert "of 2.9 s" in last.reason


def chapters(tmp_path, *names):
    """Videos of 1.1 s whose headers all state one start."""
    videos = [write_video(tmp_path / f"{name}.MP4", [card()] * 11) for name in names]
    for video in videos:
        patch(video, b"mvhd", 8, struct.pack(">I", NOON + 2_082_844_800))
    return videos


@pytest.mark.parametrize("names", [("GX010042", "GX020042"), ("GOPR0042", "gp010042")])
def test_the_chapters_of_one_recording_follow_each_other(tmp_path, gps, names):
    videos, settings = chapters(tmp_path, *names), InputSettings(gps=str(gps))
    for given in videos, videos[::-1]:
        stamps = sorted(frame.stamp - NOON for frame in read_frames(given, settings))
        assert stamps == pytest.approx([k / 10 for k in range(22)], abs=1e-3)
    with pytest.raises(CbirNavError, match="is a later chapter"):
        next(read_frames(videos[1:], settings))
    stated = InputSettings(gps=str(gps), video_start=str(NOON + 5))
    assert next(read_frames(videos[1:], stated)).stamp == NOON + 5


def test_other_videos_with_one_start_are_not_laid_over_each_other(tmp_path, gps):
    videos = chapters(tmp_path, "cam1", "cam2")
    with pytest.raises(CbirNavError, match="start at the same time"):
        next(read_frames(videos, InputSettings(gps=str(gps))))


def test_a_time_lapse_takes_its_real_interval(video, gps):
    settings = InputSettings(gps=str(gps), video_start=str(NOON), frame_interval_s=0.9)
    *_, last = read_frames([video], settings)
    assert (last.stamp - NOON, last.gps.point.latitude) == pytest.approx((9, 48.0019), abs=1e-5)


def test_a_field_of_view_stands_in_for_a_calibration(video):
    camera = next(read_frames([video], InputSettings(fov_deg=90))).camera
    assert (camera.focal, camera.calibrated) == (pytest.approx(camera.width / 2), False)
