"""JPEG, the format of every hot path: only the channels and the size that are wanted."""

import re

import cv2
import numpy as np
import simplejpeg

# Any other remark of libjpeg's means that blocks are missing, or out of their place.
_HARMLESS = re.compile("extraneous bytes|SOS parameters|JFIF revision|Adobe color|subsampling")
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_MAX_STRAY_BYTES = 32


def decode_jpeg(
    data: bytes, size: tuple[int, int], *, grey: bool, max_side: int | None
) -> np.ndarray | None:
    """BGR or 2-D grey, perhaps reduced but not below `max_side`.

    Raises for damage that other decoders paint over. None for a sound picture with a quirk at
    which this decoder gives up: some webcams pad their frames, and some phones write odd headers.
    """
    width, height = size
    # Only a factor that divides both sides will do: a padded last pixel would shift the picture
    # against its lens.
    fitting = (f for f in (8, 4, 2) if max_side and max(size) >= f * max_side)
    factor = next((f for f in fitting if width % f == height % f == 0), 1)
    width, height = width // factor, height // factor
    reduced = {"min_width": width, "min_height": height} if factor > 1 else {}
    try:
        pixels = simplejpeg.decode_jpeg(data, "gray" if grey else "bgr", **reduced)
    except ValueError as remark:
        if _is_harmless(str(remark), data):
            return None
        raise
    return pixels[..., 0] if grey else pixels


def encode_jpeg(image: np.ndarray, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _is_harmless(remark: str, data: bytes) -> bool:
    if left_over := _LEFT_OVER.search(remark):
        # Real data that is left when the last block is done shows that the decoder lost step.
        count, end = int(left_over[1]), data.rfind(b"\xff\xd9")
        return count <= _MAX_STRAY_BYTES or len(set(data[end - count : end])) == 1
    return bool(_HARMLESS.search(remark))
