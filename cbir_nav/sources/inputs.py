"""The way in for every command: pictures, folders, videos and bags as one stream of frames."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.files import Paths, as_paths
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import shrink
from cbir_nav.sources.names import (
    PICTURE_SUFFIXES,
    VIDEO_SUFFIXES,
    chapter_of,
    is_bag_file,
    is_video_file,
    natural_key,
)
from cbir_nav.sources.pictures.catalogue import Catalogue, Entry
from cbir_nav.sources.pictures.finding import Picture, Skipped, files_below
from cbir_nav.sources.settings import InputSettings

__all__ = [
    "InputSettings",
    "Skipped",
    "is_recording",
    "is_video",
    "list_pictures",
    "nothing_usable",
    "read_frames",
]

SideLimit = int | Callable[[Camera], int] | None
"""The longest side that is of any use, which may depend on the lens."""

_DEFAULTS = InputSettings()


def is_recording(path: Path) -> bool:
    """Whether this is a video or a bag, whose frames are a sequence."""
    return _kind(Path(path)) != "pictures"


def is_video(path: Path) -> bool:
    """Whether this is a video, or a folder of videos."""
    return _kind(Path(path)) == "video"


def list_pictures(
    inputs: Sequence[Path], settings: InputSettings = _DEFAULTS, *, poses: Path | None = None
) -> tuple[list[Picture], list[Skipped]]:
    """The pictures to build on, not yet decoded, and those that were left out.

    One whose position is in doubt (broken GPS tags, a time outside the GPS file) is left out.
    One that never had a position is kept.
    """
    pictures, skipped = [], []
    for item in Catalogue(settings, poses).describe(inputs):
        if isinstance(item, Skipped):
            skipped.append(item)
        elif item.picture.no_fix:
            skipped.append(Skipped(item.picture.name, item.picture.no_fix))
        else:
            pictures.append(item.picture)
    if skipped and not pictures:
        raise nothing_usable(inputs, skipped)
    return pictures, skipped


def read_frames(
    inputs: Paths,
    settings: InputSettings = _DEFAULTS,
    *,
    mount: Mount | None = None,
    grey: bool = False,
    max_side: SideLimit = None,
    hindsight: bool = False,
) -> Generator[Frame | Skipped, None, None]:
    """Every frame in order, one at a time. If none can be read, it ends with an error.

    A bag's frame has the newest fix before it, as a node would. With `hindsight` it has the
    position between the fixes on either side, which is what a map needs.
    """
    inputs, first_skipped, any_frame = as_paths(inputs), None, False
    sources = list(_sources(inputs))
    if videos := [paths[0] for kind, _, paths in sources if kind == "video"]:
        from cbir_nav.sources.video.chapters import leads_s
        from cbir_nav.sources.video.frames import video_frames
        from cbir_nav.sources.video.movie import Movie

        movies = {video: Movie(video, settings.frame_interval_s) for video in videos}
        leads = leads_s(movies, settings)
    for kind, label, paths in sources:
        items: Iterator[Frame | Skipped]
        if kind == "bag":
            from cbir_nav.sources.bags.frames import bag_frames

            items = bag_frames(paths, label, settings, mount, grey=grey, hindsight=hindsight)
        elif kind == "video":
            items = video_frames(movies[paths[0]], label, settings, mount, grey, leads[paths[0]])
        else:
            described = Catalogue(settings).describe(paths)
            items = (_load(item, mount, grey, max_side) for item in described)
        for item in items:
            if isinstance(item, Skipped):
                first_skipped = first_skipped or item
                yield item
            else:
                any_frame = True
                yield _shrunk(item, max_side)
    if first_skipped and not any_frame:
        raise nothing_usable(inputs, [first_skipped])


def nothing_usable(inputs: Sequence[Path], skipped: Sequence[Skipped]) -> CbirNavError:
    """The error for inputs of which nothing is left, which gives the commonest reason."""
    reasons = [item.reason for item in skipped]
    example = skipped[reasons.index(statistics.mode(reasons))]
    where = f"{inputs[0]}{' and the other inputs' if len(inputs) > 1 else ''}"
    return CbirNavError(f"no usable picture in {where} ({example.name}: {example.reason})")


def _kind(path: Path) -> str:
    if path.is_dir():
        files = list(path.iterdir())
        has_pictures = any(file.suffix.lower() in PICTURE_SUFFIXES for file in files)
        # A recorder that lost power has written no metadata.yaml.
        is_bag = not has_pictures or (path / "metadata.yaml").exists()
        if is_bag and any(map(is_bag_file, files)):
            return "bag"
        # A phone keeps a short video beside each photo, so pictures come first.
        is_videos = not any(files_below(path)) and any(files_below(path, VIDEO_SUFFIXES))
        return "video" if is_videos else "pictures"
    if is_bag_file(path) or path.name == "metadata.yaml":
        return "bag"
    return "video" if is_video_file(path) else "pictures"


def _sources(inputs: list[Path]) -> Iterator[tuple[str, str, list[Path]]]:
    """Inputs that are read together, with their kind and a label for their frames' names."""

    def source(path: Path) -> tuple[str, Path | None]:
        kind = _kind(path)
        if kind == "bag" and path.is_file():  # The parts of a split bag: drive_0.bag, drive_1.bag.
            return kind, path.with_name(re.sub(r"_\d+(?=\.[^_]*$)", "", path.name))
        return kind, None if kind == "pictures" else path

    for path in inputs:
        if not path.exists():
            raise CbirNavError(f"{path} does not exist")
    inputs = [file for path in inputs for file in _videos_in(path) or [path]]
    labels: Counter[str] = Counter()
    for (kind, whole), paths in itertools.groupby(inputs, source):
        # No dot, so that the name of a frame is its own stem.
        label = whole.resolve().stem.replace(".", "_") if whole else ""
        labels[label] += 1
        yield kind, label if labels[label] == 1 else f"{label}~{labels[label]}", list(paths)


def _videos_in(folder: Path) -> list[Path]:
    """Recording by recording, each with its chapters in order."""
    videos = files_below(folder, VIDEO_SUFFIXES) if folder.is_dir() and is_video(folder) else ()
    return sorted(videos, key=lambda v: (natural_key(str(chapter_of(v)[0])), chapter_of(v)[1]))


def _load(
    item: Entry | Skipped, mount: Mount | None, grey: bool, max_side: SideLimit
) -> Frame | Skipped:
    if isinstance(item, Skipped):
        return item
    try:
        frame = item.picture.load(grey=grey, max_side=_side(max_side, item.picture.camera))
    except CbirNavError as error:
        return Skipped.because(item.picture.name, error)
    return replace(frame, mount=mount) if mount else frame


def _side(limit: SideLimit, camera: Camera | None) -> int | None:
    if callable(limit):
        return limit(camera) if camera else None
    return limit


def _shrunk(frame: Frame, max_side: SideLimit) -> Frame:
    image = shrink(frame.image, _side(max_side, frame.camera))
    if image is frame.image:
        return frame
    camera = frame.camera and frame.camera.resized(image.shape[1], image.shape[0])
    return replace(frame, image=image, camera=camera)
