"""What else drivers record: video, deep samples, GPSFix, and topics out of place."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from sources.encoded import packets

from benchmarks.support.bag_forms import records_of, write
from benchmarks.support.message_forms import raw
from benchmarks.support.picture_forms import card
from cbir_nav.geometry.camera import Camera
from cbir_nav.messages.fields import Header, Message
from cbir_nav.sources.bags.types import FFMPEG_PACKET, FOXGLOVE_VIDEO
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.inputs import InputSettings, Skipped, read_frames

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
SMALL = Frame(card(), Camera.pinhole(64, 48, 50.0), 100.0)
NOISE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (64, 200), np.uint8), (0, 0), 2)
SHIFTING = [cv2.merge([cv2.equalizeHist(NOISE)[:, 5 * n : 5 * n + 96]] * 3) for n in range(14)]
DEFINITIONS = {
    FFMPEG_PACKET: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\n"
    "uint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
    FOXGLOVE_VIDEO: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\n"
    "string format",
}


def header(number):
    return Header(10**11 + number * 10**8).within("camera")


def video_records(kind, codec, **form):
    for arrival, (number, data) in enumerate(packets(SHIFTING, codec, **form)):
        encoder = {"h264": "libx264", "h265": "hevc;yuv420p;bgr8;bgr8"}.get(codec)
        body = {"header": header(number), "timestamp": header(number)["stamp"], "format": codec}
        body |= {"encoding": encoder, "data": np.frombuffer(data, np.uint8)}
        yield "/cam/image/ffmpeg", 100 + arrival / 10, Message(kind, body)


def shown(bag):
    """The number of each frame, which must be that picture; None for each that is skipped."""
    numbers = []
    for item in read_frames([bag]):
        numbers.append(None if isinstance(item, Skipped) else round(10 * (item.stamp - 100)))
        if numbers[-1] is not None:
            assert cv2.absdiff(item.image, SHIFTING[numbers[-1]]).mean() < 6
    return numbers


@pytest.mark.parametrize("storage", ["mcap", "sqlite3, no type definitions"])
@pytest.mark.parametrize("kind", [COMPRESSED, FFMPEG_PACKET, FOXGLOVE_VIDEO])
@pytest.mark.parametrize(("codec", "reordered"), [("h264", False), ("h264", True), ("h265", True)])
def test_video_gives_each_picture_at_its_own_stamp(tmp_path, storage, kind, codec, reordered):
    records = video_records(kind, codec, reordered=reordered)
    assert shown(write(tmp_path / "b", records, storage, types=DEFINITIONS)) == [*range(14)]


@pytest.mark.parametrize("codec", ["h264", "h265", "vp9"])
@pytest.mark.parametrize("lost", [0, 3, 4, 6, 8])
def test_no_picture_is_made_up_after_a_lost_packet(tmp_path, codec, lost):
    records = list(video_records(COMPRESSED, codec))
    del records[lost]
    numbers = [number for number in shown(write(tmp_path / "b", records)) if number is not None]
    assert numbers == [*range(lost), *range(lost // 6 * 6 + 6, 14)]


def test_a_loss_after_which_the_frame_numbers_line_up_again_is_noticed(tmp_path):
    records = list(video_records(COMPRESSED, "h264"))
    del records[4:10]
    assert shown(write(tmp_path / "b", records)) == [0, 1, 2, 3, None, None, 12, 13]


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_the_low_bits_of_mono16_are_the_picture_and_a_dark_frame_stays_dark(tmp_path, bits):
    grey = SHIFTING[0][..., 0]
    deep = [(grey / 255 * (2**bits - 1) * light).astype(np.uint16) for light in (1, 0.05)]
    deep[1][0, 0] = 2**16 - 1  # A hot pixel.
    records = [
        ("/image", 100 + n, Message(IMAGE, raw("mono16", pixels) | {"header": header(n)}))
        for n, pixels in enumerate(deep)
    ]
    bright, dark = read_frames([write(tmp_path / "b", records)], grey=True)
    assert cv2.absdiff(bright.image, grey).max() <= 1
    assert dark.image[1:].max() == 13


GPS_STATUS = "std_msgs/Header header\nuint16 satellites_used\n" + "".join(
    f"{kind} {name}\n"
    for kind, names in [
        ("int32[]", "satellite_used_prn"),
        ("uint16", "satellites_visible"),
        ("int32[]", "visible_prn visible_z visible_azimuth visible_snr"),
        ("int16", "status"),
        ("uint16", "motion_source orientation_source position_source"),
    ]
    for name in names.split()
)
NUMBERS = "latitude longitude altitude track speed climb pitch roll dip time gdop pdop hdop vdop "
NUMBERS += "tdop err err_horz err_vert err_track err_speed err_climb err_time "
NUMBERS += "err_pitch err_roll err_dip"
GPS_FIX = "std_msgs/Header header\nGPSStatus status\n"
GPS_FIX += "".join(f"float64 {name}\n" for name in NUMBERS.split())
GPS_FIX += "float64[9] position_covariance\nuint8 position_covariance_type"


@pytest.mark.parametrize(
    ("storage", "package"),
    [("mcap", "gps_msgs"), ("sqlite3, no type definitions", "gps_msgs"), ("ros1", "gps_common")],
)
def test_a_gpsfix_gives_the_position(tmp_path, storage, package):
    kind = f"{package}/msg/GPSFix"
    fix = {"header": header(0), "latitude": 47.5, "longitude": 8.25, "position_covariance_type": 2}
    fix |= {"position_covariance": np.diag([4, 4, 9]), "status": {"status": 0, "visible_z": [3]}}
    records = [("/gpsfix", 100, Message(kind, fix)), *records_of([SMALL])]
    types = {f"{package}/msg/GPSStatus": GPS_STATUS, kind: GPS_FIX}
    (frame,) = read_frames([write(tmp_path / "b", records, storage, types=types)])
    assert (*frame.gps.point[:2], frame.gps.sigma_m) == (47.5, 8.25, 2)


def under(topics, frame=SMALL):
    (_, stamp, info), (_, _, image) = records_of([frame])
    return [(topic, stamp, info if "info" in topic else image) for topic in topics]


def test_a_zstd_topic_is_no_second_camera_and_alone_is_named(tmp_path):
    packed = Message(COMPRESSED, {"header": header(0), "format": "zstd", "data": [1, 2]})
    records = [("/cam/image_raw/zstd", 100, packed), *under(["/cam/image_raw/compressed"])]
    assert [frame.size for frame in read_frames([write(tmp_path / "both", records)])] == [(64, 48)]
    assert "republish" in next(read_frames([write(tmp_path / "alone", records[:1])])).reason


@pytest.mark.parametrize(
    ("own", "others", "found"),
    [
        (
            ["/d/s1/Color/image/data", "/d/s1/Color/info/camera_info"],
            ["/d/s0/Depth/image/data", "/d/s0/Depth/info/camera_info"],
            True,
        ),
        (["/front/image/compressed", "/calibration/info"], [], True),
        (["/rig/left/image"], ["/rig/right/image", "/rig/right/camera_info"], False),
        (["/rig/image"], ["/rig/left/camera_info", "/rig/right/camera_info"], False),
    ],
)
def test_camera_info_is_found_elsewhere_but_never_another_cameras(tmp_path, own, others, found):
    other = replace(SMALL, camera=Camera.pinhole(64, 48, 30.0))
    bag = write(tmp_path / "b", under(own) + under(others, other))
    (frame,) = read_frames([bag], InputSettings(image_topic=own[0]))
    assert frame.camera == (SMALL.camera if found else None)
    if not found:
        (frame,) = read_frames([bag], InputSettings(image_topic=own[0], info_topic=others[-1]))
        assert frame.camera == other.camera
