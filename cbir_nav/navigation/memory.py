"""The ground round a robot as it was seen, in a level frame that is fixed to odometry."""

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface, SurfaceGrid, carriageway, grown
from cbir_nav.scenes.scene import CostGrid
from cbir_nav.sources.sensors.odometer import OdometryReading

CELL_M, HALF_M = 0.1, 32.0
LONGEST_BLIND_M = 2.0
"""The most ground below the picture that is judged by what lies beyond it. A road is wider."""

_STEP_CELLS = 40  # The window follows the robot in steps: Nav2 reallocates at each one.
_SIGHT_M, _SHARP_M = 10.0, 3.0
_OVER_MAP_M = 5.0
"""Further off, road is not believed on the map's footway: a ramp's tilt shifts it by metres."""
_FRESH_M = 15.0
"""After so much driving, odometry's drift has moved a remembered cell too far to drive by."""
_ROAD_GAIN, _FREE_GAIN, _FOOT_GAIN = 0.5, 0.25, 0.5
_FREE, _STANDS = -0.05, 0.3
_MOVER_S, _MOVER_GAIN_S, _STILL_MOVER_S = 1.0, 0.3, 8.0
_STRIDE_M = 0.6
_BAND_M, _WIDEST_BAND_M = 0.4, 1.0
_LAYERS = np.dtype(
    [
        ("road", "f4"),  # From -1, surely free, to 1, surely carriageway.
        ("stripes", "f4"),  # The same, from road to crosswalk.
        ("standing", "f4"),  # The same, from flat to the foot of a thing.
        ("mover_until", "f8"),
        ("seen_at_m", "f4"),
        ("cost", "i1"),
    ]
)


