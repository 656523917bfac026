"""Bags of every kind, and what drivers put in them, through `localize` and `replay`."""

import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from sources.command import is_right, localize, refusal, run

from benchmarks.support.bag_forms import KINDS, records_of, storage_file, write
from benchmarks.support.message_forms import compressed_forms, raw, raw_forms
from benchmarks.support.picture_forms import card
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import distance_m
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.localization.candidates import gps_area
from cbir_nav.messages import fields
from cbir_nav.messages.fields import Header, Message
from cbir_nav.simulation.street import CAMERA
from cbir_nav.sources.bags.bag import Bag
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.sources.inputs import InputSettings, Skipped, read_frames
from cbir_nav.sources.positions.poses import read_poses
from cbir_nav.sources.sensors.sensor_messages import fix_of
from cbir_nav.store.map import Map

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
SMALL = Frame(card(), Camera.pinhole(64, 48, 50.0), 100.0)


def later(frame, count, period_s=0.1):
    return [replace(frame, stamp=frame.stamp + period_s * n) for n in range(count)]


def edited(frame, **changes):
    """A frame's records, with the fields given for a topic replaced. None leaves a topic out."""
    for topic, stamp, (kind, body) in records_of([frame], compressed=False):
        change = changes.get(topic[1:], {})
        if change is not None:
            yield topic, stamp, Message(COMPRESSED if "format" in change else kind, body | change)


def each_edited(frame, changes):
    frames = later(frame, len(changes))
    return [r for f, change in zip(frames, changes, strict=True) for r in edited(f, **change)]


def read(*bags, **settings):
    return list(read_frames(bags, InputSettings(**settings)))


@pytest.fixture
def bag(tmp_path):
    return tmp_path / "drive"


@pytest.fixture(scope="module")
def drive(second_frames):
    return list(records_of(second_frames[:4]))


