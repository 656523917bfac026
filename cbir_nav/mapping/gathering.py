"""The pictures that a map is built from: files as they are, and keyframes of videos and bags."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features.keypoints import working_side
from cbir_nav.files import atomic_path
from cbir_nav.mapping.priors import point_of
from cbir_nav.mapping.workspace import key_of
from cbir_nav.progress import track
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import shrink
from cbir_nav.sources.inputs import is_recording, list_pictures, nothing_usable, read_frames
from cbir_nav.sources.jpeg import encode_jpeg
from cbir_nav.sources.pictures import Picture, Skipped
from cbir_nav.sources.settings import InputSettings

_NO_LENS = "it has no focal length in EXIF or CameraInfo (give --camera)"
_FLOW_SIDE = 400
_KEYFRAME_SHIFT = 0.02  # The median shift of corners, as a share of the picture's longer side.
_KEYFRAME_SURVIVAL = 0.6


def gather(
    inputs: Sequence[Path], settings: InputSettings, poses: Path | None, folder: Path
) -> tuple[list[Picture], list[Skipped]]:
    """The pictures that can be mapped, and the others. Keyframes are saved in `folder`."""
    files = [path for path in inputs if not is_recording(path)]
    recordings = [path for path in inputs if path not in files]
    if poses and recordings:
        raise CbirNavError(f"--poses goes with pictures, not with the recording {recordings[0]}")
    found, skipped = list_pictures(files, settings, poses=poses) if files else ([], [])
    if recordings:
        frames = track(read_frames(recordings, settings, hindsight=True), "Picking keyframes")
        for item in _keyframes(frames):
            if isinstance(item, Skipped):
                skipped.append(item)
            else:
                found.append(_saved(item, folder))
    pictures = []
    for picture in found:
        if picture.camera is None:
            skipped.append(Skipped(picture.name, _NO_LENS))
        elif poses and picture.pose is None:
            skipped.append(Skipped(picture.name, f"it has no row in {poses}"))
        else:
            pictures.append(picture)
    if not any(map(point_of, found)):
        raise CbirNavError(f"no picture in {inputs[0]} has a position: give --gps or --poses")
    if not any(map(point_of, pictures)):
        raise nothing_usable(inputs, skipped)
    return pictures, skipped


def _keyframes(frames: Iterable[Frame | Skipped]) -> Iterator[Frame | Skipped]:
    """The frames at which the view has moved on: none while standing, many in a turn."""
    last = start = now = np.empty((0, 1, 2), np.float32)
    corners, pending = 0, None
    for frame in frames:
        if isinstance(frame, Skipped):
            yield frame
            continue
        grey = shrink(frame.grey, _FLOW_SIDE)
        shift = np.inf
        if len(now) and grey.shape == last.shape:
            now, found, _ = cv2.calcOpticalFlowPyrLK(last, grey, now, None, winSize=(11, 11))
            start, now = start[found[:, 0] == 1], now[found[:, 0] == 1]
            if len(now) > _KEYFRAME_SURVIVAL * corners:
                shift = np.median(np.linalg.norm(now - start, axis=2)) / max(grey.shape)
        last, pending = grey, frame if shift > _KEYFRAME_SHIFT / 3 else None
        if shift > _KEYFRAME_SHIFT:
            found = cv2.goodFeaturesToTrack(grey, 150, 0.01, 8)
            start = now = np.empty((0, 1, 2), np.float32) if found is None else found
            corners, pending = len(now), None
            if corners:
                yield frame
    if pending:
        yield pending


def _saved(frame: Frame, folder: Path) -> Picture:
    """Written once, so that a resumed build finds the same file and keeps its keypoints."""
    path = folder / f"{key_of(frame.name, frame.stamp, frame.image[::16, ::16].tobytes())}.jpg"
    if frame.camera and not path.exists():
        image = shrink(frame.image, working_side(frame.camera))
        with atomic_path(path) as scratch:
            scratch.write_bytes(encode_jpeg(image, 97))
    return Picture(path, frame.name, frame.camera, frame.stamp, frame.gps)
