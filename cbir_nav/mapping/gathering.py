"""The pictures that a map is built from: files as they are, and keyframes of videos and bags."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features.keypoints import working_side
from cbir_nav.files import atomic_path
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.mapping.workspace import key_of
from cbir_nav.progress import track
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import read_header, shrink
from cbir_nav.sources.inputs import is_recording, nothing_usable, read_frames
from cbir_nav.sources.pictures.catalogue import Catalogue, Entry
from cbir_nav.sources.pictures.exif import Exif
from cbir_nav.sources.pictures.finding import Picture, Skipped
from cbir_nav.sources.pictures.jpeg import encode_jpeg
from cbir_nav.sources.sensors.odometer import OdometryReading
from cbir_nav.sources.settings import InputSettings

MOST_PICTURES = 20_000

_PAUSE_S = 60.0
_NEXT_CHAPTER_S = 3.0
_FLOW_SIDE = 400
_KEYFRAME_SHIFT = 0.02  # The median shift of corners, as a share of the picture's longer side.
_KEYFRAME_SURVIVAL = 0.6


@dataclass(frozen=True)
class Keyframe(Picture):
    """A frame of a video or a bag, saved as a file."""

    odometry: OdometryReading | None = None
    mount: Mount | None = None


def odometry_of(pictures: Sequence[Picture]) -> list[OdometryReading | None]:
    """Each picture's reading, or an empty list if none has one."""
    readings = [p.odometry if isinstance(p, Keyframe) else None for p in pictures]
    return readings if any(readings) else []


def tf_height_m(pictures: Sequence[Picture]) -> float | None:
    """The camera's usual height by the bags' TF, if that has one."""
    heights = [p.mount.height_m for p in pictures if isinstance(p, Keyframe) and p.mount]
    return float(np.median(heights)) if heights else None


def gather(
    inputs: Sequence[Path], settings: InputSettings, poses: Path | None, folder: Path
) -> tuple[list[Picture], list[Skipped]]:
    """The pictures in the order taken, and those that are of no use. Keyframes go in `folder`.

    Each has a lens, if only `Camera.unknown`. One with no fix may yet be placed by its neighbours.
    """
    files = [path for path in inputs if not is_recording(path)]
    recordings = [path for path in inputs if path not in files]
    if poses and recordings:
        raise CbirNavError(f"--poses goes with pictures, not with the recording {recordings[0]}")
    items = Catalogue(settings, poses).describe(files) if files else []
    skipped = [item for item in items if isinstance(item, Skipped)]
    found = [_with_lens(item.picture, not poses) for item in items if isinstance(item, Entry)]
    if all(picture.no_fix for picture in found):
        skipped, found = skipped + [Skipped(p.name, p.no_fix) for p in found], []
    found = _in_time_order(found)
    if recordings:
        frames = track(read_frames(recordings, settings, hindsight=True), "Picking keyframes")
        for item in _keyframes(frames):
            if isinstance(item, Skipped):
                skipped.append(item)
            else:
                found.append(_saved(item, folder))
    pictures = []
    for picture in found:
        if poses and picture.pose is None:
            skipped.append(Skipped(picture.name, f"it has no row in {poses}"))
        elif poses and picture.camera and picture.camera == Camera.unknown(*picture.camera.size):
            skipped.append(Skipped(picture.name, "it has no focal length in EXIF (give --camera)"))
        else:
            pictures.append(picture)
    if len(pictures) > MOST_PICTURES:
        raise CbirNavError(
            f"{len(pictures)} pictures are more than the {MOST_PICTURES} that are mapped at once: "
            "build from some of the walks, and `map add` the others"
        )
    if not (pictures or skipped):
        raise CbirNavError(f"{inputs[0]} shows nothing to make a map of")
    if not pictures:
        raise nothing_usable(inputs, skipped)
    return pictures, skipped


def number_walks(pictures: Sequence[Picture]) -> np.ndarray:
    """Each picture's walk number (n,). A walk ends at a pause, or with its folder or recording."""

    def goes_on(last: Picture, picture: Picture) -> bool:
        same_source = _source(last) == _source(picture)
        if last.stamp is None or picture.stamp is None:
            return same_source
        return 0 <= picture.stamp - last.stamp <= (_PAUSE_S if same_source else _NEXT_CHAPTER_S)

    return np.cumsum([0, *(not goes_on(*pair) for pair in itertools.pairwise(pictures))])


def _source(picture: Picture) -> tuple[Path, str]:
    """What a picture came from: its folder, and for a keyframe its recording's name."""
    is_keyframe = picture.path.stem not in picture.name
    return picture.path.parent, picture.name.rpartition("-")[0] if is_keyframe else ""


def _in_time_order(pictures: list[Picture]) -> list[Picture]:
    """Sort by time: file names are unreliable, as counters wrap and people rename photos."""
    folders = [list(group) for _, group in itertools.groupby(pictures, _source)]
    for folder in folders:
        if all(picture.stamp is not None for picture in folder):
            folder.sort(key=lambda picture: picture.stamp or 0.0)
    return [picture for folder in folders for picture in folder]


def _with_lens(picture: Picture, may_guess: bool) -> Picture:
    """Only a build that recovers the poses tests a lens, and so may start from a guess."""
    if picture.camera:
        return picture
    header = read_header(picture.path)
    guess = Exif(header).phone_camera() if may_guess else None
    return replace(picture, camera=guess or Camera.unknown(*header.size))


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
    """Save a keyframe, unless it is there already, so that a resumed build keeps its keypoints."""
    path = folder / f"{key_of(frame.name, frame.stamp, frame.image[::16, ::16].tobytes())}.jpg"
    camera = frame.camera or Camera.unknown(*frame.size)
    if not path.exists():
        image = shrink(frame.image, working_side(camera))
        with atomic_path(path) as scratch:
            scratch.write_bytes(encode_jpeg(image, 97))
    return Keyframe(
        path, frame.name, camera, frame.stamp, frame.gps, odometry=frame.odometry, mount=frame.mount
    )
