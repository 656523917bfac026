"""A simulated wearer goes to a door round two corners and back, in rendered streets."""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.support.listener import LATE_S, ROUGH_DEG, VEER_DEG_PER_M, Listener
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.guidance.guide import Guide
from cbir_nav.localization.localizer import Localizer
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.places import mark_walked
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.pipeline.pipeline import Pipeline
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.referee import Referee
from cbir_nav.simulation.sensors import Receiver, StreetCamera
from cbir_nav.simulation.street import STREET_FRAME, Box, Street, film, ground_height
from cbir_nav.simulation.street.walk import START_STAMP, steps_through
from cbir_nav.simulation.street_map import CROSSING_X, FAR_SIDEWALK_Y, tour
from cbir_nav.sources.frame import Frame
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark

CAMERA, MOUNT = Camera.pinhole(480, 360, 345.0), Mount(1.4, 15)
START, DOOR_NEAR_X, STEP_S, LIMIT_S = (-12.0, 0.0), 40, 0.2, 130
AT_GOAL_M = 2.5


def camera_at(level, time_s=0.0, speed=0.0):
    """It bobs, nods and swings with each stride."""
    x, y, _ = level.translation
    wave = speed * np.sin(math.tau * time_s * np.array([1.7, 0.85]))
    worn = Mount(MOUNT.height_m + 0.015 * wave[0], MOUNT.pitch_deg + wave[0], wave[1])
    lift = Pose.from_rotation_vector((0, 0, 0.03 * wave[1]), (0, 0, float(ground_height(x, y))))
    return level @ lift @ worn.ground_from_camera


def mapped(street, door, folder, seed):
    """A map of one walk there and back, from true poses."""
    corners = [(START[0] - 3, 0), (CROSSING_X, 0), (CROSSING_X, FAR_SIDEWALK_Y)]
    corners.append((door[0] + 2, FAR_SIDEWALK_Y))
    places, legs = tour([(c, str(k)) for k, c in enumerate(corners + corners[-2::-1])])
    steps, path = steps_through([camera_at(place) for place in places], seed=seed), folder / "map"
    walk = save_walk(folder / "walk", steps, film(street, steps, CAMERA))
    settings = MapSettings(
        mask_movers=False, looks=False, anonymize=False, paths=False, camera_height=MOUNT.height_m
    )
    used = set(build_map([walk.pictures], path, walk.settings, settings, poses=walk.poses).used)
    for name in "123":
        kept = [step.name for step in steps[legs[name]] if step.name in used]
        mark_walked(path, name, first=kept[0], last=kept[-1])
    with edit_map(path) as (opened, writer):
        place = opened.frame.to_local(STREET_FRAME.to_geo(door))
        writer.set_landmark(Landmark("Bakery", "entrance", place))
    return path


def errand(seed, folder, trace=lambda *_: None):
    """Whether each end was reached, the referee's record, and the number of phrases."""
    rng, plain = np.random.default_rng([19, seed]), Street(100 + seed)
    door = plain.entrance(DOOR_NEAR_X, across=True)
    boxes = [
        Box(x + rng.uniform(0, 4), rng.uniform(-0.6, 0.6), (*rng.uniform(0.3, 0.7, 2), 1.0), colour)
        for x, colour in ((-4, (70, 110, 150)), (11, (60, 90, 50)))
    ]
    if not (path := folder / "map").exists():
        mapped(plain, door, folder, seed)
    camera = StreetCamera(Street(100 + seed, boxes), CAMERA.width)
    referee, gps = Referee(plain, boxes), Receiver(seed)
    guide, wearer = Guide(), Listener(*START, rng.uniform(-0.4, 0.4), seed)
    now, speed, phrases, reached = 0.0, 0.0, 0, [False, False]
    with Pipeline(Localizer(path), SceneSegmenter(), guide=guide) as pipeline:
        guide.set_destination("Bakery")
        for goal in door, START:
            until_s = now + LIMIT_S
            while now < until_s and not wearer.arrived:
                now += STEP_S
                pose, stamp = camera_at(wearer.pose, now, speed), START_STAMP + now
                fix = gps.fix(pose.translation, stamp)
                picture = camera.picture(pose, [], "")
                moment = pipeline.step(Frame(picture, CAMERA, stamp, gps=fix, mount=MOUNT))
                for advice in moment.advices:
                    wearer.hear(advice, now)
                    phrases += advice.utterance is not None
                speed = wearer.move(STEP_S, now)
                referee.watch(STEP_S, wearer.pose, speed, {}, "")
                trace(now, wearer, moment, referee.record)
            there = math.dist(wearer.pose.translation[:2], goal[:2]) < AT_GOAL_M
            reached[goal is START] = wearer.arrived and there
            if not any(reached):
                break
            wearer.arrived = False
            guide.take_me_back(moment.time_s)
    return reached, referee.record, phrases


def main(seeds=range(20)):
    totals = np.zeros(8)
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            (out, back), record, phrases = errand(seed, Path(folder))
        touched, strayed = bool(record.contacts), record.road_s > 0
        passed = out and back and not (touched or strayed)
        totals += passed, out, back, touched, strayed, phrases, record.time_s / 60, 1
        print(f"- street {seed}: there {out}, back {back}, {record}", file=sys.stderr, flush=True)
    passed, out, back, touched, strayed, phrases, minutes, count = totals
    print_table(
        "A simulated wearer, 60 m to a door and back, past two boxes and over a crosswalk",
        ["Passed", "There", "Back", "With a contact", "Off the crosswalk", "Phrases a minute"],
        [
            [
                f"{passed:.0f} of {count:.0f}",
                *(f"{number:.0f}" for number in (out, back, touched, strayed)),
                f"{phrases / minutes:.1f}",
            ]
        ],
    )
    print(
        f"\nRendered, at 5 Hz, with no people or detector. The wearer responds {LATE_S} s late, "
        f"hears a direction to {ROUGH_DEG:.0f}°, and veers by {VEER_DEG_PER_M:.0f}° a metre."
    )
