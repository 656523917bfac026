import importlib.util
import json
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.support.walker import edge, ground, signal, thing, view
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import Mount
from cbir_nav.health import Fault, Health
from cbir_nav.messages import detections, recognition, segmentation
from cbir_nav.messages.fields import Header, read_cloud
from cbir_nav.messages.reports import Report, packed, unpacked
from cbir_nav.recognition.labels import LABELS
from cbir_nav.recognition.result import Recognition
from cbir_nav.ros.filling import to_ros
from cbir_nav.scenes.scene import CostGrid
from cbir_nav.simulation.street import CAMERA
from cbir_nav.sources.frame import Frame
from cbir_nav.store.surroundings import Landmark

FRAME = Frame(np.zeros((480, 640, 3), np.uint8), CAMERA, mount=Mount(1.5))
HEADER = Header(5_000_000_007)
DOOR = Landmark('Joe\'s "Café"', "entrance", np.array([9.0, 1, 1]), "two steps up")
SEEN = Recognition(
    (thing(3, 1, velocity=(-1.0, 0.0), collision_s=2.5), thing(5, -2, "bench", 2)),
    (signal("walk", 12.0, change_seen=True, held_s=1.5),),
    (view(DOOR, 9, 1, blocked_by=(1,)),),
)


def filled(messages, topics):
    assert all(message.type == topics[topic].type for topic, message in messages.items())
    return {topic: to_ros(message) for topic, message in messages.items()}


def test_a_scene_as_messages():
    costs = CostGrid(0.5, (0.0, -1.0), np.array([[0, 100, -1], [0, 0, 0]], np.int8))
    edges = edge("kerb", (3, -1), (3, 1)), edge("drop", (5, -1), (5, 1))
    scene = replace(
        ground(*edges, poles=[(2, 0)], costs=costs), labels=FRAME.grey, mount=FRAME.mount
    )
    sent = filled(segmentation.scene_messages(FRAME, scene, HEADER), segmentation.TOPICS)
    assert sent.keys() == segmentation.TOPICS.keys()
    assert sent["obstacles/scan"].header.frame_id == HEADER.scan_frame
    assert np.array_equal(sent["obstacles/scan"].ranges, scene.scan.ranges)
    assert (sent["ground/costs"].info.width, sent["ground/costs"].data[1]) == (3, 100)
    hazards = read_cloud(sent["obstacles/hazards"])
    assert {*hazards[["x", "id", "kind"]].tolist()} == {(3, 0, 0), (5, 1, 3)}


def test_only_wanted_topics_are_made(monkeypatch):
    monkeypatch.setattr(segmentation, "draw", lambda *_: pytest.fail("an overlay was drawn"))
    scene = replace(ground(), costs=CostGrid(1, (0, 0), np.zeros((1, 1), np.int8)))
    assert list(segmentation.scene_messages(FRAME, scene, HEADER, {"obstacles/scan"})) == [
        "obstacles/scan"
    ]


def test_a_recognition_as_messages():
    sent = filled(recognition.recognition_messages(FRAME, SEEN, HEADER), recognition.TOPICS)
    names = [field.name for field in sent["objects/points"].fields]
    assert ", ".join(names) == "x, y, z, vx, vy, radius, score, time_to_collision, id, label"
    person, bench = read_cloud(sent["objects/points"])
    assert LABELS[person["label"]] == "person"
    assert person[["vx", "vy", "time_to_collision"]].tolist() == (-1, 0, 2.5)
    assert bench[["x", "y", "id"]].tolist() == (5, -2, 2)
    assert np.isnan(bench[["vx", "time_to_collision"]].tolist()).all()
    (light,) = read_cloud(sent["objects/signals"])
    assert (light["state"], light["change_seen"]) == (2, 1)
    assert math.degrees(math.atan2(light["y"], light["x"])) == pytest.approx(12)
    body = json.loads(sent["objects/landmarks"].data)
    (door,) = body["landmarks"]
    assert (body["stamp_ns"], door["name"], door["blocked_by"]) == (HEADER.stamp_ns, DOOR.name, [1])
    assert [marker.action for marker in sent["objects/markers"].markers] == [3, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("frame", "behind"), [(replace(FRAME, mount=None), ""), (FRAME, "5 s behind")]
)
def test_not_knowing_is_never_sent_as_an_empty_list(frame, behind):
    nothing = Recognition(health=Health.of({Fault.DETECTOR_BEHIND: behind}))
    assert "objects/points" not in recognition.recognition_messages(frame, nothing, HEADER)
    assert recognition.recognition_messages(FRAME, Recognition(), HEADER)["objects/points"]


def test_a_detection_s_covariance_lies_along_its_line_of_sight():
    found = detections.in_space({}, [thing(0, 5)]).fields["detections"][0]
    variances = np.diag(found["results"][0]["pose"]["covariance"])
    assert variances[:2] == pytest.approx([(4.75 * math.radians(1)) ** 2, 0.2**2])


@pytest.mark.skipif(not importlib.util.find_spec("vision_msgs"), reason="no vision_msgs")
def test_vision_msgs():
    messages = recognition.recognition_messages(FRAME, SEEN, HEADER, detections.TOPICS)
    flat, solid = (filled(messages, detections.TOPICS)[topic] for topic in detections.TOPICS)
    assert flat.detections[0].results[0].hypothesis.class_id == "person"
    assert (flat.detections[1].id, flat.detections[1].bbox.center.position.x) == ("2", 0.5)
    assert solid.detections[0].bbox.center.position.z == pytest.approx(0.85)


def test_a_blind_camera_sends_no_free_scan():
    costs = CostGrid(1, (0, 0), np.zeros((1, 1), np.int8))
    scene = replace(ground(seen=False), costs=costs, fault="too dark")
    wanted = {"obstacles/scan", "obstacles/free_scan"}
    assert list(segmentation.scene_messages(FRAME, scene, HEADER, wanted)) == ["obstacles/scan"]


def test_a_report_carries_whole_results():
    health = Health.of({Fault.BAD_PICTURE: "too dark"})
    scene = replace(ground(edge("kerb", (3, -1), (3, 1)), poles=[(2, 0)]), health=health)
    pose = FRAME.mount.ground_from_camera
    report = Report("all", 2**62 + 1, "eye", pose, np.float32(0.5), CAMERA, scene, SEEN)
    back = unpacked(to_ros(packed(report)), Report)
    assert (back.stamp_ns, back.sigma_m, back.solved_camera) == (2**62 + 1, 0.5, CAMERA)
    assert np.array_equal(back.map_from_camera.rotation, pose.rotation)
    assert np.array_equal(back.scene.scan.ranges, scene.scan.ranges)
    assert (back.scene.health, back.scene.hazards[0].kind) == (health, "kerb")
    assert (back.recognition.objects, back.recognition.signals) == (SEEN.objects, SEEN.signals)
    assert back.recognition.landmarks[0].landmark.name == DOOR.name


def test_a_damaged_report_is_refused_or_read_but_never_crashes():
    whole = packed(Report("all", 1, scene=ground(), recognition=SEEN)).fields["data"]
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        data = whole.copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        try:
            unpacked(SimpleNamespace(data=data.tobytes()), Report)
        except CbirNavError:
            refused += 1
    assert refused > 30
