"""What is kept of a replay: a row of numbers a frame, counts, events, pictures and scans."""

import array
import math
import re
from collections import Counter
from functools import cached_property

import msgspec
import numpy as np

from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame
from cbir_nav.health import Fault
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.pipeline.moment import PARTS, Moment
from cbir_nav.replay.events import Event, Events
from cbir_nav.replay.samples import Album, Sample
from cbir_nav.replay.spread import Spread
from cbir_nav.replay.top_view import top_view_of, way_ahead_m
from cbir_nav.replay.truth import Errors, Truth, fitted_to
from cbir_nav.sources.inputs import Skipped
from cbir_nav.store.map import Map

STATUSES = ("fix", "tracked", "carried", "coarse", "lost")

_ROW = np.dtype(
    [(name, float) for name in ("time_s", "status", "tick", "sigma_m", "heading")]
    + [(name, float) for name in ("free_m", "nearest_m", "hazard_m", *PARTS)]
    + [(name, float, 3) for name in ("visual", "gps", "truth")]
)
_NOWHERE = (math.nan,) * 3
_MOST_TOP_VIEWS = 1200
_PHRASE_WEIGHT, _EVENT_WEIGHT = 32.0, 4.0
_MOST_REMARKS = 30
_IN_TOTALS = {  # Their angles change from frame to frame.
    Fault.TILT_UNKNOWN: "the camera's tilt is unknown",
    Fault.TILT_CORRECTED: "the camera's tilt is not the stated one, and was measured",
}
_TOLD_ELSEWHERE = Fault.NO_POSE, Fault.UNCALIBRATED, Fault.NO_MOUNT, Fault.NO_BASE, Fault.NO_SCENES


