"""The settings of the wiring. Each stage has its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import MountSettings
from cbir_nav.localization.odometry import FusionSettings
from cbir_nav.settings import Settings, setting

_MAX_RATE = "The most frames a second to work on; 0 is no limit"
_GROUND_RATE_HZ = 33.0
"""Every frame of a camera that is sold as 30 Hz, and every other one at 60."""
_REPLAYED_RATE_HZ = 18.0
"""About what a small machine gives the ground and objects of such a camera."""


@dataclass(frozen=True)
class FreezeSettings(Settings):
    frozen_after_s: float = setting(
        1.0, "How long repeated pictures count as a frozen camera; 0 is never", unit="s", low=0
    )


@dataclass(frozen=True)
class OdometrySettings(FusionSettings):
    use_odometry: bool = setting(
        True, "Check poses against odometry and ride on it; if false, go by vision alone"
    )
    visual_odometry: bool = setting(
        False, "For a robot with no odometry: make it from the poses, and send odom→base in TF"
    )


@dataclass(frozen=True)
class PipelineSettings(OdometrySettings, FreezeSettings):
    """Of a `Pipeline`, which runs every stage in one process."""

    max_rate_hz: float = setting(
        _REPLAYED_RATE_HZ, f"For ground and objects: {_MAX_RATE.lower()}", unit="Hz", low=0
    )
    rate: float = setting(10.0, "Frame rate of pictures that have no times", unit="Hz", low=0.01)


@dataclass(frozen=True)
class LockStepSettings(Settings):
    lock_step: bool = setting(
        False, "Drop no frame and wait for every result, as `replay` does: for a slowly played bag"
    )


@dataclass(frozen=True)
class FrameSettings(Settings):
    base_frame: str = setting(
        "base_link", "The robot's frame in TF; it is on the ground unless there is a base_footprint"
    )
    odom_frame: str = setting("odom", "Odometry's frame in TF")


@dataclass(frozen=True)
class CameraNodeSettings(FrameSettings, LockStepSettings, FreezeSettings, MountSettings):
    """Of a part that runs by itself: where the pictures come from, and when to distrust them."""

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
    camera_timeout_s: float = setting(
        1.0, "How long without an image counts as a dead camera", unit="s", low=0.05
    )
    max_rate_hz: float = setting(0.0, _MAX_RATE, unit="Hz", low=0)
    threads: int = setting(1, "Threads that each library may use", low=1, high=256)


@dataclass(frozen=True)
class GroundNodeSettings(CameraNodeSettings):
    max_rate_hz: float = setting(_GROUND_RATE_HZ, _MAX_RATE, unit="Hz", low=0)


@dataclass(frozen=True)
class PerceptionSettings(Settings):
    """Of the camera nodes in one process."""

    localization: bool = setting(True, "Run `localization_node`")
    segmentation: bool = setting(True, "Run `segmentation_node`")
    recognition: bool = setting(True, "Run `recognition_node`")


def shared_settings(by_node: Mapping[str, CameraNodeSettings]) -> CameraNodeSettings:
    """For nodes in one process: what any of them states of the camera holds for all."""
    threads = max(own.threads for own in by_node.values())
    shared: dict[str, Any] = {"max_rate_hz": 0.0, "threads": threads}
    for field in (field for field in CameraNodeSettings.describe() if field.name not in shared):
        values = {node: getattr(own, field.name) for node, own in by_node.items()}
        stated = {node: value for node, value in values.items() if value != field.default}
        shared[field.name] = the_same(field.name, stated) if stated else field.default
    return CameraNodeSettings(**shared)


def the_same(name: str, by_node: Mapping[str, Any]) -> Any:
    """The one value that nodes in one process have for something of their camera."""
    value, *others = set(by_node.values())
    if others:
        each = ", ".join(f"{node} has {value}" for node, value in by_node.items())
        raise CbirNavError(f"nodes in one process share a camera, and so its {name}: {each}")
    return value


@dataclass(frozen=True)
class LocalizationNodeSettings(OdometrySettings):
    """Of the localizer by itself: its map, and what it sends to TF."""

    map_frame: str = setting("map", "The map's frame: east, north and up from its datum")
    tf_broadcast: bool = setting(True, "Send the map's transform; false where an EKF sends it")
    transform_tolerance: float = setting(
        0.5, "How far map→odom is dated ahead of the newest odometry", unit="s", low=0, high=5
    )
    map: str | None = setting(None, "The map file, from `cbir-nav map build`")
    coarse: bool = setting(False, "While lost, name the place by its look in the diagnostics")
    serve_from_ll: bool = setting(
        False, "Serve `/fromLL` for Nav2's GPS waypoints; never beside navsat_transform, which does"
    )


@dataclass(frozen=True)
class NavigationNodeSettings(FrameSettings):
    map: str | None = setting(None, "The localizer's map. With none, `map_frame` is odometry's")
    map_frame: str = setting("map", "The frame of goals, and of the map's ground")
