"""rclpy messages from the plain fields of `cbir_nav.messages`."""

import array
import functools
import importlib
from typing import Any

import numpy as np

from cbir_nav.messages.fields import Fields, Message


@functools.cache
def message_class(name: str) -> Any:
    """The class of `package/msg/Name`, or of `package/Name`."""
    package, *_, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def to_ros(message: Message) -> Any:
    return _fill(message_class(message.type)(), message.fields)


def _fill(message: Any, fields: Fields) -> Any:
    for name, value in fields.items():
        default = getattr(message, name)
        if isinstance(value, dict):
            _fill(default, value)
        elif isinstance(default, array.array):
            # The field's own setter would copy number by number.
            numbers = np.ascontiguousarray(value, default.typecode)
            default.frombytes(numbers.reshape(-1).view(np.uint8).data)
        elif isinstance(default, np.ndarray):
            default[:] = np.ravel(value)
        elif isinstance(default, list):
            element = message.get_fields_and_field_types()[name].removeprefix("sequence<")[:-1]
            default.extend(
                _fill(message_class(element)(), item) if isinstance(item, dict) else item
                for item in value
            )
        elif isinstance(default, bytes):
            setattr(message, name, bytes([value]))
        else:
            # rclpy aborts the process on an int where a float belongs.
            setattr(message, name, type(default)(value))
    return message
