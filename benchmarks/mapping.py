"""Maps from panoramas, a video and a bag."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from benchmarks import localization_sets as sets
from benchmarks.common import DATA, print_table
from benchmarks.localization_sets import lengths, load, offsets
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.views import cut_view
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.recording import save_walk, write_bag
from cbir_nav.simulation.street import Street, film, make_walk
from cbir_nav.sources.calibration import write_camera
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.inputs import list_pictures


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sets.FIRST_PASS.build(folder / "first-pass", known=False)
        _three_forms(folder)
        _real_panoramas(folder)
        _rendered_panoramas(folder)


def _three_forms(folder):
    street, video = sets.FIRST_PASS, folder / "drive.avi"
    even = replace(street.pictures[0].camera, width=1240)  # A video's width must be even.
    write_camera(folder / "even.yaml", even)
    frames = [replace(f, image=f.image[:, :1240], camera=even) for f in map(load, street.pictures)]
    rate = (len(frames) - 1) / (frames[-1].stamp - frames[0].stamp)
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter_fourcc(*"MJPG"), rate, frames[0].size)
    for frame in frames:
        writer.write(frame.bgr)
    writer.release()
    timed = replace(
        street.settings, camera=str(folder / "even.yaml"), video_start=str(frames[0].stamp)
    )
    summaries = {
        "Video": build_map([video], folder / "Video", timed),
        "Bag": build_map([write_bag(folder / "drive", frames)], folder / "Bag"),
    }
    reference, rows = Localizer(folder / "first-pass"), []
    for name, summary in summaries.items():
        other = Localizer(folder / name)
        pairs = [(reference.locate(frame), other.locate(frame)) for frame in frames[::7]]
        apart = [
            math.dist(reference.map.frame.to_local(b.geo.point), a.map_from_camera.translation)
            for a, b in pairs
        ]
        rows.append([name, len(summary.used), f"{np.median(apart):.2f} m", f"{max(apart):.2f} m"])
    title = "The same drive as a video and a bag: how far a frame lands from the folder's map"
    print_table(title, ["Form", "Keyframes", "Median", "Worst"], rows)


def _real_panoramas(folder):
    panoramas, _ = list_pictures([DATA / "panoramas"])
    view, rows = Camera.pinhole(800, 600, 600), []
    worn = MapSettings(camera_height=1.9)  # A guess: the walk is too short for its GPS to tell.
    for held in panoramas:
        others = [p.path for p in panoramas if p is not held]
        try:
            build_map(others, folder / "panoramas", settings=worn)
        except CbirNavError:
            rows.append([held.name, "No map: too little ground for a scale", "", ""])
            continue
        sphere, poses = held.load(grey=True, max_side=3770), []
        with Localizer(folder / "panoramas") as localizer:
            for yaw in np.arange(12) * math.tau / 12:
                turn = Pose.from_rotation_vector((0, yaw, 0))
                fix = localizer.locate(
                    Frame(cut_view(sphere.grey, sphere.camera, view, turn), view)
                )
                poses += [fix.map_from_camera @ turn.inverse()] if isinstance(fix, Fix) else []
        between = [a.inverse() @ b for a in poses for b in poses]
        metres = max(np.linalg.norm(pose.translation) for pose in between)
        degrees = math.degrees(max(pose.angle for pose in between))
        rows.append([held.name, f"{len(poses)} of 12", f"{metres:.2f} m", f"{degrees:.2f}°"])
    header = ["Held out", "Views placed", "Furthest apart", "Most turned"]
    print_table("Views cut from one of the five panoramas, in a map of the others", header, rows)


def _rendered_panoramas(folder):
    street, steps = Street(seed=3), make_walk((0, 3), (50, 3), step_m=10, height_m=2.2)
    walk = save_walk(folder / "spheres", steps, film(street, steps, Camera.panorama(2800, 1400)))
    settings = replace(walk.settings, camera=None, projection="equirectangular")
    build_map([walk.pictures], folder / "rendered", settings, poses=walk.poses)
    queries = [*make_walk(2, 42, step_m=2, seed=1), *make_walk(48, 8, step_m=2, seed=2)]
    with Localizer(folder / "rendered") as localizer:
        fixes = [localizer.locate(frame) for frame in film(street, queries, light=0.85)]
        truths = [SimpleNamespace(pose=step.geo) for step in queries]
        errors = lengths(offsets(fixes, truths, localizer.map.frame))
    row = [f"{(errors < 0.6).sum()} of {len(errors)}", f"{100 * np.median(errors):.1f} cm"]
    title = "A walker's camera, both ways, against rendered panoramas 10 m apart on the road"
    print_table(title, ["Within 0.6 m", "Median"], [row])
