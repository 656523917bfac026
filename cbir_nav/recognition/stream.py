"""The fast part, done for every frame: carrying boxes, placing them and timing signals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.motion.estimator import CameraMotion, MotionEstimator
from cbir_nav.networks.boxes import centres, clipped, overlaps
from cbir_nav.recognition import flow
from cbir_nav.recognition.clock import Clock
from cbir_nav.recognition.detection import boxes_of
from cbir_nav.recognition.labels import MOVERS, SIGNALS
from cbir_nav.recognition.ranging import cut_edges, place_boxes
from cbir_nav.recognition.result import Detection, Place, SeenObject, Signal
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.signs import SignReader
from cbir_nav.recognition.tracker import ObjectTrack, Tracker, colour_histograms
from cbir_nav.sources.frame import Frame

_MAX_HOPS = 4
_MASK_CELLS = 64


class Stream:
    """An unbroken run of frames of one size, and what is being followed in it."""

    def __init__(self, frame: Frame, settings: RecognitionSettings, ids: Iterator[int]) -> None:
        self.clock, self.detected_s = Clock(frame), 0.0
        self._frame, self._small = frame, flow.DownscaledFrame(frame)
        self._settings, self._estimator = settings, MotionEstimator()
        self._tracker = Tracker(frame.size, ids, settings.min_score)
        self._camera_motion: CameraMotion | None = None
        self.mark()

    def advance(self, frame: Frame) -> None:
        """Carry every box to the next frame."""
        small, dt = flow.DownscaledFrame(frame), self.clock.advance(frame)
        boxes = self._tracker.boxes
        pan = self._small.pan(small, boxes)
        points = flow.flow_points(clipped(boxes, frame.size))
        held = self._small.follow(small, points, points + pan + self._tracker.drifts(dt)[:, None])
        self._tracker.move(flow.propagate(boxes, points, held, self._tracker.growths(dt)), pan, dt)
        self._frame, self._small = frame, small
        self._since_mark.append(small)
        if len(self._since_mark) > _MAX_HOPS + 1:
            del self._since_mark[1:-1:2]

    def mark(self) -> None:
        """Note that the detector has been given the present frame."""
        self.clock.mark()
        self._marked, self._since_mark = self._frame, [self._small]

    def correct(self, found: Sequence[Detection]) -> None:
        """Correct the tracks by what the detector found in the marked frame."""
        self.detected_s = self.clock.marked_s
        boxes = boxes_of(found)
        now = flow.propagate_through(boxes, self._since_mark)
        self._tracker.correct(found, now, colour_histograms(self._marked.bgr, boxes))

    def follow_camera(self, map_from_camera: Pose | None) -> CameraMotion | None:
        """Measure the camera's own motion and tilt at the present frame, by what is not moving."""
        frame = self._frame
        movers = self._tracker.boxes[[track.label in MOVERS for track in self._tracker.tracks]]
        motion = self._estimator.update(
            frame, box_mask(movers, frame.size), map_from_camera=map_from_camera
        )
        self._camera_motion = motion
        return motion

    def read_signals(self, reader: SignReader) -> None:
        """A signal is read anew in every frame, so that its state never outlives its light."""
        tracks = [track for track in self._tracker.tracks if track.label in SIGNALS]
        if not tracks:
            return
        readings = reader.read(self._frame.bgr, np.array([track.box for track in tracks]))
        for track, reading in zip(tracks, readings, strict=True):
            label = None
            if reading and reading.label in SIGNALS:
                box = np.array(reading.box)
                # Otherwise it is the head next to this one, which may be for another crossing.
                if overlaps(box[None], track.box[None])[0, 0] > 0.3:
                    label, track.score, track.box = reading.label, reading.score, box
                    track.misses, track.unseen_s, track.sure = 0, 0.0, True
            track.phase.see(label, self.clock.dt)

    def report(self) -> tuple[list[SeenObject], list[Signal]]:
        """The objects and the signals of the present frame."""
        frame, tracks = with_tilt(self._frame, self._camera_motion), self._tracker.tracks
        boxes = clipped(self._tracker.boxes, frame.size)
        places = place_boxes([track.label for track in tracks], boxes, frame.camera, frame.mount)
        cuts = map(any, cut_edges(boxes, frame.size).tolist())
        objects, signals = [], []
        for track, box, place, cut in zip(tracks, boxes.tolist(), places, cuts, strict=True):
            motion = self._motion(track, place, cut)
            label, phase = track.label, track.phase
            if label in SIGNALS and track.shown:
                state = track.id, phase.state, track.score, tuple(box), bearing_deg(frame, box)
                held_s = 0.0 if phase.state == "unknown" else phase.held_s
                signals.append(Signal(*state, phase.change_seen, held_s))
                if phase.state != "unknown":
                    label = f"signal_{phase.state}"
                    objects.append(SeenObject(track.id, label, track.score, tuple(box), place))
            elif track.shown:
                objects.append(SeenObject(track.id, label, track.score, tuple(box), place, *motion))
        return sorted(objects, key=lambda item: -item.score), signals

    def _motion(
        self, track: ObjectTrack, place: Place | None, cut_off: bool
    ) -> tuple[tuple[float, float] | None, float | None]:
        """The velocity and the time to collision."""
        motion = self._camera_motion
        if place is None or motion is None or motion.is_first or self.clock.dt is None:
            return None, None
        kinematics = track.kinematics
        kinematics.update(place, motion.step, self.clock.dt, cut_off, self._tracker.sizing(track))
        return kinematics.velocity, kinematics.time_to_collision(
            place, self._settings.body_radius_m
        )


def box_mask(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A coarse float32 map over a picture of this width and height, which is 1 in boxes (n, 4)."""
    mask = np.zeros((_MASK_CELLS, _MASK_CELLS), np.float32)
    cells = clipped(boxes, size) * _MASK_CELLS / np.tile(size, 2)
    for x1, y1, x2, y2 in cells.astype(int):
        mask[y1 : y2 + 1, x1 : x2 + 1] = 1
    return mask


def with_tilt(frame: Frame, motion: CameraMotion | None) -> Frame:
    """The frame with its mount as measured."""
    return frame if motion is None else replace(frame, mount=motion.tilt.mount)


def bearing_deg(frame: Frame, box: Sequence[float]) -> float | None:
    """Of a box's middle. Without a mount, the camera is taken to be level."""
    if frame.camera is None:
        return None
    rotation = (frame.mount.ground_from_camera if frame.mount else BODY_FROM_OPTICAL).rotation
    x, y, _ = rotation @ frame.camera.rays(centres(np.array(box)) - 0.5)
    return float(np.degrees(np.arctan2(y, x)))
