"""The commands of `cbir-nav map` that change its landmarks and paths."""

from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.options import MapFile, new_app
from cbir_nav.errors import CbirNavError
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import LANDMARK_KINDS, checked_label

app = new_app()

_Replace = Annotated[
    bool, typer.Option("--replace", help="Replace what the map holds under the same name.")
]
_Place = Annotated[str, typer.Argument(help="A landmark or a path.")]


@app.command()
def tag(
    map_file: MapFile,
    image: Annotated[
        list[str], typer.Option(help="The name of a picture in the map. A second may follow.")
    ],
    at: Annotated[
        list[str],
        typer.Option(metavar="X,Y", help="A pixel of each picture, or a box as X1,Y1,X2,Y2."),
    ],
    name: Annotated[str, typer.Option(help="What the landmark is called.")],
    kind: Annotated[str, typer.Option(help=f"{', '.join(LANDMARK_KINDS)}.")] = "other",
    note: Annotated[str, typer.Option(help="What else someone there should know.")] = "",
    replace: _Replace = False,
) -> None:
    """Name a spot in one picture, or in two. Other views give its place."""
    from cbir_nav.mapping.spots import Mark
    from cbir_nav.mapping.tagging import tag_landmark

    if len(image) != len(at) or len(image) > 2:
        raise CbirNavError("give --image and --at once each, or twice each for a second picture")
    name, kind = checked_label(name, kind)
    second = Mark(image[1], _pixels(at[1])) if image[1:] else None
    spot = tag_landmark(
        map_file, image[0], _pixels(at[0]), name, kind, note, second=second, replace=replace
    )
    print(
        f"{name} ({kind}) is {spot.range_m:.1f} m from {image[0]}, placed to within "
        f"{spot.error_m:.2f} m and confirmed by {', '.join(spot.confirming)}"
    )


def _pixels(at: str) -> list[float]:
    try:
        return [float(number) for number in at.replace(",", " ").split()]
    except ValueError as error:
        raise CbirNavError(f"--at takes pixels, as X,Y or X1,Y1,X2,Y2, not {at!r}") from error


@app.command()
def walked(
    map_file: MapFile,
    name: Annotated[str, typer.Option(help="What the path is called.")] = "walk",
    poses: Annotated[
        Path | None, typer.Option(help="A walk localized in this map; without it, its pictures.")
    ] = None,
    first: Annotated[str | None, typer.Option(help="The picture where the path starts.")] = None,
    last: Annotated[str | None, typer.Option(help="The picture where it ends.")] = None,
    replace: _Replace = False,
) -> None:
    """Mark a way as walked, so that routes may follow it."""
    from cbir_nav.mapping.places import mark_walked

    if poses and (first or last):
        raise CbirNavError("--first and --last name the map's pictures, so cannot go with --poses")
    for path in mark_walked(map_file, name, poses=poses, first=first, last=last, replace=replace):
        print(f"{path.name}: {len(path.points)} points")


@app.command("import")
def import_(
    map_file: MapFile,
    file: Annotated[Path, typer.Argument(help="Points and lines: GeoJSON, GPX or KML.")],
    replace: _Replace = False,
) -> None:
    """Add landmarks and paths that are known by latitude and longitude."""
    from cbir_nav.mapping.places import import_places

    for place in import_places(map_file, file, replace=replace):
        how = "in the same place" if place.aligned else "placed by latitude and longitude"
        print(f"{place.name}: {how}")


@app.command()
def rename(
    map_file: MapFile,
    name: _Place,
    new_name: Annotated[str, typer.Argument(help="What it is to be called.")],
    replace: _Replace = False,
) -> None:
    """Give a landmark or a path another name."""
    with edit_map(map_file) as (_, writer):
        writer.rename(name, new_name, replace=replace)


@app.command()
def remove(map_file: MapFile, name: _Place) -> None:
    """Take a landmark or a path out of a map."""
    with edit_map(map_file) as (_, writer):
        writer.remove(name)
