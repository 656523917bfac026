"""The fast part, done for every frame: carrying boxes, placing them and timing signals."""

from collections.abc import Iterator, Sequence

import numpy as np

from cbir_nav.geometry.pose import BODY_FROM_OPTICAL
from cbir_nav.networks.boxes import centres, clipped, overlaps
from cbir_nav.recognition import flow
from cbir_nav.recognition.clock import Clock
from cbir_nav.recognition.detection import boxes_of
from cbir_nav.recognition.ego_motion import EgoMotion, Step
from cbir_nav.recognition.labels import SIGNALS
from cbir_nav.recognition.ranging import cut_edges, place_boxes
from cbir_nav.recognition.result import Detection, Place, SeenObject, Signal
from cbir_nav.recognition.settings import RecognitionSettings
from cbir_nav.recognition.signs import SignReader
from cbir_nav.recognition.tracker import ObjectTrack, Tracker, colour_histograms
from cbir_nav.sources.frame import Frame

_MAX_HOPS = 4


class Stream:
    """An unbroken run of frames of one size, and what is being followed in it."""

    def __init__(self, frame: Frame, settings: RecognitionSettings, ids: Iterator[int]) -> None:
        self.clock, self.detected_s = Clock(frame), 0.0
        self._frame, self._small = frame, flow.DownscaledFrame(frame)
        self._settings, self._ego = settings, EgoMotion()
        self._tracker = Tracker(frame.size, ids, settings.min_score)
        self._step: Step | None = None
        self.mark()

    def advance(self, frame: Frame) -> None:
        """Carry every box to the next frame, and find how the camera has moved."""
        before, small = self._frame, flow.DownscaledFrame(frame)
        dt = self.clock.advance(frame)
        boxes, background = self._tracker.boxes, self._ego.points(frame)
        background[flow.inside(background, boxes).any(1)] = np.nan
        moved = self._small.follow(small, background, self._ego.expected(before, background, dt))
        pan = np.nan_to_num(flow.median((moved - background).T))
        points = flow.flow_points(clipped(boxes, frame.size))
        held = self._small.follow(small, points, points + pan + self._tracker.drifts(dt)[:, None])
        self._tracker.move(flow.propagate(boxes, points, held, self._tracker.growths(dt)), pan, dt)
        self._step = self._ego.step(before, frame, background, moved, dt) if self.clock.dt else None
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
        frame, tracks = self._frame, self._tracker.tracks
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
        if place is None or self._step is None or self.clock.dt is None:
            return None, None
        kinematics = track.kinematics
        kinematics.update(place, self._step, self.clock.dt, cut_off, self._tracker.sizing(track))
        return kinematics.velocity, kinematics.time_to_collision(
            place, self._settings.body_radius_m
        )


def bearing_deg(frame: Frame, box: Sequence[float]) -> float | None:
    """Of a box's middle. Without a mount, the camera is taken to be level."""
    if frame.camera is None:
        return None
    rotation = (frame.mount.ground_from_camera if frame.mount else BODY_FROM_OPTICAL).rotation
    x, y, _ = rotation @ frame.camera.rays(centres(np.array(box)) - 0.5)
    return float(np.degrees(np.arctan2(y, x)))
