"""The `cbir-nav` command. A sub-command's module is imported only when it is run."""

import copy
import importlib
import io
import logging
import os
import signal
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from cbir_nav import __version__
from cbir_nav.errors import CbirNavError
from cbir_nav.threads import limit_threads, tune_memory

COMMANDS = {
    "demo": "Map a built-in street, and compare vision with GPS on it.",
    "map": "Build, grow, inspect, tag and export maps.",
    "localize": "Find where pictures were taken.",
    "calibrate": "Measure a camera's lens, and write its calibration.",
    "segment": "Label every pixel of pictures.",
    "detect": "Find people, vehicles, signals and signs.",
    "replay": "Run every stage over a bag and write a report.",
    "walk": "Guide a wearer from a live camera, with no ROS.",
    "train": "Train a segmenter on your own pictures.",
    "evaluate": "Score a segmenter on a labelled folder.",
    "shapes": "Teach and name silhouettes.",
    "index": "Index a folder of pictures for search.",
    "search": "Search an index or a map.",
    "serve": "Search and tag in a browser.",
}
"""Each is the Typer `app` of the module of that name in this package."""


class _LazyGroup(TyperGroup):
    """Holds stand-ins, which are enough for the list in `--help` and for "Did you mean"."""

    def __init__(self, **details: Any) -> None:
        details["commands"] = [TyperCommand(name, help=text) for name, text in COMMANDS.items()]
        super().__init__(**details)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        command = typer.main.get_command(importlib.import_module(f"cbir_nav.cli.{name}").app)
        # People put --threads last as often as first.
        threads = copy.copy(next(option for option in self.params if option.name == "threads"))
        threads.expose_value = False
        for leaf in command.commands.values() if isinstance(command, TyperGroup) else [command]:
            leaf.params.append(threads)
        return name, command, rest


def _cap_threads(count: int | None) -> None:
    if count is not None:
        limit_threads(count)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"cbir-nav {__version__}")
        raise typer.Exit


app = typer.Typer(
    cls=_LazyGroup,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _options(
    threads: Annotated[
        int | None, typer.Option(min=1, callback=_cap_threads, help="Cap every library's threads.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Where a camera is, where it can walk and what is in the way."""


def _use_utf8() -> None:
    """In the C locale, take arguments, file names and output as UTF-8. In any, print any name."""
    if sys.getfilesystemencoding() == "ascii":  # Which only a fresh interpreter can change.
        command = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, command, {**os.environ, "PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main() -> None:
    """Run the command, turning what a user can put right into one line and exit status 1."""
    _use_utf8()
    warnings.filterwarnings("ignore", module=r"PIL\.")  # Such as of EXIF that it steps over.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that scratch files are removed.
    tune_memory()
    log = logging.getLogger("cbir_nav")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="cbir-nav")
    except (CbirNavError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
