"""A walk back that is added to a map of the walk out, with no shared view but the turn."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.build import add_to_map, build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import STREET_FRAME, Street, camera_pose, film, make_walk
from cbir_nav.simulation.street.walk import steps_through

PLAIN = MapSettings(
    ground=False, paths=False, looks=False, mask_movers=False, anonymize=False, camera_height=1.5
)
LENGTH_M, _STEP_M, _RADIUS_M, _WITHIN_M = 30, 1.5, 0.7, 0.3


def _line(first, last):
    xs = np.linspace(first, last, round(abs(last - first) / _STEP_M) + 1)
    return [(x, 0.0, 0.0) if last > first else (x, 2 * _RADIUS_M, math.pi) for x in xs]


def _turn(x, start):
    angles = start + np.radians(np.arange(20, 180, 20))
    return [(x + _RADIUS_M * math.sin(a), _RADIUS_M * (1 - math.cos(a)), a) for a in angles]


def places(turns, length_m=LENGTH_M):
    """x, y and yaw along the walk out and the walk back. `turns` says which of them has a turn."""
    out, back, far = _line(0, length_m), _line(length_m, 0), _turn(length_m, 0)
    return {
        "At the end of the walk out": (out + far, back),
        "At the start of the walk back": (out, out[-1:] + far + back),
        "At both ends of the walk back": (out, out[-1:] + far + back + _turn(0, math.pi) + out[:1]),
        "None": (out, back),
    }[turns]


def recorded(folder, street, spots, hour):
    rng = np.random.default_rng(hour)
    shaken = np.array(spots) + rng.normal(0, (0.05, 0.1, 0.035), (len(spots), 3))
    poses = [camera_pose(x, y, yaw_deg=math.degrees(yaw), pitch_deg=10) for x, y, yaw in shaken]
    steps = [replace(s, name=f"{hour}-{s.name}") for s in steps_through(poses, seed=hour)]
    return save_walk(folder, steps, film(street, steps))


def there_and_back(folder, seed, turns, length_m=LENGTH_M):
    """The map, and the summary of adding the walk back. Only the walk out has its true poses."""
    street, path = Street(seed), folder / "street.map"
    out, back = (
        recorded(folder / f"walk-{k}", street, spots, 2 * seed + k)
        for k, spots in enumerate(places(turns, length_m))
    )
    build_map([out.pictures], path, out.settings, PLAIN, poses=out.poses)
    return path, add_to_map(path, [back.pictures], back.settings, PLAIN)


def third_walk(path, seed, length_m=LENGTH_M):
    """Its results and their level errors, each way; infinite where there is no pose."""
    ends = (1, 0.5), (length_m - 1, 0.8)
    with Localizer(path) as localizer:
        for first, last in ends, ends[::-1]:
            steps = make_walk(first, last, step_m=2, pitch_deg=10, seed=100 + seed)
            found = [localizer.locate(frame) for frame in film(Street(seed), steps)]
            points = [STREET_FRAME.to_geo(step.street_from_camera.translation) for step in steps]
            errors_m = [
                math.dist(fix.map_from_camera.translation[:2], at[:2])
                if isinstance(fix, Fix)
                else math.inf
                for fix, at in zip(found, localizer.map.frame.to_local(points), strict=True)
            ]
            yield found, np.array(errors_m)


def main(seeds=range(5)):
    rows = []
    for turns in (
        "At the end of the walk out",
        "At the start of the walk back",
        "At both ends of the walk back",
    ):
        joined, ways = 0, []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                path, summary = there_and_back(Path(folder), seed, turns)
                joined += summary.pieces == 1
                ways.append([errors_m for _, errors_m in third_walk(path, seed)])
        row = [turns, f"{joined} of {len(ways)}"]
        for errors_m in map(np.concatenate, zip(*ways, strict=True)):
            worst_m = errors_m[np.isfinite(errors_m)].max(initial=0)
            row += [f"{(errors_m < _WITHIN_M).sum()} of {len(errors_m)}", f"{worst_m:.2f} m"]
        rows.append(row)
    header = ["The turn", "Joined", "Out: within 0.3 m", "Worst", "Back: within 0.3 m", "Worst"]
    print_table(f"A third walk, in rendered maps of {LENGTH_M} m out and back", header, rows)
