"""ROS parameters, derived from `Settings` classes."""

from contextlib import suppress
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from cbir_nav.settings import Setting, Settings

Group = TypeVar("Group", bound=Settings)


def read_settings(node: Node, group: type[Group]) -> Group:
    """Declare a described, read-only parameter for each field, and gather their values."""
    return group(**{field.name: _read(node, field) for field in group.describe()})


def _read(node: Node, field: Setting) -> Any:
    if not node.has_parameter(field.name):
        limits = {"at least": field.low, "at most": field.high}
        descriptor = ParameterDescriptor(
            description=field.help,
            additional_constraints=", ".join(
                f"{words} {limit:g}" for words, limit in limits.items() if limit is not None
            ),
            read_only=True,
            # With a static type ROS would refuse 2 for 2.0, and "not stated" could not be said.
            dynamic_typing=True,
        )
        node.declare_parameter(field.name, field.default, descriptor)
    return _as_meant(node.get_parameter(field.name).value, field)


def _as_meant(value: Any, field: Setting) -> Any:
    """Undo YAML's guess at a type. An empty text is a launch file's way to leave a value out."""
    if value is None or value == "":
        return field.default
    if type(value) is str and field.kind in (int, float):
        with suppress(ValueError):  # A number in quotation marks.
            value = float(value)
    if type(value) is int and field.kind in (float, str):
        return field.kind(value)
    if type(value) is float and field.kind is int and value.is_integer():
        return int(value)
    return value
