"""Image and CompressedImage messages as pixels, the same whether from rclpy or from a bag."""

import re
from typing import Any

import cv2
import numpy as np
from rosbags.image.image import ImageFormatError, convert_color, to_cvtype

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.images import SampleRange, check_size, decode_image
from cbir_nav.sources.sensors.video_messages import VideoPicture

# What drivers mean when they name only the layout. cv_bridge leaves these as they are.
_GENERIC = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16"}
# compressed_image_transport may send a Bayer mosaic as it is; then it names no other form.
_MOSAIC = re.compile(r"(bayer_(?:rggb|bggr|gbrg|grbg))(?:8|16); \w+ compressed(?: bayer\w+)?")
_HALF_HEIGHT_CHROMA = ("nv12", "nv21")
_METRES_PER_UNIT = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0}


def decode_message(
    message: Any, *, grey: bool = False, samples: SampleRange | None = None
) -> np.ndarray:
    """8-bit BGR, or 2-D if `grey`. A raw message's pixels may be shared with it, not copied.

    Give all of a camera's messages the same `samples`, so that a dark picture stays dark.
    """
    if isinstance(message, VideoPicture):
        return _converted(message.bgr(), "bgr8", grey)
    if hasattr(message, "format"):
        return _decode_compressed(message, grey)
    encoding = _GENERIC.get(message.encoding, message.encoding)
    pixels = _nv24_as_bgr(message) if encoding == "nv24" else _pixels(message, encoding)
    encoding = encoding.replace("nv24", "bgr8")
    if encoding[0].isdigit():
        raise CbirNavError(f"an image encoded as {encoding} is not a camera's picture")
    return (samples or SampleRange()).to_8_bits(_converted(pixels, encoding, grey))


def decode_depth(message: Any) -> np.ndarray:
    """Metres, with NaN where there is no reading (REP 118)."""
    encoding = getattr(message, "encoding", "compressed")
    if encoding not in _METRES_PER_UNIT:
        raise CbirNavError(f"a depth image must be 16UC1 or 32FC1, not {encoding}")
    metres = _pixels(message, encoding) * np.float32(_METRES_PER_UNIT[encoding])
    metres[~((metres > 0) & (metres < np.inf))] = np.nan
    return metres


def _decode_compressed(message: Any, grey: bool) -> np.ndarray:
    """The codec is told by the content. `format` says only what the decoded samples are."""
    if "compressedDepth" in message.format:
        raise CbirNavError("this is a depth image, not a camera's picture")
    if "zstd" in message.format:
        raise CbirNavError(
            "zstd_image_transport's pictures are not read: convert them with "
            "`ros2 run image_transport republish --ros-args -p in_transport:=zstd`"
        )
    data = bytes(memoryview(message.data))
    if mosaic := _MOSAIC.fullmatch(message.format.strip()):
        return _converted(decode_image(data, grey=True, as_stored=True), f"{mosaic[1]}8", grey)
    if "compressed rgb" in message.format:  # The encoder was handed red where it expects blue.
        return _converted(decode_image(data, as_stored=True), "rgb8", grey)
    return decode_image(data, grey=grey, as_stored=True)


def _converted(pixels: np.ndarray, encoding: str, grey: bool) -> np.ndarray:
    depth = "16" if pixels.dtype == np.uint16 else "8"
    try:
        pixels = convert_color(pixels, encoding, ("mono" if grey else "bgr") + depth)
    except cv2.error as error:
        raise CbirNavError(f"a {encoding} image cannot have that width and height") from error
    return np.require(pixels, requirements=["C", "W"])


def _pixels(message: Any, encoding: str) -> np.ndarray:
    """The samples, without the rows' padding and in this machine's byte order."""
    try:
        _, _, sample, channels = to_cvtype(encoding)
    except ImageFormatError as error:
        raise CbirNavError(f"the image encoding {encoding[:40]!r} is not supported") from error
    dtype = np.dtype(sample).newbyteorder(">" if message.is_bigendian else "<")
    count = message.height * 3 // 2 if encoding in _HALF_HEIGHT_CHROMA else message.height
    rows = _rows(message, count, message.width * channels * dtype.itemsize)
    # OpenCV misreads 16-bit rows that begin at odd addresses.
    pixels = np.require(rows.view(dtype), sample, ["A"])
    return pixels if channels == 1 else pixels.reshape(count, message.width, channels)


def _rows(message: Any, count: int, row_bytes: int) -> np.ndarray:
    data, step = np.frombuffer(message.data, np.uint8), message.step
    what = f"the {message.width}x{message.height} {message.encoding} image"
    check_size(message.width, message.height)
    if not count or not row_bytes:
        raise CbirNavError(f"{what} has no pixels")
    if step < row_bytes:
        raise CbirNavError(f"{what} has step {step}, but a row takes {row_bytes} bytes")
    if len(data) < count * step:
        raise CbirNavError(f"{what} has {len(data)} bytes of data, but needs {count * step}")
    return data[: count * step].reshape(count, step)[:, :row_bytes]


def _nv24_as_bgr(message: Any) -> np.ndarray:
    """A plane of Y, then one of U and V in pairs. OpenCV has no conversion for it."""
    height, width = message.height, message.width
    luma = _rows(message, 3 * height, width)[:height]
    chroma = np.frombuffer(message.data, np.uint8)[height * message.step :]
    chroma = chroma[: 2 * height * message.step].reshape(height, -1, 2)[:, :width]
    doubled = np.dstack([luma, chroma[..., 0], luma, chroma[..., 1]]).reshape(height, -1, 2)
    return cv2.cvtColor(doubled, cv2.COLOR_YUV2BGR_YUYV)[:, ::2]
