"""Noticing a lost packet in H.264, which FFmpeg paints over with an older picture."""

import re
from contextlib import suppress

_UNIT = re.compile(rb"\x00\x00\x01(?=(.{1,24}))", re.DOTALL)
_SLICE, _IDR_SLICE, _SEQUENCE = 1, 5, 7
_PLAIN_PROFILES = 66, 77, 88  # The others have more fields before the one that is wanted.


class FrameCounter:
    """Each slice has a `frame_num`, which rises by one after a picture that others refer to."""

    def __init__(self) -> None:
        self._bits: int | None = None
        self._last: int | None = None

    def follows(self, packet: bytes) -> bool:
        """False at a gap in the numbers. What cannot be told passes."""
        with suppress(ValueError):
            for (unit,) in map(re.Match.groups, _UNIT.finditer(packet)):
                kind, bits = unit[0] & 31, _Bits(unit[1:].replace(b"\0\0\3", b"\0\0"))
                if kind == _SEQUENCE:
                    self._bits = _number_bits(bits)
                elif kind in (_SLICE, _IDR_SLICE) and self._bits:
                    for _ in ("first_mb_in_slice", "slice_type", "pic_parameter_set_id"):
                        bits.golomb()
                    last, number = self._last, bits.take(self._bits)
                    is_reference = unit[0] >> 5
                    self._last = number if is_reference else number - 1
                    return kind == _IDR_SLICE or last is None or (number - last) % 2**self._bits < 2
        return True


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._left = "".join(f"{byte:08b}" for byte in data)

    def take(self, count: int) -> int:
        taken, self._left = self._left[:count], self._left[count:]
        return int(taken, 2)

    def golomb(self) -> int:
        return self.take(2 * self._left.index("1") + 1) - 1


def _number_bits(bits: _Bits) -> int | None:
    """From a sequence parameter set (ITU-T H.264, 7.3.2.1). None if it has scaling lists."""
    profile = bits.take(24) >> 16
    bits.golomb()
    if profile not in _PLAIN_PROFILES:
        if bits.golomb() == 3 and bits.take(1):  # Colour planes that are coded apart.
            return None
        bits.golomb(), bits.golomb()  # Bit depths.
        if bits.take(2) & 1:
            return None
    return bits.golomb() + 4
