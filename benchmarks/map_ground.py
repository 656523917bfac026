"""A robot's map: its stored ground against the truth, and its scale from odometry."""

import copy
import math
import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from benchmarks.common import DATA, print_table
from benchmarks.localization_sets import Walk
from benchmarks.support.wheels import Wheels
from cbir_nav.geometry.geodesy import LocalFrame
from cbir_nav.geometry.lines import distances_along
from cbir_nav.geometry.surface import Surface
from cbir_nav.mapping import extraction, posing
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.ground.laying import GroundLayer
from cbir_nav.mapping.placing.placement import place
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.recording import save_walk, write_bag
from cbir_nav.simulation.street import (
    Street,
    camera_pose,
    film,
    make_walk,
    surface_at,
)
from cbir_nav.simulation.street.layout import FAR_KERB_Y, KERB_Y, WALL_Y
from cbir_nav.simulation.street.walk import gps_errors, out_and_back, steps_through
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.settings import InputSettings
from cbir_nav.store.map import Map

_HEIGHT_M, _PITCH_DEG, _LENGTH_M = 1.0, 15.0, 40
_STREETS, _GPS_SIGMA_M = (1, 2, 3), 3.0
_TRACK_M = {True: 1.6, False: 0.4}  # Its width, by whether it is a car's.
_QUICK = MapSettings(looks=False)
_USUAL = [Wheels(1.02), Wheels(0.98)]
_CASES = {
    "GPS alone": (True, [None] * 10),
    "GPS, odometry 2% off": (True, _USUAL * 5),
    "GPS, odometry 20% off": (True, [Wheels(1.2), Wheels(1 / 1.2)] * 5),
    "GPS, odometry in feet or stuck at zero": (True, [Wheels(3.28), Wheels(0)]),
    "Odometry alone, 2% off": (False, _USUAL),
    "Alone, reset half way": (False, [Wheels(reset_at=0.5)]),
    "Alone, slipping by 30% for a fifth of the way": (False, [Wheels(slip=1.3)]),
    "Alone, in feet, in millimetres or stuck at zero": (False, [*map(Wheels, (3.28, 1000, 0))]),
    "Alone, half the true length": (False, [Wheels(0.5)]),
}


def main():
    with tempfile.TemporaryDirectory() as name:
        _ground(folder := Path(name))
        straight = _real_drive("first-pass", "street-drive/first-pass", folder)
        corners = _real_drive("street-corners", "street-corners/images", folder)
        _real_ground([straight, corners], folder)
        _scales([_rendered_drive(folder), corners])


def _ground(folder):
    shares, costs = {"True poses": [], "GPS alone": []}, []
    for seed in _STREETS:
        poses = []
        for pose in out_and_back(seed, _LENGTH_M):
            (x, y, _), (east, north, _) = pose.translation, pose.rotation[:, 2]
            yaw_deg = math.degrees(math.atan2(north, east))
            poses.append(camera_pose(x, y - 0.5, _HEIGHT_M, yaw_deg, _PITCH_DEG))
        steps = steps_through(poses, interval_s=2, seed=seed)
        walk = save_walk(folder / f"walk{seed}", steps, film(Street(seed), steps))
        for name, known in zip(shares, (walk.poses, None), strict=True):
            costs.append(_cost(walk, known, folder / "map"))
            shares[name].append(_shares(folder / "map", {s.name: s for s in steps}))
    rows = [
        [name, *(", ".join(f"{share:.1%}" for share in each) for each in np.transpose(found))]
        for name, found in shares.items()
    ]
    header = ["Placed by", "Road as footway", "Road as road", "Footway found", "Crosswalk found"]
    print_table("The stored ground of three rendered streets", [*header, "Road as crosswalk"], rows)
    ms, size = np.mean(costs, 0)
    print(f"\nThe ground takes {ms:.0f} ms and {size:.0f} bytes a picture.")


