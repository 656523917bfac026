"""Videos, with a GPS log beside them."""

import struct

import av
import cv2
import numpy as np
import pytest
from sources.command import is_right, localize, refusal
from sources.encoded import gpmf_payload, write_movie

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


def test_a_mirrored_video_is_shown_as_a_player_shows_it(video):
    patch(video, b"tkhd", 44, struct.pack(">i", -1 << 16))
    assert cv2.absdiff(next(read_frames([video])).image, cv2.flip(card(), 1)).mean() < 6


@pytest.mark.parametrize("lost", [0, 8])
def test_damage_within_a_video_is_counted_and_shifts_no_stamp(tmp_path, lost):
    greys = [np.full((48, 64, 3), 10 * n + 20, np.uint8) for n in range(18)]
    with av.open(path := tmp_path / "a.mp4", "w") as movie:
        stream = movie.add_stream("libx264", 10, {"x264-params": "keyint=6:scenecut=0:bframes=0"})
        stream.cctx.width, stream.cctx.height = 64, 48
        for grey in [*greys, None]:
            frame = None if grey is None else av.VideoFrame.from_ndarray(grey, "bgr24")
            movie.mux(stream.encode(frame))
    with av.open(path) as movie, path.open("r+b") as file:
        packet = list(movie.demux())[lost]
        file.seek(packet.pos)
        file.write(b"\xff" * packet.size)
    *frames, last = read_frames([path])
    assert "frames are damaged" in last.reason
    assert [round(10 * f.stamp) for f in frames][-6:] == [*range(12, 18)]
    assert all(abs(f.image.mean() - 100 * f.stamp - 20) < 4 for f in frames)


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


def test_frames_keep_their_own_times_when_the_rate_changes(tmp_path):
    times = [0, 0.1, 0.2, 0.5, 0.8, 0.85, 0.9]
    video = write_movie(tmp_path / "dusk.mp4", [card()] * 7, times=times)
    assert [frame.stamp for frame in read_frames([video])] == pytest.approx(times, abs=1e-3)


@pytest.mark.parametrize(
    ("tags", "first_s", "last_s"),
    [
        ({"com.android.version": "14"}, -1.1, -0.1),
        ({"com.android.version": "14", "com.android.capture.fps": "2"}, -5.5, -0.5),
        ({"com.android.version": "14", "com.android.capture.fps": "30"}, -1.1, -0.1),
        ({"com.apple.quicktime.creationdate": "2024-05-17T14:00:03+0200"}, 3, 4),
    ],
    ids=["Android stamps the end", "its time-lapse", "in dim light", "an iPhone's export"],
)
def test_a_phones_tags_give_the_times(tmp_path, tags, first_s, last_s):
    tags = {"creation_time": "2024-05-17T12:00:00Z", **tags}
    first, *_, last = read_frames([write_movie(tmp_path / "a.mp4", [card()] * 11, tags=tags)])
    assert (first.stamp - NOON, last.stamp - NOON) == pytest.approx((first_s, last_s), abs=1e-3)


def test_a_title_in_another_encoding_does_not_stop_a_video(tmp_path):
    tags = {"creation_time": "2024-05-17T12:00:00Z", "title": "Cafe walk"}
    video = write_movie(tmp_path / "a.mp4", [card()] * 3, tags=tags)
    patch(video, b"Cafe walk", 0, "Café".encode("latin-1"))
    assert [frame.stamp - NOON for frame in read_frames([video])] == pytest.approx(
        [0, 0.1, 0.2], abs=1e-3
    )


def gopro(path, start=NOON, *, pace=1, **form):
    """Two seconds of video, in which the camera goes north by 1e-5 degrees a real second."""
    moments = start + pace * np.arange(20).reshape(2, 10) / 10
    gpmf = [gpmf_payload([(t, 48 + (t - NOON) / 1e5, 8) for t in row], **form) for row in moments]
    return write_movie(
        path, [card()] * 20, tags={"creation_time": "2016-01-01T00:00:00Z"}, gpmf=gpmf
    )


