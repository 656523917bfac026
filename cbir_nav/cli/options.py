"""What the sub-commands take: common arguments, and options made from settings."""

import functools
import inspect
import typing
from collections.abc import Callable, Container
from pathlib import Path
from typing import Annotated, Any

import typer

from cbir_nav.settings import Setting, Settings

Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Pictures, folders, a video or a bag.")
]
MapFile = Annotated[Path, typer.Argument(metavar="MAP", help="A map file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]

UNUSED_FOR_POSES = ("imu_topic", "depth_topic", "base_frame")
UNUSED_FOR_OBJECTS = ("gps", "clock_offset_s", "video_start", "depth_topic")
UNUSED_FOR_PIXELS = (
    *UNUSED_FOR_OBJECTS,
    "camera",
    "fov_deg",
    "frame_interval_s",
    "projection",
    "imu_topic",
    "base_frame",
)
"""Fields of `InputSettings` that cannot change such results, and so are not offered."""


def new_app() -> typer.Typer:
    """The `app` of a sub-command's module: one command, or a group of several."""
    return typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)


def with_settings(command: Callable[..., None], unused: Container[str] = ()) -> Callable[..., None]:
    """Turn each parameter that is annotated with a `Settings` class into one option a field."""
    hints = typing.get_type_hints(command, include_extras=True)
    groups = {
        name: hint
        for name, hint in hints.items()
        if isinstance(hint, type) and issubclass(hint, Settings)
    }
    fields = {
        name: [field for field in group.describe() if field.name not in unused]
        for name, group in groups.items()
    }

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{f.name: values.pop(f.name) for f in fields[name]})
        command(**values)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=hints[name])
        for name, parameter in inspect.signature(command).parameters.items()
        if name not in groups
    ]
    parameters += [_option(field) for offered in fields.values() for field in offered]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def with_settings_except(*unused: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`with_settings`, less the fields that would do nothing in this command."""
    return functools.partial(with_settings, unused=unused)


def _option(field: Setting) -> inspect.Parameter:
    kind: Any = field.kind | None if field.default is None else field.kind
    annotation = Annotated[kind, typer.Option(help=f"{field.help}.")]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation
    )
