"""Picture files as upright 8-bit pixels."""

import importlib
import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.pictures.jpeg import decode_jpeg
from cbir_nav.sources.text.documents import open_file, read_bytes

MAX_PIXELS = 256_000_000
MAX_PICTURE_BYTES = 1_000_000_000
_TOO_LARGE = f"more than the limit of {MAX_PIXELS // 1_000_000} megapixels"
_PILLOWS_LIMIT = threading.Lock()

# Named, so that no file reaches a reader that starts another program, as PostScript's does.
_FORMATS = ("Jpeg", "Png", "Ppm", "Bmp", "Gif", "WebP", "Tiff", "Avif")
_ORIENTATION = ExifTags.Base.Orientation
_TIFF_SIZE = ExifTags.Base.ImageWidth, ExifTags.Base.ImageLength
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
    photo: dict[int, Any]
    gps: dict[int, Any]
    """EXIF's two directories of tags."""
    xmp: bytes


def read_image(path: Path, *, grey: bool = False, max_side: int | None = None) -> np.ndarray:
    """A picture, upright: BGR, or 2-D if `grey`; shrunk if a side is longer than `max_side`."""
    try:
        return decode_image(read_bytes(Path(path), MAX_PICTURE_BYTES), grey=grey, max_side=max_side)
    except UnreadablePictureError as error:
        raise UnreadablePictureError(error.reason, path) from error


def decode_image(
    data: bytes, *, grey: bool = False, max_side: int | None = None, as_stored: bool = False
) -> np.ndarray:
    """`read_image` for a file's bytes. `as_stored` ignores EXIF's Orientation, and transparency."""
    with open_picture(io.BytesIO(data)) as image:
        mirrored, quarters = (False, 0) if as_stored else _orientation(image)
        is_plain = image.mode in ("L", "RGB") and "transparency" not in image.info
        pixels = None
        if is_plain and image.format in ("JPEG", "MPO"):
            pixels = decode_jpeg(data, image.size, grey=grey, max_side=max_side)
        elif image.format == "PNG" and (is_plain or as_stored):
            pixels = _decode_png(data, grey)
        if pixels is None:
            pixels = _decode_with_pillow(image, grey)
        if image.format in ("TIFF", "HEIF"):  # These two decode upright.
            mirrored, quarters = False, 0
    pixels = shrink(pixels, max_side)
    return turned(cv2.flip(pixels, 1) if mirrored else pixels, quarters)


def turned(image: np.ndarray, quarters: int) -> np.ndarray:
    """Clockwise, by 0 to 3 right angles."""
    return cv2.rotate(image, _TURNS[quarters]) if quarters else image


class SampleRange:
    """Many cameras fill only the low 10 or 12 bits of 16. The brightest picture so far tells."""

    def __init__(self) -> None:
        self._bits = 8

    def to_8_bits(self, pixels: np.ndarray) -> np.ndarray:
        """Rounded, as cv_bridge does it."""
        if pixels.dtype == np.uint8:
            return pixels
        step = len(pixels) // 100 + 1
        bright = int(np.percentile(pixels[::step, ::step], 99.5))  # Not a hot pixel.
        self._bits = next(n for n in (8, 10, 12, 16) if n >= max(bright.bit_length(), self._bits))
        return cv2.convertScaleAbs(pixels, alpha=255 / (2**self._bits - 1))


def read_header(source: bytes | Path) -> Header:
    """Reads no more of a file than it must. Raises if it is no picture, or is too large."""
    file = open_file(source, MAX_PICTURE_BYTES) if isinstance(source, Path) else io.BytesIO(source)
    with file as stream, open_picture(stream) as image:
        mirrored, quarters = _orientation(image)
        width, height = image.size
        if image.format == "TIFF":  # Whether `size` is already upright depends on Pillow's version.
            width, height = (image.getexif()[tag] for tag in _TIFF_SIZE)
        if quarters % 2 and image.format != "HEIF":
            width, height = height, width
        photo, gps = (_tags(image, tag) for tag in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo))
        xmp = image.info.get("xmp")
        xmp = xmp if isinstance(xmp, bytes) else b""
        return Header((width, height), mirrored, quarters, photo, gps, xmp)


