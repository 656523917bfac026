"""The crosswalk in view: that it is there, which way it runs, and when the wearer veers off it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cbir_nav.geometry.surface import Surface, SurfaceGrid, carriageway, grown
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.hazards import in_the_way
from cbir_nav.guidance.notice import Notice, Urgency
from cbir_nav.guidance.phrases import Phrases
from cbir_nav.guidance.way import surfaces_ahead
from cbir_nav.scenes.scene import Scene

_SIGHT_M, _LEAST_M2, _STRIPE_GAP_M = 9.0, 1.5, 0.6
_ANGLES = np.radians(np.arange(-90, 90, 3))
_BIN_M = 0.2
_NEARLY_BEST, _VAGUEST = 0.98, math.radians(20)
_LEAST_ROAD_M2 = 0.5
_FACED, _ALONG = math.radians(60), math.radians(25)
_AHEAD_M, _EDGE_M = 2.5, 0.5
_STEADY_S, _LINGERS_S, _CROSSING_S = 0.3, 0.7, 10.0
_GUTTER_M = 1.0
"""The most road that lies between a kerb and the first stripe."""


class Strip(NamedTuple):
    """Its direction, and its edges to the left of the wearer: infinite if one is out of view."""

    angle: float
    right_m: float
    left_m: float

    @property
    def axes(self) -> np.ndarray:
        """Rows: along it, and to its left."""
        cosine, sine = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cosine, sine], [-sine, cosine]])


def find_strip(surfaces: SurfaceGrid, body: Body) -> Strip | None:
    """The straight band that best parts crosswalk from road. None if many do as well."""
    gap = _STRIPE_GAP_M / surfaces.cell_m
    striped = ~grown(~grown(surfaces.cells == Surface.CROSSWALK, gap), gap)
    cells = np.argwhere(carriageway(surfaces.cells) & (surfaces.distances(np.zeros(2)) < _SIGHT_M))
    x, y = body.from_ground(surfaces.centres(cells[:, ::-1])).T
    areas = np.where(striped[tuple(cells.T)], 1, -1) * surfaces.cell_m**2
    count = round(2 * _SIGHT_M / _BIN_M) + 2
    across = np.outer(np.cos(_ANGLES), y) - np.outer(np.sin(_ANGLES), x)
    bins = ((across + _SIGHT_M) / _BIN_M).astype(int) + 1
    sums = np.cumsum([np.bincount(row, areas, count) for row in bins], 1)
    gains = sums - np.minimum.accumulate(sums, 1)
    scores = gains.max(1)
    best = int(scores.argmax())
    rivals = (_ANGLES[scores >= _NEARLY_BEST * scores[best]] - _ANGLES[best] + np.pi / 2) % np.pi
    if scores[best] < _LEAST_M2 or np.ptp(rivals) > _VAGUEST:
        return None
    left = int(gains[best].argmax())
    right = left - int(sums[best, left::-1].argmin())
    return Strip(
        float(_ANGLES[best]),
        right * _BIN_M - _SIGHT_M if sums[best, right] < -_LEAST_ROAD_M2 else -math.inf,
        left * _BIN_M - _SIGHT_M
        if sums[best, -1] - sums[best, left] < -_LEAST_ROAD_M2
        else math.inf,
    )


class Stripes:
    """Give it each scene. It never says that it is safe to cross."""

    def __init__(self, phrases: Phrases) -> None:
        self._phrases = phrases
        self._range_m = math.inf
        self._strip: Strip | None = None
        self._since = self._seen_at = self._underfoot_at = -math.inf
        self._veer: tuple[float, str, np.ndarray] | None = None

    def see(self, scene: Scene, body: Body, now: float) -> None:
        surfaces = scene.surfaces
        if not surfaces or (surfaces.cells == Surface.CROSSWALK).sum() * surfaces.cell_m**2 < 1:
            return
        stairs = (found.points for found in scene.hazards if found.kind.startswith("stairs"))
        if any(in_the_way(body.from_ground(points)).any() for points in stairs):
            return  # Their treads look like stripes.
        ranges_m, ahead = surfaces_ahead(scene, body)
        strip = find_strip(surfaces, body)
        striped = ahead == Surface.CROSSWALK
        if striped.sum() > 3:
            self._since = now if now - self._seen_at > _LINGERS_S else self._since
            self._seen_at, self._strip = now, strip
            self._range_m = max(
                ranges_m[carriageway(ahead).argmax()], ranges_m[striped][0] - _GUTTER_M
            )
        at_the_road = len(ahead) > 0 and carriageway(ahead[:3]).all()
        if at_the_road and striped[:15].sum() > 3 and self._is_steady(now):
            self._underfoot_at = now
        # Whoever has veered far has the road ahead, and the stripes at one side.
        is_crossing = at_the_road and now - self._underfoot_at < _CROSSING_S
        if is_crossing and strip and abs(strip.angle) < _FACED:
            self._check_course(strip, body.head_turn, now)

    def is_underfoot(self, now: float) -> bool:
        """Whether the nearest ground in view is a crosswalk."""
        return now - self._underfoot_at < _LINGERS_S

    def cue(self, now: float) -> np.ndarray | None:
        """While the wearer veers, the way back, as a unit vector of the body frame."""
        return self._veer[2] if self._veer and now - self._veer[0] < _LINGERS_S else None

    def leads_elsewhere(self, way: np.ndarray, now: float) -> bool:
        """Whether a crosswalk that is not yet underfoot runs another way than this unit vector."""
        if self._strip is None or self.is_underfoot(now):
            return False
        return bool(abs(self._strip.axes[0] @ way) < math.cos(_ALONG))

    def notices(self, now: float, within_m: float) -> Iterator[Notice]:
        say = self._phrases.say
        if self._veer and self.cue(now) is not None:
            side = self._veer[1]
            yield Notice("veer", say("veering", side=say(side)), Urgency.HAZARD, state=side)
        at_it = self.is_underfoot(now)
        if at_it or (self._is_steady(now) and self._range_m <= within_m):
            name, distance = self._phrases.name("crosswalk"), self._phrases.distance(self._range_m)
            text = say("ahead", name=name, distance=distance)
            text = say("beside", name=name, side=say("in_front")) if at_it else text
            if self._strip:
                clock = self._phrases.clock(self._strip.axes[0])
                text = self._phrases.join(text, say("runs", clock=clock))
            urgency, range_m = (
                (Urgency.HAZARD, math.inf) if at_it else (Urgency.TURN, self._range_m)
            )
            aslant = self._strip is not None and abs(self._strip.angle) > _FACED and not at_it
            yield Notice("crosswalk", text, urgency, range_m, stage=int(at_it), quiet=aslant)

    def _is_steady(self, now: float) -> bool:
        return now - self._seen_at < _LINGERS_S and self._seen_at - self._since >= _STEADY_S

    def _check_course(self, strip: Strip, head_turn: float, now: float) -> None:
        """By the body and the head both, since the body's direction lags in a turn."""
        soon_m = _AHEAD_M * np.sin(np.array([0, head_turn]) - strip.angle)
        too_right = soon_m.max() < strip.right_m + _EDGE_M
        too_left = soon_m.min() > strip.left_m - _EDGE_M
        if too_right == too_left:
            return
        inside_m = max(strip.right_m + 2 * _EDGE_M, 0) if too_right else 0
        inside_m = min(strip.left_m - 2 * _EDGE_M, inside_m)
        way = np.array([_AHEAD_M, inside_m]) @ strip.axes
        self._veer = now, "left" if too_right else "right", way / np.linalg.norm(way)
