"""Keypoints and matches made up from points beside a path: mapping's geometry with no pictures."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.pairs import Pair
from cbir_nav.mapping.placing.evidence import Evidence
from cbir_nav.mapping.placing.placement import place
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.sfm.structure import recover
from cbir_nav.mapping.sfm.tracks import AllKeypoints
from cbir_nav.simulation.street import CAMERA, STREET_FRAME, camera_pose
from cbir_nav.simulation.street.walk import gps_errors
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.pictures.finding import Picture

INTERVAL_S = 1.5


def route(*legs, step_m=2.0, radius_m=2.0):
    """Poses along legs of (metres, then degrees turned left, in steps of 15)."""
    x, y, yaw, poses = 0.0, 0.0, 0.0, []
    for length_m, turn_deg in legs:
        moves = [(step_m, 0)] * round(length_m / step_m)
        moves += [(radius_m * math.radians(15), math.copysign(15, turn_deg))] * (
            abs(turn_deg) // 15
        )
        for ahead_m, turned_deg in moves:
            poses.append(camera_pose(x, y, yaw_deg=yaw, pitch_deg=math.sin(len(poses))))
            yaw += turned_deg
            x, y = (
                x + ahead_m * math.cos(math.radians(yaw)),
                y + ahead_m * math.sin(math.radians(yaw)),
            )
    return poses


@dataclass
class Scene:
    """`pixel_error` is added to each keypoint in proportion to its x: a lens that no model fits."""

    poses: list[Pose]
    camera: object = CAMERA
    seed: int = 0
    pixel_error: float = 0.0

    def __post_init__(self):
        rng, self.truth = (
            np.random.default_rng(self.seed),
            np.array([p.translation for p in self.poses]),
        )
        low, high = self.truth.min(0) - 22, self.truth.max(0) + 22
        points = rng.uniform((*low[:2], 0), (*high[:2], 6), (round(np.prod((high - low)[:2])), 3))
        points[::3, 2] = 0
        self.ids, self.parts = [], []
        for pose in self.poses:
            seen = pose.inverse().apply(points)
            pixels, ranges = self.camera.project(seen), np.linalg.norm(seen, axis=1)
            own = np.flatnonzero(self.camera.contains(pixels, 3) & (ranges > 2) & (ranges < 20))
            pixels = pixels[own] + rng.normal(0, 0.3, (len(own), 2))
            pixels[:, 0] += self.pixel_error * (pixels[:, 0] / self.camera.width - 0.5) ** 2
            self.ids.append(own)
            self.parts.append((pixels.astype(np.float32), np.full(len(own), 0.5, np.float32)))
        self.pairs = [
            p
            for ends in itertools.combinations(range(len(self.poses)), 2)
            if (p := self.pair(*ends))
        ]

    def pair(self, first, second):
        _, *own = np.intersect1d(self.ids[first], self.ids[second], return_indices=True)
        between = self.poses[second].inverse() @ self.poses[first]
        if len(own[0]) < 30 or between.angle > 0.7 or np.linalg.norm(between.translation) > 6.5:
            return None
        length = np.linalg.norm(between.translation)
        unit = Pose(between.rotation, between.translation / length if length else np.eye(3)[0])
        return Pair(first, second, np.column_stack(own), np.ones(len(own[0]), np.float32), unit)

    def recover(self, stated=None, walks=None):
        count = len(self.poses)
        bundle = Bundle(AllKeypoints.of(self.parts), [stated or self.camera] * count)
        walks = np.zeros(count, int) if walks is None else walks
        return recover(bundle, lambda _: self.pairs, walks, lambda _: lambda *_: True)

    def fixes(self, seed, sigma_m=3.0):
        return self.truth + sigma_m * gps_errors(
            np.random.default_rng(seed), len(self.truth), INTERVAL_S
        )

    def place(self, structure, fixes, walks=None, claimed_m=3.0, **more):
        """With fixes (n, 3) or None."""
        pictures = [
            Picture(
                Path(),
                "",
                self.camera,
                1e9 + INTERVAL_S * k,
                None if fixes is None else GpsFix(STREET_FRAME.to_geo(fixes[k]), claimed_m),
            )
            for k in range(len(self.poses))
        ]
        walks = np.zeros(len(pictures), int) if walks is None else walks
        edges, frame = [np.empty((0, 3))] * len(pictures), None if fixes is None else STREET_FRAME
        evidence = Evidence(pictures, walks, edges, frame, **more)
        return place(structure.bundle, structure.models, evidence, rigid=False)
