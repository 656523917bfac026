"""The localizer as a process, over DDS. The tests of TF run wherever tf2 is installed."""

import dataclasses
import itertools
import json
import math
import re
import shutil
import signal
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from std_srvs.srv import Trigger

from benchmarks.support.rig import Player, frame_messages
from cbir_nav.geometry.geodesy import GeoPoint, distance_m
from cbir_nav.geometry.pose import Pose, footing
from cbir_nav.guidance.area import Area
from cbir_nav.localization.localizer import Localizer
from cbir_nav.messages import fields
from cbir_nav.messages.fields import NANOSECONDS, Header, Message, read_pose, read_time
from cbir_nav.messages.localization import TOPICS
from cbir_nav.messages.reports import AREA, unpacked
from cbir_nav.simulation.street import STREET_FRAME, film, make_walk
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark

NAME = "localization_node"
START_NS = 1_790_000_000_123_456_789
DOOR = Landmark('Café "Süd"', "entrance", np.array([3.0, -2.0, 0.5]), "two steps up", 0.25)
ODOM_FROM_BASE = Pose.planar(5, -3, 1.0)


@pytest.fixture(scope="module")
def site(street, street_map, tmp_path_factory):
    """A mapped street, and two views of it, `near` and `far`, 4 m apart."""
    path = shutil.copy(street_map, tmp_path_factory.mktemp("site") / "street.map")
    with edit_map(path) as (_, writer):
        writer.set_landmark(DOOR)
        writer.set_path(WalkPath("home", np.array([[0.0, 0, 0], [4, 0, 0]]), True))
    with Localizer(path) as localizer:
        localizer.warm_up()  # A node that has to compile takes more memory, that once.
        frame = localizer.map.frame
    visit = make_walk(2.5, 6.5, step_m=4.0, seed=1)
    near, far = (
        SimpleNamespace(frame=seen, step=step, camera=frame.to_local_pose(step.geo))
        for step, seen in zip(visit, film(street, visit), strict=True)
    )
    blank = dataclasses.replace(near.frame, image=np.full_like(near.frame.image, 90))
    return SimpleNamespace(path=path, frame=frame, near=near, far=far, blank=blank)


class Robot:
    """The node, and sensors that repeat `frame` and `odometry` at 10 Hz on a clock of their own."""

    def __init__(self, network, site, odometry=None, **parameters):
        self.network, self.frame, self.odometry = network, site.near.frame, odometry
        self.stamp_ns, self.edit, self.also = START_NS, lambda messages: None, lambda stamp_ns: None
        self.heard = {
            name: network.record(name, topic.type, latched=topic.latched)
            for name, topic in TOPICS.items()
        }
        self.node = network.start(NAME, **{"map": site.path, "frozen_after_s": 0, **parameters})
        network.wait_until_ready(NAME)
        Player(network, self._sense)

    def _sense(self, _):
        self.stamp_ns = stamp_ns = self.stamp_ns + NANOSECONDS // 10
        messages = frame_messages(self.frame, noise=False)
        for message in messages.values():
            message.fields["header"]["stamp"] = fields.time(stamp_ns)
        if self.odometry is not None:
            body = {"child_frame_id": "base_link", "pose": {"pose": fields.pose(self.odometry)}}
            odometry = {"header": Header(stamp_ns).within("odom"), **body}
            messages = {"odom": Message("nav_msgs/msg/Odometry", odometry), **messages}
        self.edit(messages)
        self.also(stamp_ns)
        return messages

    def next(self, topic="pose"):
        """The first message of a topic that is about a frame yet to be sent."""
        heard, after_ns = self.heard[topic], self.stamp_ns
        count = len(heard)
        return self.network.wait_for(
            lambda: next((m for m in heard[count:] if stamp_of(m) > after_ns), None), topic
        )

    def says(self, words):
        return self.network.wait_for_status(NAME, words)

    def wait_until(self, key, value):
        self.network.wait_for(lambda: self.network.status(NAME).get(key) == value, f"{key} {value}")

    def send(self, topic, kind, body):
        publisher = self.network.publisher(topic, kind)
        self.network.wait_for(publisher.get_subscription_count, f"a subscriber to {topic}")
        self.network.send({topic: Message(kind, body)})


