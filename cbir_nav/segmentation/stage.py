"""The segmentation stage: from a stream of frames to labels, free ground, obstacles and hazards."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.health import Fault, Health
from cbir_nav.segmentation import quality
from cbir_nav.segmentation.classes import CARRIAGEWAY, FREE, LETHAL, MOVERS, UNKNOWN, ground_costs
from cbir_nav.segmentation.depth import steps_from_depth
from cbir_nav.segmentation.free_space import GroundProbabilities, find_free_space
from cbir_nav.segmentation.ground_motion import GroundMotion
from cbir_nav.segmentation.map_prior import mapped_marks
from cbir_nav.segmentation.memory import StepMemory, TemporalFilter
from cbir_nav.segmentation.model import SegmentationModel, likeliest, open_model
from cbir_nav.segmentation.parallax import steps_from_parallax
from cbir_nav.segmentation.polar_grid import PolarGrid
from cbir_nav.segmentation.registration import ViewPair
from cbir_nav.segmentation.scene import Scene
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.steps import PLAIN, Marks, Steps
from cbir_nav.segmentation.view import ideal_view, idealized
from cbir_nav.sources.frame import Frame
from cbir_nav.store.surroundings import Surroundings

_DEFAULTS = SegmentationSettings()
_UNSTAMPED_GAP_S = 0.1
_MAX_GAP_S = 3.0
_PARALLAX_EVERY_S = 0.21  # About as often as a walker covers the baseline; no more if faster.
_BESIDE_A_MOVER = 9  # Bearings.


class SceneSegmenter:
    """Appearance proposes ground; motion, depth, the map and memory can only take it away."""

    def __init__(
        self, settings: SegmentationSettings = _DEFAULTS, model: SegmentationModel | None = None
    ) -> None:
        self.crosswalk_permitted = False
        """While true, a crosswalk is passable: free, unless `class_costs` gives it a cost."""
        self._settings = settings
        self._model = model or open_model(settings)
        self.classes = tuple(self._model.classes)
        self._costs = ground_costs(self.classes, settings.class_costs)
        self._grid: PolarGrid | None = None
        self.reset()

    def reset(self) -> None:
        """Forget earlier frames."""
        self._motion, self._trust, self._steps = GroundMotion(), TemporalFilter(), StepMemory()
        self._stamp: float | None = None
        self._since_parallax_s = math.inf
        self._shape_checked = False

    def segment(
        self, frame: Frame, surroundings: Surroundings | None = None, *, full_labels: bool = True
    ) -> Scene:
        """The scene in the next frame of the stream.

        Without `full_labels` they stay at the model's own size, which is quicker.
        """
        probabilities = self._model.probabilities(frame.bgr)
        fault, blind = quality.inspect(frame.grey)
        size = frame.size if full_labels else probabilities.shape[1::-1]
        health = Health.of({Fault.BAD_PICTURE: fault and f"no ground is free: {fault}"})
        scene = Scene(likeliest(probabilities, size), self.classes, fault, health=health)
        if frame.camera is None or frame.mount is None:
            return scene
        grid = self._grid_for(frame.camera, self._tilted(frame.mount, surroundings))
        elapsed_s = self._elapsed(frame.stamp)
        self._since_parallax_s += elapsed_s
        moving = probabilities @ np.float32(np.isin(self.classes, MOVERS))
        motion, pair = self._follow_ground(frame, grid, probabilities, moving, elapsed_s)
        seen = grid.visible & (not blind.any() or grid.sample(blind) < 0.5) & (not fault)
        likely = self._beliefs(grid, probabilities, seen, motion, elapsed_s)
        marks = self._shape_marks(
            frame, grid, grid.sample(moving) > 0.3, motion, None if fault else pair
        )
        if surroundings is not None and self._settings.use_map:
            marks += mapped_marks(surroundings, grid.mount, grid.max_range_m)
        scene = replace(scene, shape_checked=self._shape_checked)
        return find_free_space(scene, grid, likely, marks, self._settings)

    def _tilted(self, mount: Mount, surroundings: Surroundings | None) -> Mount:
        if surroundings is None or not self._settings.tilt_from_pose:
            return mount
        return Mount.from_up(mount.height_m, surroundings.map_from_camera.rotation[2])

    def _grid_for(self, camera: Camera, mount: Mount) -> PolarGrid:
        if self._grid is not None and self._grid.camera != camera:
            self.reset()
        if self._grid is None or (self._grid.camera, self._grid.mount) != (camera, mount):
            self._grid = PolarGrid(camera, mount, self._settings.max_range_m)
        return self._grid

    def _elapsed(self, stamp: float | None) -> float:
        """Seconds since the last frame. After a jump in time, nothing earlier holds."""
        last = self._stamp
        elapsed_s = _UNSTAMPED_GAP_S if stamp is None or last is None else stamp - last
        if not 0 <= elapsed_s <= _MAX_GAP_S:
            self.reset()
        self._stamp = stamp
        return elapsed_s or _UNSTAMPED_GAP_S

    def _follow_ground(
        self,
        frame: Frame,
        grid: PolarGrid,
        probabilities: np.ndarray,
        moving: np.ndarray,
        elapsed_s: float,
    ) -> tuple[Pose, ViewPair | None]:
        view = ideal_view(frame.grey, grid.camera, grid.mount)
        ground = probabilities @ np.float32(self._costs != UNKNOWN)
        corners = view.corners(idealized(ground, grid.camera), idealized(moving, grid.camera))
        on_path = self._steps.before(grid, grid.mount.ground_points(view.camera, corners[0]))
        return self._motion.follow(view, corners, on_path, frame.odom_from_camera, elapsed_s)

    def _beliefs(
        self,
        grid: PolarGrid,
        probabilities: np.ndarray,
        seen: np.ndarray,
        motion: Pose,
        elapsed_s: float,
    ) -> GroundProbabilities:
        costs = self._costs.copy()
        if self.crosswalk_permitted:
            costs[np.equal(self.classes, "crosswalk") & (costs == LETHAL)] = FREE
        passable = (costs != UNKNOWN) & (costs < LETHAL)
        groups = costs != UNKNOWN, passable, costs == LETHAL, np.isin(self.classes, CARRIAGEWAY)
        shares = grid.sample(probabilities @ np.array(groups, np.float32).T)
        trusted = self._trust.smooth(
            grid, np.ascontiguousarray(shares[..., :2]), seen, motion, elapsed_s
        )
        dearest = costs[(probabilities * passable).argmax(2)] if costs[passable].any() else None
        return GroundProbabilities(
            seen,
            trusted[..., 0],
            trusted[..., 1],
            shares[..., 2],
            shares[..., 3],
            np.zeros(seen.shape, np.int8)
            if dearest is None
            else grid.sample(dearest, nearest=True),
        )

    def _shape_marks(
        self, frame: Frame, grid: PolarGrid, moving: np.ndarray, motion: Pose, pair: ViewPair | None
    ) -> Marks:
        """The steps that are remembered, and what depth shows of people and vehicles just now."""
        self._steps.move(motion)
        passing = Marks.none()
        for steps in self._reliefs(frame, grid, moving, pair):
            mover_m = cv2.erode(
                grid.first_range(moving & grid.visible), np.ones(_BESIDE_A_MOVER)
            ).ravel()
            bearing, _ = grid.bearing_of(steps.marks.points)
            passes = (steps.marks.kinds == PLAIN) & (
                mover_m[bearing]
                < np.maximum(1.3 * steps.marks.ranges_m, grid.nearest_visible_m[bearing] + 0.3)
            )
            passing += steps.marks[passes]
            self._steps.update(grid, replace(steps, marks=steps.marks[~passes]))
            self._shape_checked = bool(steps.flat.any())
        return self._steps.marks + passing

    def _reliefs(
        self, frame: Frame, grid: PolarGrid, moving: np.ndarray, pair: ViewPair | None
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
            yield steps_from_parallax(grid, pair, moving, settings.min_step_m)
