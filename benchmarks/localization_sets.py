"""The public sets with true poses, as the localization and mapping benchmarks use them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.common import DATA
from cbir_nav.features.keypoints import working_side
from cbir_nav.geometry.geodesy import distance_m
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.sources.inputs import InputSettings, list_pictures

_WRONG_M, _WRONG_SIGMAS = 2.0, 5
_TRUTH_SIGMA_M = 0.03


@dataclass(frozen=True)
class Walk:
    """Some of the pictures in a folder that has camera, GPS and poses files beside it."""

    folder: str
    keep: object = lambda index: True
    gps: str = "gps"

    def file(self, ending):
        beside = DATA / f"{self.folder}-{ending}.csv"
        return beside if beside.exists() else beside.with_name(f"{ending}.csv")

    @property
    def settings(self):
        camera = (DATA / self.folder).with_name("camera.yaml")
        return InputSettings(camera=str(camera), gps=str(self.file(self.gps)))

    @cached_property
    def pictures(self):
        found, _ = list_pictures([DATA / self.folder], self.settings, poses=self.file("poses"))
        return [picture for index, picture in enumerate(found) if self.keep(index)]

    def build(self, out, *, known=True, **settings):
        paths, poses = [p.path for p in self.pictures], self.file("poses") if known else None
        return build_map(paths, out, self.settings, MapSettings(**settings), poses=poses)


CASTLE, CASTLE_QUERIES = Walk("castle/database"), Walk("castle/queries")
FIRST_PASS = Walk("street-drive/first-pass")
FOURTHS = Walk("street-drive/first-pass", lambda index: index % 4 == 0)
BETWEEN = Walk("street-drive/first-pass", lambda index: index % 4 != 0)
SECOND_PASS = Walk("street-drive/second-pass")
ELSEWHERE = Walk("street-drive/elsewhere", gps="lying-gps")
SHARED_STREET = slice(20, 81)  # Frames 1570 to 1630 of the second pass.


def load(picture):
    """The frame as `cbir-nav localize` decodes it."""
    return picture.load(grey=True, max_side=working_side(picture.camera))


def offsets(results, pictures, frame):
    """From the truth to each result, a `Fix` or a position, as rows. NaN where there is none."""
    found = [r.map_from_camera.translation if isinstance(r, Fix) else r for r in results]
    found = [at if isinstance(at, np.ndarray) else np.full(3, np.nan) for at in found]
    return np.array(found) - frame.to_local([picture.pose.point for picture in pictures])


def is_wrong(fix, truth):
    """From another place (`truth` is None), or off by over 2 m or five of its own sigmas."""
    limit_m = min(_WRONG_M, _WRONG_SIGMAS * np.hypot(fix.sigma_m, _TRUTH_SIGMA_M))
    return truth is None or distance_m(fix.geo.point, truth) > limit_m


def lengths(rows):
    """Infinite where there is no pose."""
    return np.nan_to_num(np.linalg.norm(rows, axis=1), nan=np.inf)


def inside_ellipse(fixes, rows):
    """Whether each level error lies in the 95% ellipse that its fix reported."""
    return [
        row[:2] @ np.linalg.solve(fix.covariance[:2, :2], row[:2]) < 5.991
        for fix, row in zip(fixes, rows, strict=True)
        if isinstance(fix, Fix)
    ]
