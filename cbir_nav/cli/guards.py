"""Refusing, before any work is done, an option that would do nothing."""

from collections.abc import Sequence
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import MountSettings
from cbir_nav.sources.inputs import is_recording, is_video
from cbir_nav.sources.settings import InputSettings

_TOPICS = (
    "image_topic",
    "info_topic",
    "gps_topic",
    "odom_topic",
    "imu_topic",
    "depth_topic",
    "base_frame",
)


def check_inputs(inputs: Sequence[Path], settings: InputSettings) -> None:
    """The inputs must exist, and be of the kind that their options speak of."""
    for path in inputs:
        if not path.exists():
            raise CbirNavError(f"{path} does not exist")
    for name in "video_start", "frame_interval_s":
        if getattr(settings, name) and not any(map(is_video, inputs)):
            raise CbirNavError(f"--{name.replace('_', '-')} is for a video, and none is given")
    check_lens(settings.camera, settings.fov_deg)
    if not any(is_recording(path) and not is_video(path) for path in inputs):
        for name in _TOPICS:
            if getattr(settings, name):
                raise CbirNavError(f"--{name.replace('_', '-')} is for a bag, and none is given")
    if settings.gps and settings.gps_topic:
        raise CbirNavError("--gps replaces the bag's fixes, so cannot go with --gps-topic")


def check_lens(camera: str | None, fov_deg: float | None) -> None:
    if camera and fov_deg:
        raise CbirNavError("--fov-deg stands in for a calibration, so cannot go with --camera")


def check_mount(settings: MountSettings) -> None:
    if settings.camera_pitch_deg and settings.camera_height is None:
        raise CbirNavError("--camera-pitch-deg needs --camera-height")
