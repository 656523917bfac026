"""Settings, each defined once: options, ROS parameters and the docs' tables derive from them."""

import dataclasses
import math
import typing
from dataclasses import dataclass
from typing import Any

from cbir_nav.errors import CbirNavError


@dataclass(frozen=True)
class Setting:
    """One field of a `Settings` class."""

    name: str
    kind: type
    default: Any
    description: str
    unit: str
    low: float | None
    high: float | None
    choices: tuple[str, ...]

    @property
    def help(self) -> str:
        """The description, with the unit or the choices."""
        detail = self.unit or ", ".join(self.choices)
        return f"{self.description} ({detail})" if detail else self.description

    def check(self, value: Any) -> None:
        """Raise unless the setting can take this value."""
        if value is None and self.default is None:
            return
        if not issubclass(type(value), (int, float) if self.kind is float else self.kind):
            raise CbirNavError(f"{self.name} must be of type {self.kind.__name__}, not {value!r}")
        if self.choices and value not in self.choices:
            raise CbirNavError(f"{self.name} must be one of {', '.join(self.choices)}: {value!r}")
        if self.kind is float and not math.isfinite(value):
            raise CbirNavError(f"{self.name} must be a finite number, not {value}")
        if self.low is not None and value < self.low:
            raise CbirNavError(f"{self.name} must be at least {self.low:g}, not {value}")
        if self.high is not None and value > self.high:
            raise CbirNavError(f"{self.name} must be at most {self.high:g}, not {value}")


def setting(
    default: Any,
    description: str,
    *,
    unit: str = "",
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """Declare a bool, int, float or str field of a `Settings` class. None means "not stated"."""
    details = {"description": description, "unit": unit, "low": low, "high": high}
    return dataclasses.field(default=default, metadata={**details, "choices": choices})


@dataclass(frozen=True)
class Settings:
    """Base of a flat, frozen dataclass of `setting` fields, checked when it is made."""

    def __post_init__(self) -> None:
        for field in self.describe():
            field.check(getattr(self, field.name))

    @classmethod
    def describe(cls) -> list[Setting]:
        """Every field, in the order of declaration."""
        hints = typing.get_type_hints(cls)
        return [
            Setting(field.name, _without_none(hints[field.name]), field.default, **field.metadata)
            for field in dataclasses.fields(cls)
        ]


def _without_none(hint: Any) -> Any:
    return next((kind for kind in typing.get_args(hint) if kind is not type(None)), hint)
