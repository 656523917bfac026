"""The localization stage."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.candidates import Area, gps_area
from cbir_nav.localization.resection import Resection
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.localization.search import (
    AMBIGUOUS,
    QUICK,
    ROLLED,
    THOROUGH,
    Effort,
    Placed,
    rematch,
    search,
)
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.localization.tracking import Track
from cbir_nav.localization.verdict import doubt
from cbir_nav.localization.view import View
from cbir_nav.sources.frame import Frame
from cbir_nav.store.map import Map
from cbir_nav.store.surroundings import Surroundings

Attempt = tuple[Sequence[int], Effort]

_DEFAULTS = LocalizationSettings()
_FAR_M = 1000.0  # A fix may be wrong by a street or two, but not by this much.
_CONVINCING = 3  # Times `min_inliers`. With fewer, a quick search is repeated thoroughly.
_PICTURES_A_FRAME = 300  # A sequence searches a larger map in turns, to keep its frame rate.
_LONGEST_GAP_S = 1.0
_HINT_FRAMES = 30
_SURROUNDINGS_M = 40.0


class Localizer:
    """Finds a camera in a map: `locate` for a picture on its own, `follow` for a sequence."""

    def __init__(self, map_path: Path | str, settings: LocalizationSettings = _DEFAULTS) -> None:
        self.settings = settings
        self._open(Path(map_path))
        self.reset()

    def __enter__(self) -> Localizer:
        return self

    def __exit__(self, *error: object) -> None:
        self.map.close()

    def reset(self) -> None:
        """Forget the sequence so far."""
        self._track: Track | None = None
        self._hint: Area | None = None
        self._stamp: float | None = None
        self._searches = 0

    def hint(self, xy: ArrayLike, sigma_m: float) -> None:
        """Make the next frames look here first. A hint is never itself taken for the pose."""
        self._hint, self._searches = Area(np.append(np.asarray(xy)[:2], 0.0), 3 * sigma_m), 0

    def locate(self, frame: Frame, *, everywhere: bool = True) -> Fix | NoFix:
        """The camera's pose from this picture alone, or the reason that there is none.

        Without `everywhere`, only an upright camera near its GPS fix is looked for.
        """
        area = gps_area(frame, self.map, self.settings.max_speed)
        view = self._view(frame, area)
        if isinstance(view, NoFix):
            return view
        found = self._search(view, self._attempts(area)[: None if everywhere else 2])
        return (
            found
            if isinstance(found, NoFix)
            else self._fix("fix", view, found.resection, found.piece)
        )

    def follow(self, frame: Frame) -> Fix | NoFix:
        """The camera's pose in the next frame of a sequence, or the reason that there is none."""
        area = gps_area(frame, self.map, self.settings.max_speed)
        view = self._view(frame, area)
        track, self._track = self._continuing(frame), None
        if isinstance(view, NoFix):
            return view
        if track and (track := self._followed(track, view)):
            return self._keep("tracked", view, track)
        found = self._search(view, self._next_attempts(area))
        if isinstance(found, NoFix):
            return found
        return self._keep("fix", view, Track.start(view, found.resection, found.piece, Pose()))

    def surroundings(self, fix: Fix) -> Surroundings:
        """What the map knows of the place where the camera is."""
        position = fix.map_from_camera.translation
        if np.linalg.norm(position - self._nearby[0]) > _SURROUNDINGS_M / 8:
            self._nearby = position, self.map.points_near(position, _SURROUNDINGS_M)
        return Surroundings(fix.map_from_camera, fix.sigma_m, self._landmarks, self._nearby[1])

    def _open(self, path: Path) -> None:
        self.map = Map(path)
        self._landmarks = tuple(self.map.landmarks())
        self._nearby = np.full(3, math.inf), np.empty((0, 3))

    def _view(self, frame: Frame, area: Area | None) -> View | NoFix:
        if frame.camera is None:
            return NoFix("there is no calibration for this camera, and a lens is never guessed")
        if area and (distance_m := area.distance_from(self.map)) > _FAR_M + area.radius_m:
            return NoFix(f"the GPS fix is {distance_m / 1000:.1f} km from the map")
        return View(frame.grey, self._lens(frame.camera), self.map.features)

    def _lens(self, camera: Camera) -> Camera:
        """What the map found out about a lens that only EXIF describes."""
        for stated, found in self.map.lenses.items():
            same = np.allclose(stated.resized(*camera.size).matrix, camera.matrix, rtol=2e-3)
            if same and not camera.calibrated:
                return found.resized(*camera.size)
        return camera

    def _continuing(self, frame: Frame) -> Track | None:
        """The track, unless time has jumped or the map has been added to."""
        last, self._stamp = self._stamp, frame.stamp
        if last is not None and frame.stamp is not None and frame.stamp < last:
            self.reset()
        if self.map.was_replaced():
            earlier = self.map.frame.origin
            self._open(self.map.path)
            if self.map.frame.origin != earlier:
                self.reset()
            return None
        gap_s = 0.0 if last is None or frame.stamp is None else frame.stamp - last
        return self._track if gap_s <= _LONGEST_GAP_S else None

    def _followed(self, track: Track, view: View) -> Track | None:
        """Flow, tied to the map's descriptors again whenever it is due."""
        moved = track.followed(view)
        if moved is None:
            return None
        if moved.needs_rematch or doubt(moved.resection, self.settings):
            keypoints = view.keypoints(QUICK.keypoints, moved.roll_deg)
            found = rematch(keypoints, view, self.map, moved.resection, moved.piece, QUICK.pictures)
            if found and not doubt(found, self.settings):
                return Track.start(view, found, moved.piece, moved.motion)
        return None if moved.is_spent or doubt(moved.resection, self.settings) else moved

    def _attempts(self, area: Area | None) -> list[Attempt]:
        """Cheap and likely first: near the fix, then everywhere, then with the camera rolled."""
        everywhere = range(1, self.map.picture_count + 1)
        near = (area and area.pictures(self.map)) or everywhere
        wider = [(everywhere, THOROUGH)] if len(near) < len(everywhere) else []
        return [(near, QUICK), (near, THOROUGH), *wider, *((near, effort) for effort in ROLLED)]

    def _next_attempts(self, area: Area | None) -> list[Attempt]:
        """A frame's share of the attempts: the quick one, and each of the others in its turn."""
        turn, self._searches = self._searches, self._searches + 1
        hinted = self._hint if turn < _HINT_FRAMES and turn % 3 < 2 else None
        quick, thorough, *others = self._attempts(hinted or area)
        slow, slow_turn = thorough, turn // 2
        if turn % 2:
            slow, slow_turn = others[slow_turn % len(others)], slow_turn // len(others)
        return [_share(quick, turn), _share(slow, slow_turn)]

    def _search(self, view: View, attempts: Iterable[Attempt]) -> Placed | NoFix:
        best: Placed | None = None
        refusal: NoFix | None = None
        for candidates, effort in attempts:
            found = search(view, self.map, candidates, effort, self.settings)
            if isinstance(found, NoFix):
                if found.reason == AMBIGUOUS:
                    return found
                refusal = found if refusal is None or effort is THOROUGH else refusal
            elif best is None or len(found.resection.inliers) > len(best.resection.inliers):
                best = found
            enough = _CONVINCING * self.settings.min_inliers if effort is QUICK else 0
            if best and len(best.resection.inliers) >= enough:
                break
        return best or refusal or NoFix("the map has no pictures")

    def _keep(self, status: Literal["fix", "tracked"], view: View, track: Track) -> Fix:
        self._track = track
        self.hint(track.resection.map_from_camera.translation, 3.0)
        return self._fix(status, view, track.resection, track.piece)

    def _fix(
        self, status: Literal["fix", "tracked"], view: View, resection: Resection, piece: int
    ) -> Fix:
        pose, seen = resection.map_from_camera, resection.inliers
        return Fix(
            status,
            pose,
            self.map.frame.to_geo_pose(pose),
            resection.covariance,
            self.map.earth_sigmas_m[piece],
            view.to_frame(seen.pixels),
            seen.points.positions,
            piece,
        )


def _share(attempt: Attempt, turn: int) -> Attempt:
    candidates, effort = attempt
    start = turn % math.ceil(len(candidates) / _PICTURES_A_FRAME) * _PICTURES_A_FRAME
    return candidates[start : start + _PICTURES_A_FRAME], effort
