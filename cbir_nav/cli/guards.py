"""Refusing, before any work is done, an option that would do nothing and an `--out` that harms."""

from collections.abc import Sequence
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import MountSettings
from cbir_nav.sources.inputs import is_recording
from cbir_nav.sources.names import PICTURE_SUFFIXES, is_video_file
from cbir_nav.sources.settings import InputSettings
from cbir_nav.store.index import is_index
from cbir_nav.store.map import is_map

_TOPICS = ("image_topic", "gps_topic", "odom_topic", "imu_topic", "depth_topic", "base_frame")


def check_inputs(inputs: Sequence[Path], settings: InputSettings) -> None:
    """The inputs must exist, and be of the kind that their options speak of."""
    for path in inputs:
        if not path.exists():
            raise CbirNavError(f"{path} does not exist")
    for name in "video_start", "frame_interval_s":
        if getattr(settings, name) and not any(map(is_video_file, inputs)):
            raise CbirNavError(f"--{name.replace('_', '-')} is for a video, and none is given")
    if settings.camera and settings.fov_deg:
        raise CbirNavError("--fov-deg stands in for a calibration, so cannot go with --camera")
    if not any(is_recording(path) and not is_video_file(path) for path in inputs):
        for name in _TOPICS:
            if getattr(settings, name):
                raise CbirNavError(f"--{name.replace('_', '-')} is for a bag, and none is given")
    if settings.gps and settings.gps_topic:
        raise CbirNavError("--gps replaces the bag's fixes, so cannot go with --gps-topic")


def check_mount(settings: MountSettings) -> None:
    if settings.camera_pitch_deg and settings.camera_height is None:
        raise CbirNavError("--camera-pitch-deg needs --camera-height")


def check_out(out: Path, *sources: Path | str | None) -> None:
    """`--out photos/*.jpg`, with the name forgotten, must not cost the first photo."""
    if out.is_file():
        if is_map(out) or is_index(out):
            what = "a map" if is_map(out) else "an index"
        elif is_recording(out) or out.suffix.lower() in PICTURE_SUFFIXES:
            what = "a recording" if is_recording(out) else "a picture"
        elif out.resolve() in {Path(source).resolve() for source in sources if source}:
            what = "an input"
        else:
            return
        raise CbirNavError(f"{out} is {what}, which --out would destroy: choose another name")
