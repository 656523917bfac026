"""`cbir-nav index`."""

from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.options import new_app
from cbir_nav.cli.output import report_skipped
from cbir_nav.retrieval.settings import DEFAULT_METHOD, METHODS

app = new_app()


@app.command()
def index(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The pictures, at any depth.")],
    out: Annotated[Path, typer.Option(help="The index file to make, or to bring up to date.")],
    method: Annotated[
        list[str] | None,
        typer.Option(
            help=f"Add a method; may be repeated ({', '.join(METHODS)}). "
            f"A new index gets {DEFAULT_METHOD} if none is named."
        ),
    ] = None,
    annotations: Annotated[
        Path | None,
        typer.Option(
            help="CSV of image, name, keywords, notes, latitude, longitude. "
            "By default the one used before, or DIR/annotations.csv."
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")
    ] = None,
    anonymize: Annotated[
        bool, typer.Option(help="Blank people and vehicles in the stored thumbnails.")
    ] = True,
) -> None:
    """Index a folder of pictures for search. Run it again to resume, or after files change."""
    from cbir_nav.retrieval.indexing import build_index

    summary = build_index(
        folder, out, method or (), annotations=annotations, scheduler=scheduler, anonymize=anonymize
    )
    for skipped in summary.skipped:
        report_skipped(skipped)
    print(
        f"{out} holds {summary.pictures} pictures for {', '.join(summary.methods)}: "
        f"{summary.described} described, {summary.removed} removed, {len(summary.skipped)} skipped"
    )
