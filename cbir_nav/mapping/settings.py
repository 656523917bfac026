"""The map builder's settings."""

from dataclasses import dataclass

from cbir_nav.features.keypoints import DESCRIPTOR_BYTES
from cbir_nav.settings import Settings, setting


@dataclass(frozen=True)
class MapSettings(Settings):
    """What goes into a map, and where it is built."""

    features: str = setting(
        "fast", "Keypoints of the map; the localizer uses the same", choices=tuple(DESCRIPTOR_BYTES)
    )
    points_per_picture: int = setting(
        450, "Most 3D points kept for a picture; a panorama keeps five times as many", low=50
    )
    mask_movers: bool = setting(True, "Keep people, vehicles and sky out of the map")
    looks: bool = setting(
        True, "Store how places look, for coarse results and for searching with no GPS"
    )
    ground: bool = setting(True, "Store where footway, road, crosswalks and walls were seen")
    paths: bool = setting(
        True, "Mark the walk as a path, where that ground is footway or crosswalk"
    )
    camera_height: float | None = setting(
        None,
        "Height of the camera above the ground: it gives scale, with GPS or without",
        unit="m",
        low=0.02,
        high=20,
    )
    odometry: bool = setting(True, "Take the scale from a bag's odometry, where it has any")
    geoid_height: float | None = setting(
        None,
        "Height of sea level above the WGS 84 ellipsoid here, to convert heights above sea level",
        unit="m",
        low=-110,
        high=90,
    )
    refit: bool = setting(
        True, "Let a walk that is far better placed than the map resize, turn and shift the map"
    )
    poses_sigma_m: float = setting(
        0.1, "How well the given poses, as a whole, lie on the Earth", unit="m", low=0
    )
    control: str | None = setting(
        None, "Ground control points: a CSV of image, x, y, latitude, longitude, altitude"
    )
    colmap: str | None = setting(None, "Folder of a COLMAP model that holds the pictures' poses")
    scheduler: str | None = setting(None, "Address of a Dask scheduler to build on")
    anonymize: bool = setting(True, "Blank people and vehicles in the stored thumbnails")
