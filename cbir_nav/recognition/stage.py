"""Recognition: who is in the way and how far, what the signal shows and what the sign says."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir_nav.health import Fault, Health
from cbir_nav.jit import compile_ahead
from cbir_nav.motion.course import Course, Motion
from cbir_nav.motion.estimator import MotionEstimator
from cbir_nav.networks.boxes import centres, clipped, shares_inside
from cbir_nav.recognition import flow
from cbir_nav.recognition.agreement import agreed
from cbir_nav.recognition.belief import Belief, weak
from cbir_nav.recognition.clock import Clock
from cbir_nav.recognition.detection import CombinedDetector, Detector, not_on_signs
from cbir_nav.recognition.labels import MOVERS, SIGNAL_WALK, SIGNALS, SIGNS
from cbir_nav.recognition.landmarks import signal_windows, view_landmarks, with_blockers
from cbir_nav.recognition.plausibility import doubts, named_or_not
from cbir_nav.recognition.ranging import box_angles, places_of
from cbir_nav.recognition.result import Box, Detection, Recognition, SeenObject, Signal, boxes_of
from cbir_nav.recognition.schedule import Schedule, Search
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.stream import Stream, bearing_deg, box_mask, is_look_due, with_tilt
from cbir_nav.recognition.text import TextReader
from cbir_nav.scenes.scene import Scene
from cbir_nav.sources.frame import Frame
from cbir_nav.store.surroundings import Surroundings

_DEFAULTS = RecognitionSettings()
_NOTICE_S, _OWN_NOTICE_S = 2.0, 0.5


class Findings(NamedTuple):
    """What was found in a frame ahead of its turn. None is for a detector that has not looked."""

    quick: list[Detection] | None = None
    slow: list[Detection] | None = None


class Recognizer:
    """Finds, tracks and places objects. A `detector` of your own takes the place of ours.

    With `background`, the slow search runs in a thread. Without, results are repeatable.
    """

    def __init__(
        self,
        settings: RecognitionSettings = _DEFAULTS,
        detector: Detector | None = None,
        *,
        background: bool = False,
    ) -> None:
        self.settings = settings
        self._detector, self._text = CombinedDetector(settings, detector), TextReader()
        self.labels = self._detector.labels
        if (within_s := settings.notice_within_s) is None:
            within_s = _OWN_NOTICE_S if self._detector.is_own else _NOTICE_S
        self._schedule = Schedule(
            within_s, settings.detector_share, background=background, urgent=self._detector.is_own
        )
        self._ahead: Clock | None = None
        self.reset()

    def recognise(
        self,
        frame: Frame,
        surroundings: Surroundings | None = None,
        regions: np.ndarray | None = None,
        found: Findings | None = None,
        *,
        scene: Scene | None = None,
        course: Course | None = None,
    ) -> Recognition:
        """The next frame of a stream. `regions` is its segmentation, to cut out taught shapes.

        `found` is the result of the frame's `search_ahead`, if it had one. Boxes are held against
        the labels of `scene`, and its doors, stairs and crosswalks become objects. Given the
        segmenter's `course` at this very frame, the camera's motion is not measured again.
        """
        landmarks = view_landmarks(frame, surroundings)
        windows = signal_windows(landmarks, frame.camera)
        quick, slow = found or Findings()
        search = self._search(frame, windows, regions) if slow is None else lambda: slow
        stream = self._follow(frame, search, quick)
        stream.read_signals()
        stream.follow_camera(surroundings.map_from_camera if surroundings else None, scene, course)
        frame = with_tilt(frame, stream.camera_motion)
        objects, signals = stream.report(scene)
        return Recognition(
            tuple(objects),
            self._named(signals, windows, frame),
            tuple(with_blockers(view, objects, self.settings.body_radius_m) for view in landmarks),
            stream.clock.time_s - stream.detected_s,
            self._health(stream.camera_motion),
            frame.mount,
        )

    def search_ahead(
        self,
        frame: Frame,
        surroundings: Surroundings | None = None,
        regions: np.ndarray | None = None,
    ) -> Callable[[], Findings]:
        """The detectors' work that `recognise` is sure to need for this frame of a recording.

        Give it every frame, in order. Several frames' work may then run at once, in any thread.
        """
        clock = self._ahead
        if clock is None or not clock.continues_with(frame):
            self._ahead, looks, searches = Clock(frame), True, True
        else:
            looks = is_look_due(step_s := clock.advance(frame), step_s)
            if searches := self._schedule.is_due(clock):
                clock.mark()
        search = None
        if searches:
            windows = signal_windows(view_landmarks(frame, surroundings), frame.camera)
            search = self._search(frame, windows, regions)
        return lambda: Findings(
            self._detector.find_movers(frame.bgr) if looks else None, search() if search else None
        )

    def detect(
        self, frame: Frame, surroundings: Surroundings | None = None, *, text: bool = False
    ) -> Recognition:
        """One picture by itself. It cannot show that a figure is flashing: never cross by it."""
        landmarks = view_landmarks(frame, surroundings)
        windows = signal_windows(landmarks, frame.camera)
        found = self._found(frame, windows)
        motion = MotionEstimator().update(
            frame,
            box_mask(boxes_of([item for item in found if item.label in MOVERS]), frame.size),
            map_from_camera=surroundings.map_from_camera if surroundings else None,
        )
        frame = with_tilt(frame, motion)
        objects = self._believed(found, frame)
        recognition = Recognition(
            tuple(objects),
            self._named([_signal(o, frame) for o in objects if o.label in SIGNALS], windows, frame),
            tuple(with_blockers(view, objects, self.settings.body_radius_m) for view in landmarks),
            health=self._health(motion),
            mount=frame.mount,
        )
        return self.with_text(frame, recognition) if text else recognition

    def read_text(self, frame: Frame) -> list[Detection]:
        """Every line of text, from the top down. It is slow, and may be called from any thread."""
        return self._text.read(frame.bgr)

    def with_text(self, frame: Frame, recognition: Recognition) -> Recognition:
        """Each sign with its words, and every other line of text as an object of its own."""
        lines = self.read_text(frame)
        objects, loose = list(recognition.objects), np.ones(len(lines), bool)
        for index, item in enumerate(objects):
            on_it = shares_inside(boxes_of(lines), np.array([item.box]))[:, 0] > 0.6
            if item.label in SIGNS and on_it.any():
                words = " ".join(line.text or "" for line in itertools.compress(lines, on_it))
                objects[index] = replace(item, text=words)
                loose &= ~on_it
        for line in itertools.compress(lines, loose):
            objects.append(
                SeenObject(next(self._ids), line.label, line.score, line.box, text=line.text)
            )
        return replace(recognition, objects=tuple(objects))

    def reset(self) -> None:
        """Forget the stream, and number objects from 1 again."""
        self._ids = itertools.count(1)
        self._landmark_ids: dict[str, int] = defaultdict(self._ids.__next__)
        self._stream: Stream | None = None

    def close(self) -> None:
        """Wait for the detector's thread, and end it."""
        self._schedule.close()

    def _health(self, motion: Motion | None) -> Health:
        absent = Health.of({Fault.NO_DETR: self._detector.trouble})
        return motion.tilt.health | absent if motion else absent

    def _search(self, frame: Frame, windows: dict[str, Box], regions: np.ndarray | None) -> Search:
        least, places = weak(self.settings.min_score), list(windows.values())
        return lambda: self._detector.find(frame.bgr, least, places, regions)

    def _found(self, frame: Frame, windows: dict[str, Box]) -> list[Detection]:
        """By every detector, in a picture by itself."""
        slow = self._search(frame, windows, None)()
        signs = boxes_of([item for item in slow if item.label in (*SIGNALS, *SIGNS)])
        quick = not_on_signs(self._detector.find_movers(frame.bgr), signs)
        found = agreed(quick, slow, frame.size) if self._detector.has_detr else quick + slow
        found = [item for item in found if item.score >= self.settings.min_score]
        return sorted(found, key=lambda item: -item.score)

    def _believed(self, found: Sequence[Detection], frame: Frame) -> list[SeenObject]:
        labels, boxes = [item.label for item in found], boxes_of(found)
        angles = box_angles(labels, boxes, frame.camera, frame.mount)
        doubted = doubts(labels, boxes, angles, frame, None, tilt_known=False)
        objects = []
        for item, place, doubt in zip(found, places_of(angles), doubted, strict=True):
            belief = Belief(item.score, doubt=0.0 if self._detector.is_own else doubt.log_odds)
            seen = SeenObject(next(self._ids), item.label, belief.score, item.box, place)
            objects += named_or_not(seen, belief, doubt.explained, frame, self.settings)
        return objects

    def _follow(self, frame: Frame, search: Search, quick: list[Detection] | None) -> Stream:
        """Carry the tracks to this frame, take in the detector's work and give it more."""
        stream, schedule = self._stream, self._schedule
        if stream is None or not stream.clock.continues_with(frame):
            compile_ahead()  # Only now: single pictures seldom need the loops.
            # Wait for the first frame's objects: none would read as "nothing is there".
            stream = Stream(frame, self.settings, self._detector, self._ids)
            stream.look(quick)
            stream.correct(schedule.start_again(search))
            self._stream = stream
            return stream
        stream.advance(frame)
        stream.look(quick)
        if (found := schedule.collect()) is not None:
            stream.correct(found)
        if schedule.is_due(stream.clock):
            stream.mark()
            if (found := schedule.start(search)) is not None:
                stream.correct(found)
        return stream

    def _named(
        self, signals: Sequence[Signal], windows: dict[str, Box], frame: Frame
    ) -> tuple[Signal, ...]:
        """Give each known signal's name to the one seen in its window, or list it as unknown."""
        named = list(signals)
        seen = centres(np.reshape([signal.box for signal in signals], (-1, 4)))
        within = flow.inside(seen, np.reshape(list(windows.values()), (-1, 4)))
        for (name, window), rows in zip(windows.items(), within.T, strict=True):
            # With two heads in a window, or two windows on a head, which is which is a guess.
            if rows.sum() == 1 and within[rows].sum() == 1:
                named[rows.argmax()] = replace(named[rows.argmax()], landmark=name)
            else:
                box = tuple(clipped(np.array(window), frame.size).tolist())
                number, bearing = self._landmark_ids[name], bearing_deg(frame, window)
                named.append(Signal(number, "unknown", 0.0, box, bearing, landmark=name))
        return tuple(named)


def _signal(item: SeenObject, frame: Frame) -> Signal:
    bearing = bearing_deg(frame, item.box)
    if item.label == SIGNAL_WALK:
        return Signal(item.id, "walk", item.score, item.box, bearing)
    return Signal(item.id, "stop", item.score, item.box, bearing)
