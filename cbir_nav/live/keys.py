"""Requests from keys: a terminal's, or those of a numeric pad or a headset with no terminal."""

import fcntl
import glob
import os
import re
import select
import struct
import termios
import tty
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from cbir_nav.errors import CbirNavError

KEYS = {
    "5": "what_is_ahead",
    "4": "where_am_i",
    "6": "read_that",
    "1": "repeat",
    "7": "list_places",
    "8": "previous",
    "2": "next",
    "Enter": "go",
    "0": "stop",
    "3": "take_me_back",
    "9": "add_place",
    "+": "more_talk",
    "-": "less_talk",
}
"""Laid out for a numeric pad, whose 5 can be felt."""

_TYPED = {b"\n": "Enter", b"\r": "Enter", b"\x1b[A": "8", b"\x1b[B": "2"}
# Other keys send sequences with digits in them, which must not count as those digits.
_KEYSTROKE = re.compile(rb"\x1b\[[0-?]*[@-~]|\x1bO?.|\r\n?|.", re.DOTALL)

# Linux's input-event-codes.h: the pad, whatever Num Lock says; then a headset's three buttons.
_PAD = dict(zip(range(71, 83), "789-456+1230", strict=True)) | {96: "Enter"}
_BY_CODE = {code: KEYS[key] for code, key in _PAD.items()} | {163: "next", 165: "previous"}
_BY_CODE |= dict.fromkeys((164, 200, 201, 226), "select")
_EVENT = struct.Struct("llHHi")
_KEY_EVENT, _PRESSED = 1, 1
_GRAB = 0x40044590
_RESCAN_S = 1.0


def typed_requests(typed: Iterable[bytes]) -> Iterator[str]:
    for block in typed:
        for stroke in _KEYSTROKE.findall(block):
            key = _TYPED.get(stroke.replace(b"\r\n", b"\n"), stroke.decode("latin-1"))
            if key in KEYS:
                yield KEYS[key]


@contextmanager
def key_by_key(terminal: int) -> Iterator[None]:
    """Within the block, a terminal does not wait for Enter."""
    before = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal)
        yield
    finally:
        with suppress(termios.error):  # It may have hung up.
            termios.tcsetattr(terminal, termios.TCSANOW, before)


def pressed_requests(pattern: str) -> Iterator[str]:
    """From the input devices that fit a pattern, until one of them goes or another comes."""
    if not (paths := sorted(glob.glob(pattern))):  # noqa: PTH207
        raise CbirNavError("there is no such input device")
    with ExitStack() as opened:
        devices = [_grabbed(path, opened) for path in paths]
        while paths == sorted(glob.glob(pattern)):  # noqa: PTH207
            for device in select.select(devices, [], [], _RESCAN_S)[0]:
                event = os.read(device, _EVENT.size)
                if len(event) < _EVENT.size:
                    return
                *_, kind, code, value = _EVENT.unpack(event)
                if (kind, value) == (_KEY_EVENT, _PRESSED) and code in _BY_CODE:
                    yield _BY_CODE[code]


def _grabbed(path: str, opened: ExitStack) -> int:
    """Taken from other programs, so that a console does not get the digits as a login."""
    device = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    opened.callback(os.close, device)
    with suppress(OSError):
        fcntl.ioctl(device, _GRAB, 1)
    return device
