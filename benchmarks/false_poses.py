"""Frames that should give no pose, or a right one; and damaged maps."""

import itertools
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks import localization_sets as sets
from benchmarks.common import DATA, print_table
from benchmarks.lens_faults import FAULTS
from benchmarks.localization_sets import is_wrong, load
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import distance_m
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.build import build_map
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import Street, film, make_walk
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import read_image
from cbir_nav.store.map_writer import edit_map
from cbir_nav.training.descriptors.night import in_other_light

_OTHER_PLACES = "camvid", "facades", "campus-walk", "buildings", "lund", "street-tracks", "corel"
_NIGHT = ("campus-walk/night_right",)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [_tally(*case) for case in _cases(folder)]
        rows.append(["All", *np.sum([row[1:] for row in rows], axis=0)])
        header = ["Frames", "Count", "Metric poses", "Wrong", "Coarse", "Outside their radius"]
        print_table("Frames that should give no pose, or else a right one", header, rows)
        print("\nWrong: from another place, or off by over 2 m or five of the pose's own sigmas.")
        _damaged_maps(folder)


def _cases(folder):
    """A title, a way to localize, and frames with their true position if that is in the map."""
    sets.FOURTHS.build(folder / "street")
    sets.CASTLE.build(folder / "castle")
    street, castle = Localizer(folder / "street"), Localizer(folder / "castle")
    drive, yard = sets.BETWEEN.pictures, sets.CASTLE_QUERIES.pictures
    lying = [(load(picture), None) for picture in sets.ELSEWHERE.pictures]
    yield "The same suburb, with lying GPS", street.locate, lying
    yield "Other places, in sequence, with lying GPS", street.follow, _others(drive[50], 1)
    yield "Other facades against the castle", castle.locate, _others(yard[0], 12)
    yield "Mirrored street", street.locate, _mirrored(drive + sets.SECOND_PASS.pictures)
    yield "Mirrored castle", castle.locate, _mirrored(yard + sets.CASTLE.pictures)
    for title, faults in _FAULTS.items():
        yield f"{title}, in sequence", street.follow, _spoiled(drive, faults)
        yield f"{title}, castle", castle.locate, _spoiled(yard, faults)
    yield "Faults that come and go, in sequence", street.follow, _flickering(drive)
    yield "GPS 60 m off", street.locate, _misled(drive, street.map.frame)
    yield "A facade that stands twice, 30 m apart", *_twins(folder, yard)
    rendered, lookalikes = _lookalikes(folder)
    yield "Rendered streets from the same parts", rendered, lookalikes
    yield "Those streets in other light", rendered, _relit(lookalikes)
    yield "Night elsewhere, against the street", street.locate, _others(drive[50], 1, _NIGHT)
    yield "Night elsewhere, against the castle", castle.locate, _others(yard[0], 1, _NIGHT)
    yield (
        "The street in other light, in sequence",
        street.follow,
        _relit((load(p), p.pose.point) for p in drive),
    )
    yield "A wrong lens or none, in sequence", street.follow, _wrong_lenses(drive)
    yield "A wrong lens or none, castle", castle.locate, _wrong_lenses(yard)
    yield "No calibration: the same suburb", street.locate, _unstated(lying)
    yield "No calibration: other facades", castle.locate, _unstated(_others(yard[0], 12))
    yield "No calibration: mirrored street", street.locate, _unstated(_mirrored(drive))
    yield "No calibration: mirrored castle", castle.locate, _unstated(_mirrored(yard))
    yield "No calibration: rendered streets", rendered, _unstated(lookalikes)
    for title, faults in _FAULTS.items():
        yield f"No calibration: {title.lower()}", castle.locate, _unstated(_spoiled(yard, faults))


def _tally(title, find, frames):
    counts = Counter()
    for frame, truth in frames:
        result = find(frame)
        counts.update(["frames", "pose" if isinstance(result, Fix) else result.status])
        if isinstance(result, Fix):
            counts["wrong"] += is_wrong(result, truth)
        elif result.near:
            shown = truth or (frame.name == "mirrored" and frame.gps.point)
            counts["outside"] += not shown or distance_m(result.near, shown) > result.radius_m
    return [title, *(counts[key] for key in ("frames", "pose", "wrong", "coarse", "outside"))]


def _others(liar, step, folders=_OTHER_PLACES):
    paths = [path for name in folders for path in sorted((DATA / name).rglob("*.jpg"))]
    for path in paths[::step]:
        grey = read_image(path, grey=True, max_side=1024)
        camera = Camera.pinhole(*grey.shape[::-1], 0.8 * max(grey.shape))
        yield Frame(grey, camera, gps=liar.gps), None


