"""What the map adds to one still picture, on a rendered street and a real map of it."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.segmentation_street import AllSidewalk, range_towards
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import STREET_FRAME, Stairs, Street, film, make_walk
from cbir_nav.store.map import Map
from cbir_nav.store.surroundings import Landmark, Surroundings

SIGMA_M = 0.1
STAIRS_X = 8.0


def mapped_points(world):
    """The points of a map built from a walk's pictures, in the street's frame."""
    steps = make_walk(0, 14, step_m=1, speed_m_s=0.3)
    with tempfile.TemporaryDirectory() as folder:
        walk, path = save_walk(Path(folder), steps, film(world, steps)), Path(folder) / "street.map"
        settings = MapSettings(mask_movers=False)
        build_map([walk.pictures], path, walk.settings, settings, poses=walk.poses)
        with Map(path) as built:
            return STREET_FRAME.to_local(built.frame.to_geodetic(built.points_near((0, 0), 50)))


def stills(segmenter, steps, frames, known):
    """Each picture's scene, by itself. `known` is what the map holds, or None for no map."""
    random = np.random.default_rng(0)
    for step, frame in zip(steps, frames, strict=True):
        pose = Pose.planar(*random.normal(0, SIGMA_M, 2), 0) @ step.street_from_camera
        segmenter.reset()
        yield segmenter.segment(frame, known and Surroundings(pose, SIGMA_M, **known))


def wall_errors(scene, step, frame):
    """Along each bearing that meets a wall within 6 m, how far past it the ground is cleared."""
    rows, columns = frame.depth.shape
    pixels = np.dstack(np.meshgrid(np.arange(0, columns, 2), np.arange(0, rows, 4)))
    rays = frame.camera.rays(pixels)
    points = step.mount.ground_from_camera.apply(
        rays / rays[..., 2:] * frame.depth[::4, ::2, None]
    ).reshape(-1, 3)
    x, y, _ = points[(points[:, 2] > 0.1) & (points[:, 2] < 0.6)].T
    scan, wall_m = scene.free_scan, np.full(len(scene.free_scan.ranges), np.inf)
    bearings = np.rint((np.arctan2(y, x) - scan.angle_min) / scan.angle_increment).astype(int)
    np.minimum.at(wall_m, np.clip(bearings, 0, len(wall_m) - 1), np.hypot(x, y))
    return (np.nan_to_num(scan.ranges) - wall_m)[wall_m < 6]


def prior(model):
    world = Street(40)
    by_wall = make_walk((5, 1), (13, 1), step_m=1, yaw_deg=-50, pitch_deg=20, seed=41)
    to_stairs = make_walk(STAIRS_X - 5, STAIRS_X - 2, step_m=0.3, pitch_deg=20, seed=42)
    wall_frames = list(film(world, by_wall, depth=True))
    plain_frames = list(film(world, by_wall))
    stair_frames = list(film(Street(40, [Stairs(STAIRS_X, rise_m=-0.17)]), to_stairs))
    walls = {"points": mapped_points(world)}
    tag = {"landmarks": (Landmark("Subway", "stairs", np.array([STAIRS_X, 0, 0])),)}
    rows = []
    for name, looks in ("Built-in", model), ("Calls everything sidewalk", AllSidewalk()):
        segmenter = SceneSegmenter(model=looks)
        for use_map in False, True:
            scenes = stills(segmenter, by_wall, plain_frames, walls if use_map else None)
            past_m = np.concatenate(list(map(wall_errors, scenes, by_wall, wall_frames)))
            scenes = stills(segmenter, to_stairs, stair_frames, tag if use_map else None)
            measured, true = np.transpose(list(map(range_towards, scenes, to_stairs)))
            found = np.count_nonzero((measured < true + 0.25) & (measured > true - 1))
            shares = f"{np.mean(past_m > 0.3):.0%}", f"{np.mean(past_m < -1):.0%}"
            rows.append([name, "yes" if use_map else "no", f"{found} of {len(true)}", *shares])
    print_table(
        "What the map adds to a still picture",
        ["Network", "Map", "Stairs down marked", "Cleared through a wall", "Stopped 1 m short"],
        rows,
    )
    print(
        "\nThe map is built from 15 pictures of a rendered street; the stairs are tagged at their "
        f"top edge and seen from 5 m to 2 m. Poses err by {SIGMA_M} m an axis. The last two "
        "columns are shares of the bearings that meet a wall within 6 m."
    )
