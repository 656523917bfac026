"""`cbir-nav map`: build, grow, inspect, tag and export maps."""

from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.guards import check_inputs, check_out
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
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import LANDMARK_KINDS

app = new_app()

_Poses = Annotated[Path | None, typer.Option(help="Known poses of the pictures, as CSV.")]
_FORMATS = {".csv": "poses", ".geojson": "geojson", ".ply": "ply", ".yaml": "map_server"}


@app.command()
@with_settings_except(*UNUSED_FOR_POSES)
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
    _check_placing(settings, poses)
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
    """Join another walk to a map, with its kind of keypoints. Nothing that is in it moves."""
    from cbir_nav.mapping.build import add_to_map

    check_inputs(inputs, input_settings)
    _check_placing(settings, poses)
    _show(add_to_map(map_file, inputs, input_settings, settings, poses=poses), json)


@app.command()
def info(map_file: MapFile, json: Json = False) -> None:
    """Check a map, and say what it holds."""
    _show(MapInfo.of(map_file), json)


@app.command()
def tag(
    map_file: MapFile,
    image: Annotated[str, typer.Option(help="The name of a picture in the map.")],
    at: Annotated[str, typer.Option(metavar="X,Y", help="A pixel of it, or a box as X1,Y1,X2,Y2.")],
    name: Annotated[str, typer.Option(help="What the landmark is called.")],
    kind: Annotated[str, typer.Option(help=f"{', '.join(LANDMARK_KINDS)}.")] = "other",
    note: Annotated[str, typer.Option(help="What else someone there should know.")] = "",
) -> None:
    """Name a spot in one picture. Other views give its place."""
    from cbir_nav.mapping.tagging import tag_landmark

    try:
        where = [float(number) for number in at.replace(",", " ").split()]
    except ValueError as error:
        raise CbirNavError(f"--at takes pixels, as X,Y or X1,Y1,X2,Y2, not {at!r}") from error
    landmark = tag_landmark(map_file, image, where, name, kind, note)
    print(f"{landmark.name} ({landmark.kind}) is placed to {landmark.sigma_m:.2f} m")


@app.command()
def walked(
    map_file: MapFile,
    name: Annotated[str, typer.Option(help="What the path is called.")] = "walk",
    poses: Annotated[
        Path | None, typer.Option(help="A walk localized in this map; without it, its pictures.")
    ] = None,
    first: Annotated[str | None, typer.Option(help="The picture where the path starts.")] = None,
    last: Annotated[str | None, typer.Option(help="The picture where it ends.")] = None,
) -> None:
    """Mark a way as walked, so that routes may follow it."""
    from cbir_nav.mapping.places import mark_walked

    if poses and (first or last):
        raise CbirNavError("--first and --last name the map's pictures, so cannot go with --poses")
    for path in mark_walked(map_file, name, poses=poses, first=first, last=last):
        print(f"{path.name}: {len(path.points)} points")


@app.command("import")
def import_(
    map_file: MapFile,
    file: Annotated[Path, typer.Argument(help="GeoJSON points and lines, or a GPX of paths.")],
) -> None:
    """Add landmarks and paths that are known by latitude and longitude."""
    from cbir_nav.mapping.places import import_places

    for place in import_places(map_file, file):
        print(
            f"{place.name}: {'unchanged' if place.aligned else 'placed by latitude and longitude'}"
        )


@app.command()
def remove(
    map_file: MapFile, name: Annotated[str, typer.Argument(help="A landmark or a path.")]
) -> None:
    """Take a landmark or a path out of a map."""
    with edit_map(map_file) as (_, writer):
        writer.remove(name)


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

    check_out(out)
    if not (form := form or _FORMATS.get(out.suffix.lower())):
        raise CbirNavError(f"give --format, or end --out in one of {', '.join(_FORMATS)}")
    export_map(map_file, form, out)


def _check_placing(settings: MapSettings, poses: Path | None) -> None:
    if poses and (settings.control or settings.colmap):
        raise CbirNavError("--poses are used as given, so cannot go with --control or --colmap")
    if not poses and settings.poses_sigma_m != MapSettings.poses_sigma_m:
        raise CbirNavError("--poses-sigma-m needs --poses")


def _show(result: BuildSummary | MapInfo, json: bool) -> None:
    if json:
        print_json(result.record())
    else:
        print(result)