def _mirrored(pictures):
    for frame in map(load, pictures):
        yield replace(frame, image=frame.image[:, ::-1].copy(), name="mirrored"), None


def _relit(frames):
    random = np.random.default_rng(0)
    for frame, truth in frames:
        yield replace(frame, image=in_other_light(frame.grey, random, strongly=True)), truth


def _noisy(image, sigma, gain=1.0):
    noise = np.random.default_rng(image[0, 0]).standard_normal(image.shape, np.float32)
    return np.clip(gain * image + sigma * noise, 0, 255).astype(np.uint8)


_FAULTS = {
    "Blur": [
        *(lambda image, s=s: cv2.GaussianBlur(image, (0, 0), s) for s in (2, 4, 8)),
        *(lambda image, n=n: cv2.blur(image, (n, 1)) for n in (15, 31, 61)),
    ],
    "Darkness": [lambda image, g=g: _noisy(image, 3, g) for g in (0.2, 0.1, 0.05, 0.02, 0)],
    "Noise": [lambda image, s=s: _noisy(image, s) for s in (25, 50, 100, 200)],
}


def _spoiled(pictures, faults):
    for fault, picture in itertools.product(faults, pictures):
        frame = load(picture)
        yield replace(frame, image=fault(frame.image)), picture.pose.point


def _flickering(pictures):
    faults, rng = [*itertools.chain(*_FAULTS.values())], np.random.default_rng(0)
    for picture in pictures * 4:
        fault = rng.choice(faults) if rng.random() < 0.4 else np.asarray
        yield from _spoiled([picture], [fault])


def _wrong_lenses(pictures):
    for fault, picture in itertools.product(FAULTS.values(), pictures):
        yield fault(load(picture)), picture.pose.point


def _unstated(frames):
    return ((replace(frame, camera=None), truth) for frame, truth in frames)


def _misled(pictures, local):
    for picture, angle in zip(pictures, itertools.count()):
        offset = 60 * np.array([np.cos(angle), np.sin(angle), 0])
        gps = replace(picture.gps, point=local.to_geo(local.to_local(picture.gps.point) + offset))
        yield replace(load(picture), gps=gps), picture.pose.point


def _twins(folder, pictures):
    with edit_map(shutil.copyfile(folder / "castle", folder / "twins")) as (opened, writer):
        shift = np.array([30.0, 0, 0])
        for picture in opened.pictures():
            pose, points = picture.map_from_camera, opened.points(picture.id)
            pose = replace(pose, translation=pose.translation + shift)
            twin = replace(picture, name=f"twin/{picture.name}", map_from_camera=pose)
            writer.add_picture(twin, replace(points, positions=points.positions + shift), b"")
    frames = [(replace(load(p), gps=gps), p.pose.point) for p in pictures for gps in (p.gps, None)]
    return Localizer(folder / "twins").locate, frames


def _lookalikes(folder):
    steps = make_walk(0, 40, step_m=2)
    walk = save_walk(folder / "walk", steps, film(Street(seed=10), steps))
    build_map([walk.pictures], folder / "rendered", walk.settings, poses=walk.poses)
    films = (film(Street(seed), make_walk(0, 39, step_m=1, seed=seed)) for seed in range(11, 16))
    return Localizer(folder / "rendered").locate, [(f, None) for f in itertools.chain(*films)]


def _damaged_maps(folder, trials=2000):
    sets.Walk(sets.FOURTHS.folder, lambda index: index in (0, 3, 6)).build(path := folder / "small")
    whole, frame = path.read_bytes(), load(sets.BETWEEN.pictures[2])
    expected, rng, counts = Localizer(path).locate(frame), np.random.default_rng(0), Counter()
    for trial in range(trials):
        at = rng.integers(len(whole) if trial % 2 else 20_000)  # The tables' roots come first.
        length = rng.choice([1, 4, 512])
        rest = rng.bytes(length) + whole[at + length :]
        path.write_bytes(whole[:at] + (rest if trial % 10 else b""))
        try:
            with Localizer(path) as localizer:
                result = localizer.locate(frame)
            right = (
                isinstance(result, Fix) and distance_m(result.geo.point, expected.geo.point) < 0.05
            )
            counts["right" if right else "wrong" if isinstance(result, Fix) else "lost"] += 1
        except CbirNavError:
            counts["error"] += 1
    row = [trials, *(counts[key] for key in ("error", "right", "lost", "wrong"))]
    header = ["Maps", "Clear error", "Right pose", "No pose", "Wrong pose"]
    print_table("Maps cut short or overwritten with 1 to 512 random bytes", header, [row])
