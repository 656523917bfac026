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
from cbir_nav.segmentation.depth import depth_relief
from cbir_nav.segmentation.fan import Fan
from cbir_nav.segmentation.free_space import Beliefs, lay_out
from cbir_nav.segmentation.ground_motion import GroundMotion
from cbir_nav.segmentation.map_prior import mapped_marks
from cbir_nav.segmentation.memory import SlowTrust, StepMemory
from cbir_nav.segmentation.model import Model, likeliest, open_model
from cbir_nav.segmentation.parallax import parallax_relief
from cbir_nav.segmentation.registration import ViewPair
from cbir_nav.segmentation.relief import PLAIN, Marks, Relief
from cbir_nav.segmentation.scene import Scene
from cbir_nav.segmentation.settings import SegmentationSettings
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
        self, settings: SegmentationSettings = _DEFAULTS, model: Model | None = None
    ) -> None:
        self.crosswalk_permitted = False
        """While true, a crosswalk is passable: free, unless `class_costs` gives it a cost."""
        self._settings = settings
        self._model = model or open_model(settings)
        self.classes = tuple(self._model.classes)
        self._costs = ground_costs(self.classes, settings.class_costs)
        self._fan: Fan | None = None
        self.reset()

    def reset(self) -> None:
        """Forget earlier frames."""
        self._motion, self._trust, self._steps = GroundMotion(), SlowTrust(), StepMemory()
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
        fan = self._fan_for(frame.camera, self._tilted(frame.mount, surroundings))
        elapsed_s = self._elapsed(frame.stamp)
        self._since_parallax_s += elapsed_s
        moving = probabilities @ np.float32(np.isin(self.classes, MOVERS))
        motion, pair = self._follow_ground(frame, fan, probabilities, moving, elapsed_s)
        seen = fan.visible & (not blind.any() or fan.sample(blind) < 0.5) & (not fault)
        beliefs = self._beliefs(fan, probabilities, seen, motion, elapsed_s)
        marks = self._shape_marks(
            frame, fan, fan.sample(moving) > 0.3, motion, None if fault else pair
        )
        if surroundings is not None and self._settings.use_map:
            marks += mapped_marks(surroundings, fan.mount, fan.max_range_m)
        scene = replace(scene, shape_checked=self._shape_checked)
        return lay_out(scene, fan, beliefs, marks, self._settings)

    def _tilted(self, mount: Mount, surroundings: Surroundings | None) -> Mount:
        if surroundings is None or not self._settings.tilt_from_pose:
            return mount
        return Mount.from_up(mount.height_m, surroundings.map_from_camera.rotation[2])

    def _fan_for(self, camera: Camera, mount: Mount) -> Fan:
        if self._fan is not None and self._fan.camera != camera:
            self.reset()
        if self._fan is None or (self._fan.camera, self._fan.mount) != (camera, mount):
            self._fan = Fan(camera, mount, self._settings.max_range_m)
        return self._fan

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
        fan: Fan,
        probabilities: np.ndarray,
        moving: np.ndarray,
        elapsed_s: float,
    ) -> tuple[Pose, ViewPair | None]:
        view = ideal_view(frame.grey, fan.camera, fan.mount)
        ground = probabilities @ np.float32(self._costs != UNKNOWN)
        corners = view.corners(idealized(ground, fan.camera), idealized(moving, fan.camera))
        on_path = self._steps.before(fan, fan.mount.ground_points(view.camera, corners[0]))
        return self._motion.follow(view, corners, on_path, frame.odom_from_camera, elapsed_s)

    def _beliefs(
        self, fan: Fan, probabilities: np.ndarray, seen: np.ndarray, motion: Pose, elapsed_s: float
    ) -> Beliefs:
        costs = self._costs.copy()
        if self.crosswalk_permitted:
            costs[np.equal(self.classes, "crosswalk") & (costs == LETHAL)] = FREE
        passable = (costs != UNKNOWN) & (costs < LETHAL)
        groups = costs != UNKNOWN, passable, costs == LETHAL, np.isin(self.classes, CARRIAGEWAY)
        shares = fan.sample(probabilities @ np.array(groups, np.float32).T)
        trusted = self._trust.smooth(
            fan, np.ascontiguousarray(shares[..., :2]), seen, motion, elapsed_s
        )
        dearest = costs[(probabilities * passable).argmax(2)] if costs[passable].any() else None
        return Beliefs(
            seen,
            trusted[..., 0],
            trusted[..., 1],
            shares[..., 2],
            shares[..., 3],
            np.zeros(seen.shape, np.int8) if dearest is None else fan.sample(dearest, nearest=True),
        )

    def _shape_marks(
        self, frame: Frame, fan: Fan, moving: np.ndarray, motion: Pose, pair: ViewPair | None
    ) -> Marks:
        """The steps that are remembered, and what depth shows of people and vehicles just now."""
        self._steps.move(motion)
        passing = Marks.none()
        for relief in self._reliefs(frame, fan, moving, pair):
            mover_m = cv2.erode(
                fan.first_range(moving & fan.visible), np.ones(_BESIDE_A_MOVER)
            ).ravel()
            bearing, _ = fan.bearing_of(relief.marks.points)
            passes = (relief.marks.kinds == PLAIN) & (
                mover_m[bearing]
                < np.maximum(1.3 * relief.marks.ranges_m, fan.blind_m[bearing] + 0.3)
            )
            passing += relief.marks[passes]
            self._steps.update(fan, replace(relief, marks=relief.marks[~passes]))
            self._shape_checked = bool(relief.flat.any())
        return self._steps.marks + passing

    def _reliefs(
        self, frame: Frame, fan: Fan, moving: np.ndarray, pair: ViewPair | None
    ) -> Iterator[Relief]:
        """From depth; from motion too where depth shows no ground, as in strong sunlight."""
        settings = self._settings
        if frame.depth is not None:
            relief = depth_relief(fan, frame.depth, settings.min_step_m, settings.clearance_m)
            yield relief
            if relief.flat.any(1).mean() > 0.5:
                return
        if pair and settings.use_motion and self._since_parallax_s > _PARALLAX_EVERY_S:
            self._since_parallax_s = 0.0
            yield parallax_relief(fan, pair, moving, settings.min_step_m)
