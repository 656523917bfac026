"""One frame on its way through the pipeline."""

from __future__ import annotations

import functools
import operator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from cbir_nav.health import Health

if TYPE_CHECKING:
    from cbir_nav.geometry.camera import Camera
    from cbir_nav.geometry.pose import Pose
    from cbir_nav.guidance.area import Area
    from cbir_nav.guidance.notice import Advice
    from cbir_nav.localization.odometry import Estimate
    from cbir_nav.localization.result import Fix, NoFix
    from cbir_nav.motion.course import Course
    from cbir_nav.recognition.result import Recognition
    from cbir_nav.scenes.scene import Scene
    from cbir_nav.sources.frame import Frame
    from cbir_nav.store.surroundings import Surroundings

CAMERA, GUIDANCE = "camera", "guidance"
LOCALIZATION, SEGMENTATION, RECOGNITION = PARTS = "localization", "segmentation", "recognition"


@dataclass(eq=False)
class Moment:
    """A frame, to which each part adds its result. A part that did not run leaves None."""

    frame: Frame
    """Always with a stamp, which is made up if the input has none."""
    true_stamp: float | None = None
    time_s: float = 0.0
    """Since the first frame. It never goes back."""
    restarted: bool = False
    """Whether the stamps went back, as when a bag loops, so that every part started afresh."""
    dropped: str = ""
    """Why no part saw this frame, such as that it repeats an earlier one."""
    thinned: bool = False
    """Whether segmentation and recognition left it out, to keep to `max_rate_hz`."""

    location: Fix | NoFix | None = None
    """The camera's pose in the map, from vision alone, or the reason that there is none."""
    base: Estimate | None = None
    """The base's pose on the map's plane, which rides on odometry where there is any."""
    visual_odometry: tuple[Pose, np.ndarray] | None = None
    """`odom_from_base` and its velocity, if the robot's odometry comes from its poses."""
    area: Area | None = None
    """The map's landmarks and paths: the same object for as long as the map is the same."""
    surroundings: Surroundings | None = None
    solved_camera: Camera | None = None
    """The localizer's lens, which `frame` has from then on."""
    scene: Scene | None = None
    regions: np.ndarray | None = None
    """Segmentation's labels (rows, columns), for recognition to cut out shapes by."""
    segmented: Scene | None = None
    """For recognition: `scene`, or in a process of its own that of a frame just before."""
    course: Course | None = None
    """The camera's motion as segmentation found it, up to this very frame."""
    recognition: Recognition | None = None
    advices: list[Advice] = field(default_factory=list)
    """Guidance across any gap before this frame, and then at it."""

    preparations: dict[str, Future[tuple[Any, float]]] = field(default_factory=dict)
    """By the part's name, work that was started ahead: its result, and its milliseconds."""
    health_by_part: dict[str, Health] = field(default_factory=dict)
    costs_ms: dict[str, float] = field(default_factory=dict)
    """Processor time, by the part's name."""

    @property
    def health(self) -> Health:
        """Of all the parts together."""
        return functools.reduce(operator.or_, self.health_by_part.values(), Health())

    @property
    def phrases(self) -> list[str]:
        """What the wearer is told."""
        return [advice.utterance.text for advice in self.advices if advice.utterance]
