"""`cbir-nav demo`."""

import importlib.util
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.options import new_app
from cbir_nav.replay.run import REPORT
from cbir_nav.simulation.demo import GPS_SIGMA_M, run_demo

app = new_app()

_FROM_GPS = (
    f"The map was built from the first walk's pictures and its GPS alone ({GPS_SIGMA_M:g} m an "
    "axis). On the Earth, vision is as far off as that map is. Within the map, which is what "
    "finds a door or a kerb, it is as good as the last row says."
)
_FROM_SURVEY = (
    "The map was built from the first walk's pictures and surveyed poses, so it lies true on "
    "the Earth. A map from GPS alone is off on the Earth by about as much as its GPS."
)
_NO_PYCOLMAP = ' Building one needs pycolmap: in the cbir_nav folder, run: pip install ".[map]"'


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="Folder for the walks, the map and the report.")] = Path(
        "cbir-nav-demo"
    ),
    surveyed: Annotated[
        bool, typer.Option("--surveyed", help="Map from true poses, not from GPS alone.")
    ] = False,
) -> None:
    """Map a built-in street, walk it again and compare vision with GPS."""
    can_recover_poses = importlib.util.find_spec("pycolmap") is not None
    surveyed = surveyed or not can_recover_poses
    summary = run_demo(out, surveyed=surveyed)
    origin = (_FROM_SURVEY if surveyed else _FROM_GPS) + ("" if can_recover_poses else _NO_PYCOLMAP)
    print(*summary.lines(), textwrap.fill(origin, 78), f"Report: {out / REPORT}", sep="\n")
