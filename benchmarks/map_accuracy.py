"""Maps from GPS alone against the truth: beside COLMAP, under many GPS errors, and round loops.

More stretches are cut from KITTI odometry 00 if `CBIR_NAV_KITTI` names its `dataset` folder.
"""

import math
import os
import tempfile
import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from benchmarks.common import DATA, print_table
from cbir_nav.geometry.geodesy import LocalFrame
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.mapping import colmap
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import STREET_FRAME, Street, film
from cbir_nav.simulation.street.walk import gps_errors, out_and_back, oval, steps_through
from cbir_nav.sources.inputs import InputSettings, list_pictures
from cbir_nav.sources.positions.poses import PoseRow, write_poses
from cbir_nav.sources.text.tables import write_table
from cbir_nav.store.map import Map

_STRETCHES = (20, 320), (150, 450), (300, 600), (400, 700), (1400, 1700), (61, 461), (1252, 1652)
_GPS_SIGMA_M, _GPS_SEEDS, _STREET_SEEDS = 3.0, 20, 10
_QUICK = MapSettings(looks=False)


@dataclass
class Drive:
    """A folder of pictures with true poses, and GPS that is the truth plus a wandering error."""

    name: str
    folder: Path
    settings: InputSettings
    poses: Path

    @cached_property
    def pictures(self):
        return list_pictures([self.folder], self.settings, poses=self.poses)[0]

    def with_gps(self, path, seed):
        """With other errors, whose stated accuracy is their true one."""
        found, _ = list_pictures([self.folder], replace(self.settings, gps=None), poses=self.poses)
        interval_s = (found[-1].stamp - found[0].stamp) / (len(found) - 1)
        errors = _GPS_SIGMA_M * gps_errors(np.random.default_rng(seed), len(found), interval_s)
        local = LocalFrame(found[0].pose.point)
        points = local.to_geodetic(local.to_local([p.pose.point for p in found]) + errors)
        rows = [[p.name, p.stamp, *at, _GPS_SIGMA_M] for p, at in zip(found, points, strict=True)]
        write_table(
            path, ("image", "time", "latitude", "longitude", "altitude", "accuracy_m"), rows
        )
        return replace(self, settings=replace(self.settings, gps=str(path)))

    def compare(self, path):
        """The map's, the true and the GPS's positions (n, 3) of the pictures in a map."""
        known = {picture.name: picture for picture in self.pictures}
        with Map(path) as opened:
            stored = opened.pictures()
            truth = opened.frame.to_local([known[p.name].pose.point for p in stored])
            gps = opened.frame.to_local([known[p.name].gps.point for p in stored])
        return np.array([picture.map_from_camera.translation for picture in stored]), truth, gps


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        drives = [*_given_drives(), *_cut_drives(folder)]
        _against_colmap(drives, folder)
        _stated_errors(drives, folder)
        _from_the_height(drives, folder)
        _rendered_loops(folder)
        _real_loop(folder)


def _given_drives():
    corners, street = DATA / "street-corners", DATA / "street-drive"
    for name, pictures, side in (
        ("street-corners", corners / "images", f"{corners}/"),
        ("first-pass", street / "first-pass", f"{street}/first-pass-"),
    ):
        settings = InputSettings(
            camera=str(pictures.with_name("camera.yaml")), gps=f"{side}gps.csv"
        )
        yield Drive(name, pictures, settings, Path(f"{side}poses.csv"))


