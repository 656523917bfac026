"""The localizer's settings."""

from dataclasses import dataclass

from cbir_nav.settings import Settings, setting


@dataclass(frozen=True)
class LocalizationSettings(Settings):
    """The thresholds that a pose must pass."""

    min_inliers: int = setting(25, "Fewest map points that must confirm a pose", low=10)
    max_sigma_m: float = setting(
        0.5, "Largest error within the map at which a pose is still given", unit="m", low=0.001
    )
    max_speed: float = setting(
        3.0, "How fast the search radius grows round an ageing GPS fix", unit="m/s", low=0
    )
