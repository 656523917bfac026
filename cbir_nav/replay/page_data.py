"""All that the report's scripts draw from. `data/types.js` describes it."""

import base64
from typing import Any

import msgspec
import numpy as np

from cbir_nav.replay.findings import clipped
from cbir_nav.replay.journal import STATUSES
from cbir_nav.replay.listing import Entry
from cbir_nav.replay.samples import Sample
from cbir_nav.replay.summary import Summary
from cbir_nav.replay.timeline import timeline
from cbir_nav.store.map import Map

_PLACES, _RADIUS_M = 12, 40.0
_MOST_MAP_POINTS, _MOST_PATH_POINTS, _MOST_LANDMARKS = 5000, 2000, 40
_MOST_CUTS = 1000


def page_data(summary: Summary, entries: list[Entry]) -> dict[str, Any]:
    journal = summary.journal
    views = dict(journal.top_views) | {s.time_s: s.top_view for s in journal.samples if s.top_view}
    needed_s = [*views, *(s.time_s for s in journal.samples)]
    needed_s += [time_s - 1e-3 for entry in entries for time_s in {entry.start, entry.end}]
    return {
        "duration": round(journal.duration_s, 3),
        "frames": journal.frames,
        "statuses": STATUSES,
        "ticks": summary.ticks,
        "timeline": timeline(journal, needed_s),
        "plan": _plan(summary),
        "pictures": [_picture(sample) for sample in journal.samples],
        "views": [views[time_s] for time_s in sorted(views)],
        "entries": entries,
        "cuts": summary.cuts[:_MOST_CUTS],
    }


def as_json(data: dict[str, Any]) -> str:
    """Safe within a script element. NaN becomes null."""
    return msgspec.json.encode(data).decode().replace("<", "\\u003c")


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _picture(sample: Sample) -> dict[str, Any]:
    return {
        "name": sample.name,
        "time": round(sample.time_s, 3),
        "size": sample.size,
        "photo": data_url("image/jpeg", sample.jpeg),
        "labels": data_url("image/png", sample.labels_png) if sample.labels_png else None,
        "classes": sample.classes,
        "overlay": sample.overlay,
    }


def _plan(summary: Summary) -> dict[str, Any]:
    """What the map has along the visual track."""
    track = summary.journal.tracks["visual"]
    placed = track[np.isfinite(track[:, 0])]
    places = placed[:: len(placed) // _PLACES + 1]
    if summary.map is None or not len(places):
        return {"points": [], "paths": [], "landmarks": []}
    goals = {mark.name for mark in summary.destinations}
    marks = sorted(
        summary.map.landmarks(),
        key=lambda m: (m.name not in goals, np.linalg.norm(places - m.position[:2], axis=1).min()),
    )
    return {
        "points": _map_points(summary.map, places),
        "paths": _paths(summary.map, placed.min(0) - _RADIUS_M, placed.max(0) + _RADIUS_M),
        "landmarks": [
            {"name": clipped(m.name), "at": _level(m.position), "goal": m.name in goals}
            for m in marks[:_MOST_LANDMARKS]
        ],
    }


def _map_points(opened: Map, places: np.ndarray) -> list[list[float]]:
    found = []
    for place in places:
        points = opened.points_near(place, _RADIUS_M)
        found.append(points[:: len(points) // _MOST_MAP_POINTS + 1, :2].round(1))
    points = np.unique(np.concatenate(found), axis=0)
    return _level(points[:: len(points) // _MOST_MAP_POINTS + 1])


def _paths(opened: Map, low: np.ndarray, high: np.ndarray) -> list[list[list[float]]]:
    lines = [path.points[:, :2] for path in opened.paths()]
    near = [line for line in lines if ((line.max(0) > low) & (line.min(0) < high)).all()]
    step = sum(map(len, near)) // _MOST_PATH_POINTS + 1
    return [_level(np.vstack([line[::step], line[-1]])) for line in near[: _MOST_PATH_POINTS // 4]]


def _level(points: np.ndarray) -> Any:
    return points[..., :2].astype(float).round(2).tolist()
