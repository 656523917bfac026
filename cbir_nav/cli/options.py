"""What the sub-commands share: common arguments, options made from settings, and JSON lines."""

import functools
import inspect
import json
import math
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from cbir_nav.settings import Setting, Settings

Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Pictures, folders, a video or a bag.")
]
MapFile = Annotated[Path, typer.Argument(metavar="MAP", help="A map file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def new_app() -> typer.Typer:
    """The `app` of a sub-command's module: one command, or a group of several."""
    return typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is annotated with a `Settings` class into one option a field."""
    hints = typing.get_type_hints(command, include_extras=True)
    groups = {
        name: hint
        for name, hint in hints.items()
        if isinstance(hint, type) and issubclass(hint, Settings)
    }

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{f.name: values.pop(f.name) for f in group.describe()})
        command(**values)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=hints[name])
        for name, parameter in inspect.signature(command).parameters.items()
        if name not in groups
    ]
    parameters += [_option(field) for group in groups.values() for field in group.describe()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _option(field: Setting) -> inspect.Parameter:
    kind: Any = field.kind | None if field.default is None else field.kind
    annotation = Annotated[kind, typer.Option(help=f"{field.help}.")]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation
    )


def print_json(record: dict[str, Any]) -> None:
    """Print one line of strict JSON, in which a number that is not finite is null."""
    print(json.dumps(_plain(record), allow_nan=False), flush=True)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