def _cost(walk, poses, path):
    """Build the map. Gives the milliseconds and the bytes that its ground takes, a picture."""
    spent = []

    def timed(owner, name):
        def run(*arguments, real=getattr(owner, name)):  # noqa: B008
            start, result = time.thread_time(), real(*arguments)
            spent.append(time.thread_time() - start)
            return result

        return mock.patch.object(owner, name, run)

    with (
        timed(extraction, "encode_labels"),
        timed(GroundLayer, "add"),
        timed(GroundLayer, "finish"),
    ):
        count = len(build_map([walk.pictures], path, walk.settings, _QUICK, poses=poses).used)
    with Map(path) as opened:
        size = opened._one("SELECT sum(length(cells)) FROM ground", (), int)
    return 1000 * sum(spent) / count, size / count


def _shares(path, steps):
    """Each true place is looked up as a robot would: from the nearest picture, at its scale."""
    x, y = np.mgrid[0.05:_LENGTH_M:0.1, WALL_Y + 0.05 : FAR_KERB_Y : 0.1].reshape(2, -1)
    with Map(path) as opened:
        pictures, grid = opened.pictures(), opened.ground(opened.bounds.mean(0), _LENGTH_M)
    truth = [steps[picture.name].street_from_camera for picture in pictures]
    scale = _size([p.map_from_camera for p in pictures]) / _size(truth)
    places, found = np.c_[x, y, 0 * x], np.zeros(len(x), np.uint8)
    nearest = np.argmin([np.linalg.norm(places - pose.translation, axis=1) for pose in truth], 0)
    for k, (picture, pose) in enumerate(zip(pictures, truth, strict=True)):
        seen = scale * pose.inverse().apply(places[nearest == k])
        found[nearest == k] = grid.at(picture.map_from_camera.apply(seen))
    true = surface_at(x, y)
    return [
        np.mean(found[y > KERB_Y] == Surface.FOOTWAY),
        np.mean(found[true == "road"] == Surface.ROAD),
        np.mean(found[true == "sidewalk"] == Surface.FOOTWAY),
        np.mean(found[true == "crosswalk"] == Surface.CROSSWALK),
        np.mean(found[true == "road"] == Surface.CROSSWALK),
    ]


def _size(poses):
    return np.linalg.norm(np.std([pose.translation for pose in poses], axis=0))


class _Drive:
    """A map from a bag with odometry. Its reconstruction can be placed again with other errors."""

    def __init__(self, name, frames, truth, folder):
        self.name, self._truth, self._stamps = name, truth, np.array([f.stamp for f in frames])
        poses = Wheels().poses(truth)
        frames = (replace(f, odom_from_camera=p) for f, p in zip(frames, poses, strict=True))
        with mock.patch.object(posing, "place", self._keeping):
            bag = write_bag(folder / name, frames)
            self.summary = build_map([bag], folder / f"{name}.map", settings=_QUICK)

    def _keeping(self, bundle, models, evidence, rigid):
        self._structure, self._evidence = copy.deepcopy((bundle, models)), evidence
        self._keyframes = [np.abs(self._stamps - p.stamp).argmin() for p in evidence.pictures]
        return place(bundle, models, evidence, rigid=rigid)

    def placed(self, wheels, with_gps, seed):
        """The error of scale, the stated one, and whether a fault was named. None if refused."""
        bundle, models = copy.deepcopy(self._structure)
        placement = place(bundle, models, self._with_errors(wheels, with_gps, seed), rigid=False)
        if not placement.placed:
            return None
        placed = placement.placed[0]
        truth = (self._truth[self._keyframes[i]] for i in placed.pictures)
        error = abs(_size(map(bundle.pose, placed.pictures.tolist())) / _size(truth) - 1)
        named = any(re.match("The odometry was not|Odometry was left", n) for n in placed.notes)
        return error, placed.accuracy.scale_sigma, named

    def _with_errors(self, wheels, with_gps, seed):
        evidence, count = self._evidence, len(self._truth)
        errors = gps_errors(np.random.default_rng(seed), count, np.ptp(self._stamps) / count)
        readings, pictures = wheels and wheels.readings(self._truth, self._stamps, seed), []
        for picture, k in zip(evidence.pictures, self._keyframes, strict=True):
            point = evidence.frame.to_geo(self._truth[k].translation + _GPS_SIGMA_M * errors[k])
            fix = GpsFix(point, _GPS_SIGMA_M, picture.stamp)
            pictures.append(replace(picture, gps=fix if with_gps else None))
        odometry = [readings[k] for k in self._keyframes] if wheels else ()
        frame = evidence.frame if with_gps else None
        return replace(evidence, pictures=pictures, odometry=odometry, frame=frame, clocks={})


