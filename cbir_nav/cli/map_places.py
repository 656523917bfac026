"""The commands of `cbir-nav map` that change its landmarks and paths."""

from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.options import MapFile, new_app
from cbir_nav.errors import CbirNavError
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import LANDMARK_KINDS

app = new_app()

_Replace = Annotated[
    bool, typer.Option("--replace", help="Replace what the map holds under the same name.")
]
_Place = Annotated[str, typer.Argument(help="A landmark or a path.")]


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
    file: Annotated[Path, typer.Argument(help="GeoJSON points and lines, or a GPX of paths.")],
    replace: _Replace = False,
) -> None:
    """Add landmarks and paths that are known by latitude and longitude."""
    from cbir_nav.mapping.places import import_places

    for place in import_places(map_file, file, replace=replace):
        print(
            f"{place.name}: {'in the same place' if place.aligned else 'placed by latitude and longitude'}"
        )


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