def _cut_drives(folder):
    """Every third frame, as in street-corners."""
    if not (kitti := os.environ.get("CBIR_NAV_KITTI")):
        return
    poses = np.loadtxt(f"{kitti}/poses/00.txt").reshape(-1, 3, 4)
    stamps = 1.7e9 + np.loadtxt(f"{kitti}/sequences/00/times.txt")
    settings = InputSettings(camera=str(DATA / "street-corners" / "camera.yaml"))
    for start, end in _STRETCHES:
        (own := folder / f"frames {start}-{end - 1}").mkdir()
        rows = []
        for k in range(start, end, 3):
            image = cv2.imread(f"{kitti}/sequences/00/image_0/{k:06d}.png", cv2.IMREAD_GRAYSCALE)
            cv2.imwrite(str(own / f"{k:04d}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 80])
            pose = BODY_FROM_OPTICAL @ Pose(poses[k, :, :3], poses[k, :, 3])
            rows.append(PoseRow(f"{k:04d}.jpg", stamps[k], STREET_FRAME.to_geo_pose(pose)))
        write_poses(own / "poses.csv", rows)
        yield Drive(own.name, own, settings, own / "poses.csv").with_gps(own / "gps.csv", start)


def _timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def _colmap_pipeline(pictures, folder):
    """SIFT, sequential matching over five, and the global mapper."""
    pycolmap, one = colmap.library(), {"num_threads": 1}
    folder.mkdir(parents=True)
    database, images, lens = folder / "database.db", pictures[0].path.parent, {}
    if (camera := pictures[0].camera).calibrated:
        parameters = ",".join(map(str, colmap.to_colmap(camera).params))
        lens = {"camera_model": "PINHOLE", "camera_params": parameters}
    names = [picture.name for picture in pictures]
    pycolmap.extract_features(
        database, images, names, camera_mode="SINGLE", reader_options=lens, extraction_options=one
    )
    pycolmap.match_sequential(database, one, {"overlap": 5, "quadratic_overlap": False, **one})
    return pycolmap.global_mapping(database, images, folder, one)


def _colmap_shapes(pictures, by_global, folder):
    """The global mapper's, and that of the slower incremental one, which tears less often."""
    mapper, shapes = colmap.library().incremental_mapping, []
    by_incremental = mapper(
        folder / "database.db", pictures[0].path.parent, folder, {"num_threads": 1}
    )
    for models in by_global, by_incremental:
        largest = max(models.values(), key=lambda model: model.num_reg_images())
        found = {i.name: i.projection_center() for i in largest.images.values() if i.has_pose}
        shape_m = _named_shape(found, pictures)[0]
        shapes.append(f"{shape_m:.2f}" + f" ({len(found)} posed)" * (len(found) < len(pictures)))
    return shapes


def _named_shape(found, pictures):
    posed = [picture for picture in pictures if picture.name in found]
    truth = LocalFrame(posed[0].pose.point).to_local([picture.pose.point for picture in posed])
    return _shape(np.array([found[picture.name] for picture in posed]), truth)


def _shape(found, truth):
    """The mean distance that is left after the best similarity, and the map's scale."""
    rigid, scale = cv2.estimateAffine3D(found, truth, force_rotation=True)
    moved = scale * found @ rigid[:, :3].T + rigid[:, 3]
    return np.linalg.norm(moved - truth, axis=1).mean(), 1 / scale


def _level_m(found, truth):
    return np.linalg.norm((found - truth)[:, :2], axis=1).mean()


def _against_colmap(drives, folder):
    lund = Drive("lund", DATA / "lund", InputSettings(), None)
    build_map([lund.folder], folder / "warm")  # Loads the networks and the compiled loops.
    rows = []
    for drive in [*drives, lund]:
        summary, ours_s = _timed(build_map, [drive.folder], folder / "map", drive.settings)
        theirs, theirs_s = _timed(
            _colmap_pipeline, drive.pictures, own := folder / drive.name / "c"
        )
        row = [
            drive.name,
            f"{len(summary.used)} of {len(drive.pictures)} in {summary.pieces}",
            "",
            "",
        ]
        if drive.poses:
            found, truth, gps = drive.compare(summary.path)
            shapes = f"{_shape(found, truth)[0]:.2f}", *_colmap_shapes(drive.pictures, theirs, own)
            row[2:] = "; ".join(shapes), f"{_level_m(found, truth):.2f}; {_level_m(gps, truth):.2f}"
        size_kb = summary.path.stat().st_size / 1000 / len(summary.used)
        times = f"{ours_s:.1f}; {theirs_s:.0f}", f"{theirs_s / ours_s:.1f}"
        rows.append([*row, *times, f"{size_kb:.0f}"])
    header = [
        "Set",
        "Posed, in pieces",
        "Shape, m; COLMAP global; incremental",
        "On the Earth, m; its GPS",
    ]
    header += ["Seconds; COLMAP", "Times as fast", "kB a picture"]
    print_table("Maps from GPS alone, one thread", header, rows)


def _stated_errors(drives, folder):
    rows = []
    for drive in drives:
        found = []
        with mock.patch("cbir_nav.mapping.workspace.shutil"):  # Keypoints and matches are kept.
            for seed in range(_GPS_SEEDS):
                noisy = drive.with_gps(folder / "gps.csv", seed)
                summary = build_map([drive.folder], folder / "seeds", noisy.settings, _QUICK)
                ours, truth, gps = noisy.compare(summary.path)
                error_m = math.sqrt(np.mean((ours - truth)[:, :2] ** 2))
                found.append(
                    [
                        error_m < 2 * summary.earth_sigma_m,
                        abs(_shape(ours, truth)[1] - 1) < 2 * summary.scale_sigma,
                        _level_m(ours, truth) <= _level_m(gps, truth),
                        summary.pieces == 1 and not summary.left_out,
                        error_m / summary.earth_sigma_m,
                    ]
                )
        counts = np.sum(found, axis=0)[:4].astype(int)
        rows.append([drive.name, *counts, f"{np.median(found, axis=0)[4]:.2f}"])
    header = ["Set", "Error within twice the stated", "Scale within twice the stated"]
    header += ["No worse than its GPS", "One whole piece", "Median error over stated"]
    print_table(f"Of {_GPS_SEEDS} maps, each with another GPS error", header, rows)


def _from_the_height(drives, folder):
    rows, settings = [], replace(_QUICK, camera_height=1.65)
    for drive in drives:
        summary = build_map(
            [drive.folder], folder / "map", replace(drive.settings, gps=None), settings
        )
        with Map(summary.path) as opened:
            found = {p.name: p.map_from_camera.translation for p in opened.pictures()}
        shape_m, scale = _named_shape(found, drive.pictures)
        stated = f"{summary.scale_sigma:.0%}"
        rows.append([drive.name, len(found), f"{shape_m:.2f}", f"{scale - 1:+.1%}", stated])
    header = ["Set", "Posed", "Shape, m", "Error of scale", "Stated"]
    print_table("Maps with no GPS, from a camera height of 1.65 m", header, rows)


def _rendered_loops(folder):
    rows = []
    for name, route in ("Out and back", out_and_back), ("An oval", oval):
        worst_m, whole = [], 0
        for seed in range(_STREET_SEEDS):
            steps = steps_through(route(seed), gps_sigma_m=0, stated_sigma_m=_GPS_SIGMA_M)
            walk = save_walk(folder / f"{name}{seed}", steps, film(Street(seed), steps))
            summary = build_map([walk.pictures], folder / "map", walk.settings, _QUICK)
            found, truth, _ = Drive(name, walk.pictures, walk.settings, walk.poses).compare(
                summary.path
            )
            worst_m.append(np.linalg.norm(found - truth, axis=1).max())
            whole += summary.pieces == 1 and not summary.left_out
        rows.append([name, whole, f"{np.median(worst_m):.2f} m", f"{max(worst_m):.2f} m"])
    header = ["Route", "One whole piece", "Worst picture, median street", "Worst street"]
    print_table(f"{_STREET_SEEDS} rendered streets, with exact fixes that claim 3 m", header, rows)


def _real_loop(folder):
    walks = DATA / "walks"
    inputs = InputSettings(camera=str(walks / "oxford.yaml"))
    summary = build_map([walks / "oxford"], folder / "map", inputs, MapSettings(camera_height=1.7))
    print("\n### walks/oxford, with no GPS\n")
    print(*str(summary).replace(f"{summary.path}: ", "").splitlines(), sep="  \n")
