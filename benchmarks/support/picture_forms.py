"""Picture files, as cameras and editors save them."""

import io

import cv2
import numpy as np
import pillow_heif
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

# What a viewer undoes, by EXIF Orientation.
_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def card(width=64, height=48):
    """BGR, and smooth: red at the top left, green at the top right and blue below."""
    corners = np.array([[(30, 30, 220), (30, 200, 30)], [(220, 60, 30), (120, 120, 120)]], np.uint8)
    return cv2.resize(corners, (width, height))


def saved(bgr, form="JPEG", *, mode="RGB", orientation=1, gps=None, photo=None, **options):
    """The bytes of a file that a viewer shows as `bgr`."""
    image = Image.fromarray(bgr[..., ::-1]).convert(mode)
    image = image.transpose(_STORED[orientation]) if orientation > 1 else image
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    for directory, tags in ((IFD.GPSInfo, gps), (IFD.Exif, photo)):
        if tags:
            exif[directory] = tags
    file, options = io.BytesIO(), {"quality": 92, "exif": exif.tobytes(), **options}
    if form == "HEIF":
        heif = pillow_heif.from_bytes(image.mode, image.size, image.tobytes())
        heif.save(file, enc_params={"preset": "ultrafast"}, **options)
    else:
        options.pop("quality") if form == "TIFF" else None
        image.save(file, form, **options)
    return file.getvalue()


def png16(pixels):
    return cv2.imencode(".png", pixels.astype(np.uint16) * 257)[1].tobytes()


def gps_tags(latitude, longitude, **others):
    def sexagesimal(angle):
        minutes, seconds = divmod(abs(angle) * 3600, 60)
        return (*divmod(minutes, 60), seconds)

    return {
        GPS.GPSLatitudeRef: "NS"[latitude < 0],
        GPS.GPSLatitude: sexagesimal(latitude),
        GPS.GPSLongitudeRef: "EW"[longitude < 0],
        GPS.GPSLongitude: sexagesimal(longitude),
        **{GPS[name]: value for name, value in others.items()},
    }


def photo_tags(**tags):
    return {Base[name]: value for name, value in tags.items()}


def write_video(path, images, codec="mp4v", rate=10):
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*codec), rate, images[0].shape[1::-1]
    )
    for image in images:
        writer.write(image)
    writer.release()
    return path
