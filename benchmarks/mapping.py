"""Maps from GPS alone beside COLMAP's pipeline, and maps from panoramas, a video and a bag."""

import math
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from benchmarks import localization_sets as sets
from benchmarks.common import DATA, print_table
from benchmarks.localization_sets import lengths, load, offsets
from cbir_nav.evaluation.recording import save_walk, write_bag
from cbir_nav.evaluation.street import Street, film, make_walk
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.views import cut_view
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping import colmap
from cbir_nav.mapping.build import build_map
from cbir_nav.sources.calibration import write_camera
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.inputs import InputSettings, list_pictures


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _on_the_earth(folder / "first-pass", _against_colmap(folder))
        _three_forms(folder)
        _real_panoramas(folder)
        _rendered_panoramas(folder)


def _timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def _colmap_pipeline(pictures, camera, folder):
    """The pictures registered by SIFT, sequential matching over five and the global mapper."""
    pycolmap, one = colmap.library(), {"num_threads": 1}
    folder.mkdir()
    database, lens = folder / "database.db", {}
    if camera:
        parameters = ",".join(map(str, colmap.to_colmap(camera).params))
        lens = {"camera_model": "PINHOLE", "camera_params": parameters}
    pycolmap.extract_features(
        database, pictures, camera_mode="SINGLE", reader_options=lens, extraction_options=one
    )
    pycolmap.match_sequential(database, one, {"overlap": 5, "quadratic_overlap": False, **one})
    models = pycolmap.global_mapping(database, pictures, folder, one)
    largest = max(models.values(), key=lambda model: model.num_reg_images())
    return {i.name: i.projection_center() for i in largest.images.values() if i.has_pose}


def _against_colmap(folder):
    """Gives the positions that COLMAP found for the street."""
    sets.CASTLE.build(folder / "warm", known=False)  # Loads the networks and compiled loops.
    rows, street = [], sets.FIRST_PASS
    for pictures, settings, camera in (
        (DATA / "lund", InputSettings(), None),
        (DATA / street.folder, street.settings, street.pictures[0].camera),
    ):
        summary, ours_s = _timed(build_map, [pictures], folder / pictures.name, settings)
        theirs, theirs_s = _timed(_colmap_pipeline, pictures, camera, folder / f"{pictures.name}-c")
        size_kb = summary.path.stat().st_size / 1000 / len(summary.used)
        rows.append(
            [
                f"{pictures.name}, {len(summary.used) + len(summary.left_out)} pictures",
                f"{len(summary.used)} in {summary.pieces} piece, {ours_s:.1f} s",
                f"{len(theirs)}, {theirs_s:.0f} s",
                f"{theirs_s / ours_s:.1f}",
                f"{size_kb:.1f}",
            ]
        )
    header = ["Set", "cbir_nav: posed, processor time", "COLMAP", "Times as fast", "kB a picture"]
    print_table("Maps from GPS alone, one thread", header, rows)
    print("\nCOLMAP: its SIFT, sequential matching over five neighbours and its global mapper.")
    return theirs


def _on_the_earth(path, by_colmap):
    pictures, second = sets.FIRST_PASS.pictures, sets.SECOND_PASS.pictures[sets.SHARED_STREET]
    with Localizer(path) as localizer:
        frame, stored = localizer.map.frame, {p.name: p for p in localizer.map.pictures()}
        fixes = [localizer.locate(load(picture)) for picture in second]
    found = [stored[picture.name].map_from_camera for picture in pictures]
    ours = lengths(offsets([pose.translation for pose in found], pictures, frame)[:, :2])
    gps = lengths(offsets([frame.to_local(p.gps.point) for p in pictures], pictures, frame)[:, :2])
    positions = {name: picture.map_from_camera.translation for name, picture in stored.items()}
    shape, scale = _shape(positions, pictures, frame)
    rows = [
        ["Level error of the map, mean and 95th percentile", _spread(ours)],
        ["Level error of its GPS", _spread(gps)],
        ["Error on the Earth that the map states, an axis", f"{localizer.map.earth_sigma_m:.1f} m"],
        ["Scale against the truth", f"{1 / scale:.3f}"],
        ["Error of shape, after a similarity to the truth", _spread(shape)],
        ["The same for COLMAP's model", _spread(_shape(by_colmap, pictures, frame)[0])],
        [
            "second-pass 1570-1630 placed",
            f"{sum(isinstance(f, Fix) for f in fixes)} of {len(fixes)}",
        ],
    ]
    print_table("The map of first-pass from GPS alone", ["Measure", "Result"], rows)
    print("\nCOLMAP estimates the focal lengths anew, where cbir_nav keeps the calibration.")


def _shape(positions, pictures, frame):
    """What is left of each named position's error after the best similarity, and its scale."""
    pictures = [picture for picture in pictures if picture.name in positions]
    found = np.array([positions[picture.name] for picture in pictures])
    truth = frame.to_local([picture.pose.point for picture in pictures])
    rigid, scale = cv2.estimateAffine3D(found, truth, force_rotation=True)
    return lengths(scale * found @ rigid[:, :3].T + rigid[:, 3] - truth), scale


def _spread(errors):
    return f"{errors.mean():.2f} m, {np.percentile(errors, 95):.2f} m"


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
    for held in panoramas:
        build_map([p.path for p in panoramas if p is not held], folder / "panoramas")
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
