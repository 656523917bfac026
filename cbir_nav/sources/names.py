"""Names of files: their kind, their order, and which row of a table speaks of which picture."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

PICTURE_SUFFIXES = {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff",
    ".bmp", ".gif", ".pgm", ".ppm", ".pbm",
}  # fmt: skip
VIDEO_SUFFIXES = {
    ".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts", ".ts",
    ".mjpeg", ".h264", ".h265", ".hevc", ".3gp", ".flv", ".wmv",
}  # fmt: skip
_BAG_NAME = re.compile(r"[^.].*\.(bag(\.active)?|(mcap|db3)(\.zstd)?)", re.IGNORECASE)
# GX010042 is chapter 1 of recording 42. Older GoPros write GOPR0042, and then GP010042.
_GOPRO = re.compile(r"G(?:OPR|([PHXS])(\d\d))(\d{4})", re.IGNORECASE)


def is_video_file(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def chapter_of(video: Path) -> tuple[Path, int]:
    """What tells a video's recording from others, and its place in that, from 0."""
    if not (name := _GOPRO.fullmatch(video.stem)):
        return video, 0
    letter, number, recording = name.groups()
    return video.with_name(recording), int(number) - (letter.upper() != "P") if letter else 0


def is_bag_file(path: Path) -> bool:
    """A ROS 1 bag, also one that was never closed, or a storage file of a ROS 2 bag."""
    return bool(_BAG_NAME.fullmatch(path.name)) and not path.is_dir()


def natural_key(name: str) -> tuple[list[list[str | float]], str]:
    """Sorts img2 before img10, and 1700000000.25 before 1700000000.5."""
    pieces = (re.split(r"(\d{9,10}\.\d+|\d+)", part) for part in name.casefold().split("/"))
    return [
        [(float(x) if "." in x else int(x)) if i % 2 else x for i, x in enumerate(piece)]
        for piece in pieces
    ], name


class RowNames:
    """The `image` column of a table, which may give more or less of a path than the picture has."""

    def __init__(self, images: Iterable[str]) -> None:
        self._rows: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)
        for row, image in enumerate(images):
            if image:
                parts = _parts(image)
                self._rows[_stem(parts[-1])].append((row, parts))

    def match(self, pictures: Sequence[tuple[str, Path]]) -> list[int | None]:
        """Each picture's row. A row that fits two pictures equally well is given to neither."""
        claims: dict[int, list[tuple[float, int]]] = defaultdict(list)
        for index, (name, path) in enumerate(pictures):
            scores = list(self._scores(_parts(name), _parts(str(path))))
            if (row := _sole_best(scores)) is not None:
                claims[row].append((max(scores)[0], index))
        rows = {_sole_best(claimants): row for row, claimants in claims.items()}
        return [rows.get(index) for index in range(len(pictures))]

    def _scores(self, name: list[str], path: list[str]) -> Iterable[tuple[float, int]]:
        for row, parts in self._rows.get(_stem(name[-1]), ()):
            shared = _shared_folders(parts, name)
            if shared == min(len(parts), len(name)) - 1:
                exact = (parts[-1] == name[-1]) / 2 + (parts == name) / 4
                yield max(shared, _shared_folders(parts, path)) + exact, row


def name_stem(name: str) -> str:
    """What a row's name and a picture's have in common, if `RowNames` can match them."""
    return _stem(_parts(name)[-1])


def _parts(name: str) -> list[str]:
    # macOS stores accents apart from their letters, pasted text has no-break spaces, and Windows
    # writes backslashes.
    parts = re.split(r"[\\/]", unicodedata.normalize("NFKC", name))
    return [part for part in parts if part not in ("", ".")] or [""]


def _stem(file_name: str) -> str:
    """What is left of a name in a spreadsheet: perhaps no suffix, case or leading zeros."""
    stem, dot, suffix = file_name.casefold().rpartition(".")
    return (stem if dot + suffix in PICTURE_SUFFIXES else file_name.casefold()).lstrip("0")


def _shared_folders(a: list[str], b: list[str]) -> int:
    pairs = list(zip(a[-2::-1], b[-2::-1], strict=False))
    return next((i for i, (x, y) in enumerate(pairs) if x.casefold() != y.casefold()), len(pairs))


def _sole_best(scored: list[tuple[float, int]]) -> int | None:
    ranked = sorted(scored, reverse=True)
    is_sole = len(ranked) == 1 or (ranked and ranked[0][0] > ranked[1][0])
    return ranked[0][1] if is_sole else None
