"""The public sets with true poses, as the localization and mapping benchmarks use them."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from benchmarks.common import DATA
from cbir_nav.features.keypoints import working_side
from cbir_nav.geometry.geodesy import distance_m
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street.walk import steps_through
from cbir_nav.sources.calibration import write_camera
from cbir_nav.sources.inputs import InputSettings, list_pictures
from cbir_nav.store.map import Map

_WRONG_M, _WRONG_SIGMAS = 2.0, 5
_TRUTH_SIGMA_M = 0.03


@dataclass(frozen=True)
class Walk:
    """Some of the pictures in a folder that has camera, GPS and poses files beside it.

    The folder is below `DATA`, unless its path is absolute.
    """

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


def halves(folder):
    """A walk's even pictures, to be mapped, and its odd ones, to be placed."""
    return Walk(folder, lambda index: index % 2 == 0), Walk(folder, lambda index: index % 2 == 1)


def surveyed_oxford(folder):
    """Lay `walks/oxford` out as a set with poses and GPS, and return its pictures' folder.

    It has neither. The poses are from one bundle adjustment of all its frames, scaled by the
    camera's height. The GPS is simulated from them, as it is for the other sets.
    """
    source, camera = DATA / "walks" / "oxford", DATA / "walks" / "oxford.yaml"
    plain = MapSettings(camera_height=1.7, looks=False, paths=False, anonymize=False)
    build_map([source], folder / "survey", InputSettings(camera=str(camera)), plain)
    with Map(folder / "survey") as survey:
        pictures = sorted(survey.pictures(), key=lambda picture: picture.name)
    poses = [picture.map_from_camera for picture in pictures]
    steps = steps_through(poses, interval_s=0.5, stated_sigma_m=5.0)
    steps = [replace(step, name=p.name) for step, p in zip(steps, pictures, strict=True)]
    saved = save_walk(folder / "oxford", steps, [])
    write_camera(saved.camera, pictures[0].camera)
    saved.pictures.mkdir(exist_ok=True)
    for picture in pictures:
        shutil.copyfile(picture.path, saved.pictures / picture.name)
    return str(saved.pictures)


def load(picture):
    """The frame as `cbir-nav localize` decodes it."""
    return picture.load(grey=True, max_side=working_side(picture.camera))


def ours(path, method="locate"):
    """A function that decodes a picture and gives it to that method of a new localizer."""
    find = getattr(Localizer(path), method)
    return lambda picture: find(load(picture))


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