@pytest.mark.parametrize(("newer", "pace"), [(False, 1), (True, 1), (True, 15)])
def test_a_gopro_brings_its_own_positions_and_times(tmp_path, newer, pace):
    video = gopro(tmp_path / "GX010007.MP4", newer=newer, pace=pace)
    for settings in InputSettings(), InputSettings(gps=str(video)):
        frames = list(read_frames([video], settings))
        elapsed_s = pace * np.arange(20) / 10
        assert [f.stamp - NOON for f in frames] == pytest.approx(elapsed_s, abs=0.01)
        assert [f.gps.point.latitude for f in frames] == pytest.approx(
            48 + elapsed_s / 1e5, abs=2e-7
        )


def test_a_gopros_satellites_set_its_clock_for_another_log(tmp_path, gps):
    first = next(read_frames([gopro(tmp_path / "GX020007.MP4")], InputSettings(gps=str(gps))))
    assert first.gps.point.latitude == pytest.approx(48.001, abs=1e-6)


def test_the_stale_place_of_a_gopro_with_no_lock_is_not_used(tmp_path, street_map):
    video = gopro(tmp_path / "GX010007.MP4", lock=0)
    assert {frame.gps for frame in read_frames([video])} == {None}
    assert "none with a lock" in refusal("localize", street_map, video, "--gps", video)


def test_a_folder_of_videos_is_read_recording_by_recording(tmp_path):
    (folder := tmp_path / "DCIM" / "100GOPRO").mkdir(parents=True)
    for name, start in ("GX010008", 100), ("GX020007", 2), ("GX010007", 0):
        gopro(folder / f"{name}.MP4", NOON + start)
    (folder / "GX010007.THM").write_bytes(b"a thumbnail")
    stamps = [frame.stamp - NOON for frame in read_frames([tmp_path / "DCIM"])]
    assert stamps == pytest.approx(np.r_[:4:0.1, 100:102:0.1], abs=0.01)


def test_a_drones_subtitles_beside_its_video_give_the_positions(video):
    cue = "{0}\n00:00:0{0},000 --> 00:00:0{0},033\n[latitude: 48.00{0}000] [longitude: 8.000000]\n"
    video.with_suffix(".SRT").write_text("\n".join(map(cue.format, (0, 1))))
    latitudes = [frame.gps.point.latitude for frame in read_frames([video])]
    assert latitudes == pytest.approx(np.linspace(48, 48.001, 11), abs=4e-5)
    video.with_suffix(".SRT").write_text("1\n00:00:00,000 --> 00:00:01,000\nHello\n")
    assert next(read_frames([video])).gps is None


def test_a_video_that_is_tagged_as_a_sphere_is_one(tmp_path):
    video = write_video(tmp_path / "a.mp4", [card(1024, 512)] * 2)
    assert next(read_frames([video])).camera is None
    values = {"Spherical": "true", "Stitched": "true", "StitchingSoftware": "x"}
    values["ProjectionType"] = "equirectangular"
    xml = "".join(f"<GSpherical:{k}>{v}</GSpherical:{k}>" for k, v in values.items()).encode()
    box = struct.pack(">I4s", 24 + len(xml), b"uuid")
    box += bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + xml
    data = bytearray(video.read_bytes())
    for name in b"moov", b"trak":
        start = data.rindex(name) - 4
        (size,) = struct.unpack_from(">I", data, start)
        struct.pack_into(">I", data, start, size + len(box))
    video.write_bytes(data[: start + size] + box + data[start + size :])
    assert next(read_frames([video])).camera.lens == "equirectangular"


def test_a_playlist_under_a_videos_name_opens_no_other_file(video, street_map):
    (playlist := video.with_name("list.mp4")).write_text(
        f"ffconcat version 1.0\nfile {video.name}\n"
    )
    assert "unknown format" in refusal("localize", street_map, playlist)
