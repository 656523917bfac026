"""The localization stage."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.jit import compile_ahead
from cbir_nav.localization.candidates import Area, gps_area
from cbir_nav.localization.carrying.carrier import Carried, Carrier
from cbir_nav.localization.carrying.continuity import Continuity
from cbir_nav.localization.carrying.history import PlacedFrame
from cbir_nav.localization.consensus import resect
from cbir_nav.localization.dense_search import DenseSearch
from cbir_nav.localization.lens_estimate import LensEstimate
from cbir_nav.localization.lens_filter import LensFilter, focal_sigma_of
from cbir_nav.localization.place_recognition import PlaceRecognizer
from cbir_nav.localization.query_image import QueryImage
from cbir_nav.localization.resection import Correspondences, Resection
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.localization.search import (
    FINAL,
    QUICK,
    THOROUGH,
    Effort,
    Placed,
    rematch,
    rolled,
    search,
    sharpened,
)
from cbir_nav.localization.self_calibration import SelfCalibration
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.localization.tracking import TrackingState
from cbir_nav.localization.validation import rejection
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import decode_image
from cbir_nav.store.map import Map
from cbir_nav.store.surroundings import Surroundings
from cbir_nav.store.walked_ground import walked_discs

Attempt = tuple[Sequence[int], Effort]

_DEFAULTS = LocalizationSettings()
_FAR_M = 1000.0  # A fix may be wrong by a street or two, but not by this much.
_CONVINCING = 3  # Times `min_inliers`. With fewer, a quick search is repeated thoroughly.
_FEW_PICTURES = 200  # Among more, place recognition chooses which to match.
_TURNS = 8  # While lost, a sequence spreads the slow attempts over this many frames.
_LONGEST_GAP_S = 1.0
_HINT_FRAMES = 30
_BRIEF_LOSS = 16  # Frames. Not worth the network for place recognition.
_DENSE_EVERY_S = 0.35
_VAGUE_TRACK_M = 0.05
_SURROUNDINGS_M = 40.0


class Localizer:
    """Finds a camera in a map: `locate` for a picture on its own, `follow` for a sequence."""

    _nearby: tuple[np.ndarray, np.ndarray, np.ndarray]
    """Where the map points round the camera were last gathered, those points, and `walked`."""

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
        self._lens: LensFilter | None = None
        self.drop_track()

    def drop_track(self) -> None:
        """Forget where the camera is, but not what has been learnt of its lens."""
        self._track: TrackingState | None = None
        self._hint: Area | None = None
        self._stamp: float | None = None
        self._searches = 0
        self._place: Area | None = None
        self._continuity, self._since_dense_s = Continuity(self.settings), math.inf

    @property
    def lens(self) -> LensEstimate | None:
        """What the sequence has shown of the camera's lens. None until its first pose."""
        return self._lens.estimate if self._lens else None

    @property
    def solved_camera(self) -> Camera | None:
        """The lens for other stages, once it is sure, if the frames state none or a wrong one."""
        return self._lens.solved if self._lens else None

    @property
    def lens_remark(self) -> str:
        """What the sequence has confirmed about a missing or wrong lens, in one line."""
        return self._lens.remark if self._lens else ""

    def with_lens(self, frame: Frame) -> Frame:
        """The frame that was just followed, with the solved lens if the stated one is wrong."""
        return replace(frame, camera=self.solved_camera) if self.solved_camera else frame

    def hint(self, xy: ArrayLike, sigma_m: float) -> None:
        """Make the next frames look here first. A hint is never itself taken for the pose."""
        self._hint, self._searches = Area(np.append(np.asarray(xy)[:2], 0.0), 3 * sigma_m), 0

    def locate(self, frame: Frame, *, everywhere: bool = True) -> Fix | NoFix:
        """The camera's pose from this picture alone, or the reason that there is none.

        Without `everywhere`, only an upright camera near its GPS fix is looked for.
        """
        area = gps_area(frame, self.map, self.settings.max_speed)
        lens = LensFilter(frame, self.map, self._focal_sigma, moving=False)
        view = self._view(frame, area, lens)
        if isinstance(view, NoFix):
            return view
        attempts = itertools.islice(self._attempts(view, area), None if everywhere else 2)
        found = self._search(view, area, attempts)
        if isinstance(found, NoFix) and found.reason not in FINAL:
            found = self._dense.search(view, area, None) or found
        if isinstance(found, NoFix):
            return self._coarse(found, self._places.place(view) if everywhere else None, area)
        return self._fix("fix", view, found.resection, found.submap, lens)

    def follow(self, frame: Frame, *, coarse: bool = True) -> Fix | NoFix:
        """The camera's pose in the next frame of a sequence, or the reason that there is none.

        With `coarse`, a sequence that stays lost is told the place, if that is recognised.
        """
        elapsed_s = self._advance(frame)  # First, as it may open a newer map.
        if not (self._lens and self._lens.serves(frame)):
            self._lens = LensFilter(frame, self.map, self._focal_sigma, moving=True)
            self._lose_hold()
        track, self._track = self._track, None
        area = gps_area(frame, self.map, self.settings.max_speed)
        view = self._view(frame, area, self._lens)
        if isinstance(view, NoFix):
            self._lose_hold()
            return view
        if track and (moved := self._followed(track, view, elapsed_s)):
            return self._keep("tracked", view, frame, moved)
        turn, self._searches = self._searches, self._searches + 1
        is_near = turn < _HINT_FRAMES or self._continuity.expected
        hinted = self._hint if is_near and turn % 3 < 2 else None
        found = self._search(view, hinted or area, self._attempts(view, hinted or area, turn))
        if isinstance(found, NoFix) and found.reason not in FINAL and self._is_dense_due(turn):
            self._since_dense_s = 0.0
            found = self._dense.search(view, area, self._continuity.expected) or found
        if isinstance(found, Placed) and self._continuity.doubts_lens(found.resection):
            found = NoFix("away from the mapped way, the picture fits only with another lens")
        if isinstance(found, Placed):
            motion = track.motion_to(found.resection, found.submap) if track else Pose()
            return self._keep("fix", view, frame, self._matched(view, found, motion, elapsed_s))
        if carried := self._continuity.carry(view, frame):
            return self._carried(carried)
        if coarse and turn >= _BRIEF_LOSS and turn % _TURNS == 2:
            self._place = self._places.place(view)
        return self._coarse(found, self._place, area)

    def warm_up(self) -> None:
        """Localize a thumbnail, so that no frame need wait for compiled code to load."""
        picture, points = self.map.picture(1), self.map.points(1)
        grey = decode_image(self.map.thumbnail(1), grey=True)
        view = QueryImage(grey, picture.camera.resized(*grey.shape[::-1]), self.map.features)
        search(view, self.map, [1], QUICK, self.settings)
        pixels = view.camera.project(picture.map_from_camera.inverse().apply(points.positions))
        exact = Correspondences(pixels, np.ones(len(points), np.float32), points)
        if known := resect(exact, view.lens):
            rematch(view, self.map, known, picture.submap, QUICK)
            SelfCalibration(view.belief).solve(exact, view.lens, known.map_from_camera, 1.0)
            Carrier([PlacedFrame(view.grey, known, None)], Pose(), None)
        compile_ahead()

    def surroundings(self, fix: Fix) -> Surroundings:
        """What the map knows of the place where the camera is."""
        position = fix.map_from_camera.translation
        if np.linalg.norm(position - self._nearby[0]) > _SURROUNDINGS_M / 8:
            walked = walked_discs(self.map, self._paths, position, _SURROUNDINGS_M / 2)
            self._nearby = position, self.map.points_near(position, _SURROUNDINGS_M), walked
        return Surroundings(
            fix.map_from_camera, fix.whole_sigma_m, self._landmarks, *self._nearby[1:]
        )

    def _open(self, path: Path) -> None:
        self.map = Map(path)
        self._places = PlaceRecognizer(self.map)
        self._dense = DenseSearch(self.map, self._places, self.settings)
        self._focal_sigma = focal_sigma_of(self.map)
        self._landmarks, self._paths = tuple(self.map.landmarks()), self.map.paths()
        self._nearby = np.full(3, math.inf), np.empty((0, 3)), np.empty((0, 4))

    def _view(self, frame: Frame, area: Area | None, lens: LensFilter) -> QueryImage | NoFix:
        if area and (distance_m := area.distance_from(self.map)) > _FAR_M + area.radius_m:
            return NoFix(f"the GPS fix is {distance_m / 1000:.1f} km from the map")
        return QueryImage(frame.grey, lens.start, self.map.features, lens.belief)

    def _advance(self, frame: Frame) -> float:
        """Seconds since the last frame, or zero. A jump in time or a newer map ends the track."""
        last, self._stamp = self._stamp, frame.stamp
        if last is not None and frame.stamp is not None and frame.stamp < last:
            self.reset()
        if self.map.was_replaced():
            earlier = self.map.frame_id
            self._open(self.map.path)
            if self.map.frame_id != earlier:
                self.reset()
            self._lose_hold()
        gap_s = 0.0 if last is None or frame.stamp is None else frame.stamp - last
        if gap_s > _LONGEST_GAP_S:
            self._lose_hold()
        self._continuity.advance(gap_s)
        self._since_dense_s += gap_s or math.inf
        return gap_s

    def _lose_hold(self) -> None:
        self._track = None
        self._continuity.interrupt()

    def _is_dense_due(self, turn: int) -> bool:
        """To keep the rate it shuns frames that have had a slow search, if others come soon."""
        return self._since_dense_s >= _DENSE_EVERY_S * (1 if turn % 2 else 2)

    def _followed(
        self, track: TrackingState, view: QueryImage, elapsed_s: float
    ) -> TrackingState | None:
        """Track by optical flow, and match descriptors again when that is due. None if lost."""
        moved = track.followed(view, elapsed_s, self.map)
        if moved is None:
            return None
        if moved.needs_rematch or rejection(moved.resection, self.settings):
            effort = replace(QUICK, roll_deg=moved.roll_deg)
            found = rematch(view, self.map, moved.resection, moved.submap, effort)
            found = found and sharpened(view, self.map, found, effort, _VAGUE_TRACK_M)
            is_sound = found and (track.by_keypoints or found.agreement.confirms)
            is_sound = found and is_sound and not self._continuity.doubts_lens(found.resection)
            if found and is_sound and not rejection(found.resection, self.settings):
                return self._matched(view, found, moved.motion, elapsed_s)
        return None if moved.is_spent or rejection(moved.resection, self.settings) else moved

    def _matched(
        self, view: QueryImage, found: Placed, motion: Pose, elapsed_s: float
    ) -> TrackingState:
        """Start tracking from a pose that was matched by descriptor, and update the lens."""
        assert self._lens
        self._lens.learn(found.resection)
        track = TrackingState.start(view, found.resection, found.submap, motion)
        return replace(track, interval_s=elapsed_s, by_keypoints=found.by_keypoints)

    def _attempts(
        self, view: QueryImage, area: Area | None, turn: int | None = None
    ) -> Iterator[Attempt]:
        """Candidate pictures and efforts, cheapest first: near the fix, everywhere, then rolled.

        The frame of a sequence, which has a `turn`, gets the quick one and at most one other.
        """

        def due(*turns: int) -> bool:
            return turn is None or turn % _TURNS in turns

        everywhere = range(1, self.map.picture_count + 1)
        near = (area and area.pictures(self.map)) or everywhere
        yield (likely := self._narrowed(view, near, turn)), QUICK
        if due(0, 4):
            yield likely, THOROUGH
        if due(2) and len(near) < len(everywhere):
            yield self._narrowed(view, everywhere, turn and turn // _TURNS), THOROUGH
        if due(6) and (effort := rolled(view, self.map, likely)):
            yield likely, effort

    def _narrowed(
        self, view: QueryImage, pictures: Sequence[int], turn: int | None
    ) -> Sequence[int]:
        """Shortlist pictures by place recognition. Without it, a sequence takes them in batches."""
        if len(pictures) <= _FEW_PICTURES:
            return pictures
        if alike := [i for i in self._places.candidates(view) if i in pictures]:
            return alike
        if turn is None:
            return pictures
        start = turn % math.ceil(len(pictures) / _FEW_PICTURES) * _FEW_PICTURES
        return pictures[start : start + _FEW_PICTURES]

    def _search(
        self, view: QueryImage, area: Area | None, attempts: Iterable[Attempt]
    ) -> Placed | NoFix:
        convincing = _CONVINCING * self.settings.min_inliers
        best: Placed | None = None
        refusal: NoFix | None = None
        for candidates, effort in attempts:
            found = search(view, self.map, candidates, effort, self.settings)
            if isinstance(found, NoFix):
                if found.reason in FINAL:
                    return found
                refusal = found if refusal is None or effort is THOROUGH else refusal
            elif area and found.support < convincing and not area.reaches(found.position):
                refusal = NoFix("the best match is weak, and far from the GPS fix")
            elif best is None or found.support > best.support:
                best = found
            if best and (best.support >= convincing or effort is not QUICK):
                break
        return best or refusal or NoFix("the map has no pictures")

    def _coarse(self, refusal: NoFix, place: Area | None, area: Area | None) -> NoFix:
        """Add the recognised place to a refusal, unless GPS or a look-alike contradicts it."""
        if place is None or refusal.reason in FINAL or (area and not area.reaches(place.centre)):
            return refusal
        found = replace(refusal, radius_m=place.radius_m, position=tuple(place.centre.tolist()))
        if self.map.frame is None:
            return found
        radius_m = place.radius_m + 2 * self.map.earth_sigma_m
        return replace(found, near=self.map.frame.to_geo(place.centre), radius_m=radius_m)

    def _keep(
        self,
        status: Literal["fix", "tracked"],
        view: QueryImage,
        frame: Frame,
        track: TrackingState,
    ) -> Fix | NoFix:
        self._track, self._place = track, None
        if not track.frames:
            self.map.load_near(track.resection.map_from_camera.translation)
        self.hint(track.resection.map_from_camera.translation, 3.0)
        misfit_m = self.map.submaps[track.submap].misfit_m
        if carried := self._continuity.see(view, frame, track, misfit_m):
            return self._carried(carried)
        if self._continuity.disputes:
            return NoFix("the camera has left the mapped way, and its own motion denies the pose")
        assert self._lens
        return self._fix(status, view, track.resection, track.submap, self._lens)

    def _carried(self, carried: Carried) -> Fix:
        pose, submap = carried.map_from_camera, self._continuity.submap
        self._hint = Area(pose.translation, 9.0)
        geo = self.map.frame.to_geo_pose(pose) if self.map.frame else None
        earth_sigma_m, nothing = self.map.submaps[submap].earth_sigma_m, np.empty((0, 3))
        return Fix(
            "carried",
            pose,
            geo,
            carried.covariance,
            earth_sigma_m,
            nothing[:, :2],
            nothing,
            submap,
            self.lens,
            self.map.tie_sigma_m(pose, submap),
        )

    def _fix(
        self,
        status: Literal["fix", "tracked"],
        view: QueryImage,
        resection: Resection,
        submap: int,
        lens: LensFilter,
    ) -> Fix:
        pose, seen = resection.map_from_camera, resection.inliers
        return Fix(
            status,
            pose,
            self.map.frame.to_geo_pose(pose) if self.map.frame else None,
            resection.covariance
            + np.diag([self.map.submaps[submap].misfit_m ** 2] * 3 + [0.0] * 3),
            self.map.submaps[submap].earth_sigma_m,
            view.to_frame(seen.pixels),
            seen.points.positions,
            submap,
            lens.estimate_of(resection),
            self.map.tie_sigma_m(pose, submap),
        )
