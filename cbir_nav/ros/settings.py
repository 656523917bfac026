"""The parameters that every camera node has."""

from dataclasses import dataclass

from cbir_nav.geometry.ground import MountSettings
from cbir_nav.settings import setting

_MAX_RATE = "The most frames a second to work on; 0 is no limit"


@dataclass(frozen=True)
class CameraNodeSettings(MountSettings):
    """Where the pictures come from, and when to distrust them."""

    camera: str | None = setting(None, "Calibration file to use in place of `camera_info`")
    fov_deg: float | None = setting(
        None,
        "A rough lens in place of `camera_info`: the view's angle across the longer side",
        unit="degrees",
        low=10,
        high=150,
    )
    image_transport: str = setting(
        "auto",
        "Which images to take; auto prefers raw ones",
        choices=("auto", "raw", "compressed"),
    )
    base_frame: str = setting(
        "base_link", "The robot's frame in TF; it is on the ground unless there is a base_footprint"
    )
    camera_timeout_s: float = setting(
        1.0, "How long without an image counts as a dead camera", unit="s", low=0.05
    )
    frozen_after_s: float = setting(
        1.0, "How long one unchanged picture counts as a frozen camera; 0 is never", unit="s", low=0
    )
    max_rate_hz: float = setting(0.0, _MAX_RATE, unit="Hz", low=0)
    threads: int = setting(1, "Threads that each library may use", low=1, high=256)


@dataclass(frozen=True)
class GroundNodeSettings(CameraNodeSettings):
    """Obstacles need fewer frames than tracking does, and must leave the detector its share."""

    max_rate_hz: float = setting(18.0, _MAX_RATE, unit="Hz", low=0)
