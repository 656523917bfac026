"""What an MP4 or QuickTime file says of itself that OpenCV does not pass on."""

import struct
from pathlib import Path
from typing import NamedTuple

_MAX_BOXES, _MAX_HEADER_BYTES = 10_000, 64_000_000
_SECONDS_1904_TO_1970 = 2_082_844_800
_YEAR_2000 = 946_684_800


class MovieTags(NamedTuple):
    start: float | None = None
    """When the first frame was taken. It should be UTC, but many cameras write local time."""
    is_sphere: bool = False


def read_movie_tags(path: Path) -> MovieTags:
    """Empty for a file of any other kind."""
    try:
        movie = _movie_box(path)
        header = movie[movie.index(b"mvhd") + 4 :]
        created, _, rate, length = struct.unpack_from(">QQIQ" if header[0] else ">IIII", header, 4)
    except (struct.error, ValueError, IndexError):
        return MovieTags()
    start = created - _SECONDS_1904_TO_1970
    if b"com.android." in movie and rate:  # Android stamps the header as it stops recording.
        start -= length / rate
    # Google's Spherical Video tags, in their first and second versions.
    is_sphere = b"ProjectionType>equirectangular" in movie or (
        b"sv3d" in movie and b"prhd" in movie and b"equi" in movie
    )
    return MovieTags(start if _YEAR_2000 < start < 10 * _YEAR_2000 else None, is_sphere)


def _movie_box(path: Path) -> bytes:
    with path.open("rb") as file:
        start, end = 0, path.stat().st_size
        for _ in range(_MAX_BOXES):
            file.seek(start)
            size, kind = struct.unpack(">I4s", file.read(8))
            if size == 1:
                (size,) = struct.unpack(">Q", file.read(8))
            if kind == b"moov":
                return file.read(min(size or end, end, _MAX_HEADER_BYTES))
            if not 8 <= size < end:
                break
            start += size
    return b""
