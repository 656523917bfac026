"""The segmentation stage: from a stream of frames to labels, free ground, obstacles and hazards."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.health import Fault, Health
from cbir_nav.jit import compile_ahead
from cbir_nav.motion.course import Course
from cbir_nav.motion.estimator import CameraMotion, MotionEstimator
from cbir_nav.motion.registration import FramePair
from cbir_nav.scenes.classes import CARRIAGEWAY, FREE, LETHAL, MOVERS, UNKNOWN, ground_costs
from cbir_nav.scenes.scene import Hazard, Scene
from cbir_nav.segmentation import quality
from cbir_nav.segmentation.depth import steps_from_depth
from cbir_nav.segmentation.free_space import GroundShape, find_free_space
from cbir_nav.segmentation.hazards import SteadyEdges, find_hazards, renamed
from cbir_nav.segmentation.map_prior import WalkedLane, mapped_marks
from cbir_nav.segmentation.memory import FlatMemory, StepMemory, TemporalFilter
from cbir_nav.segmentation.model import SegmentationModel, likeliest, open_model, probabilities_of
from cbir_nav.segmentation.outline import GroundProbabilities, Outline, find_outline
from cbir_nav.segmentation.parallax import steps_from_parallax
from cbir_nav.segmentation.polar_grid import PolarGrid
from cbir_nav.segmentation.second_opinion import AdvisedModel, CarriedOpinion
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.steps import KERB, PLAIN, STAIRS, Marks, Steps
from cbir_nav.segmentation.walls import WallMemory
from cbir_nav.sources.frame import Frame
from cbir_nav.store.surroundings import Surroundings

_DEFAULTS = SegmentationSettings()
_PARALLAX_EVERY_S = 0.21  # About as often as a walker covers the baseline; no more if faster.
_BESIDE_A_MOVER = 9  # Bearings.
_SHORTEST_KERB_M, _NARROWEST_STAIRS_M = 1.5, 0.7
_BEFORE_A_STEP_M = 0.5
_MAPPED_CORE_M = 0.06


class Look(NamedTuple):
    """What one picture shows by itself."""

    probabilities: np.ndarray
    picture: quality.Quality


class SceneSegmenter:
    """Appearance proposes ground; motion, depth, the map and memory take it away.

    Only a map's walked path can add any: along it, what looks like road is footway.
    A `model` of your own takes the place of the one that the settings name.
    """

    def __init__(
        self, settings: SegmentationSettings = _DEFAULTS, model: SegmentationModel | None = None
    ) -> None:
        self.crosswalk_permitted = False
        """While true, a crosswalk is passable: free, unless `class_costs` gives it a cost."""
        self._settings = settings
        model = open_model(settings) if model is None else model
        self._opinion = CarriedOpinion(model) if isinstance(model, AdvisedModel) else None
        self._model = model.network if isinstance(model, AdvisedModel) else model
        self.classes = tuple(self._model.classes)
        self._costs = ground_costs(self.classes, settings.class_costs)
        self._movers = np.isin(self.classes, MOVERS).astype(np.float32)
        self._carriageway = np.isin(self.classes, CARRIAGEWAY)
        self._grid: PolarGrid | None = None
        self._estimator = MotionEstimator()
        self._forget_ground()
        compile_ahead()

    @property
    def course(self) -> Course | None:
        """The camera's motion up to the last frame, which saves `Recognizer` finding it again."""
        return self._estimator.course

    def reset(self) -> None:
        """Forget earlier frames."""
        self._estimator.reset()
        self._forget_ground()

    def look(self, frame: Frame) -> Look:
        """The part of `segment` that needs no earlier frame, so another thread may do it ahead."""
        return Look(probabilities_of(self._model, frame.bgr), quality.inspect(frame.grey))

    def segment(
        self,
        frame: Frame,
        surroundings: Surroundings | None = None,
        *,
        full_labels: bool = True,
        look: Look | None = None,
    ) -> Scene:
        """The scene in the next frame of the stream, whose `look` may have been taken already.

        Without `full_labels` they stay at the model's own size, which is quicker.
        """
        probabilities, picture = look or self.look(frame)
        fault = picture.fault
        size = frame.size if full_labels else probabilities.shape[1::-1]
        health = Health.of({Fault.BAD_PICTURE: fault and f"no ground is free: {fault}"})
        moving = probabilities @ self._movers
        ground = probabilities @ np.float32(self._costs != UNKNOWN)
        motion = self._follow_camera(frame, ground, moving, surroundings)
        if self._opinion and fault:
            self._opinion.forget()
        elif self._opinion:
            probabilities = self._opinion.weighed(probabilities, frame, motion)
        scene = Scene(likeliest(probabilities, size), self.classes, fault, health=health)
        if frame.camera is None or motion is None:
            return scene
        grid = self._grid_for(frame.camera, motion.tilt.mount)
        seen = grid.visible & ~_hidden(grid, picture, ground, motion) & (not fault)
        mapped = surroundings if self._settings.use_map else None
        self._lane.update(mapped, motion)
        likely = self._ground_probabilities(grid, probabilities, seen, motion)
        outline = find_outline(grid, likely, self._settings.min_confidence)
        on_movers = grid.sample(moving) > 0.3
        known = self._passing_marks(frame, grid, on_movers, seen, outline, motion)
        marks, confirmed = self._steps.marks + known, self._steps.confirmed + known
        confirmed += self._walls.update(grid, likely, outline, on_movers, motion)
        if mapped is not None:
            discs = mapped_marks(mapped, grid.mount, grid.max_range_m)
            marks += discs
            # A wall's discs are a margin round it. Only their middles are beyond doubt.
            confirmed += replace(discs, radii_m=discs.radii_m.clip(max=_MAPPED_CORE_M))
        scene = replace(
            scene,
            health=health | motion.tilt.health,
            hazards=self._hazards(grid, confirmed + self._steps.adrift_edges, outline, motion),
            unseen_m=self._flat.unseen_m(grid),
            underfoot=self._lane.underfoot,
        )
        flat_m = self._flat.reach_m(grid)
        shape = GroundShape(marks, confirmed, flat_m, self._flat.is_fresh, motion.tilt.margin_deg)
        return find_free_space(scene, grid, likely, outline, shape, self._settings)

    def _forget_ground(self) -> None:
        self._filter, self._steps, self._flat = TemporalFilter(), StepMemory(), FlatMemory()
        self._walls = WallMemory()
        self._road_edges = SteadyEdges(KERB, _SHORTEST_KERB_M)
        self._stairs = SteadyEdges(STAIRS, _NARROWEST_STAIRS_M)
        self._lane, self._since_parallax_s = WalkedLane(), math.inf

    def _follow_camera(
        self,
        frame: Frame,
        ground: np.ndarray,
        moving: np.ndarray,
        surroundings: Surroundings | None,
    ) -> CameraMotion | None:
        motion = self._estimator.update(
            frame,
            moving,
            ground=ground,
            on_path=partial(self._steps.before, self._grid) if self._grid else None,
            map_from_camera=surroundings.map_from_camera if surroundings else None,
        )
        if motion is not None and motion.is_first:
            self._forget_ground()
        return motion

    def _grid_for(self, camera: Camera, mount: Mount) -> PolarGrid:
        if self._grid is None or (self._grid.camera, self._grid.mount) != (camera, mount):
            self._grid = PolarGrid(camera, mount, self._settings.max_range_m)
        return self._grid

    def _ground_probabilities(
        self,
        grid: PolarGrid,
        probabilities: np.ndarray,
        seen: np.ndarray,
        motion: CameraMotion,
    ) -> GroundProbabilities:
        costs = self._costs.copy()
        if self.crosswalk_permitted:
            costs[np.equal(self.classes, "crosswalk") & (costs == LETHAL)] = FREE
        passable = (costs != UNKNOWN) & (costs < LETHAL)
        groups = costs != UNKNOWN, passable, costs == LETHAL, self._carriageway
        shares = grid.sample(probabilities @ np.array(groups, np.float32).T)
        taught = self._teach(grid, probabilities, shares)
        trusted = self._filter.smooth(
            grid,
            np.ascontiguousarray(shares[..., :2]),
            seen,
            motion.step.ground_from_last,
            motion.elapsed_s,
        )
        priced = np.zeros(seen.shape, np.int8)
        if costs[passable].any():
            likeliest_cost = costs[passable][probabilities[..., passable].argmax(2)]
            priced = grid.sample(likeliest_cost, nearest=True)
        if taught is not None:
            priced[taught] = FREE
        stairs = self._class_over(grid, probabilities, "stairs")
        return GroundProbabilities(
            seen,
            trusted[..., 0],
            trusted[..., 1],
            shares[..., 2],
            shares[..., 3],
            priced,
            stairs,
            taught,
        )

    def _teach(
        self, grid: PolarGrid, probabilities: np.ndarray, shares: np.ndarray
    ) -> np.ndarray | None:
        """Along walked paths, make the `shares` of road passable. Gives where that is the most."""
        lane = self._lane.over(grid)
        if lane is None or LETHAL not in self._costs[np.equal(self.classes, "road")]:
            return None
        road = grid.sample(probabilities[..., self.classes.index("road")]) * lane
        shares += road[..., None] * np.array([0, 1, -1, -1], np.float32)
        return road >= 0.5

    def _class_over(
        self, grid: PolarGrid, probabilities: np.ndarray, name: str
    ) -> np.ndarray | None:
        """The probability of a class over the grid, or None if it is nowhere likely."""
        if name not in self.classes:
            return None
        likely = np.ascontiguousarray(probabilities[..., self.classes.index(name)])
        return grid.sample(likely) if likely.max() >= 0.5 else None

    def _hazards(
        self, grid: PolarGrid, steps: Marks, outline: Outline, motion: CameraMotion
    ) -> tuple[Hazard, ...]:
        """The steps that have a name, and the steady edges in the labels that no step explains."""
        edges = self._road_edges.update(grid, outline.road_edge_m, motion)
        edges += self._stairs.update(grid, outline.stairs_m, motion)
        named = steps[steps.kinds > PLAIN]
        step_m = grid.nearest_of(named.points, named.radii_m)[grid.bearing_of(edges.points)[0]]
        edges = edges[edges.ranges_m < step_m - _BEFORE_A_STEP_M]
        return find_hazards(grid, named + edges, outline.standing_m)

    def _passing_marks(
        self,
        frame: Frame,
        grid: PolarGrid,
        moving: np.ndarray,
        seen: np.ndarray,
        outline: Outline,
        motion: CameraMotion,
    ) -> Marks:
        """Measure and remember the steps. Those of people and vehicles are only returned."""
        self._steps.move(motion.step, motion.elapsed_s)
        self._flat.move(motion.step, motion.elapsed_s)
        self._since_parallax_s += motion.elapsed_s
        passing = Marks.none()
        for steps in self._measured_steps(frame, grid, moving | ~seen, motion.pair):
            mover_m = cv2.erode(
                grid.first_range(moving & grid.visible), np.ones(_BESIDE_A_MOVER)
            ).ravel()
            bearing, _ = grid.bearing_of(steps.marks.points)
            passes = (steps.marks.kinds <= PLAIN) & (
                mover_m[bearing]
                < np.maximum(1.3 * steps.marks.ranges_m, grid.nearest_visible_m[bearing] + 0.3)
            )
            passing += steps.marks[passes]
            staying = renamed(grid, steps.marks, outline)[~passes]
            certain = np.broadcast_to(steps.certain, passes.shape)[~passes]
            self._steps.update(grid, Steps(staying, steps.flat, certain))
            if motion.tilt.known:
                self._flat.add(grid, steps.flat & seen)
        return passing

    def _measured_steps(
        self, frame: Frame, grid: PolarGrid, unusable: np.ndarray, pair: FramePair | None
    ) -> Iterator[Steps]:
        """From depth; from motion too where depth shows no ground, as in strong sunlight."""
        settings = self._settings
        if frame.depth is not None:
            steps = steps_from_depth(grid, frame.depth, settings.min_step_m, settings.clearance_m)
            yield steps
            if steps.flat.any(1).mean() > 0.5:
                return
        if pair and settings.use_motion and self._since_parallax_s > _PARALLAX_EVERY_S:
            self._since_parallax_s = 0.0
            yield steps_from_parallax(grid, pair, unusable, settings.min_step_m)


def _hidden(
    grid: PolarGrid, picture: quality.Quality, ground: np.ndarray, motion: CameraMotion
) -> np.ndarray:
    """The samples (bearings, rings) behind a featureless patch, or what is stuck to the lens."""
    hidden = np.zeros_like(grid.visible)
    if picture.blind.any():
        hidden |= grid.sample(picture.blind) >= 0.5
    if picture.bands.any():
        hidden |= (grid.sample(picture.bands) >= 0.5) & (grid.sample(ground) >= 0.5)
    if motion.covered.any():
        hidden |= motion.is_covered(grid.in_camera)
    return hidden
