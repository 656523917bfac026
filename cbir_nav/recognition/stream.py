"""The fast part, done for every frame: carrying boxes, placing them and timing signals."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.motion.course import Course, Motion
from cbir_nav.motion.estimator import MotionEstimator
from cbir_nav.networks.boxes import centres, clipped, overlaps
from cbir_nav.recognition import flow
from cbir_nav.recognition.clock import Clock
from cbir_nav.recognition.detection import CombinedDetector, not_on_signs
from cbir_nav.recognition.fixtures import Fixtures
from cbir_nav.recognition.labels import CYCLES, FURNITURE, MOVERS, QUICK, SIGNALS, SIGNS
from cbir_nav.recognition.plausibility import doubts, named_or_not
from cbir_nav.recognition.ranging import BoxAngles, box_angles, cut_edges, places_of
from cbir_nav.recognition.result import Box, Detection, Place, SeenObject, Signal, boxes_of
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.tracker import ObjectTrack, Tracker, colour_histograms
from cbir_nav.scenes.scene import Scene
from cbir_nav.sources.frame import Frame

_MAX_HOPS = 4
_MASK_CELLS = 64
_LONGEST_UNSEEN_S = 0.11
"""A camera faster than 18 Hz has frames that only flow sees, unless something new is in doubt."""
_DOUBT_SETTLES_S, _SEEN_ONCE = 0.25, 1.0
_BY_DETR_ALONE = FURNITURE - {*SIGNALS, *SIGNS}


class Stream:
    """An unbroken run of frames of one size, and what is being followed in it."""

    def __init__(
        self,
        frame: Frame,
        settings: RecognitionSettings,
        detector: CombinedDetector,
        ids: Iterator[int],
    ) -> None:
        self.clock, self.detected_s = Clock(frame), 0.0
        """When the last frame was taken that has been searched for people."""
        self.camera_motion: Motion | None = None
        self._course: Course | None = None
        self._frame, self._small = frame, flow.DownscaledFrame(frame)
        self._settings, self._detector, self._ids = settings, detector, ids
        self._estimator, self._fixtures = MotionEstimator(), Fixtures(ids)
        self._tracker = Tracker(frame.size, settings.min_score, wary=not detector.is_own)
        self._looked_s, self._looks, self._pan_rate = 0.0, True, np.zeros(2)
        self.mark()

    def advance(self, frame: Frame) -> None:
        """Carry every box to the next frame."""
        small, dt, tracker = flow.DownscaledFrame(frame), self.clock.advance(frame), self._tracker
        due = is_look_due(self.clock.time_s - self._looked_s, dt)
        self._looks, boxes, pan = due or tracker.is_waiting, tracker.boxes, self._pan_rate * dt
        if len(boxes):
            # Over a hundredth of a second or three, a turn goes on much as it was.
            pan = self._small.pan(small, boxes) if self._looks else pan
            points = flow.flow_points(clipped(boxes, frame.size))
            held = self._small.follow(small, points, points + pan + tracker.drifts(dt)[:, None])
            boxes = flow.propagate(boxes, points, held, tracker.growths(dt))
        tracker.move(boxes, pan, dt)
        self._frame, self._small, self._pan_rate = frame, small, pan / dt * bool(len(boxes))
        self._since_mark.append(small)
        if len(self._since_mark) > _MAX_HOPS + 1:
            del self._since_mark[1:-1:2]

    def look(self, found: list[Detection] | None) -> None:
        """Correct the tracks of what moves by the small detector, if it is due.

        `found` is its answer for the present frame, if it has been asked already.
        """
        if self._detector.is_own or not self._looks:
            return
        image, tracks = self._frame.bgr, self._tracker.tracks
        signs = self._tracker.boxes[[track.label in (*SIGNALS, *SIGNS) for track in tracks]]
        found = not_on_signs(self._detector.find_movers(image) if found is None else found, signs)
        boxes, self.detected_s = boxes_of(found), self.clock.time_s
        self._tracker.correct(found, boxes, colour_histograms(image, boxes), quick=True)

    def mark(self) -> None:
        """Note that the slow search has been given the present frame."""
        self.clock.mark()
        self._marked, self._since_mark = self._frame, [self._small]

    def correct(self, found: Sequence[Detection]) -> None:
        """Correct the tracks by what the slow search found in the marked frame."""
        self.detected_s = max(self.detected_s, self.clock.marked_s)
        boxes = boxes_of(found)
        now = flow.propagate_through(boxes, self._since_mark)
        colours = colour_histograms(self._marked.bgr, boxes)
        quick = np.array([d.label in QUICK and self._detector.has_detr for d in found], bool)
        slow = list(itertools.compress(found, ~quick))
        self._tracker.correct(slow, now[~quick], colours[~quick], quick=False)
        if self._detector.has_detr:
            movers, age_s = list(itertools.compress(found, quick)), self.clock.since_mark_s
            self._tracker.advise(movers, now[quick], colours[quick], age_s)

    def follow_camera(
        self, map_from_camera: Pose | None, scene: Scene | None, course: Course | None
    ) -> None:
        """The camera's own motion and tilt, if due: from `course`, or by what is not moving."""
        if not self._looks:
            return
        frame, self._looked_s, tracks = self._frame, self.clock.time_s, self._tracker.tracks
        motion: Motion | None
        if course:
            motion = course.since(self._course)
        else:
            if self._course:  # It has missed the frames in between.
                self._estimator.reset()
            movers = self._tracker.boxes[[t.label in MOVERS and t.shown for t in tracks]]
            moving = box_mask(movers, frame.size)
            motion = self._estimator.update(frame, moving, map_from_camera=map_from_camera)
        self.camera_motion, self._course = motion, course
        if motion and frame.camera:
            self._fixtures.update(
                scene, frame.camera, motion.step.ground_from_last, motion.elapsed_s
            )

    def read_signals(self) -> None:
        """A signal is read anew in every frame, so that its state never outlives its light."""
        tracks = [track for track in self._tracker.tracks if track.label in SIGNALS]
        if not (tracks and self._detector.signs):
            return
        boxes = np.array([track.box for track in tracks])
        readings = self._detector.signs.read(self._frame.bgr, boxes)
        for track, reading in zip(tracks, readings, strict=True):
            label = None
            if reading and reading.label in SIGNALS:
                box = np.array(reading.box)
                # Otherwise it is the head next to this one, which may be for another crossing.
                if overlaps(box[None], track.box[None])[0, 0] > 0.3:
                    label, track.belief.seen, track.box = reading.label, reading.score, box
                    track.misses, track.unseen_s, track.sure = 0, 0.0, True
            track.phase.see(label, self.clock.dt)

    def report(self, scene: Scene | None) -> tuple[list[SeenObject], list[Signal]]:
        """The objects and the signals of the present frame."""
        frame, motion = with_tilt(self._frame, self.camera_motion), self.camera_motion
        tracks = [track for track in self._tracker.tracks if track.id or track.shown]
        labels = [track.label for track in tracks]
        boxes = clipped(np.reshape([track.box for track in tracks], (-1, 4)), frame.size)
        angles = box_angles(labels, boxes, frame.camera, frame.mount)
        places = _placed(tracks, angles)
        if self._looks and not self._detector.is_own:
            known, since_s = (motion.tilt.known, motion.elapsed_s) if motion else (False, 0.1)
            found = doubts(labels, boxes, angles, frame, scene, tilt_known=known)
            for track, doubt in zip(tracks, found, strict=True):
                weight = min(since_s / _DOUBT_SETTLES_S, 1) if track.id else 1
                once = track.belief.looks < 2 and not track.quick and track.label in _BY_DETR_ALONE
                log_odds = doubt.log_odds + _SEEN_ONCE * once
                track.belief.doubt += weight * (log_odds - track.belief.doubt)
                track.explained = doubt.explained
        if self._looks and motion and not motion.is_first and self.clock.dt:
            self._follow(tracks, boxes, places, motion)
        objects, signals = [], []
        for track, box, place in zip(tracks, map(tuple, boxes.tolist()), places, strict=True):
            track.id, phase = track.id or next(self._ids), track.phase
            if not track.shown:
                continue
            if track.label not in SIGNALS:
                objects += self._as_objects(track, box, place, frame)
                continue
            score, held_s = track.belief.score, 0.0 if phase.state == "unknown" else phase.held_s
            state = track.id, phase.state, score, box, bearing_deg(frame, box)
            signals.append(Signal(*state, phase.change_seen, held_s))
            if phase.state != "unknown":
                objects.append(SeenObject(track.id, f"signal_{phase.state}", score, box, place))
        if frame.camera and frame.mount:
            objects += self._fixtures.objects(frame.camera, frame.mount)
        return sorted(objects, key=lambda item: -item.score), signals

    def _follow(
        self,
        tracks: Sequence[ObjectTrack],
        boxes: np.ndarray,
        places: Sequence[Place | None],
        motion: Motion,
    ) -> None:
        """Bring each one's velocity, and its range by the camera's approach, up to date."""
        people = boxes[[track.label == "person" and track.shown for track in tracks]]
        ridden = overlaps(boxes, people).max(1, initial=0) > 0.1
        cuts, dt = cut_edges(boxes, self._frame.size).tolist(), motion.elapsed_s
        for track, place, edges, rider in zip(tracks, places, cuts, ridden, strict=True):
            if place is not None:
                kinematics, sizing, cut = track.kinematics, self._tracker.sizing(track), any(edges)
                kinematics.update(place, motion.step, dt, edges, sizing)
                is_ridden = bool(rider) if track.label in CYCLES else None
                kinematics.judge(place, dt, cut_off=cut, ridden=is_ridden)
                usable = not (cut or kinematics.moves or sizing == "predicted")
                track.approach.update(place, motion.step, dt, usable=usable)

    def _as_objects(
        self, track: ObjectTrack, box: Box, place: Place | None, frame: Frame
    ) -> list[SeenObject]:
        item = SeenObject(track.id, track.label, track.belief.score, box, place)
        if place is not None and self.clock.dt:
            kinematics = track.kinematics
            place = place if kinematics.moves else track.approach.refined(place)
            time_s = kinematics.time_to_collision(place, self._settings.body_radius_m)
            item = replace(
                item, place=place, velocity=kinematics.velocity, time_to_collision_s=time_s
            )
        return named_or_not(item, track.belief, track.explained, frame, self._settings)


