"""One picture in each of the encodings that camera drivers publish."""

import cv2
import numpy as np


def raw(encoding, pixels, *, padding=0, height=None):
    """The fields of an Image, but for its header."""
    rows = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    return {
        "encoding": encoding,
        "height": height or len(pixels),
        "width": pixels.shape[1],
        "step": rows.shape[1],
        "is_bigendian": int(pixels.dtype.byteorder == ">"),
        "data": rows.ravel(),
    }


def mosaic(bgr, pattern):
    """What a sensor sees under filters such as "rggb", read from its top left."""
    seen = np.empty(bgr.shape[:2], bgr.dtype)
    for (row, column), colour in zip(np.ndindex(2, 2), pattern, strict=True):
        seen[row::2, column::2] = bgr[row::2, column::2, "bgr".index(colour)]
    return seen


def raw_forms(bgr, padding=0):
    """By name. The sides must be even. A name that begins with "mono" has lost its colour."""
    height, width = bgr.shape[:2]
    grey, wide = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), bgr.astype(np.uint16) * 257
    # The low byte differs from the high one, or else the byte order would not show.
    grey16 = grey.astype(np.uint16) * 256 + 128
    uyvy, yuyv = (cv2.cvtColor(bgr, c) for c in (cv2.COLOR_BGR2YUV_UYVY, cv2.COLOR_BGR2YUV_YUY2))
    planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    luma, (u, v) = planes[:height], planes[height:].reshape(2, height // 2, width // 2)
    forms = {
        "bgr8": bgr,
        "rgb8": bgr[..., ::-1],
        "bgra8": cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA),
        "rgba8": cv2.cvtColor(bgr, cv2.COLOR_BGR2RGBA),
        "bgr16": wide,
        "rgb16": wide[..., ::-1],
        "8UC3": bgr,
        "mono8": grey,
        "mono16": grey16,
        "mono16 big-endian": grey16.astype(">u2"),
        "yuv422": uyvy,
        "uyvy": uyvy,
        "yuv422_yuy2": yuyv,
        "yuyv": yuyv,
        "nv12": np.vstack([luma, np.dstack([u, v]).reshape(-1, width)]),
        "nv21": np.vstack([luma, np.dstack([v, u]).reshape(-1, width)]),
        **{f"bayer_{p}8": mosaic(bgr, p) for p in ("rggb", "bggr", "gbrg", "grbg")},
        "bayer_rggb16": mosaic(wide, "rggb"),
    }
    fields = {
        name: raw(name.split()[0], pixels, padding=padding, height=height)
        for name, pixels in forms.items()
    }
    chroma = np.dstack([u, v]).repeat(2, 0).repeat(2, 1).reshape(-1, width)
    return fields | {"nv24": raw("nv24", np.vstack([luma, chroma]), height=height)}


def compressed_forms(bgr):
    """The fields of a CompressedImage, by a name that is its format but for any remark."""
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    forms = {
        "jpeg": (".jpg", bgr),
        "jpg": (".jpg", bgr),
        "png": (".png", bgr),
        "": (".jpg", bgr),
        "jpeg, but really a PNG": (".png", bgr),
        "rgb8; jpeg compressed bgr8": (".jpg", bgr),
        "rgb8; jpeg compressed rgb8": (".jpg", bgr[..., ::-1]),
        "bgr8; tiff compressed bgr8": (".tiff", bgr),
        "png, with an alpha of zero": (".png", np.dstack([bgr, 0 * grey])),
        "yuv422_yuy2; jpeg compressed mono8": (".jpg", grey),
        "mono16; png compressed ": (".png", grey.astype(np.uint16) * 257),
        "bayer_grbg8; png compressed ": (".png", mosaic(bgr, "grbg")),
        "bayer_grbg8; jpeg compressed mono8": (".jpg", grey),
    }
    return {
        name: {"format": name.split(",")[0], "data": cv2.imencode(suffix, pixels)[1].ravel()}
        for name, (suffix, pixels) in forms.items()
    }
