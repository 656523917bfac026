"""JPEG, the format of every hot path: only the channels and the size that are wanted."""

import re

import numpy as np
import simplejpeg

# libjpeg paints over these, and then every block that follows is grey, or out of its place.
_LOST_BLOCKS = re.compile("premature end|bad (huffman|arithmetic)|instead of RST", re.IGNORECASE)
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_MAX_STRAY_BYTES = 32


def decode_jpeg(
    data: bytes, size: tuple[int, int], *, grey: bool, max_side: int | None
) -> np.ndarray:
    """BGR or 2-D grey, perhaps reduced but not below `max_side`. Raises ValueError for damage."""
    width, height = size
    # Only a factor that divides both sides will do: a padded last pixel would shift the picture
    # against its lens.
    fitting = (f for f in (8, 4, 2) if max_side and max(size) >= f * max_side)
    factor = next((f for f in fitting if width % f == height % f == 0), 1)
    reduced = {"min_width": width // factor, "min_height": height // factor} if factor > 1 else {}
    colours = "gray" if grey else "bgr"
    try:
        pixels = simplejpeg.decode_jpeg(data, colours, **reduced)
    except ValueError as remark:
        if _means_damage(str(remark), data):
            raise
        # Webcams pad their frames and phones write odd headers, which harms no pixel.
        pixels = simplejpeg.decode_jpeg(data, colours, strict=False, **reduced)
    return pixels[..., 0] if grey else pixels


def _means_damage(remark: str, data: bytes) -> bool:
    """Data that is left when the last block is done shows that the decoder lost step."""
    if left_over := _LEFT_OVER.search(remark):
        count, end = int(left_over[1]), data.rfind(b"\xff\xd9")
        return count > _MAX_STRAY_BYTES and len(set(data[end - count : end])) > 1
    return bool(_LOST_BLOCKS.search(remark))