def _rendered_drive(folder):
    ride = {"height_m": _HEIGHT_M, "pitch_deg": _PITCH_DEG, "step_m": 0.5, "speed_m_s": 1.0}
    steps = make_walk(0, _LENGTH_M, **ride)
    truth = [step.street_from_camera for step in steps]
    return _Drive("rendered", list(film(Street(), steps)), truth, folder)


def _real_drive(name, pictures, folder):
    pictures = Walk(pictures).pictures
    local = LocalFrame(pictures[0].pose.point)
    truth = [local.to_local_pose(picture.pose) for picture in pictures]
    return _Drive(name, [picture.load(grey=True) for picture in pictures], truth, folder)


def _real_ground(drives, folder):
    """What a car drove over is road, and what someone walked over is mostly not."""
    inputs = InputSettings(camera=str(DATA / "walks" / "oxford.yaml"))
    pictures = sorted((DATA / "walks" / "oxford").iterdir())[::2]
    worn = replace(_QUICK, camera_height=1.7)
    summaries = {f"{drive.name}, by car": drive.summary for drive in drives}
    summaries["lund, on foot"] = build_map([DATA / "lund"], folder / "lund", settings=_QUICK)
    summaries["walks/oxford, on foot"] = build_map(pictures, folder / "oxford", inputs, worn)
    rows = []
    for name, summary in summaries.items():
        with Map(summary.path) as opened:
            track = np.array([p.map_from_camera.translation[:2] for p in opened.pictures()])
            grid = opened.ground(opened.bounds.mean(0), np.ptp(opened.bounds, axis=0).max() / 2 + 2)
            marked_m = sum(distances_along(path.points)[-1] for path in opened.paths())
        under = np.zeros_like(grid.cells)
        line = ((track - grid.origin) / grid.cell_m).astype(np.int32)
        cv2.polylines(under, [line], False, 1, round(_TRACK_M["by car" in name] / grid.cell_m))
        kinds = (
            [Surface.FOOTWAY],
            [Surface.TERRAIN],
            [Surface.ROAD, Surface.CROSSWALK],
            [Surface.OBSTACLE],
            [Surface.UNSEEN],
        )
        shares = (f"{np.isin(grid.cells[under > 0], kind).mean():.1%}" for kind in kinds)
        rows.append([name, *shares, f"{marked_m:.0f} of {distances_along(track)[-1]:.0f} m"])
    header = ["Recording", "Footway", "Terrain", "Road", "Obstacle", "Unseen", "Marked as a path"]
    print_table("The stored ground under real recordings' own tracks", header, rows)


def _scales(drives):
    rows = []
    for name, (with_gps, all_wheels) in _CASES.items():
        rows.append([name, len(all_wheels)])
        for drive in drives:
            tries = [drive.placed(wheels, with_gps, seed) for seed, wheels in enumerate(all_wheels)]
            if not (found := [one for one in tries if one]):
                rows[-1] += ["Refused", ""]
                continue
            errors, stated, named = np.transpose(found)
            refused = f"; {tries.count(None)} refused" if None in tries else ""
            rows[-1] += [
                f"{np.median(errors):.1%}, {errors.max():.1%} ({np.median(stated):.0%}){refused}",
                f"{(errors < 2 * stated).sum()}; {named.sum():.0f}",
            ]
    header = [
        title for drive in drives for title in (drive.name, "Within twice stated; fault named")
    ]
    title = "Error of a map's scale: median, worst (stated)"
    print_table(title, ["Evidence", "Maps", *header], rows)
