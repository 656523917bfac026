"""`cbir-nav map`: build, grow, inspect, tag and export maps."""

from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli import map_places
from cbir_nav.cli.guards import check_inputs
from cbir_nav.cli.options import (
    UNUSED_FOR_POSES,
    Inputs,
    Json,
    MapFile,
    new_app,
    with_settings_except,
)
from cbir_nav.cli.output import print_json
from cbir_nav.errors import CbirNavError
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.summary import BuildSummary, MapInfo
from cbir_nav.sources.settings import InputSettings

app = new_app()
app.add_typer(map_places.app)

_Poses = Annotated[Path | None, typer.Option(help="Known poses of the pictures, as CSV.")]
_FORMATS = {".csv": "poses", ".geojson": "geojson", ".ply": "ply", ".yaml": "map_server"}


@app.command()
@with_settings_except(*UNUSED_FOR_POSES, "refit")
def build(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="The map file to write.")],
    input_settings: InputSettings,
    settings: MapSettings,
    poses: _Poses = None,
    json: Json = False,
) -> None:
    """Make a map from geo-tagged pictures, a video or a bag."""
    from cbir_nav.mapping.build import build_map

    check_inputs(inputs, input_settings)
    _check_placing(settings, input_settings, poses)
    _show(build_map(inputs, out, input_settings, settings, poses=poses), json)


@app.command()
@with_settings_except(*UNUSED_FOR_POSES, "features")
def add(
    map_file: MapFile,
    inputs: Inputs,
    input_settings: InputSettings,
    settings: MapSettings,
    poses: _Poses = None,
    json: Json = False,
) -> None:
    """Join another walk to a map, with its kind of keypoints."""
    from cbir_nav.mapping.build import add_to_map

    check_inputs(inputs, input_settings)
    _check_placing(settings, input_settings, poses)
    _show(add_to_map(map_file, inputs, input_settings, settings, poses=poses), json)


@app.command()
def info(map_file: MapFile, json: Json = False) -> None:
    """Check a map, and say what it holds."""
    _show(MapInfo.of(map_file), json)


@app.command()
def anonymize(map_file: MapFile) -> None:
    """Blank people and vehicles in the thumbnails of a map that was built without that."""
    from cbir_nav.mapping.thumbnails import anonymize_map

    print(f"Blanked people and vehicles in {anonymize_map(map_file)} thumbnails")


@app.command()
def export(
    map_file: MapFile,
    out: Annotated[Path, typer.Option(help="The file to write; for colmap, a folder.")],
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            help="poses, geojson, ply, colmap or map_server; by default, what --out's suffix says.",
        ),
    ] = None,
) -> None:
    """Write a map in a form that other programs read."""
    from cbir_nav.mapping.export import export_map

    if not (form := form or _FORMATS.get(out.suffix.lower())):
        raise CbirNavError(f"give --format, or end --out in one of {', '.join(_FORMATS)}")
    export_map(map_file, form, out)


def _check_placing(settings: MapSettings, inputs: InputSettings, poses: Path | None) -> None:
    if inputs.odom_topic and not settings.odometry:
        raise CbirNavError("--odom-topic cannot go with --no-odometry")
    if poses and (settings.control or settings.colmap):
        raise CbirNavError("--poses are used as given, so cannot go with --control or --colmap")
    if not poses and settings.poses_sigma_m != MapSettings.poses_sigma_m:
        raise CbirNavError("--poses-sigma-m needs --poses")


def _show(result: BuildSummary | MapInfo, json: bool) -> None:
    if json:
        print_json(result.record())
    else:
        print(result)
