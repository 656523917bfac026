"""Walks up to things in rendered streets, whose true ranges are known."""

from dataclasses import replace

import numpy as np

from benchmarks.common import print_table
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import Box, Paint, Pole, Shadow, Stairs, Street, film, make_walk

FRONT_X = 8.0
SOLIDS = {
    "box": Box(FRONT_X + 0.25, 0),
    "10 cm pole": Pole(FRONT_X + 0.05, 0),
    "12 cm kerb, up": Stairs(FRONT_X, rise_m=0.12, steps=1),
    "12 cm kerb, down": Stairs(FRONT_X, rise_m=-0.12, steps=1),
    "stairs up": Stairs(FRONT_X),
    "stairs down": Stairs(FRONT_X, rise_m=-0.17),
}
FLATS = {"paint": Paint(FRONT_X + 0.5, 0), "shadow": Shadow(FRONT_X + 0.75, 0)}
RIGS = {
    "worn, 1.5 m up, 20° down": {"height_m": 1.5, "pitch_deg": 20},
    "worn, 1.3 m up, level": {"height_m": 1.3},
    "robot, 0.6 m up, 10° down": {"height_m": 0.6, "pitch_deg": 10, "sway": 0},
}


class AllSidewalk:
    """A model that is fooled by everything, so that only shape or the map can find an obstacle."""

    classes = ("sidewalk", "building")

    def probabilities(self, _bgr):
        return np.tile(np.float32([1, 0]), (8, 8, 1))


def approach(thing, rig, seed):
    """Steps and frames with depth, from 5 m before the thing to 2 m."""
    steps = make_walk(FRONT_X - 5, FRONT_X - 2, seed=seed, **rig)
    return steps, list(film(Street(seed, [thing]), steps, depth=True))


def range_towards(scene, step, target=(FRONT_X, 0, 0)):
    """The scan's nearest obstacle in a 30 cm lane to the target, and the target's true range."""
    ground_from_street = step.mount.ground_from_camera @ step.street_from_camera.inverse()
    x, y, _ = ground_from_street.apply(target)
    true_m = np.hypot(x, y)
    along, across = (scene.scan.points @ [[x, -y], [y, x]] / true_m).T
    return along[np.abs(across) < 0.15].min(initial=np.inf), true_m


def ranges_along(segmenter, steps, frames, *, depth=False):
    """Measured and true ranges, (2, frames)."""
    segmenter.reset()
    scenes = (segmenter.segment(frame if depth else replace(frame, depth=None)) for frame in frames)
    return np.transpose([range_towards(*pair) for pair in zip(scenes, steps, strict=True)])


def verdict(name, measured, true):
    if name in FLATS:
        alarms = int(np.count_nonzero(measured < true + 1.5))
        return f"**marked in {alarms} frame{'s' * (alarms > 1)}**" if alarms else "never marked"
    error = measured[-1] / true[-1] - 1
    if not abs(error) <= 0.1:
        return f"**{error:+.0%}**" if error < 0.5 else "**missed**"
    held = np.logical_and.accumulate(np.abs(measured / true - 1)[::-1] <= 0.1)[::-1]
    return f"{true[held][0]:.1f} m, {error:+.0%}"


def things(model):
    ours, fooled, rows = SceneSegmenter(model=model), SceneSegmenter(model=AllSidewalk()), []
    for seed, (rig_name, rig) in enumerate(RIGS.items(), 20):
        for name, thing in (SOLIDS | FLATS).items():
            steps, frames = approach(thing, rig, seed)
            runs = (
                ranges_along(ours, steps, frames),
                ranges_along(fooled, steps, frames),
                ranges_along(fooled, steps[::3], frames[::3], depth=True),
                ranges_along(ours, steps[-1:], frames[-1:]),
            )
            rows.append([rig_name, name, *(verdict(name, *run) for run in runs)])
    print_table(
        "Rendered things textured like the pavement",
        ["Camera", "Thing", "Default", "Motion alone", "Depth alone", "One still picture, at 2 m"],
        rows,
    )
    print(
        "\nA 640x480 camera at 10 Hz walks from 5 m to 2 m. Each cell gives the range from which "
        "the scan stays within 10% of the truth, and its error at 2 m. For motion or depth alone, "
        "the network is replaced by one that calls everything sidewalk; depth comes at 3.3 Hz."
    )