def shrink(image: np.ndarray, max_side: int | None) -> np.ndarray:
    """The picture with no side longer than `max_side`."""
    height, width = image.shape[:2]
    if max_side is None or max(width, height) <= max_side:
        return image
    scale = max_side / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # OpenCV averages areas quickly only when it halves. So a linear filter, which hardly aliases
    # up to a ratio of 1.5, takes the picture to a size that halving finishes.
    halvings = max(math.ceil(math.log2(1 / (1.5 * scale))), 0)
    while (
        halvings and image.shape[1] >= 2 * size[0] and image.shape[0] % 2 == image.shape[1] % 2 == 0
    ):
        image, halvings = _halve(image), halvings - 1
    start = size[0] << halvings, size[1] << halvings
    image = image if image.shape[1::-1] == start else cv2.resize(image, start)
    for _ in range(halvings):
        image = _halve(image)
    return image


def check_size(width: int, height: int) -> None:
    """Raise before memory is spent on a picture that is too large."""
    if width * height > MAX_PIXELS:
        raise UnreadablePictureError(f"{width}x{height} is {_TOO_LARGE}")


def _halve(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@contextmanager
def open_picture(stream: BinaryIO) -> Iterator[Image.Image]:
    """A picture in Pillow, not yet decoded. Every failure is an `UnreadablePictureError`."""
    if not stream.read(1):
        raise UnreadablePictureError("the picture is empty")
    try:
        with _our_pixel_limit():
            image = _identify(stream)
        check_size(*image.size)
        yield image
    except CbirNavError:
        raise
    except Image.DecompressionBombError as error:  # TIFF and GIF heed Pillow's while decoding.
        raise UnreadablePictureError(f"the picture is over the limit ({error})") from error
    except Exception as error:  # Each decoder has its own kinds of error for bad data.
        detail = " ".join(str(error).split())
        raise UnreadablePictureError(f"the picture is cut off or damaged ({detail})") from error


@contextmanager
def _our_pixel_limit() -> Iterator[None]:
    """Pillow's limit is below a phone's 200 MP. It is the whole process's, so it is put back."""
    with _PILLOWS_LIMIT:
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            yield
        except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise UnreadablePictureError(f"the picture has {_TOO_LARGE}") from error
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def _identify(stream: BinaryIO) -> Image.Image:
    """Not `Image.open`, which reads HEIF only once that is registered for the whole process."""
    stream.seek(0)
    start = stream.read(16)
    for name in _FORMATS:
        importlib.import_module(f"PIL.{name}ImagePlugin")
        read, accepts = Image.OPEN[name.upper()]
        if accepts is not None and accepts(start) is True:
            stream.seek(0)
            with suppress(SyntaxError):  # Pillow's word for "not my format after all".
                return read(stream, "")
    if start[4:8] == b"ftyp":
        from pillow_heif import HeifImageFile  # Only now: it loads a video codec.

        stream.seek(0)
        with suppress(SyntaxError):
            return HeifImageFile(stream, "")
    raise UnreadablePictureError("not a picture of a known format")


def _tags(image: Image.Image, directory: int | None = None) -> dict[int, Any]:
    try:
        exif = Image.Image.getexif(image)  # PNG's own method would decode the pixels first.
        return exif.get_ifd(directory) if directory else {_ORIENTATION: exif.get(_ORIENTATION)}
    except Exception:  # Broken EXIF leaves a good picture, and Pillow has no one error for it.
        return {}


def _orientation(image: Image.Image) -> tuple[bool, int]:
    orientation = image.info.get("original_orientation") or _tags(image).get(_ORIENTATION)
    return _ORIENTATIONS.get(orientation or 1, (False, 0))


def _decode_png(data: bytes, grey: bool) -> np.ndarray:
    if data.rfind(b"IEND") < 0:  # libpng would print a complaint of its own.
        raise ValueError("it has no end")
    flags = cv2.IMREAD_IGNORE_ORIENTATION | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("its pixels do not decode")
    return SampleRange().to_8_bits(pixels)


def _decode_with_pillow(image: Image.Image, grey: bool) -> np.ndarray:
    image.draft("L" if grey else None, None)  # A JPEG then leaves its colour undecoded.
    image.load()
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, not scale them.
        image = Image.fromarray(SampleRange().to_8_bits(np.asarray(image).astype(np.uint16)))
    if image.has_transparency_data:  # On white, as a drawing on a clear ground is meant.
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    if grey:
        return np.array(image.convert("L"))
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
