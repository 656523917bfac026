"""The frames to calibrate with, which must all come from one lens."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.progress import track
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.inputs import InputSettings, Skipped, read_frames


def frames_of_one_lens(inputs: Sequence[Path], settings: InputSettings) -> Iterator[Frame]:
    """Grey, at full size. Raises if they differ in size, or in the focal length that they state."""
    first: Frame | None = None
    for frame in track(read_frames(inputs, settings, grey=True), "Calibrating"):
        if isinstance(frame, Skipped):
            logging.getLogger("cbir_nav").warning("Skipped %s: %s", frame.name, frame.reason)
            continue
        if frame.camera and frame.camera.lens == "equirectangular":
            raise CbirNavError(f"{frame.name} is a panorama, which needs no calibration")
        first = first or frame
        zoomed = first.camera and frame.camera and first.camera.focal != frame.camera.focal
        if zoomed or frame.size != first.size:
            raise CbirNavError(
                f"{first.name} and {frame.name} differ in {'focal length' if zoomed else 'size'}: "
                "give pictures from one camera, at one zoom, held one way up"
            )
        yield frame
