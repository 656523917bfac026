"""Localizing on real pictures, beside COLMAP."""

import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks import localization_sets as sets
from benchmarks.common import DATA, print_table, side_by_side
from benchmarks.localization_peers import Colmap
from benchmarks.localization_sets import inside_ellipse, lengths, offsets, ours
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.place_recognition import PlaceRecognizer, global_descriptors_of
from cbir_nav.localization.query_image import QueryImage
from cbir_nav.mapping.build import build_map
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import STREET_FRAME, Street, film, make_walk
from cbir_nav.sources.images import read_image
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture, MapPoints, Submap
from cbir_nav.store.map_writer import create_map

HEADER = ["Method", "Within 0.25 m", "Median", "Worst", "In 95% ellipse", "ms, median (mean)"]


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _compare("castle, 1024x683", sets.CASTLE, sets.CASTLE_QUERIES.pictures, folder, 1)
        title = "street-drive, 1241x376: every fourth frame of first-pass mapped"
        colmap = _compare(title, sets.FOURTHS, sets.BETWEEN.pictures, folder, 7)
        _sizes(folder)
        _second_pass(folder, colmap)
        _rendered(folder)
    _night()


def _row(name, results, times_ms, rows):
    errors = lengths(rows)
    inside = inside_ellipse(results, rows)
    return [
        name,
        f"{(errors <= 0.25).sum()} of {len(errors)}",
        f"{100 * np.median(errors):.1f} cm",
        f"{errors.max():.2f} m" if np.isfinite(errors.max()) else "no pose",
        f"{np.mean(inside):.0%}" if inside else "",
        f"{np.median(times_ms):.1f} ({np.mean(times_ms):.1f})",
    ]


def _compare(title, database, queries, folder, slow_step):
    """The two slow methods get every `slow_step`th query."""
    for features in "fast", "sift":
        database.build(folder / features, features=features)
    frame = Map(folder / "fast").frame
    quick = {"cbir_nav, cold": ours(folder / "fast")}
    if slow_step > 1:
        quick["cbir_nav, in sequence"] = ours(folder / "fast", "follow")
    colmap = Colmap(database.pictures, frame)
    slow = {"cbir_nav, SIFT": ours(folder / "sift"), "COLMAP": colmap}
    quick["cbir_nav, cold"](queries[0])  # Loads the compiled loops.
    rows = []
    for contenders, pictures in (quick, queries), (slow, queries[::slow_step]):
        results, times_ms = side_by_side(contenders, pictures)
        for name, found in results.items():
            rows.append(_row(name, found, times_ms[name], offsets(found, pictures, frame)))
    title = f"Localization on {title}. Known poses, one thread, decoding included"
    print_table(title, HEADER, rows)
    return colmap


def _sizes(folder):
    rows, queries = [], sets.BETWEEN.pictures[::2]
    for points in 150, 450, 1000:
        sets.FOURTHS.build(path := folder / "sized", points_per_picture=points)
        results, times_ms = side_by_side({"": ours(path)}, queries)
        name = f"{points} points, {path.stat().st_size / 1000 / len(sets.FOURTHS.pictures):.1f} kB"
        rows.append(
            _row(name, results[""], times_ms[""], offsets(results[""], queries, Map(path).frame))
        )
    print_table(
        "What a picture's size in the map buys, on that street", ["A picture", *HEADER[1:]], rows
    )


