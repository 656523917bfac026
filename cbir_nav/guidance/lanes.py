"""How far beside a route to walk, so that its tone leads round what stands on it."""

import numpy as np

from cbir_nav.geometry.surface import Surface, SurfaceGrid, carriageway
from cbir_nav.guidance.body import Body
from cbir_nav.guidance.routes import Route

_CELL_M = 0.1
_LEFTS_M = np.arange(-25, 26) * _CELL_M
_MIDDLE = len(_LEFTS_M) // 2
_WIDEST_M = 1.6
_SIGHT_M, _AHEAD_M = 7.0, 4.5
_BEHIND_M = 1.3  # Only a thing's front is seen, and it leaves the picture before it is passed.
_ROOM_M, _ROOM_WEIGHT = 1.0, 9.0
_BARS, _SUREST, _SUREST_ROAD = 3, 9, 6
_LEAST_PAVED = 0.3
_SOLID_CELLS = 3
_FROM_ROAD_M = 0.55  # Half a body, and the sway of someone who follows a tone.


class Lanes:
    """The ground along one route, in cells along and across it, as evidence from each scene."""

    def __init__(self, route: Route) -> None:
        self._route = route
        shape = round(route.along_m[-1] / _CELL_M) + 1, len(_LEFTS_M)
        self._standing, self._road = np.zeros(shape, np.int8), np.zeros(shape, np.int8)
        self.left_m = 0.0
        """The lane that was last chosen. Only seen footway is ever chosen over the route itself."""
        self.crosses_road = True
        """False once the route's next metres are seen to be footway."""
        self.is_on_open_footway = False
        """Whether footway, and no road, is seen ahead from the route to well past the wearer."""

    def beside(self, along_m: np.ndarray | float, left_m: np.ndarray | float) -> np.ndarray:
        """Points (..., 2) of the map."""
        route = self._route
        along_m = np.minimum(along_m, route.along_m[-1])
        x, y = route.at(along_m)
        east, north = route.at(along_m + 1) - route.at(along_m - 1)
        share = left_m / np.maximum(np.hypot(east, north), 1e-6)
        return np.stack([x - north * share, y + east * share], -1)

    def see(self, surfaces: SurfaceGrid, body: Body, along_m: float) -> None:
        rows = self._rows(along_m, along_m + _SIGHT_M)
        points = self.beside(rows[:, None] * _CELL_M, _LEFTS_M)
        found = surfaces.at(body.to_ground(body.from_map(points)))
        paved, road, stands = (
            found == Surface.FOOTWAY,
            carriageway(found),
            found > Surface.CROSSWALK,
        )
        votes = self._standing[rows] + 3 * stands - (paved | road)
        # Ground that was seen again and again outweighs a stray foot of a wall.
        self._standing[rows] = votes.clip(-_SUREST, _SUREST)
        votes = self._road[rows] + 2 * road - paved
        self._road[rows] = votes.clip(-_SUREST_ROAD, _SUREST_ROAD)
        self._choose(along_m, body)

    def _choose(self, along_m: float, body: Body) -> None:
        rows = self._rows(along_m - _BEHIND_M, along_m + _AHEAD_M)
        road = self._road[rows] >= _BARS
        # Where the route itself is on the road, it is a crossing, which is kept to.
        crosses = road[:, _MIDDLE - 5 : _MIDDLE + 6].all(1)
        self.crosses_road = bool((self._road[rows, _MIDDLE] > 0).any())
        barred = (self._standing[rows] >= _BARS) | (road & ~crosses.any())
        # A thin line may be a shadow's edge, so it is given less room than a solid thing.
        weights = np.minimum(barred.sum(0) / _SOLID_CELLS, 1)
        lacking_m = (_ROOM_M - np.abs(_LEFTS_M[:, None] - _LEFTS_M)).clip(0)
        room_m = _ROOM_M - (weights * lacking_m).max(1)
        here, left = body.from_map(self.beside(along_m, np.array([0.0, 1.0])))
        wearer_m = -here @ (left - here)
        across = self._road[rows][:, np.abs(_LEFTS_M - wearer_m) < abs(wearer_m) + _FROM_ROAD_M]
        beneath = self._road[rows, np.abs(_LEFTS_M - wearer_m).argmin()]
        self.is_on_open_footway = (beneath < 0).mean() > _LEAST_PAVED and not (across > 0).any()
        away_m = np.abs(_LEFTS_M - wearer_m) + np.abs(_LEFTS_M - self.left_m)
        worth = _ROOM_WEIGHT * room_m - np.abs(_LEFTS_M) - 0.4 * away_m
        usable = ((self._road[rows] < 0).mean(0) > _LEAST_PAVED) & ~road.any(0)
        kerbs_m = _LEFTS_M[(road.sum(0) >= _SOLID_CELLS) & ~crosses.any()]
        usable &= np.abs(_LEFTS_M[:, None] - kerbs_m).min(1, initial=np.inf) > _FROM_ROAD_M
        usable &= np.abs(_LEFTS_M) <= _WIDEST_M
        usable[_MIDDLE] = True
        self.left_m = float(_LEFTS_M[usable][worth[usable].argmax()])

    def _rows(self, first_m: float, last_m: float) -> np.ndarray:
        count = len(self._road)
        first = min(max(round(first_m / _CELL_M), 0), count - 1)
        return np.arange(first, min(round(last_m / _CELL_M), count))
