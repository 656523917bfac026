"""Where the robot may plan and where it may move, from its memory, the map and a permit."""

import math

import numpy as np

from cbir_nav.geometry.surface import Surface, SurfaceGrid, carriageway, grown
from cbir_nav.navigation.crosswalks import Crosswalk
from cbir_nav.navigation.memory import CELL_M, LONGEST_BLIND_M, GroundMemory
from cbir_nav.navigation.settings import NavigationSettings
from cbir_nav.scenes.classes import FREE, LETHAL, UNKNOWN
from cbir_nav.scenes.scene import CostGrid
from cbir_nav.sources.sensors.odometer import OdometryReading

_KERB_CELLS = 2
"""The margin to a road: a kerb's range and a wheel's place are each good to about a cell."""
_MAPPED_COST, _TERRAIN_COST, _UNSEEN_COST = 15, 60, 50
_DETOUR_M, _DETOUR_SHARE = 2.0, 0.45  # Enough to go round one right angle.
_OUT_OF_SIGHT_M = 1.2
_GUARDED_M = 2.0
_ALL = np.s_[:, :]


def known_ground(memory: GroundMemory, window: tuple[slice, slice] = _ALL) -> np.ndarray:
    """What was seen, or else what is mapped. Either one's word makes a cell carriageway."""
    seen, mapped = memory.seen.cells[window], memory.mapped.cells[window]
    overruled = carriageway(mapped) & (seen != Surface.OBSTACLE) & (seen != Surface.CROSSWALK)
    return np.where((seen == Surface.UNSEEN) | overruled, mapped, seen)


def planning_costs(
    memory: GroundMemory,
    reading: OdometryReading,
    opened: Crosswalk | None,
    goal: np.ndarray | None,
    settings: NavigationSettings,
) -> CostGrid:
    """For Nav2's costmaps. Unknown cells are not to be planned over.

    Unseen ground is open to a plan only on a fairly direct way to `goal`, so that no plan leads
    far back and through walls that were never in view. With no goal, all of it is.
    """
    here, known = reading.odom_from_base.translation, known_ground(memory)
    by_surface = np.full(len(Surface), LETHAL, np.int8)
    by_surface[[Surface.UNSEEN, Surface.FOOTWAY]] = _UNSEEN_COST, _MAPPED_COST
    by_surface[Surface.TERRAIN] = _TERRAIN_COST
    costs = by_surface.take(known)
    if goal is not None:
        longest_m = _DETOUR_M + (1 + _DETOUR_SHARE) * math.dist(here[:2], goal[:2])
        roundabout = memory.seen.distances(here) + memory.seen.distances(goal) > longest_m
        costs[roundabout & (known == Surface.UNSEEN)] = UNKNOWN
    np.copyto(costs, memory.costs, where=memory.seen.cells == Surface.FOOTWAY)
    if opened:
        costs[opened.mask(memory.seen) & carriageway(known)] = FREE
    costs[_barred(memory, _ALL, memory.seen, opened, reading.stamp, settings)] = LETHAL

    window, near = memory.window(here, _OUT_OF_SIGHT_M)
    range_m = near.distances(here)
    never_seen = _unseen(near) & ~memory.may_be_inferred(window, near)
    costs[window][never_seen & (range_m < _OUT_OF_SIGHT_M)] = LETHAL
    # With anything lethal this near, the planner could not even lead away from it.
    costs[window][range_m < settings.robot_radius + 1.5 * CELL_M] = FREE
    return CostGrid(CELL_M, memory.seen.origin, costs)


def barriers(
    memory: GroundMemory,
    reading: OdometryReading,
    opened: Crosswalk | None,
    settings: NavigationSettings,
) -> np.ndarray:
    """The cells (n, 2) near the robot that it must not move onto: all that was not seen free."""
    here = reading.odom_from_base.translation
    window, near = memory.window(here, settings.robot_radius + _GUARDED_M)
    closed = _unseen(near)
    if opened:  # The kerb is below the picture of a robot that turned to face it from close by.
        unmapped = memory.mapped.cells[window] == Surface.UNSEEN
        closed &= ~opened.mask(near, LONGEST_BLIND_M) | unmapped
    closed |= _barred(memory, window, near, opened, reading.stamp, settings)
    closed &= near.distances(here) > settings.robot_radius - CELL_M / 2
    return near.centres(np.argwhere(closed)[:, ::-1])


def keepout(ground: SurfaceGrid, opened: Crosswalk | None) -> CostGrid:
    """A mask for Nav2's keep-out filter: the map's roads, and its crosswalks but the open one.

    All else is unknown, since the filter would turn unknown ground under a free cell free.
    """
    closed = carriageway(ground.cells)
    if opened:
        closed &= ~opened.mask(ground)
    return CostGrid(ground.cell_m, ground.origin, np.where(closed, LETHAL, UNKNOWN).astype(np.int8))


def static_costs(ground: SurfaceGrid) -> CostGrid:
    """The map's ground as a static layer. Crosswalks are left to the keep-out mask."""
    by_surface = np.full(len(Surface), LETHAL, np.int8)
    by_surface[[Surface.FOOTWAY, Surface.CROSSWALK]] = FREE
    by_surface[[Surface.UNSEEN, Surface.TERRAIN]] = UNKNOWN, _TERRAIN_COST
    return CostGrid(ground.cell_m, ground.origin, by_surface.take(ground.cells))


def _barred(
    memory: GroundMemory,
    window: tuple[slice, slice],
    grid: SurfaceGrid,
    opened: Crosswalk | None,
    stamp: float,
    settings: NavigationSettings,
) -> np.ndarray:
    known = known_ground(memory, window)
    road = carriageway(known)
    if opened:
        road &= ~opened.mask(grid)
    dear = (grid.cells == Surface.FOOTWAY) & (memory.costs[window] > settings.max_cost)
    standing = (known == Surface.OBSTACLE) | memory.movers(stamp, window)
    return grown(road, _KERB_CELLS) | grown(standing, 1) | dear


def _unseen(grid: SurfaceGrid) -> np.ndarray:
    """Without the specks and seams that are left between views."""
    return grown(~grown(grid.cells != Surface.UNSEEN, 1), 1)
