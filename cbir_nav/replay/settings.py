"""The settings of a replay itself. Each stage has its own."""

from dataclasses import dataclass

from cbir_nav.geometry.ground import MountSettings
from cbir_nav.settings import setting


@dataclass(frozen=True)
class ReplaySettings(MountSettings):
    """What runs, and what is recorded."""

    ground: bool = setting(True, "Run segmentation: labels, scans and costs")
    objects: bool = setting(True, "Run recognition: people, vehicles, signals and signs")
    guidance: bool = setting(True, "Work out what a wearable would have said")
    destination: str | None = setting(None, "A landmark of the map for guidance to lead to")
    overlays: bool = setting(False, "Record the overlay pictures too, which makes the bag large")
    anonymize: bool = setting(True, "Blank people and vehicles in the report's pictures")
