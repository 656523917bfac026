"""The table behind the page's track and charts: a bounded choice of the frames' rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cbir_nav.pipeline.moment import PARTS
from cbir_nav.replay.journal import Journal

_ALL_ROWS_UP_TO = 3000
_STRETCHES = 250
_MOST_GAPS, _LEAST_GAP_S = 200, 0.5

Lines = list[tuple[str, str, np.ndarray]]
"""Each line's label, its CSS class, and its value at every frame."""


def timeline(journal: Journal, needed_s: Iterable[float]) -> dict[str, Any]:
    """The page's `Timeline`. It has the frames at `needed_s`, every spike and the longest gaps."""
    rows = journal.rows
    times, steps = rows["time_s"], np.diff(rows["time_s"])
    charts = {
        name: [line for line in lines if np.isfinite(line[2]).any()]
        for name, lines in _charts(journal).items()
    }
    gap_s = max(3 * float(np.median(steps)) if len(steps) else 0, _LEAST_GAP_S)
    longest = np.argsort(-steps)[:_MOST_GAPS]
    gaps = longest[steps[longest] > gap_s]
    needed = np.searchsorted(times, list(needed_s)).clip(max=len(times) - 1)
    columns = [rows["status"], rows["tick"], *(v for lines in charts.values() for *_, v in lines)]
    kept = np.unique(np.concatenate([_extremes(columns), needed, gaps, gaps + 1]))
    return {
        "gap": gap_s,
        "frame": kept.tolist(),
        "time": [round(time_s, 3) for time_s in times[kept].tolist()],
        "status": rows["status"][kept].tolist(),
        "tick": rows["tick"][kept].tolist(),
        "heading": rows["heading"][kept].round(2).tolist(),
        "tracks": {
            name: points[kept].round(2).tolist()
            for name, points in journal.tracks.items()
            if np.isfinite(points).any()
        },
        "charts": {
            name: [
                {"label": label, "style": style, "values": values[kept].round(3).tolist()}
                for label, style, values in lines
            ]
            for name, lines in charts.items()
        },
    }


def _charts(journal: Journal) -> dict[str, Lines]:
    rows, tracks, visual = journal.rows, journal.tracks, journal.errors("visual")
    errors = [
        ("GPS", "gps", journal.errors("gps").on_earth),
        (f"Vision, {journal.unfitted}", "visual", visual.on_earth),
        ("Vision, within the map", "third", visual.fitted),
    ]
    if not np.isfinite(tracks["truth"]).any():
        apart = np.linalg.norm(tracks["visual"] - tracks["gps"], axis=1)
        errors = [("From vision to GPS", "gps", apart)]
    styles = "visual", "gps", "third"
    return {
        "ahead": [
            ("Free ground, straight ahead", "free", rows["free_m"]),
            ("Obstacle in the lane", "obstacle", rows["nearest_m"]),
            ("Hazard, on any side", "hazard", rows["hazard_m"]),
        ],
        "error": [*errors, ("Reported sigma", "claimed", rows["sigma_m"])],
        "latency": [
            (n.title(), style, _held(rows[n])) for n, style in zip(PARTS, styles, strict=True)
        ],
    }


def _held(values: np.ndarray) -> np.ndarray:
    """Each unknown value becomes the last known one, as a stage may skip most frames of a video."""
    return values[np.maximum.accumulate(np.arange(len(values)) * np.isfinite(values))]


def _extremes(columns: list[np.ndarray]) -> np.ndarray:
    """The rows of each stretch where a column is lowest, highest or unknown, and its ends."""
    every = np.arange(len(columns[0]))
    if len(every) <= _ALL_ROWS_UP_TO:
        return every
    kept = []
    for part in np.array_split(every, _STRETCHES):
        values = np.array([column[part] for column in columns])
        low = np.nan_to_num(values, nan=np.inf).argmin(1)
        high = np.nan_to_num(values, nan=-np.inf).argmax(1)
        kept += [part[low], part[high], part[np.isnan(values).argmax(1)], part[[0, -1]]]
    return np.concatenate(kept)