def _second_pass(folder, colmap):
    sets.FIRST_PASS.build(path := folder / "first-pass")
    frame, pictures = Map(path).frame, sets.SECOND_PASS.pictures[sets.SHARED_STREET]
    cold, rows = ours(path), []
    contenders = {
        "cbir_nav, cold": cold,
        "cbir_nav, cold, no GPS": lambda picture: cold(replace(picture, gps=None)),
        "cbir_nav, in sequence": ours(path, "follow"),
    }
    results, times_ms = side_by_side(contenders, pictures)
    found = {name: offsets(fixes, pictures, frame) for name, fixes in results.items()}
    by_colmap, colmap_ms = side_by_side({"": colmap}, pictures[::3])
    found["COLMAP, every third frame"] = offsets(by_colmap[""], pictures[::3], colmap.frame)
    times_ms["COLMAP, every third frame"] = colmap_ms[""]
    for name, errors in found.items():
        row = _row(name, [None] * len(errors), times_ms[name], errors - np.nanmedian(errors, 0))
        rows.append([*row[:4], row[5]])
    title = "second-pass, frames 1570-1630, on a map of first-pass, less the median offset"
    print_table(title, [*HEADER[:4], HEADER[5]], rows)
    apart = lengths(found["cbir_nav, cold"][::3] - found["COLMAP, every third frame"])
    print(f"\nThe two methods are {100 * np.median(apart):.0f} cm apart at the median", end="")
    print(f" and {100 * apart.max():.0f} cm at most: what they share is the truth's own drift.")
    _in_a_gps_map(folder, pictures)
    elsewhere = [cold(picture).status for picture in sets.ELSEWHERE.pictures]
    print(f"\nelsewhere, with its lying GPS: {elsewhere.count('lost')} of {len(elsewhere)} lost.")


def _in_a_gps_map(folder, pictures):
    """What a user with no survey meets."""
    sets.FIRST_PASS.build(path := folder / "by GPS", known=False)
    errors = offsets(list(map(ours(path, "follow"), pictures)), pictures, Map(path).frame)[:, :2]
    whole, within = lengths(errors), lengths(errors - np.nanmedian(errors, 0))
    print(
        f"\nIn a map of first-pass from its GPS alone, {np.isfinite(whole).sum()} frames have a",
        f"pose. On the Earth they are {np.median(whole):.1f} m off at the median, heights aside;",
        f"less the median offset, {np.median(within):.2f} m, and {within.max():.2f} m at worst.",
    )


def _rendered(folder):
    street, steps = Street(seed=2), make_walk(0, 40, step_m=2)
    walk = save_walk(folder / "walk", steps, film(street, steps))
    build_map([walk.pictures], folder / "rendered", walk.settings, poses=walk.poses)
    steps = make_walk((1, 0.7), (36, -0.5), step_m=0.2, height_m=1.2, seed=1)
    localizer, truths = Localizer(folder / "rendered"), [SimpleNamespace(pose=s.geo) for s in steps]
    contenders = {"cbir_nav, cold": localizer.locate, "cbir_nav, in sequence": localizer.follow}
    results, times_ms = side_by_side(contenders, film(street, steps, light=0.7, noise=4))
    rows = [
        _row(name, fixes, times_ms[name], offsets(fixes, truths, localizer.map.frame))
        for name, fixes in results.items()
    ]
    print_table("A rendered 640x480 walk with exact truth, in other light", HEADER, rows)


def _night():
    """The walk has no positions, so each picture of it is put 3 m on from the last."""
    day = sorted((DATA / "campus-walk" / "day_right").iterdir())
    camera, rows = Camera.pinhole(*read_image(day[0]).shape[1::-1], 300), []
    with tempfile.TemporaryDirectory() as folder:
        with create_map(path := Path(folder, "looks"), STREET_FRAME, "fast") as writer:
            writer.add_submap(Submap(0.0))
            for number, file in enumerate(day):
                picture = MapPicture(file.name, None, camera, Pose.planar(3 * number, 0, 0))
                descriptors = global_descriptors_of(read_image(file, grey=True), camera).tobytes()
                writer.add_picture(picture, MapPoints.from_bytes(b"", 32), b"", descriptors)
        recognizer = PlaceRecognizer(Map(path))
        for name in "day_left", "night_right":
            files = sorted((DATA / "campus-walk" / name).iterdir())
            places = [
                recognizer.place(QueryImage(read_image(f, grey=True), camera, "fast"))
                for f in files
            ]
            right = [abs(p.centre[0] - 3 * n) < p.radius_m for n, p in enumerate(places) if p]
            rows.append([name, f"{len(right)} of {len(files)}", sum(right)])
    title = "Coarse places on campus-walk, against day_right"
    print_table(title, ["Walk", "Given a place", "Within its radius"], rows)
