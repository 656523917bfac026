"""Picture files as upright 8-bit pixels."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.documents import read_bytes

MAX_PIXELS = 256_000_000
MAX_PICTURE_BYTES = 1_000_000_000

# Pillow's own limit is below a 200-megapixel phone's, and it warns of EXIF that it steps over.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")

# Named, so that no file reaches a reader that starts another program, as PostScript's does.
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP", "TIFF")
_REDUCED = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    1: cv2.IMREAD_GRAYSCALE,
}
# By EXIF Orientation: whether to mirror left and right, and then how many clockwise right angles.
_ORIENTATIONS = {
    2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 3), 6: (False, 1), 7: (True, 1),
    8: (False, 3),
}  # fmt: skip
_TURNS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


class UnreadablePictureError(CbirNavError):
    """A picture that cannot be read. `reason` does not name the file."""

    def __init__(self, reason: str, path: Path | None = None) -> None:
        super().__init__(f"{path}: {reason}" if path else reason)
        self.reason = reason


@dataclass(frozen=True)
class Header:
    """What a file says of itself before its pixels are decoded."""

    size: tuple[int, int]
    """Width and height, once upright."""
    mirrored: bool
    quarters: int
    """Clockwise right angles from the sensor's picture to the upright one."""
    exif: Image.Exif
    xmp: bytes


def read_image(path: Path, *, grey: bool = False, max_side: int | None = None) -> np.ndarray:
    """A picture, upright: BGR, or 2-D if `grey`; shrunk if a side is longer than `max_side`."""
    try:
        return decode_image(read_bytes(Path(path), MAX_PICTURE_BYTES), grey=grey, max_side=max_side)
    except UnreadablePictureError as error:
        raise UnreadablePictureError(error.reason, path) from error


def decode_image(
    data: bytes, *, grey: bool = False, max_side: int | None = None, upright: bool = True
) -> np.ndarray:
    """`read_image` for a file's bytes. Without `upright`, EXIF's Orientation is ignored."""
    with _opened(data) as image:
        header = _header(image)
        is_plain = image.mode in ("L", "RGB") and "transparency" not in image.info
        if is_plain and image.format in ("JPEG", "MPO", "PNG"):
            pixels = _decode_with_opencv(data, image, grey, max_side)
        else:
            pixels = _decode_with_pillow(image, grey)
        if image.format in ("TIFF", "HEIF") or not upright:  # These two decode upright.
            return shrink(pixels, max_side)
    pixels = shrink(pixels, max_side)
    pixels = cv2.flip(pixels, 1) if header.mirrored else pixels
    return cv2.rotate(pixels, _TURNS[header.quarters]) if header.quarters else pixels


def read_header(data: bytes) -> Header:
    """Raises for a file that is no picture, is too large, or is a JPEG or PNG with no end."""
    with _opened(data) as image:
        return _header(image)


def shrink(image: np.ndarray, max_side: int | None) -> np.ndarray:
    """The picture with no side longer than `max_side`."""
    height, width = image.shape[:2]
    if max_side is None or max(width, height) <= max_side:
        return image
    scale = max_side / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Halving has a fast path, and from under twice the size a linear filter hardly aliases.
    while image.shape[1] >= 2 * size[0] and not (image.shape[0] % 2 or image.shape[1] % 2):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    method = cv2.INTER_AREA if image.shape[1] > 1.5 * size[0] else cv2.INTER_LINEAR
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=method)


def check_size(width: int, height: int) -> None:
    """Raise before memory is spent on a picture that is too large."""
    if width * height > MAX_PIXELS:
        raise UnreadablePictureError(f"{width}x{height} is {_TOO_LARGE}")


_TOO_LARGE = f"more than the limit of {MAX_PIXELS // 1_000_000} megapixels"


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    if not data:
        raise UnreadablePictureError("the picture is empty")
    stream = io.BytesIO(data)
    try:
        image = Image.open(stream, formats=_formats_for(data))
        check_size(*image.size)
        # The search starts past the header, whose thumbnail has an end marker of its own.
        end = {"JPEG": b"\xff\xd9", "PNG": b"IEND"}.get(image.format or "")
        if end and data.rfind(end, stream.tell()) < 0:
            raise UnreadablePictureError("the picture is cut off")
        yield image
    except CbirNavError:
        raise
    except Image.UnidentifiedImageError as error:
        raise UnreadablePictureError("not a picture of a known format") from error
    except Image.DecompressionBombError as error:
        raise UnreadablePictureError(f"the picture has {_TOO_LARGE}") from error
    except Exception as error:  # Each decoder has its own kinds of error for bad data.
        detail = " ".join(str(error).split())
        raise UnreadablePictureError(f"the picture is damaged ({detail})") from error


def _formats_for(data: bytes) -> tuple[str, ...]:
    if data[4:8] != b"ftyp":
        return _FORMATS
    if data[8:11] == b"avi":
        Image.init()
        return ("AVIF",) if "AVIF" in Image.OPEN else _FORMATS
    import pillow_heif

    pillow_heif.register_heif_opener()
    return ("HEIF",)


def _header(image: Image.Image) -> Header:
    try:
        exif = Image.Image.getexif(image)  # PNG's own method would decode the pixels first.
        orientation = image.info.get("original_orientation") or exif.get(ExifTags.Base.Orientation)
    except Exception:  # Broken EXIF leaves a good picture.
        exif, orientation = Image.Exif(), None
    mirrored, quarters = _ORIENTATIONS.get(orientation or 1, (False, 0))
    width, height = image.size
    if image.format == "TIFF":  # Whether `size` is already upright depends on Pillow's version.
        width, height = exif[ExifTags.Base.ImageWidth], exif[ExifTags.Base.ImageLength]
    if quarters % 2 and image.format != "HEIF":
        width, height = height, width
    xmp = image.info.get("xmp")
    return Header((width, height), mirrored, quarters, exif, xmp if isinstance(xmp, bytes) else b"")


def _decode_with_opencv(
    data: bytes, image: Image.Image, grey: bool, max_side: int | None
) -> np.ndarray:
    width, height = image.size
    factor = 1
    if max_side and image.format != "PNG":
        # A JPEG decodes to a fraction of its size for a fraction of the work. Only a factor that
        # divides both sides will do: a padded last pixel would shift the picture against its lens.
        fitting = (f for f in _REDUCED if width % f == height % f == 0)
        factor = next((f for f in fitting if max(width, height) >= f * max_side), 1)
    in_colour = not grey and image.mode != "L"
    flags = _REDUCED[factor] | cv2.IMREAD_IGNORE_ORIENTATION | in_colour * cv2.IMREAD_COLOR
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise UnreadablePictureError("the picture is damaged")
    return pixels if grey or in_colour else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)


def _decode_with_pillow(image: Image.Image, grey: bool) -> np.ndarray:
    image.load()
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, not scale them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # On white, as a drawing on a clear ground is meant.
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    if grey:
        return np.array(image.convert("L"))
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
