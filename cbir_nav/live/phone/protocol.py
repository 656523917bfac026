"""What crosses the link. `data/link.js` is the other end.

Text messages are JSON with a `kind`. Binary ones begin with little-endian doubles, of which the
first is a time in seconds on the computer's clock: a block of sound tells the phone that clock, and
a picture says when on it the picture was taken.
"""

import math
import struct
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from cbir_nav.errors import CbirNavError

MAX_MESSAGE_BYTES = 2_000_000

_SOUND, _PICTURE = struct.Struct("<d"), struct.Struct("<5d")
_Name = Annotated[str, msgspec.Meta(max_length=200)]


class _Message(msgspec.Struct, tag_field="kind", tag=str.lower):
    pass


class Hello(_Message):
    """To the phone, first: what is wanted of it, and what it is to say if the link drops."""

    camera: bool
    gps: bool
    side_px: int
    rate_hz: float
    timeout_s: float
    keys: dict[str, str]
    lost_text: str
    lost_sound: bytes
    """As the blocks of sound are. Empty if there is no voice."""


class Phrase(_Message):
    text: str


class Places(_Message):
    places: list[tuple[str, str]]
    """Each name, with the words for where it is."""


class Next(_Message):
    """The phone's picture has come, and it may send another."""


class Heard(_Message):
    """From the phone, like the rest: it is playing the sound up to this time."""

    time: float


class Fix(_Message):
    latitude: float
    longitude: float
    altitude: float | None
    accuracy_m: Annotated[float, msgspec.Meta(ge=0, le=1e7)]


class Ask(_Message):
    request: _Name


class Go(_Message):
    name: _Name


class Add(_Message):
    name: _Name


FromPhone = Heard | Fix | Ask | Go | Add


class Picture(NamedTuple):
    time: float
    up: np.ndarray | None
    """In the optical frame, (3,), if the phone knows its tilt."""
    heading_deg: float | None
    """Where the camera looks, clockwise from north, if the phone has a compass."""
    jpeg: bytes


def as_text(message: Hello | Phrase | Places | Next) -> str:
    return msgspec.json.encode(message).decode()


def sound_block(time: float, samples: bytes) -> bytes:
    """16-bit left and right, at the speech's `RATE`. Silence goes as the time alone."""
    return _SOUND.pack(time) + (samples if any(samples) else b"")


def read_text(text: str) -> FromPhone:
    try:
        return msgspec.json.decode(text, type=FromPhone)
    except msgspec.DecodeError as error:
        raise CbirNavError(f"its message is not understood ({error}): reload its page") from error


def read_picture(data: bytes) -> Picture:
    if len(data) <= _PICTURE.size or not math.isfinite(_PICTURE.unpack_from(data)[0]):
        raise CbirNavError("its picture is cut off, or has no time")
    time, *up, heading_deg = _PICTURE.unpack_from(data)
    is_tilt = 0.5 < math.hypot(*up) < 2
    heading = heading_deg if math.isfinite(heading_deg) else None
    return Picture(time, np.array(up) if is_tilt else None, heading, data[_PICTURE.size :])
