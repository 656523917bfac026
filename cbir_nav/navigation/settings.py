"""The settings of a robot's navigation."""

from dataclasses import dataclass

from cbir_nav.settings import Settings, setting


@dataclass(frozen=True)
class NavigationSettings(Settings):
    """The robot's size, and how far it trusts what it has seen."""

    robot_radius: float = setting(
        0.3, "Of a circle about the base that holds the whole robot", unit="m", low=0.05, high=1.5
    )
    blind_m: float = setting(
        0.16, "How far it may drive on from where its last good picture was taken", unit="m", low=0
    )
    max_cost: int = setting(
        99, "Dearer ground is not driven on; under `unchecked_cost`, only checked ground is", low=0
    )
    permit_s: float = setting(
        20.0, "How soon a permitted crosswalk closes unless the robot is on it", unit="s", low=1
    )
    patience_s: float = setting(
        120.0,
        "How long a delivery waits for the camera, the pose, Nav2 or permission to cross",
        unit="s",
        low=1,
    )
