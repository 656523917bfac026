import importlib.util
import math
from dataclasses import replace

import numpy as np
import pytest
from guidance.walker import edge, ground, signal, thing, view

from cbir_nav.geometry.ground import Mount
from cbir_nav.messages import detections, recognition, segmentation
from cbir_nav.messages.fields import Header
from cbir_nav.recognition.labels import LABELS
from cbir_nav.recognition.result import Recognition
from cbir_nav.ros.filling import to_ros
from cbir_nav.segmentation.scene import CostGrid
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


def test_a_scene_round_trips():
    costs = CostGrid(0.5, (0.0, -1.0), np.array([[0, 100, -1], [0, 0, 0]], np.int8))
    edges = edge("kerb", (3, -1), (3, 1)), edge("drop", (5, -1), (5, 1))
    scene = replace(
        ground(*edges, poles=[(2, 0)], costs=costs), labels=FRAME.grey, mount=FRAME.mount
    )
    sent = filled(segmentation.scene_messages(FRAME, scene, HEADER), segmentation.TOPICS)
    assert sent.keys() == segmentation.TOPICS.keys()
    assert sent["obstacles/scan"].header.frame_id == HEADER.scan_frame
    assert segmentation.read_scan(sent["obstacles/scan"]).points == pytest.approx(
        scene.scan.points, abs=1e-4
    )
    assert segmentation.read_costs(sent["ground/costs"]).at(np.array([0.7, -0.8])) == 100
    hazards = segmentation.read_hazards(sent["obstacles/hazards"])
    assert [(h.kind, round(h.range_m)) for h in hazards] == [("kerb", 3), ("drop", 5)]


def test_only_wanted_topics_are_made(monkeypatch):
    monkeypatch.setattr(segmentation, "draw", lambda *_: pytest.fail("an overlay was drawn"))
    scene = replace(ground(), costs=CostGrid(1, (0, 0), np.zeros((1, 1), np.int8)))
    assert list(segmentation.scene_messages(FRAME, scene, HEADER, {"obstacles/scan"})) == [
        "obstacles/scan"
    ]


def test_a_recognition_round_trips():
    sent = filled(recognition.recognition_messages(FRAME, SEEN, HEADER), recognition.TOPICS)
    names = [field.name for field in sent["objects/points"].fields]
    assert ", ".join(names) == "x, y, z, vx, vy, radius, score, time_to_collision, id, label"
    person, bench = recognition.read_objects(sent["objects/points"], LABELS)
    assert (person.label, person.velocity, person.time_to_collision_s) == ("person", (-1, 0), 2.5)
    assert (bench.id, bench.velocity, bench.time_to_collision_s) == (2, None, None)
    assert bench.place.range_m == pytest.approx(SEEN.objects[1].place.range_m)
    (light,) = recognition.read_signals(sent["objects/signals"])
    assert (light.state, light.change_seen, round(light.bearing_deg)) == ("walk", True, 12)
    stamp_ns, (door,) = recognition.read_landmarks(sent["objects/landmarks"])
    assert (stamp_ns, door.landmark.name, door.blocked_by) == (HEADER.stamp_ns, DOOR.name, (1,))
    assert [marker.action for marker in sent["objects/markers"].markers] == [3, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("frame", "age_s"), [(replace(FRAME, mount=None), 0.0), (FRAME, 5.0), (FRAME, None)]
)
def test_not_knowing_is_never_sent_as_an_empty_list(frame, age_s):
    nothing = Recognition(detector_age_s=age_s)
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