def is_look_due(unseen_s: float, dt: float) -> bool:
    """Whether the small detector must see this frame, as the next comes too late, `dt` on."""
    return unseen_s + dt > _LONGEST_UNSEEN_S


def _placed(
    tracks: Sequence[ObjectTrack], angles: Sequence[BoxAngles | None]
) -> list[Place | None]:
    """Each by its own size too, which is measured on the way."""
    pairs = [(track, box) for track, box in zip(tracks, angles, strict=True) if box]
    for track, box in pairs:
        box.measured = track.measured
    places = places_of(angles)
    for track, box in pairs:
        track.measured = box.measured
    return places


def box_mask(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A coarse float32 map over a picture of this width and height, which is 1 in boxes (n, 4)."""
    mask = np.zeros((_MASK_CELLS, _MASK_CELLS), np.float32)
    cells = clipped(boxes, size) * _MASK_CELLS / np.tile(size, 2)
    for x1, y1, x2, y2 in cells.astype(int):
        mask[y1 : y2 + 1, x1 : x2 + 1] = 1
    return mask


def with_tilt(frame: Frame, motion: Motion | None) -> Frame:
    """The frame with its mount as measured."""
    return frame if motion is None else replace(frame, mount=motion.tilt.mount)


def bearing_deg(frame: Frame, box: Sequence[float]) -> float | None:
    """Of a box's middle. Without a mount, the camera is taken to be level."""
    if frame.camera is None:
        return None
    rotation = (frame.mount.ground_from_camera if frame.mount else BODY_FROM_OPTICAL).rotation
    x, y, _ = rotation @ frame.camera.rays(centres(np.array(box)) - 0.5)
    return math.degrees(math.atan2(y, x))
