"""ROS parameters, derived from `Settings` classes."""

import difflib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from cbir_nav.settings import Setting, Settings

_MISSPELT = 0.85


def read_settings[Group: Settings](node: Node, group: type[Group]) -> Group:
    """Declare a described, read-only parameter for each field, and gather their values."""
    return group(**{field.name: _read(node, field) for field in group.describe()})


def misspelt(node: Node) -> Iterator[str]:
    """A line for each given parameter that is nearly one of the node's. ROS ignores it unsaid.

    It cannot be refused, since a file may give every node the parameters of all.
    """
    declared = node.get_parameters_by_prefix("")
    for name in _given(node):
        if name not in declared:
            for meant in difflib.get_close_matches(name, declared, 1, _MISSPELT):
                yield f"there is no parameter {name}: did you mean {meant}?"


def given_under(node: Node, prefix: str) -> list[Parameter]:
    """The parameters that a node was given with that prefix, without it."""
    return [
        Parameter(name.removeprefix(prefix), value=parameter.value)
        for name, parameter in _given(node).items()
        if name.startswith(prefix)
    ]


def _given(node: Node) -> dict[str, Parameter]:
    return node._parameter_overrides  # rclpy has no public way to list them.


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