class GroundMemory:
    """Road is believed twice as fast as free ground, and is forgotten only with the window.

    The grids that it gives share one origin, in odometry's frame.
    """

    def __init__(self, reading: OdometryReading, radius_m: float) -> None:
        self._radius_m, self._set_down = radius_m, reading.odom_from_base.translation[:2]
        size = 2 * round(HALF_M / CELL_M)
        self._layers = np.zeros((size, size), _LAYERS)
        self._corner = self._corner_for(reading)
        self.seen = self._grid(np.zeros((size, size), np.uint8))
        """What the cameras have seen, without people and vehicles."""
        self.mapped = self._grid(np.zeros((size, size), np.uint8))
        """What the map says of the same cells."""

    @property
    def costs(self) -> np.ndarray:
        """Of the cells that are free in `seen`."""
        return self._layers["cost"]

    def movers(self, stamp: float, window: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
        """The cells where a person or a vehicle stands, or just did."""
        return self._layers["mover_until"][window] > stamp

    def window(self, centre: np.ndarray, half_m: float) -> tuple[tuple[slice, slice], SurfaceGrid]:
        """The rows and columns of a square about a point, and `seen` within them."""
        middle, half = np.rint(self.seen.indices(centre)).astype(int), round(half_m / CELL_M)
        first, last = np.maximum(middle - half, 0), np.maximum(middle + half + 1, 0)
        window = np.s_[first[1] : last[1], first[0] : last[0]]
        x, y = self.seen.origin + first * CELL_M
        return window, SurfaceGrid(CELL_M, (x, y), self.seen.cells[window])

    def follow(self, reading: OdometryReading) -> bool:
        """Keep the robot in the window's middle. True if it moved, which clears `mapped`."""
        off = self.seen.indices(reading.odom_from_base.translation) - len(self._layers) / 2
        if np.abs(off).max() < 0.75 * _STEP_CELLS:
            return False
        corner, size = self._corner_for(reading), len(self._layers)
        shift = np.clip(corner - self._corner, -size, size)[::-1]
        old, new = (
            tuple(slice(max(cells, 0), size + min(cells, 0)) for cells in way * shift)
            for way in (1, -1)
        )
        layers = np.zeros_like(self._layers)
        layers[new] = self._layers[old]
        stale = layers["seen_at_m"] < reading.travelled[0] - _FRESH_M
        layers["standing"][stale] = 0
        layers["road"][stale] = layers["road"][stale].clip(0, -_FREE)
        self._layers, self._corner = layers, corner
        self.seen, self.mapped = self._grid(_surfaces(layers)), self._grid(0 * self.seen.cells)
        return True

    def lay_map(self, ground: SurfaceGrid, odom_from_map: Pose) -> None:
        """The map outranks road that was seen too long ago to be in its place."""
        self.mapped = self._grid(ground.onto(self.seen, odom_from_map))
        road = self._layers["road"]
        faded = (road == np.float32(-_FREE)) & (self.mapped.cells != Surface.UNSEEN)
        road[faded], self.seen.cells[faded] = 0, Surface.UNSEEN

    def see(
        self, surfaces: SurfaceGrid, costs: CostGrid, reading: OdometryReading, ground: Pose
    ) -> None:
        """Add a frame, taken at `reading` from above `ground`, a pose in the base's frame."""
        odom_from_ground = reading.odom_from_base @ ground
        window, near = self.window(odom_from_ground.translation, _SIGHT_M)
        if near.cells.size == 0:
            return
        kinds, layers = surfaces.onto(near, odom_from_ground), self._layers[window]
        priced = SurfaceGrid(costs.cell_m, costs.origin, costs.costs.clip(0).view(np.uint8))
        range_m = near.distances(odom_from_ground.translation)
        doubtful = carriageway(kinds) & (self.mapped.cells[window] == Surface.FOOTWAY)
        kinds[range_m > np.where(doubtful, _OVER_MAP_M, _SIGHT_M)] = Surface.UNSEEN
        # Part of a walker is often taken for an obstacle, which would stay there out of view.
        walkers = grown(kinds == Surface.MOVER, _STRIDE_M / CELL_M)
        kinds[walkers & (kinds == Surface.OBSTACLE)] = Surface.MOVER
        weight = np.square(_SHARP_M / np.maximum(range_m, _SHARP_M))
        free = (kinds == Surface.FOOTWAY) | (kinds == Surface.TERRAIN)
        road, striped = kinds == Surface.ROAD, kinds == Surface.CROSSWALK
        flat, feet = free | road | striped, kinds == Surface.OBSTACLE
        for name, votes in (
            ("road", _ROAD_GAIN * (road | striped) - _FREE_GAIN * free),
            ("stripes", _ROAD_GAIN * striped - _FREE_GAIN * road),
            ("standing", _FOOT_GAIN * feet - _FREE_GAIN * flat),
        ):
            layers[name] = (layers[name] + weight * votes).clip(-1, 1)
        # What turns up on ground that was flat has moved there, or is a flicker of the labels. It
        # stops the robot at once, but stays out of view only if it has lasted some frames.
        newcomers = feet & (_FOOT_GAIN * weight >= _STANDS) & (layers["standing"] < _STANDS)
        layers["cost"][free] = priced.onto(near, odom_from_ground)[free]
        layers["seen_at_m"][kinds != Surface.UNSEEN] = reading.travelled[0]
        movers = newcomers | (kinds == Surface.MOVER)
        _note_movers(layers["mover_until"], movers, flat, reading.stamp)
        below = self._below_the_picture(surfaces, near, odom_from_ground, ground)
        below &= (layers["road"] == 0) & self.may_be_inferred(window, near)
        layers["road"][below], layers["seen_at_m"][below] = 2 * _FREE, reading.travelled[0]
        self.seen.cells[window] = _surfaces(layers)

    def may_be_inferred(self, window: tuple[slice, slice], near: SurfaceGrid) -> np.ndarray:
        """Where the robot was set down, which no picture can have shown, and the map's footway."""
        set_down = near.distances(self._set_down) < LONGEST_BLIND_M + self._radius_m
        return set_down | (self.mapped.cells[window] == Surface.FOOTWAY)

    def _below_the_picture(
        self, surfaces: SurfaceGrid, near: SurfaceGrid, odom_from_ground: Pose, ground: Pose
    ) -> np.ndarray:
        """The cells between the robot and the nearest ground in view, if that is footway.

        No road fits between the two.
        """
        hull = np.zeros_like(near.cells)
        ahead = np.arange(0, LONGEST_BLIND_M, CELL_M)
        in_view = np.flatnonzero(surfaces.at(np.c_[ahead, 0 * ahead]))
        if len(in_view):
            x = ahead[in_view[0]] + np.arange(CELL_M, _BAND_M + CELL_M, CELL_M)
            y = np.linspace(-1, 1, 21) * _WIDEST_BAND_M
            clear = (surfaces.at(np.dstack(np.meshgrid(x, y))) == Surface.FOOTWAY).all(1)
            right, left = (np.logical_and.accumulate(s).sum() for s in (clear[10::-1], clear[10:]))
            if right:
                angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
                body = np.c_[np.cos(angles), np.sin(angles), 0 * angles] * (self._radius_m + CELL_M)
                band = [[x[0], y[11 - right], 0], [x[0], y[9 + left], 0]]
                outline = odom_from_ground.apply(np.r_[ground.inverse().apply(body), band])
                corners = np.rint(near.indices(outline)).astype(np.int32)
                cv2.fillConvexPoly(hull, cv2.convexHull(corners), 1)
        return hull.view(bool)

    def _corner_for(self, reading: OdometryReading) -> np.ndarray:
        steps = np.rint(reading.odom_from_base.translation[:2] / CELL_M / _STEP_CELLS).astype(int)
        return steps * _STEP_CELLS - len(self._layers) // 2

    def _grid(self, cells: np.ndarray) -> SurfaceGrid:
        x, y = self._corner * CELL_M
        return SurfaceGrid(CELL_M, (float(x), float(y)), cells)


def _note_movers(until: np.ndarray, feet: np.ndarray, flat: np.ndarray, stamp: float) -> None:
    """The longer someone has stood in a place, the longer they are kept there once out of view."""
    until[flat] = 0
    kept = np.maximum(until[feet] + _MOVER_GAIN_S, stamp + _MOVER_S)
    until[feet] = np.minimum(kept, stamp + _STILL_MOVER_S)


def _surfaces(layers: np.ndarray) -> np.ndarray:
    road = layers["road"]
    cells = np.uint8(Surface.FOOTWAY) * (road <= _FREE)
    cells[road > 0] = Surface.ROAD
    cells[(road > 0) & (layers["stripes"] > 0)] = Surface.CROSSWALK
    cells[layers["standing"] >= _STANDS] = Surface.OBSTACLE
    return cells
