"""Nav2's parameters with a second camera's obstacles added.

`ros2 launch` imports this under the system's Python, so it uses no library.
"""

from copy import deepcopy
from typing import Any

from cbir_nav.errors import CbirNavError

NAME = "second_camera"
_ANY_HEIGHT = {"min_obstacle_height": -10000.0, "max_obstacle_height": 10000.0}
_MAX_WITHOUT_UNKNOWN_OVERWRITE = 2


def with_second_camera(parameters: Any, namespace: str) -> dict[str, Any]:
    """A copy in which both costmaps and the collision monitor also take that namespace's scans.

    Nav2 lists its layers and sources by name, so a fixed override would drop a robot's own.
    """
    result: dict[str, Any] = deepcopy(parameters)
    for name in "global_costmap", "local_costmap":
        costmap = _section(result, [name, name], "plugins")
        layers = costmap["plugins"]
        kinds = [costmap.get(layer, {}).get("plugin", "") for layer in layers]
        before = next((i for i, kind in enumerate(kinds) if "Inflation" in kind), len(layers))
        costmap["plugins"] = [*layers[:before], NAME, *layers[before:]]
        costmap[NAME] = _layer(namespace)
    monitor = _section(result, ["collision_monitor"], "observation_sources")
    monitor["observation_sources"] = [*monitor["observation_sources"], NAME]
    monitor[NAME] = {"type": "scan", "topic": f"{namespace}/obstacles/scan"}
    return result


def _section(parameters: Any, node: list[str], needed: str) -> Any:
    for key in *node, "ros__parameters":
        parameters = parameters.get(key) if isinstance(parameters, dict) else None
    if not isinstance(parameters, dict) or not isinstance(parameters.get(needed), list):
        raise CbirNavError(f"second_image needs the list {needed} of {node[0]} in Nav2's file")
    return parameters


def _layer(namespace: str) -> dict[str, Any]:
    """It clears only its own marks, and never makes unknown ground drivable."""
    scan = {"data_type": "LaserScan", "expected_update_rate": 1.0, **_ANY_HEIGHT}
    marks = {"marking": True, "clearing": False, "obstacle_max_range": 5.0}
    free = {"marking": False, "clearing": True, "raytrace_max_range": 6.0}
    return {
        "plugin": "nav2_costmap_2d::ObstacleLayer",
        "combination_method": _MAX_WITHOUT_UNKNOWN_OVERWRITE,
        "observation_sources": "marks free",
        "marks": {"topic": f"{namespace}/obstacles/scan", **scan, **marks},
        "free": {"topic": f"{namespace}/obstacles/free_scan", **scan, **free},
        **_ANY_HEIGHT,
    }
