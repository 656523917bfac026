"""The mixer's sound as a WAV file that is whole after every block, and is known as ours."""

import struct
from pathlib import Path
from typing import BinaryIO

from cbir_nav.guidance.speech import RATE
from cbir_nav.outputs import Kind

# Between the two lengths of the header: 16-bit stereo, and the name of the software.
_DESCRIPTION = (
    struct.pack("<4s4sI2H2I2H", b"WAVE", b"fmt ", 16, 1, 2, RATE, 4 * RATE, 4, 16)
    + struct.pack("<4sI4s4sI12s", b"LIST", 24, b"INFO", b"ISFT", 12, b"cbir_nav")
    + b"data"
)


class WavWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._length = file, 0
        self.write(b"")

    def write(self, block: bytes) -> None:
        """Add frames of 16-bit left and right. Beyond WAV's 4 GB it raises `struct.error`."""
        length = self._length + len(block)
        header = struct.pack("<4sI", b"RIFF", len(_DESCRIPTION) + 4 + length)
        header += _DESCRIPTION + struct.pack("<I", length)
        self._file.seek(len(header) + self._length)
        self._file.write(block)
        self._file.seek(0)
        self._file.write(header)
        self._file.flush()
        self._length = length


def _is_our_wav(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8 + len(_DESCRIPTION))[8:] == _DESCRIPTION


RECORDING = Kind("recording of guidance", _is_our_wav, editable=False)