def all_right(found, steps):
    return [is_right(r, s) for r, s in zip(found.values(), steps, strict=True)] == [True] * len(
        steps
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_opens_as_a_folder_and_as_a_bare_file(
    kind, bag, drive, street_map, second_steps
):
    path = write(bag, drive, kind)
    bare = shutil.copy(storage_file(path), bag.with_name("bare " + storage_file(path).name))
    before = sorted(bag.parent.rglob("*"))
    assert all_right(localize(street_map, path), second_steps[:4])
    assert [frame.gps.point for frame in read(bare)] == [s.gps.point for s in second_steps[:4]]
    assert sorted(bag.parent.rglob("*")) == before


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1"])
def test_a_split_bag_is_one_recording(kind, bag, drive, street_map, second_steps):
    bag.mkdir()
    # The second part has no CameraInfo of its own.
    for number, part in ((9, drive[:6]), (10, [r for r in drive[6:] if "info" not in r[0]])):
        file = storage_file(write(bag.with_name(f"part{number}"), part, kind))
        file.rename(bag / f"drive_{number}{file.suffix}")
    assert all_right(localize(street_map, bag), second_steps[:4])
    frames = read(*sorted(bag.iterdir()))
    assert [(f.stamp, f.camera.fx) for f in frames] == [(s.stamp, 460) for s in second_steps[:4]]


@pytest.mark.parametrize("kind", ["mcap", "mcap, zstd chunks", "sqlite3", "ros1", "ros1, lz4"])
def test_a_bag_cut_off_by_a_power_loss_replays_as_far_as_it_goes(
    kind, bag, second_frames, street_map
):
    path = write(bag, records_of(second_frames[:8]), kind)
    file = storage_file(path)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    (bag / "metadata.yaml").unlink(missing_ok=True)
    out = bag.with_name("out")
    run("replay", path, "--map", street_map, "--out", out, "--no-ground", "--no-objects",
        "--no-guidance")  # fmt: skip
    times = [row.time for row in read_poses(out / "poses.csv")]
    assert 4 <= len(times) < 8
    assert times == pytest.approx([frame.stamp for frame in second_frames[: len(times)]], abs=1e-5)
    assert f"Skipped: {file.name}: " in (out / "report.html").read_text()


def test_what_a_recorder_left_in_its_write_ahead_log_is_read(bag):
    file = storage_file(write(bag, records_of(later(SMALL, 2)), "sqlite3"))
    with closing(sqlite3.connect(file)) as recorder:
        recorder.execute("PRAGMA journal_mode = WAL")
        columns = "topic_id, timestamp, data"
        recorder.execute(f"INSERT INTO messages ({columns}) SELECT {columns} FROM messages")
        recorder.commit()
        shutil.copytree(bag, left := bag.with_name("left"))
    assert len(read(left)) == 4


@pytest.mark.parametrize("forms", [raw_forms, compressed_forms])
def test_every_encoding_gives_the_pose(forms, bag, street_map, seen, truth):
    forms = forms(seen.image)
    found = localize(
        street_map, write(bag, each_edited(seen, [{"image": f} for f in forms.values()]))
    )
    assert [n for n, r in zip(forms, found.values(), strict=True) if not is_right(r, truth)] == []


def test_each_lens_model_binning_and_a_window_give_the_pose(bag, street, street_map, seen, truth):
    rational = replace(CAMERA, distortion=(5.3, 3.4, 0.001, -0.001, 0.17, 5.6, 5.2, 0.93))
    fisheye = replace(CAMERA, distortion=(0.05, -0.01, 0, 0), lens="fisheye")
    odd = Camera.pinhole(641, 480, 460)
    lensed = [
        replace(seen, camera=lens, image=street.render(lens, truth.street_from_camera).image)
        for lens in (rational, fisheye, odd)
    ]
    sensor = {"width": 1280, "height": 960, "k": CAMERA.resized(1280, 960).matrix}
    binned = sensor | {"binning_x": 2, "binning_y": 2}
    window = {"x_offset": 120, "y_offset": 40, "width": 1000, "height": 800}
    cases = [
        (lensed[0], {}),
        (lensed[1], {}),
        (lensed[2], {"image": raw("bgr8", lensed[2].image, padding=1)}),
        (seen, {"camera_info": binned}),
        (
            seen,
            {
                "camera_info": binned | {"roi": window},
                "image": raw("bgr8", seen.image[20:420, 60:560]),
            },
        ),
        (seen, {}),
    ]
    records = []
    for n, (frame, changes) in enumerate(cases):
        records += edited(replace(frame, stamp=seen.stamp + n / 10), **changes)
    assert all_right(localize(street_map, write(bag, records)), [truth] * len(cases))


def test_a_rectified_topic_takes_the_projection_matrix(bag):
    info = {"d": [-0.3, 0.1, 0, 0, 0], "p": Camera.pinhole(64, 48, 40).matrix @ np.eye(3, 4)}
    names = {"/image": "/cam/image_rect", "/camera_info": "/cam/camera_info"}
    (frame,) = read(write(bag, [(names[t], *rest) for t, *rest in edited(SMALL, camera_info=info)]))
    assert frame.camera == Camera.pinhole(64, 48, 40)


def test_bad_frames_are_dropped_and_the_rest_used(bag, street_map, seen, truth):
    records = each_edited(seen, [{"image": {"data": np.zeros(9)}}, {"image": {"step": 0}}, {}])
    records.insert(3, ("/image", seen.stamp, Message(IMAGE, b"\0\1\0\0cut")))
    *dropped, good = localize(street_map, write(bag, records)).values()
    for record, words in zip(dropped, ("9 bytes", "not a valid", "step 0"), strict=True):
        assert words in record["reason"]
    assert is_right(good, truth)


@pytest.mark.parametrize(
    ("info", "words"), [(None, "no CameraInfo on /camera_info"), ({"k": np.zeros(9)}, "is zero")]
)
def test_a_missing_lens_is_named_and_solved_for(info, words, bag, street_map, seen, truth, caplog):
    (record,) = localize(street_map, write(bag, edited(seen, camera_info=info))).values()
    assert is_right(record, truth)
    assert "no lens is stated" in record["lens"]
    assert words in caplog.text


@pytest.mark.parametrize(
    ("change", "sigma_m"),
    [
        ({"altitude": math.nan}, 3),
        ({"position_covariance": np.diag([9, 9, math.nan])}, 3),
        ({"position_covariance": np.diag([math.nan, 9, 9])}, 10),
        ({"position_covariance": np.zeros(9)}, 10),
        ({"position_covariance_type": 0}, 10),
    ],
)
def test_a_vague_fix_still_gives_its_position(change, sigma_m, bag, street_map, far_off):
    write(bag, edited(replace(SMALL, gps=GpsFix(far_off, 3)), fix=change))
    assert read(bag)[0].gps.sigma_m == sigma_m
    (record,) = localize(street_map, bag).values()
    assert (record["status"], record["reason"]) == ("lost", "the GPS fix is 5.0 km from the map")


def test_the_last_good_fix_stands_in_for_bad_ones(bag, street_map, seen, truth, far_off):
    away = far_off._asdict()
    bad = [away | {"status": {"status": s}} for s in (-1, -2)] + [{"latitude": 0, "longitude": 0}]
    records = each_edited(seen, [{}, *({"fix": change} for change in bad)])
    records += edited(replace(seen, stamp=seen.stamp + 60), fix=None)
    assert all_right(localize(street_map, write(bag, records)), [truth] * 5)
    assert {frame.gps for frame in read(bag)} == {seen.gps}


def test_the_radius_round_an_old_fix_grows(bag, street_map, seen):
    first, second = later(seen, 2, 60)
    frames = read(write(bag, [*edited(first), *edited(second, fix=None)]))
    with Map(street_map) as opened:
        fresh, old = (gps_area(frame, opened, max_speed=2.0) for frame in frames)
    assert old.radius_m == pytest.approx(fresh.radius_m + 120)


def test_a_second_lap_equals_the_first(bag, drive, street_map):
    again = [(topic, received + 5, message) for topic, received, message in drive]
    out = bag.with_name("out")
    run("replay", write(bag, drive + again), "--map", street_map, "--out", out, "--no-ground",
        "--no-objects", "--no-guidance")  # fmt: skip
    lines = (out / "poses.csv").read_text().splitlines()[1:]
    poses = [line.split(",", 1)[1] for line in lines]
    assert len(poses) == 8
    assert poses[:4] == poses[4:]


def test_zero_stamps_and_stamps_out_of_order_are_named(bag, caplog):
    stamps_ms = [0, 100_100, 100_300, 100_200, 100_400]
    changes = [{"image": {"header": Header(ms * 10**6).within("camera")}} for ms in stamps_ms]
    frames = read(write(bag, each_edited(SMALL, changes)))
    assert "out of order" in frames.pop(3).reason
    assert [frame.stamp for frame in frames] == pytest.approx([100, 100.1, 100.3, 100.4])
    assert "stamps are zero" in caplog.text


def transform(parent, child, pose):
    placed = dict(zip(("translation", "rotation"), fields.pose(pose).values(), strict=True))
    link = {"header": Header(0).within(parent), "child_frame_id": child, "transform": placed}
    return Message("tf2_msgs/msg/TFMessage", {"transforms": [link]})


def odometry(stamp, pose):
    header = Header(round(stamp * 1e9)).within("odom")
    body = {"header": header, "child_frame_id": "base_link", "pose": {"pose": pose}}
    return "/odom", stamp, Message("nav_msgs/msg/Odometry", body)


@pytest.mark.parametrize("kind", ["mcap", "ros1"])
@pytest.mark.parametrize("last", [BODY_FROM_OPTICAL, Pose()], ids=["optical", "body frame"])
def test_the_mount_and_odometry_come_through_tf(kind, last, bag, caplog):
    head = Pose.from_rotation_vector((0, math.radians(12), 0), (0.5, 0, 0.8))
    records = [
        odometry(99.98, fields.pose(Pose.planar(1, 0, 0))),
        odometry(99.99, {"orientation": {"w": 0}}),
        *records_of([SMALL]),
        odometry(100.02, fields.pose(Pose.planar(2, 0, 0))),
        ("/tf_static", 103, transform("/base_link", "head", head)),
        ("/tf_static", 103, transform("head", "camera", last)),
    ]
    (frame,) = read(write(bag, records, kind))
    assert (frame.mount.height_m, frame.mount.pitch_deg) == pytest.approx((0.8, 12))
    assert frame.odom_from_camera.translation == pytest.approx((2, 0, 0.8), abs=1e-3)
    assert "not a pose" in caplog.text


@pytest.mark.parametrize("has_orientation", [True, False])
def test_an_imu_gives_the_tilt(has_orientation, bag):
    nodding = Pose.from_rotation_vector((0, math.radians(7), 0))
    imu = {"header": Header(10**11).within("imu")}
    if has_orientation:
        imu["orientation"] = fields.pose(nodding)["orientation"]
    else:
        imu["orientation_covariance"] = np.diag([-1, 0, 0])
        imu["linear_acceleration"] = dict(zip("xyz", 9.81 * nodding.rotation[2], strict=True))
    write(bag, [("/imu", 100, Message("sensor_msgs/msg/Imu", imu)), *records_of([SMALL])])
    (frame,) = read_frames([bag], mount=Mount(1.5, 10))
    assert frame.mount.pitch_deg == pytest.approx(7)


def test_two_cameras_or_none_list_the_topics_and_the_option(bag, street_map, far_off):
    def camera(name, frame):
        return [(f"/{name}{topic}", *rest) for topic, *rest in records_of([frame])]

    rear = replace(SMALL, camera=Camera.pinhole(64, 48, 30.0))
    depth = "/front/depth/image_rect_raw", 100, fields.image(Header(1).within("d"), card())
    write(bag, [*camera("front", SMALL), *camera("rear", rear), depth])
    line = refusal("localize", street_map, bag)
    assert "2 cameras: /front/image/compressed, /rear/image/compressed; --image-topic" in line
    assert read(bag, image_topic="rear/image")[0].camera.fx == 30
    assert "it has them on /front" in refusal("localize", street_map, bag, "--image-topic", "x")
    blind = write(bag.with_name("blind"), edited(replace(SMALL, gps=GpsFix(far_off)), image=None))
    line = refusal("replay", blind, "--out", bag.with_name("out"), "--no-ground", "--no-objects")
    assert "no camera among its topics" in line
    assert "/fix (sensor_msgs/msg/NavSatFix); --image-topic" in line


def test_a_gps_file_takes_the_place_of_a_bags_fixes(bag, far_off):
    gps = bag.with_name("gps.csv")
    gps.write_text(
        "time,lat,lon\n" + "".join(f"{t},{far_off[0]},{far_off[1]}\n" for t in (99, 101))
    )
    (frame,) = read(write(bag, records_of([SMALL])), gps=str(gps))
    assert distance_m(frame.gps.point, far_off) < 1e-6


def test_what_is_no_bag_is_one_line(tmp_path, street_map):
    (tmp_path / "a.mcap").write_text("<html>404</html>")
    assert "not an MCAP, SQLite or ROS 1" in refusal("localize", street_map, tmp_path / "a.mcap")
    shutil.copy(street_map, tmp_path / "a.db3")
    assert "a database, but not a bag" in refusal("localize", street_map, tmp_path / "a.db3")


def test_real_bags(data, street_map):
    (frame,) = read(data / "bags" / "camera-ros1.bag")
    assert not isinstance(frame, Skipped)
    assert (frame.size, frame.camera.fx) == ((1280, 960), pytest.approx(1014.343, abs=1e-3))
    assert "/gps (sensor_msgs/msg/NavSatFix)" in refusal(
        "localize", street_map, data / "bags/gps-ros2"
    )
    with Bag([data / "bags" / "gps-ros2"]) as opened:
        fixes = [fix_of(message.decode(), None) for message in opened.messages({"/gps"})]
    assert len(fixes) == 107
    assert (*fixes[0].point[:2], fixes[0].sigma_m) == pytest.approx((29.646891, -82.346746, 2.325))