def stamp_of(message):
    return read_time(message.header.stamp)


def is_at(found, expected):
    offset = expected.inverse() @ (found if isinstance(found, Pose) else read_pose(found.pose.pose))
    return np.linalg.norm(offset.translation) < 0.15 and offset.angle < 0.03


def test_the_wearer_adds_a_place_and_finds_it_listed(network, site, tmp_path):
    Robot(network, site, map=shutil.copy(site.path, tmp_path))
    patient = {"lost_after_s": 600, "stale_after_s": 1e10, "watch_objects": False}
    network.start("guidance_node", player="none", speech="none", **patient)
    speech = network.record("guidance/speech", fields.STRING)

    def ask(request):
        return network.call(f"guidance/{request}", Trigger).message

    def is_saved():
        """Asked again and again, since the two nodes take a while to find each other."""
        ask("add_place")
        time.sleep(0.5)
        return any(phrase.data.startswith("Saved as Place") for phrase in speech)

    network.wait_for(is_saved, "a saved place")
    network.wait_for(
        lambda: re.match(r"Nearest first. Place \d+, .*, very close", ask("list_places"))
    )


def test_it_publishes_the_pose_and_what_the_map_holds(network, site):
    robot = Robot(network, site)
    pose, camera, fix = robot.next(), robot.next("camera_pose"), robot.next("visual_fix")
    assert is_at(pose, footing(site.near.camera))
    assert (pose.header.frame_id, pose.pose.pose.position.z) == ("map", 0)
    assert (stamp_of(pose) - START_NS) % (NANOSECONDS // 10) == 0
    assert (np.linalg.eigvalsh(pose.pose.covariance.reshape(6, 6)) > 0).all()
    assert fix.status.status == 0
    assert distance_m(GeoPoint(fix.latitude, fix.longitude), site.near.step.geo.point) < 0.15
    assert fix.position_covariance[0] >= camera.pose.covariance[0]

    unasked = TOPICS.keys() - {"goal_pose", "visual_odom"}
    network.wait_for(lambda: all(robot.heard[name] for name in unasked))
    assert not robot.heard["visual_odom"]
    last = {name: heard[-1] for name, heard in robot.heard.items() if heard}
    assert is_at(camera, site.near.camera)
    assert len(fields.read_cloud(last["map_points"])) > 100
    (door,) = unpacked(last[AREA], Area).landmarks
    assert {**vars(door), "position": 0} == {**vars(DOOR), "position": 0}
    assert fields.read_cloud(last["landmarks"]).tolist() == [(*DOOR.position, DOOR.sigma_m)]
    assert [mark["name"] for mark in json.loads(last["landmarks/names"].data)] == [DOOR.name]
    assert [(p["name"], len(p["points"])) for p in json.loads(last["paths"].data)] == [("home", 2)]
    datum = last["datum"]
    assert (datum.latitude, datum.longitude, datum.altitude) == site.frame.origin

    goal = STREET_FRAME.to_geo((10, 1, 0))
    for latitude, words in [(goal.latitude + 0.1, "outside the map"), (math.nan, "no position")]:
        robot.send("goal_fix", TOPICS["datum"].type, {**goal._asdict(), "latitude": latitude})
        robot.says(words)
    robot.send("goal_fix", TOPICS["datum"].type, {**goal._asdict(), "altitude": 0})
    (sent,) = network.wait_for(lambda: robot.heard["goal_pose"])
    assert read_pose(sent.pose).translation == pytest.approx(
        site.frame.to_local(goal) * (1, 1, 0), abs=0.001
    )
    assert psutil.Process(robot.node.process.pid).memory_info().rss < 300e6
    robot.node.interrupt()


def test_with_no_gps_in_the_map_and_no_lens_in_the_camera(network, site, map_without_gps):
    scans = network.record("obstacles/scan", "sensor_msgs/msg/LaserScan")
    network.start("segmentation_node", camera_height=1.5, frozen_after_s=0, max_rate_hz=2)
    unstated = SimpleNamespace(frame=dataclasses.replace(site.near.frame, camera=None))
    robot = Robot(network, SimpleNamespace(path=map_without_gps, near=unstated))
    assert is_at(robot.next("camera_pose"), site.near.camera)
    assert robot.says("no lens is stated")["level"] == 1
    (info,) = network.wait_for(lambda: robot.heard["solved_camera_info"])
    assert info.k[0] == pytest.approx(site.near.frame.camera.fx, rel=0.01)
    network.wait_for(lambda: scans, "a scan, with the localizer's lens")

    robot.frame = site.near.frame
    network.wait_for(lambda: robot.heard["solved_camera_info"][-1].k[0] == 0, "the stated lens")
    robot.send("goal_fix", TOPICS["datum"].type, STREET_FRAME.to_geo((10, 1, 0))._asdict())
    robot.says("was built with no GPS")
    assert not any(robot.heard[topic] for topic in ("datum", "visual_fix", "goal_pose"))


def test_a_poor_gps_does_no_harm_and_one_far_off_is_named(network, site):
    robot = Robot(network, site)
    for change in (
        {"altitude": math.nan},
        {"position_covariance": np.diag([math.nan, 9, 9])},
        {"position_covariance": np.zeros(9), "position_covariance_type": 0},
        {"status": {"status": -1}, "latitude": 10.0},
        {"status": {"status": -2}, "latitude": 10.0},
        {"latitude": 0.0, "longitude": 0.0},
    ):
        robot.edit = lambda messages, change=change: messages["fix"].fields.update(change)
        robot.next()
        assert is_at(robot.next(), footing(site.near.camera)), change

    robot.edit = lambda messages: messages.pop("fix")
    robot.stamp_ns += 60 * NANOSECONDS
    assert is_at(robot.next(), footing(site.near.camera))

    far_off = STREET_FRAME.to_geo((5000, 0, 0))._asdict()
    robot.edit = lambda messages: messages["fix"].fields.update(far_off)
    robot.says("lost: the GPS fix is 5.0 km from the map")
    assert_silent(robot, "pose", "camera_pose", "visual_fix")


def assert_silent(robot, *topics):
    """Nothing comes of the next few frames that the node works on."""
    after_ns, processed = robot.stamp_ns, int(robot.network.status(NAME)["processed"])
    robot.network.wait_for(lambda: int(robot.network.status(NAME)["processed"]) > processed + 8)
    assert not [m for topic in topics for m in robot.heard[topic] if stamp_of(m) > after_ns]


def creep(robot):
    robot.odometry = robot.odometry @ Pose.planar(0.01, 0, 0)


def test_it_rides_on_odometry_halts_and_confirms_before_it_jumps(network, site):
    robot = Robot(network, site, ODOM_FROM_BASE, camera_height=1.5, halt_after_s=1.0)
    robot.wait_until("localized", "True")
    sure = robot.next()

    robot.frame, robot.odometry = site.blank, ODOM_FROM_BASE @ Pose.planar(1, 0, 0.2)
    ridden = robot.next()
    assert is_at(ridden, footing(site.near.camera) @ Pose.planar(1, 0, 0.2))
    assert ridden.pose.covariance[0] > sure.pose.covariance[0]
    assert stamp_of(robot.heard["camera_pose"][-1]) < stamp_of(ridden)
    stood_ns = robot.stamp_ns
    network.wait_for(lambda: stamp_of(robot.heard["pose"][-1]) > stood_ns + 2 * NANOSECONDS)
    assert network.status(NAME)["localized"] == "True", "a robot that stands still is not lost"
    robot.also = lambda _: creep(robot)
    robot.wait_until("localized", "False")
    assert_silent(robot, "pose")

    robot.also = lambda _: None
    robot.frame, robot.odometry = site.near.frame, ODOM_FROM_BASE
    robot.wait_until("localized", "True")
    carried_off_ns = robot.stamp_ns
    robot.frame = site.far.frame
    network.wait_for(lambda: is_at(robot.heard["pose"][-1], footing(site.far.camera)), "the jump")
    robot.next("camera_pose")
    seen = {stamp_of(message) for message in robot.heard["camera_pose"]}
    held = [
        m for m in robot.heard["pose"] if stamp_of(m) > carried_off_ns and stamp_of(m) not in seen
    ]
    assert held
    assert all(is_at(message, footing(site.near.camera)) for message in held)


def test_a_loop_and_bad_poses_leave_no_trace(network, site):
    robot = Robot(network, site, ODOM_FROM_BASE, camera_height=1.5)
    robot.wait_until("localized", "True")
    nowhere = {"pose": {"orientation": {"w": 0.0}}}
    for frame, pose, words in [("map", nowhere, "not a pose"), ("odom", {}, "its frame is 'odom'")]:
        hint = {"header": Header(0).within(frame), "pose": pose}
        robot.send("initialpose", TOPICS["pose"].type, hint)
        assert "initialpose" in robot.says(words)["message"]
    wrong = {
        "header": Header(0).within("map"),
        "pose": {"pose": fields.pose(Pose.planar(90, 0, 0))},
    }
    robot.send("initialpose", TOPICS["pose"].type, wrong)

    robot.edit = lambda messages: messages["odom"].fields.update(pose=nowhere)
    robot.says("odom: not a pose")
    robot.edit = lambda messages: None
    robot.next("camera_pose")
    assert all(is_at(message, footing(site.near.camera)) for message in robot.heard["pose"])

    robot.frame = site.far.frame
    robot.stamp_ns = lap_ns = START_NS - 100 * NANOSECONDS
    robot.wait_until("restarts", "1")
    robot.next()
    second_lap = [m for m in robot.heard["pose"] if lap_ns < stamp_of(m) < START_NS]
    assert all(is_at(message, footing(site.far.camera)) for message in second_lap)

    robot.edit = lambda messages: messages["image"].fields.update(header=Header(0).within("camera"))
    robot.says("stamps are zero")


def test_odometry_without_a_mount_gives_no_pose_of_the_base(network, site):
    robot = Robot(network, site, ODOM_FROM_BASE)
    robot.says("there is odometry but no mount")
    assert_silent(robot, "pose")
    assert is_at(robot.next("camera_pose"), site.near.camera)


def test_a_place_that_is_only_recognised_gives_no_pose(network, site):
    robot = Robot(network, site, ODOM_FROM_BASE, camera_height=1.5, max_sigma_m=0.001, coarse=True)
    robot.wait_until("status", "coarse")
    assert_silent(robot, "pose")
    assert not any(robot.heard[topic] for topic in ("pose", "camera_pose", "visual_fix"))
    assert network.status(NAME)["localized"] == "False"


def test_it_waits_for_a_map_that_is_missing_or_damaged(network, site, tmp_path):
    path = tmp_path / "late.map"
    network.start(NAME, map=path)
    network.wait_for_status(NAME, f"there is no map at {path}")
    path.write_bytes(b"not a map")
    network.wait_for_status(NAME, "is not a cbir_nav map")
    path.write_bytes(site.path.read_bytes())
    network.wait_until_ready(NAME)


def test_tf_puts_the_base_in_the_map_until_the_robot_is_lost(network, site, tf):
    base_from_camera = Pose.planar(0.6, 0.2, 0.3) @ site.near.step.mount.ground_from_camera
    map_from_base = footing(site.near.camera) @ Pose.planar(0.6, 0.2, 0.3).inverse()
    tf.send_static("base_link", "camera", base_from_camera)
    sent = network.record("/tf", "tf2_msgs/msg/TFMessage")
    # The topic's odometry is not the one in TF, as where an EKF smooths the wheels'.
    robot = Robot(network, site, Pose(), halt_after_s=2.0)
    robot.also = lambda stamp_ns: tf.send("odom", "base_link", ODOM_FROM_BASE, stamp_ns)

    def placed():
        found = tf.lookup("map", "base_link")
        return found is not None and is_at(found, map_from_base)

    network.wait_for(placed, "the base in TF")
    assert is_at(robot.next(), map_from_base)

    stalled_ns = robot.stamp_ns
    robot.node.process.send_signal(signal.SIGSTOP)
    network.wait_for(lambda: robot.stamp_ns > stalled_ns + 1.5 * NANOSECONDS)
    robot.node.process.send_signal(signal.SIGCONT)
    robot.next("camera_pose")
    assert "odometry leapt" not in robot.node.log

    robot.edit = lambda messages: messages.pop("image")
    rolling = (ODOM_FROM_BASE @ Pose.planar(0.01 * k, 0, 0) for k in itertools.count())
    robot.also = lambda stamp_ns: tf.send("odom", "base_link", next(rolling), stamp_ns)
    robot.says("map→odom is not sent: it has driven for")
    ours = [t for message in sent for t in message.transforms if t.header.frame_id == "map"]
    assert {t.child_frame_id for t in ours} == {"odom"}
    assert all(t.transform.translation.z == t.transform.rotation.x == 0 for t in ours)
    outlived_s = (stamp_of(ours[-1]) - stamp_of(robot.heard["camera_pose"][-1])) / NANOSECONDS
    assert 0.5 < outlived_s <= 2.51

    robot.edit, robot.stamp_ns = lambda messages: None, START_NS - 100 * NANOSECONDS
    network.wait_for(
        lambda: any(
            t.header.frame_id == "map" and stamp_of(t) < START_NS
            for message in sent[-20:]
            for t in message.transforms
        ),
        "the transform of a second lap",
    )


def test_tf_hangs_a_worn_camera_under_the_map(network, site, tf):
    Robot(network, site, use_odometry=False)
    assert is_at(network.wait_for(lambda: tf.lookup("map", "camera")), site.near.camera)


def test_tf_hangs_a_camera_that_has_a_parent_by_the_top_of_its_tree(network, site, tf):
    tf.send_static("helmet", "camera_link", Pose.planar(0.1, 0, 0.5))
    tf.send_static("camera_link", "camera", site.near.step.mount.ground_from_camera)
    sent = network.record("/tf", "tf2_msgs/msg/TFMessage")
    Robot(network, site, use_odometry=False)
    assert is_at(network.wait_for(lambda: tf.lookup("map", "camera")), site.near.camera)
    assert {t.child_frame_id for message in sent for t in message.transforms} == {"helmet"}


def test_a_robot_with_no_odometry_gets_it_by_sight(network, site):
    robot = Robot(network, site, camera_height=1.5, visual_odometry=True)
    robot.wait_until("localized", "True")
    assert is_at(robot.next(), footing(site.near.camera))
    odometry = robot.next("visual_odom")
    assert (odometry.header.frame_id, odometry.child_frame_id) == ("odom", "base_link")
    assert is_at(odometry, Pose())
    robot.frame = site.blank
    assert_silent(robot, "visual_odom")


def test_tf_by_sight_links_the_map_to_odom_and_that_to_the_base(network, site):
    pytest.importorskip("tf2_msgs")
    sent = network.record("/tf", "tf2_msgs/msg/TFMessage")
    Robot(network, site, camera_height=1.5, visual_odometry=True)

    def links():
        return {(t.header.frame_id, t.child_frame_id) for m in list(sent) for t in m.transforms}

    network.wait_for(lambda: len(links()) > 1, "both transforms")
    assert links() == {("map", "odom"), ("odom", "base_link")}


def test_beside_an_ekf_it_sends_no_tf_and_no_ridden_pose(network, site, tf):
    robot = Robot(network, site, ODOM_FROM_BASE, camera_height=1.5, tf_broadcast=False)
    robot.wait_until("localized", "True")
    robot.frame = site.blank
    assert_silent(robot, "pose")
    assert tf.lookup("map", "odom") is None


def test_from_ll_answers_from_the_datum(network, site):
    service = pytest.importorskip("robot_localization.srv").FromLL
    point = pytest.importorskip("geographic_msgs.msg").GeoPoint
    network.start(NAME, map=site.path, serve_from_ll=True)
    network.wait_until_ready(NAME)
    goal = site.frame.to_geo((4, -1, 0))
    found = network.call("/fromLL", service, ll_point=point(**goal._asdict())).map_point
    assert (found.x, found.y, found.z) == pytest.approx((4, -1, 0), abs=0.001)
    refused = network.call("/fromLL", service, ll_point=point()).map_point
    assert (refused.x, refused.y, refused.z) == (-1e6, -1e6, 0)
    network.wait_for_status(NAME, "outside the map")
