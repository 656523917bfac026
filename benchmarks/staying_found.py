"""Poses in other light, from the other side of a path, and across a gap in the map."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import localization_sets as sets
from benchmarks.common import DATA, print_table, side_by_side
from cbir_nav.geometry.geodesy import distance_m
from cbir_nav.geometry.ground import Mount
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.build import add_to_map, build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import STREET_FRAME, Street, film, make_walk
from cbir_nav.sources.inputs import InputSettings, list_pictures, read_frames
from cbir_nav.sources.positions.poses import PoseRow, write_poses
from cbir_nav.store.map import Map

CAMPUS, _FOV_DEG, _FAR_FRAMES = DATA / "campus-walk", 55, 4
_PLAIN, _CAR = MapSettings(ground=False, paths=False), Mount(1.65)


def campus_map(path):
    """The walk has no positions. Rough ones along a line keep its three submaps in one map."""
    gps = path.with_suffix(".csv")
    rows = (f"{k:03}.jpg,{-27.477 + k * 2 / 111_000},153.028,15\n" for k in range(100))
    gps.write_text("image,latitude,longitude,accuracy_m\n" + "".join(rows))
    lens = InputSettings(fov_deg=_FOV_DEG, gps=str(gps))
    build_map([CAMPUS / "day_right"], path, lens, replace(_PLAIN, camera_height=1.4))
    return path


def campus_row(path, paths, *, sequence):
    """How many frames have a pose from the map, how many are carried, and how many lie far off."""
    with Localizer(path) as localizer:
        day = [p for p in localizer.map.pictures() if "day" in str(p.path)]
        frames, start = (
            list(read_frames(paths, InputSettings(fov_deg=_FOV_DEG))),
            time.process_time(),
        )
        results = [(localizer.follow if sequence else localizer.locate)(f) for f in frames]
    ms, far = 1000 * (time.process_time() - start) / len(frames), 0
    for frame, fix in zip(frames, results, strict=True):
        if isinstance(fix, Fix):
            near = [p for p in day if p.submap == fix.submap] or day
            offsets = [
                p.map_from_camera.translation - fix.map_from_camera.translation for p in near
            ]
            nearest = near[np.linalg.norm(offsets, axis=1).argmin()]
            far += abs(int(nearest.path.stem) - int(Path(frame.name).stem)) > _FAR_FRAMES
    statuses = [result.status for result in results]
    placed = statuses.count("fix") + statuses.count("tracked")
    return [f"{placed} of {len(frames)}", statuses.count("carried"), far, f"{ms:.0f}"]


def campus(folder):
    path, night = campus_map(folder / "campus.map"), sorted((CAMPUS / "night_right").iterdir())
    walks = {"`day_left`": [CAMPUS / "day_left"], "`night_right`": night}

    def rows():
        for name, paths in walks.items():
            for sequence in True, False:
                mode = "In sequence" if sequence else "Each alone"
                yield [name, mode, *campus_row(path, paths, sequence=sequence)]

    table = list(rows())
    add_to_map(path, night[::2], InputSettings(fov_deg=_FOV_DEG), _PLAIN)
    walks = {"Its odd frames, with the even ones added": night[1::2]}
    header = ["Walk", "", "Fix or tracked", "Carried", "Over 4 frames off", "ms, mean"]
    print_table("`campus-walk`, in a map of `day_right`", header, [*table, *rows()])


def crossing(localizer, frames, truths):
    """Of one sequence: the frames lost, and the way, errors and ellipses of those carried."""
    localizer.reset()
    results = [localizer.follow(frame) for frame in frames]
    rows = [k for k, result in enumerate(results) if result.status == "carried"]
    fixes = [results[k] for k in rows]
    errors = [
        fix.map_from_camera.translation - truths[k] for fix, k in zip(fixes, rows, strict=True)
    ]
    way_m = sum(np.linalg.norm(truths[k] - truths[k - 1]) for k in rows)
    lost = sum(not isinstance(result, Fix) for result in results)
    worst_m = max((np.hypot(*error[:2]) for error in errors), default=0)
    return lost, way_m, worst_m, sets.inside_ellipse(fixes, errors)


def own_poses(walk, folder):
    """A poses file from a map of the whole drive, which rests on its pictures and GPS alone."""
    path, poses = folder / "whole.map", folder / "whole.csv"
    walk.build(path, known=False, ground=False, looks=False, camera_height=_CAR.height_m)
    with Map(path) as opened:
        geo = opened.frame.to_geo_pose
        write_poses(
            poses, [PoseRow(p.name, p.stamp, geo(p.map_from_camera)) for p in opened.pictures()]
        )
    return poses


def street_gaps(folder, *, published, length_m=20):
    """Those poses both build the map and judge the frames."""
    for walk, firsts in (sets.FIRST_PASS, (20, 40, 60, 80)), (sets.SECOND_PASS, (16, 36, 56)):
        poses = walk.file("poses") if published else own_poses(walk, folder)
        pictures = list_pictures([DATA / walk.folder], walk.settings, poses=poses)[0]
        points = [picture.pose.point for picture in pictures]
        frames = [replace(sets.load(picture), mount=_CAR) for picture in pictures]
        for first in firsts:
            end = first + sum(distance_m(at, points[first]) < length_m for at in points[first:])
            kept = [*range(0, first, 2)[-12:], *range(end + end % 2, len(pictures), 2)[:12]]
            path, paths = folder / "gap.map", [pictures[k].path for k in kept]
            build_map(paths, path, walk.settings, replace(_PLAIN, looks=False), poses=poses)
            with Localizer(path) as localizer:
                span = slice(first - 15, end + 2)
                yield crossing(localizer, frames[span], localizer.map.frame.to_local(points[span]))


def rendered_gaps(folder):
    for seed in 1, 2, 3:
        steps = [
            *make_walk(0, 10, step_m=1, pitch_deg=15),
            *make_walk(20, 30, step_m=1, pitch_deg=15, seed=1),
        ]
        steps = [replace(step, name=f"{k:03}.jpg") for k, step in enumerate(steps)]
        walk = save_walk(folder / f"walk-{seed}", steps, film(Street(seed), steps))
        build_map(
            [walk.pictures], path := folder / f"{seed}.map", walk.settings, _PLAIN, poses=walk.poses
        )
        steps = make_walk(5, 22, pitch_deg=15, sway=2.5, seed=seed)
        with Localizer(path) as localizer:
            points = [STREET_FRAME.to_geo(step.street_from_camera.translation) for step in steps]
            yield crossing(
                localizer, film(Street(seed), steps), localizer.map.frame.to_local(points)
            )


def gaps(folder):
    rows = []
    for name, length_m, runs in (
        ("`street-drive`, by its published poses", 20, street_gaps(folder, published=True)),
        ("`street-drive`, by its own map's poses", 20, street_gaps(folder, published=False)),
        ("A rendered walk that sways", 10, rendered_gaps(folder)),
    ):
        lost, ways_m, worst_m, inside = zip(*runs, strict=True)
        ways, inside = ", ".join(f"{way_m:.0f}" for way_m in ways_m), np.concatenate(inside)
        error = f"{max(worst_m):.2f} m ({max(worst_m) / length_m:.1%})"
        rows.append(
            [
                name,
                f"{length_m} m",
                f"{lost.count(0)} of {len(lost)}",
                ways,
                sum(lost),
                error,
                f"{inside.sum():.0f} of {len(inside)}",
            ]
        )
    header = [
        "Walk",
        "Cut out",
        "Crossed whole",
        "Carried, m",
        "Frames lost",
        "Worst error",
        "In 95% ellipse",
    ]
    print_table("Across gaps in the map", header, rows)


def while_lost(folder):
    """A 10 Hz drive in the map of another place, with every fallback tried in vain."""
    frames = [replace(sets.load(picture), gps=None) for picture in sets.SECOND_PASS.pictures]
    with Localizer(folder / "campus.map") as localizer:
        localizer.warm_up(), localizer.locate(frames[0])
        times_ms = side_by_side({"lost": localizer.follow}, frames)[1]["lost"]
    seconds_ms = np.convolve(times_ms, np.ones(10) / 10, "valid")
    print(
        f"\nA lost frame of `street-drive` takes {np.mean(times_ms):.0f} ms on average, "
        f"{seconds_ms.max():.0f} in the worst second, and {max(times_ms):.0f} at most."
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        campus(Path(folder))
        while_lost(Path(folder))
        gaps(Path(folder))
