"""Giving each picture its lens, time and position, from its own tags and the user's files."""

import bisect
import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.sources.calibration import fit_camera, read_camera
from cbir_nav.sources.images import Header, read_header, read_image
from cbir_nav.sources.names import RowNames
from cbir_nav.sources.pictures.exif import Exif, exif_damage
from cbir_nav.sources.pictures.finding import Picture, Skipped, find_pictures
from cbir_nav.sources.pictures.spheres import SPHERE_TEST_SIDE, has_sphere_shape, looks_like_sphere
from cbir_nav.sources.pictures.xmp import Xmp
from cbir_nav.sources.positions.gps import read_gps
from cbir_nav.sources.positions.poses import PoseRow, read_poses
from cbir_nav.sources.settings import InputSettings
from cbir_nav.sources.text.values import format_time

_SAME_MOMENT_S = 0.02
_MOST_NAMED = 5

_log = logging.getLogger("cbir_nav")


@dataclass
class Entry:
    """A readable picture, and whether its clock's time zone is known."""

    picture: Picture
    zone_known: bool


class Catalogue:
    """Describes pictures under one set of settings."""

    def __init__(self, settings: InputSettings, poses: Path | None = None) -> None:
        self._settings, self._poses = settings, poses
        self._camera: Camera | None = None
        self._damaged: list[str] = []
        self._misfit, self._fitted = "", False

    def describe(self, inputs: Sequence[Path]) -> list[Entry | Skipped]:
        """Every picture in order, or why it cannot be used."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # They are counted and named below.
            items = [self._entry(name, path) for name, path in find_pictures(inputs)]
        if count := len(self._damaged):
            named = "; ".join(self._damaged[:_MOST_NAMED]) + "; …" * (count > _MOST_NAMED)
            _log.warning("Some tags of %d picture(s) are damaged and unread: %s", count, named)
        if self._misfit and not self._fitted:
            raise CbirNavError(f"{self._settings.camera}: {self._misfit}")
        entries = [item for item in items if isinstance(item, Entry)]
        if entries and self._settings.gps:
            self._add_gps(entries, Path(self._settings.gps))
        if entries and self._poses:
            _add_poses(entries, self._poses)
        return items

    def _entry(self, name: str, path: Path) -> Entry | Skipped:
        try:
            header = read_header(path)
            exif, damage = Exif(header, Xmp.beside(path)), exif_damage(path)
        except CbirNavError as error:
            return Skipped.because(name, error)
        self._damaged += [f"{name} ({damage})"] if damage else []
        if self._settings.camera and self._camera is None:
            self._camera = read_camera(Path(self._settings.camera), size=header.size)
        try:
            camera = self._lens(path, header, exif)
        except CbirNavError as error:
            return Skipped.because(name, error)
        stamp, zone_known = exif.time()
        offset_s = self._settings.clock_offset_s
        stamp = None if stamp is None else stamp + (offset_s or 0.0)
        try:
            fix, doubt = exif.fix(), ""
        except CbirNavError as error:
            fix, doubt = None, str(error)
        fix = fix and replace(fix, stamp=stamp)
        picture = Picture(path, name, camera, stamp, fix, no_fix=doubt)
        return Entry(picture, zone_known or offset_s is not None)

    def _lens(self, path: Path, header: Header, exif: Exif) -> Camera | None:
        projection = self._settings.projection
        sphere = None if projection == "perspective" else exif.panorama()
        if sphere or projection == "equirectangular":
            return sphere or Camera.panorama(*header.size)
        if self._settings.fov_deg:
            return Camera.from_fov(*header.size, self._settings.fov_deg)
        misfit = None
        if self._camera:
            try:
                camera = fit_camera(self._camera, header.size, header.quarters, header.mirrored)
                self._fitted = True
                return camera
            except CbirNavError as error:  # It may be from a second camera, with a lens in EXIF.
                misfit, self._misfit = error, str(error)
        may_be_sphere = projection == "auto" and has_sphere_shape(header.size)
        if may_be_sphere and looks_like_sphere(
            read_image(path, grey=True, max_side=SPHERE_TEST_SIDE)
        ):
            return Camera.panorama(*header.size)
        own = exif.camera()
        if misfit and own is None:
            raise misfit
        return own

    def _add_gps(self, entries: list[Entry], path: Path) -> None:
        log = read_gps(path)
        named = log.named([(entry.picture.name, entry.picture.path) for entry in entries])
        if not any(named):
            stamps = [entry.picture.stamp for entry in entries if entry.picture.stamp is not None]
            if not (stamps and log.stamps):
                lacking = "the pictures have" if log.stamps else "it has"
                raise CbirNavError(
                    f"{path} has no row for {entries[0].picture.name} or any other picture alone, "
                    f"and {lacking} no times to match by"
                )
            zone_known = all(e.zone_known for e in entries if e.picture.stamp is not None)
            log.check_clock(stamps, zone_known=zone_known)
        for entry, row in zip(entries, named, strict=True):
            stamp = row.stamp if row and row.stamp is not None else entry.picture.stamp
            fix = row or log.at(stamp)
            if fix:
                doubt = ""
            elif stamp is None or not log.stamps:
                doubt = f"{path.name} has no row for it"
            else:
                doubt = f"taken at {format_time(stamp)}, outside the track in {path.name}"
            entry.picture = replace(entry.picture, stamp=stamp, gps=fix, no_fix=doubt)


def _add_poses(entries: list[Entry], path: Path) -> None:
    rows = read_poses(path)
    pictures = [(entry.picture.name, entry.picture.path) for entry in entries]
    named = RowNames(row.image for row in rows).match(pictures)
    unnamed = {row.time: row for row in rows if row.time is not None and not row.image}
    times = sorted(unnamed)

    def at(stamp: float | None) -> PoseRow | None:
        if stamp is None:
            return None
        index = bisect.bisect_left(times, stamp - _SAME_MOMENT_S)
        near = [time for time in times[index : index + 8] if time <= stamp + _SAME_MOMENT_S]
        return unnamed[min(near, key=lambda time: abs(time - stamp))] if near else None

    for entry, index in zip(entries, named, strict=True):
        if row := at(entry.picture.stamp) if index is None else rows[index]:
            stamp = entry.picture.stamp if row.time is None else row.time
            entry.picture = replace(entry.picture, stamp=stamp, pose=row.pose, no_fix="")
    if not any(entry.picture.pose for entry in entries):
        raise CbirNavError(f"{path} has no row for {pictures[0][0]} or any other picture")
