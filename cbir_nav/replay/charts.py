"""The geometry of the report's charts, in SVG units. The template gives them their looks."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 760, 58, 14, 12, 40
_MOST_POINTS = 1500
_MOST_MAP_POINTS = 5000


class Series(NamedTuple):
    """`style` is a CSS class. Where a point is NaN, the line breaks."""

    label: str
    style: str
    points: np.ndarray


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    start: float
    end: float
    logarithmic: bool = False

    def place(self, values: np.ndarray | float) -> np.ndarray:
        if self.logarithmic:
            share = np.log(np.maximum(values, self.low) / self.low) / math.log(self.high / self.low)
        else:
            share = np.subtract(values, self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Places and labels, at round numbers."""
        if self.logarithmic:
            values = 10.0 ** np.arange(round(math.log10(self.low)), math.log10(self.high) + 0.5)
        else:
            rough = (self.high - self.low) * 48 / abs(self.end - self.start)
            power = 10.0 ** math.floor(math.log10(rough))
            step = next(k * power for k in (1, 2, 5, 10) if k * power >= rough)
            values = step * np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(round(float(self.place(v)), 1), f"{v:.8g}") for v in values]


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    series: list[Series]
    backdrop: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def width(self) -> float:
        return self.x.end + RIGHT

    @property
    def height(self) -> float:
        return self.y.start + BOTTOM

    def line(self, points: np.ndarray) -> str:
        """Path data. A point between two gaps becomes a dot."""
        moves, drawing = [], False
        for x, y in self._placed(_thinned(points)).tolist():
            if known := math.isfinite(x + y):
                moves.append(f"L{x:.1f} {y:.1f}" if drawing else f"M{x:.1f} {y:.1f}h0")
            drawing = known
        return "".join(moves)

    def dots(self) -> str:
        """Path data for the backdrop."""
        spots = self._placed(self.backdrop).round()
        inside = (spots > (self.x.start, self.y.end)) & (spots < (self.x.end, self.y.start))
        spots = np.unique(spots[inside.all(1)], axis=0)
        return "".join(
            f"M{x:.0f} {y:.0f}h0" for x, y in spots[:: len(spots) // _MOST_MAP_POINTS + 1]
        )

    def first(self, points: np.ndarray) -> list[float]:
        return self._placed(points[np.isfinite(points).all(1)])[0].round(1).tolist()

    def _placed(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([self.x.place(points[:, 0]), self.y.place(points[:, 1])])


def over_time(
    times: np.ndarray, title: str, lines: list[Series], *, logarithmic: bool = False
) -> Chart | None:
    """`lines` hold one value a time. None if no value is known."""
    series = [s._replace(points=np.column_stack([times, s.points])) for s in _known(lines)]
    if not series:
        return None
    values = np.concatenate([s.points[:, 1] for s in series])
    low, high = 0.0, max(float(np.nanmax(values)) * 1.05, 0.01)
    if logarithmic:
        high = 10.0 ** math.ceil(math.log10(high))
        least = max(float(np.nanmin(values)), high / 1e5, 1e-3)
        low = min(10.0 ** math.floor(math.log10(least)), high / 10)
    x = Axis("Time (s)", 0, max(times[-1], 0.1), LEFT, WIDTH - RIGHT)
    return Chart(x, Axis(title, low, high, 210, TOP, logarithmic), series)


def plan(tracks: list[Series], backdrop: np.ndarray, axes: tuple[str, str]) -> Chart | None:
    """Tracks from above, with one scale both ways. `axes` names what is right and what is up."""
    if not (series := _known(tracks)):
        return None
    points = np.concatenate([s.points for s in series])
    low, high = np.nanmin(points, 0), np.nanmax(points, 0)
    extent, width = (high - low) * 1.1 + 8, WIDTH - LEFT - RIGHT
    height = round(float(np.clip(width * extent[1] / extent[0], 300, 520)))
    half = np.array([width, height]) / 2 * max(extent / (width, height))
    (west, south), (east, north) = (low + high) / 2 - half, (low + high) / 2 + half
    x, y = (
        Axis(f"{axes[0]} (m)", west, east, LEFT, LEFT + width),
        Axis(f"{axes[1]} (m)", south, north, TOP + height, TOP),
    )
    return Chart(x, y, series, backdrop)


def runs(times: np.ndarray, values: np.ndarray) -> list[tuple[float, float, int]]:
    """Left, width and value of each stretch of one value. Within a pixel, the highest shows."""
    width = WIDTH - LEFT - RIGHT
    edges = np.append(times, times[-1] + (times[-1] / len(times) or 1))
    columns = np.searchsorted(edges, np.arange(width) * edges[-1] / width, "right") - 1
    shown = np.maximum.reduceat(values, columns).astype(int)
    starts = np.flatnonzero(np.diff(shown, prepend=-1))
    lengths = np.diff(starts, append=width)
    return list(zip(starts.tolist(), lengths.tolist(), shown[starts].tolist(), strict=True))


def _known(series: list[Series]) -> list[Series]:
    return [one for one in series if np.isfinite(one.points).any()]


def _thinned(points: np.ndarray) -> np.ndarray:
    """Of each few points the lowest, the highest and any gap, so that no spike or loss hides."""
    if len(points) <= _MOST_POINTS:
        return points
    kept = []
    for part in np.array_split(points, _MOST_POINTS // 3):
        ys = part[:, 1]
        low, high = np.nan_to_num(ys, nan=np.inf).argmin(), np.nan_to_num(ys, nan=-np.inf).argmax()
        kept.append(part[np.unique([low, high, ys.argmax()])])  # argmax finds the first NaN.
    return np.concatenate(kept)
