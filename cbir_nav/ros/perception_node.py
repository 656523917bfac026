"""The three camera nodes in one process, for a small machine."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from cbir_nav.errors import CbirNavError
from cbir_nav.pipeline.moment import PARTS
from cbir_nav.pipeline.settings import PerceptionSettings
from cbir_nav.ros.camera_node import CameraNode, on_one_camera
from cbir_nav.ros.node import run
from cbir_nav.ros.parameters import given_under, read_settings

_ARGUMENTS = "argument."
"""A launch file can name only one node a process. What it gives this one so, wins in all three."""


def make_nodes() -> Sequence[CameraNode[Any]]:
    """Each has the name, topics, services and parameters that it has by itself."""
    host = Node("perception_node", start_parameter_services=False, enable_rosout=False)
    settings, arguments = read_settings(host, PerceptionSettings), given_under(host, _ARGUMENTS)
    host.destroy_node()
    parts = [part for part in PARTS if getattr(settings, part)]
    if not parts:
        raise CbirNavError(f"there is nothing to run: {', '.join(PARTS)} are all false")
    return on_one_camera(*(_make_node(part, arguments) for part in parts))


def _make_node(part: str, arguments: list[Parameter]) -> CameraNode[Any]:
    """A stage that is left out is not even imported."""
    kind = getattr(import_module(f"cbir_nav.ros.{part}_node"), f"{part.title()}Node")
    # Or the process's name would be all three's.
    own_name = ["--ros-args", "-r", f"__node:={part}_node"]
    return kind(cli_args=own_name, parameter_overrides=arguments)


def main() -> None:
    run(make_nodes)