class Remarks:
    """Counts of what went wrong. Texts that differ only in their numbers count as one."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._firsts: dict[str, tuple[str, str]] = {}

    def add(self, text: str, frame_name: str) -> None:
        kind = re.sub(r"-?\d[\d.]*", "", text)
        if kind not in self._counts and len(self._counts) >= _MOST_REMARKS:
            kind = text = "other causes"
        self._counts[kind] += 1
        self._firsts.setdefault(kind, (text, frame_name))

    def rows(self) -> list[tuple[str, int, str]]:
        """The text, its count and the first frame that had it, commonest first."""
        return [(self._firsts[k][0], n, self._firsts[k][1]) for k, n in self._counts.most_common()]


class Journal:
    """Read the properties only after the last `add`."""

    def __init__(self, truth: Truth | None, opened: Map | None, album: Album) -> None:
        self.has_truth = truth is not None
        self.on_earth = opened is None or opened.frame is not None
        """False for a map that was built with no GPS, where the frames' fixes are ignored."""
        self.faults, self.no_pose = Remarks(), Remarks()
        self.objects: Counter[str] = Counter()
        """How many of each label were tracked."""
        self.lens_remark = ""
        """The last that the localizer made about the lens."""
        self.lens_remarks = 0
        """How many frames had one."""
        self.frames = self.skipped = self.uncalibrated = self.unmounted = 0
        self._truth, self._frame = truth, opened.frame if opened else None
        self._numbers = array.array("d")
        self._album, self._events = album, Events()
        self._top_views: Spread[tuple[float, msgspec.Raw]] = Spread(_MOST_TOP_VIEWS)
        self._weight, self._phrases = 1.0, 0
        self._ahead_m = way_ahead_m(None)
        self._ids: set[int] = set()

    def add(self, moment: Moment | Skipped) -> None:
        if isinstance(moment, Moment):
            self._add_events(moment)
        else:
            self._events.skip(moment.reason)
        if isinstance(moment, Moment) and moment.dropped:
            moment = Skipped(moment.frame.name, moment.dropped)
        if isinstance(moment, Skipped):
            self.skipped += 1
            self.faults.add(f"Skipped: {moment.reason}", moment.name)
            return
        self._add_row(moment)
        self._add_remarks(moment)
        self._count_things(moment)
        if not moment.thinned:
            self._add_views(moment)
        self.frames += 1

    @cached_property
    def samples(self) -> list[Sample]:
        return self._album.close(self.frames, self._phrases)

    @cached_property
    def events(self) -> list[Event]:
        return self._events.close()

    @property
    def events_left_out(self) -> int:
        kept = len(self.events)
        return self._events.begun.total() - kept

    @property
    def top_views(self) -> list[tuple[float, msgspec.Raw]]:
        """With their times."""
        return self._top_views.items

    @property
    def duration_s(self) -> float:
        """To the last frame, even if that was skipped."""
        return self._events.time_s

    @cached_property
    def rows(self) -> np.ndarray:
        return np.frombuffer(self._numbers, _ROW)

    @property
    def placed(self) -> int:
        return int(np.isfinite(self.rows["sigma_m"]).sum())

    @cached_property
    def tracks(self) -> dict[str, np.ndarray]:
        """x and y (n, 2) of `visual`, `gps` and `truth`, in the map's frame if there is a map."""
        tracks = {name: self.rows[name][:, :2].copy() for name in ("truth", "gps", "visual")}
        frame = self._frame
        for name in ("truth", "gps") if self._truth and self._truth.on_earth else ("gps",):
            points = self.rows[name]
            if (known := np.isfinite(points[:, 0])).any():
                frame = frame or LocalFrame(GeoPoint(*points[known][0]))
                tracks[name][known] = frame.to_local(points[known])[:, :2]
        if self.truth_is_fitted:
            tracks["truth"] = fitted_to(tracks["visual"], tracks["truth"])
        return tracks

    @property
    def truth_is_fitted(self) -> bool:
        """Nothing but a fit relates a truth on the Earth to a map that is not on it."""
        return bool(self._truth and self._truth.on_earth and not self.on_earth)

    @property
    def unfitted(self) -> str:
        """Where an error is measured when nothing is fitted away."""
        return "on the Earth" if not self._truth or self._truth.on_earth else "in the map's frame"

    def errors(self, name: str) -> Errors:
        """Of the `visual` or the `gps` track."""
        errors = Errors.between(self.tracks[name], self.tracks["truth"])
        unknown = np.full(len(self.rows), np.nan)
        return Errors(unknown, unknown, errors.fitted) if self.truth_is_fitted else errors

    def _add_events(self, moment: Moment) -> None:
        """What happens makes the next frame that every stage sees worth keeping."""
        before = self._events.begun.total()
        self._events.add(moment)
        if moment.phrases:
            self._weight, self._phrases = _PHRASE_WEIGHT, self._phrases + 1
        elif self._events.begun.total() > before:
            self._weight = max(self._weight, _EVENT_WEIGHT)

    def _add_views(self, moment: Moment) -> None:
        weight, self._weight = self._weight, 1.0
        self._album.offer(moment, self.frames, weight)
        if self._top_views.wants(self.frames, weight) and (view := top_view_of(moment)):
            self._top_views.add((moment.time_s, view), self.frames, weight)

    def _add_row(self, moment: Moment) -> None:
        frame, location = moment.frame, moment.location
        fix = location if isinstance(location, Fix) else None
        true = self._truth.at(frame.name, moment.true_stamp) if self._truth else None
        self._ahead_m = self._ahead_m if moment.thinned else way_ahead_m(moment.scene)
        self._numbers.extend(
            [
                moment.time_s,
                STATUSES.index(location.status) if location else math.nan,
                _tick(moment),
                fix.sigma_m if fix else math.nan,
                math.atan2(*fix.map_from_camera.rotation[1::-1, 2]) if fix else math.nan,
                *self._ahead_m,
                *(moment.costs_ms.get(name, math.nan) for name in PARTS),
                *(fix.map_from_camera.translation if fix else _NOWHERE),
                *(frame.gps.point if frame.gps and self.on_earth else _NOWHERE),
                *(_NOWHERE if true is None else true),
            ]
        )

    def _add_remarks(self, moment: Moment) -> None:
        frame = moment.frame
        self.uncalibrated += frame.camera is None
        self.unmounted += frame.mount is None
        if isinstance(moment.location, NoFix):
            self.no_pose.add(moment.location.reason, frame.name)
        for problem in moment.health.problems:
            if problem.fault is Fault.LENS:
                self.lens_remark, self.lens_remarks = problem.text, self.lens_remarks + 1
            elif problem.fault not in _TOLD_ELSEWHERE:
                text = _IN_TOTALS.get(problem.fault, problem.text)
                self.faults.add(text[0].upper() + text[1:], frame.name)

    def _count_things(self, moment: Moment) -> None:
        if moment.restarted:  # Objects are numbered from 1 again.
            self._ids.clear()
        for seen in moment.recognition.objects if moment.recognition else ():
            if seen.id not in self._ids:
                self._ids.add(seen.id)
                self.objects[seen.label.replace("_", " ")] += 1


def _tick(moment: Moment) -> float:
    """0 for the plain tick, 1 for the double knock of unchecked ground, and 2 for silence."""
    if not moment.advices:
        return math.nan
    advice = moment.advices[-1]
    return 2 if not advice.all_well else 0 if advice.checked else 1
