"""The camera's parts in one process, wired as in `perception_node`."""

import logging
import math
import time
from collections.abc import Callable

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.health import Fault, Level
from cbir_nav.live.settings import WalkSettings
from cbir_nav.localization.localizer import Localizer
from cbir_nav.messages.fields import Header
from cbir_nav.messages.reports import Report
from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.pipeline.ground import RecognitionPart, SegmentationPart
from cbir_nav.pipeline.localization import LocalizationPart
from cbir_nav.pipeline.moment import LOCALIZATION, RECOGNITION, SEGMENTATION, Moment
from cbir_nav.pipeline.monitor import Monitor
from cbir_nav.pipeline.part import Part
from cbir_nav.pipeline.settings import CameraNodeSettings, OdometrySettings
from cbir_nav.pipeline.upstream import Recent
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.segmentation.settings import SegmentationSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.threads import thread_count

_LOGGED_EVERY_S = 30.0

_log = logging.getLogger("cbir_nav")


class Stages:
    """Give `dispatcher` the sensors' messages. `hear` gets each result, in that part's thread."""

    def __init__(
        self,
        settings: WalkSettings,
        localizer: Localizer | None,
        segmentation: SegmentationSettings,
        recognition: RecognitionSettings,
    ) -> None:
        self.monitor = Monitor(self._log)
        """For the troubles of all that is not a stage."""
        self.area = Area.of(localizer.map) if localizer else None
        """Of the map as it is now."""
        self._hear: Callable[[Report], None] = lambda _: None
        self._logged_at: dict[str, float] = {}
        shared = CameraNodeSettings(
            camera_height=settings.camera_height,
            camera_pitch_deg=settings.camera_pitch_deg,
            frozen_after_s=settings.frozen_after_s,
            camera=settings.camera,
            fov_deg=settings.rough_fov_deg,
            threads=thread_count(),
        )
        self.dispatcher = Dispatcher(shared, "camera")
        self.runners = self.dispatcher.runners
        names_shapes = settings.objects and recognition.shape_model is not None
        if localizer:
            self._add(LOCALIZATION, lambda: _warmed_up(localizer))
        if settings.ground:
            self._add(
                SEGMENTATION,
                lambda: SegmentationPart(SceneSegmenter(segmentation), lambda: names_shapes),
            )
        if settings.objects:
            self._add(
                RECOGNITION, lambda: RecognitionPart(Recognizer(recognition, background=True))
            )
            self.runners[RECOGNITION].upstream.labels = Recent(4) if names_shapes else None

    def start(self, hear: Callable[[Report], None]) -> None:
        """The models load in the background. One that fails is tried again."""
        self._hear = hear
        for runner in self.runners.values():
            runner.start()

    def close(self) -> None:
        for runner in self.runners.values():
            runner.close()

    def watch(self) -> None:
        """Log the inputs that had to be left out."""
        for kind, text in self.dispatcher.assembler.problems.items():
            self.monitor.state(kind, Fault.BAD_INPUT, f"{kind}: {text}", lasts_s=0)

    def read_text(self) -> str:
        if RECOGNITION not in self.runners:
            raise CbirNavError("reading text cannot go with --no-objects")
        return self.runners[RECOGNITION].loaded.read_text(faced=True)

    def add_place(self, name: str) -> str:
        return self.runners[LOCALIZATION].loaded.add_place(name)

    def _add(self, name: str, load: Callable[[], Part]) -> None:
        def publish(moment: Moment, header: Header) -> None:
            self.area = moment.area or self.area
            self._hear(self.runners[name].loaded.report(moment, header))

        self.dispatcher.add(name, Monitor(self._log), load, publish)

    def _log(self, level: Level, text: str) -> None:
        """Each part reports the same camera, and most of a text's changes are in its figures."""
        now, kind = time.monotonic(), "".join(filter(str.isalpha, text))
        if now - self._logged_at.get(kind, -math.inf) > _LOGGED_EVERY_S:
            self._logged_at[kind] = now
            _log.warning("%s: %s", "error" if level == Level.ERROR else "warning", text)


def _warmed_up(localizer: Localizer) -> LocalizationPart:
    localizer.warm_up()
    return LocalizationPart(localizer, OdometrySettings(use_odometry=False), coarse=False)
