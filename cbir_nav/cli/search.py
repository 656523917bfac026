"""`cbir-nav search`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from cbir_nav.cli.guards import check_inputs
from cbir_nav.cli.options import UNUSED_FOR_PIXELS, Json, new_app, with_settings_except
from cbir_nav.cli.output import print_json, report_skipped
from cbir_nav.errors import CbirNavError
from cbir_nav.retrieval.describing import DECODED_SIDE
from cbir_nav.retrieval.query import DEFAULT_RADIUS_M, Query, parse_position
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.retrieval.settings import SearchSettings
from cbir_nav.sources.ahead import read_ahead
from cbir_nav.sources.inputs import Skipped, read_frames
from cbir_nav.sources.settings import InputSettings

app = new_app()


@app.command()
@with_settings_except(*UNUSED_FOR_PIXELS)
def search(
    index: Annotated[Path, typer.Argument(metavar="INDEX", help="An index or a map.")],
    settings: SearchSettings,
    input_settings: InputSettings,
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT]...", help="Pictures, folders, a video or a bag."),
    ] = None,
    keywords: Annotated[
        str, typer.Option(help="Only pictures with all these in their name or annotations.")
    ] = "",
    near: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="Only pictures taken round here.")
    ] = None,
    radius_m: Annotated[
        float | None,
        typer.Option(
            "--radius-m", "--radius", help=f"How far round; {DEFAULT_RADIUS_M:g} m unless stated."
        ),
    ] = None,
    like: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="A result to find more of.")
    ] = None,
    dislike: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="A result to find fewer of.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Search an index or a map by picture, sketch, keywords, position or marked results."""
    if not (inputs or keywords or near or like):
        raise CbirNavError("give a picture to search by, or --keywords, --near or --like")
    if radius_m is not None and not near:
        raise CbirNavError("a radius needs --near")
    check_inputs(inputs or (), input_settings)
    point = parse_position(near) if near else None
    radius_m = DEFAULT_RADIUS_M if radius_m is None else radius_m
    show = print_json if as_json else _print_text
    with Searcher(index) as searcher:
        _check_method(settings, settings.method or searcher.methods[0])
        liked, disliked = ([*map(searcher.name_of, names or ())] for names in (like, dislike))
        query = Query(None, liked, disliked, keywords, point, radius_m)
        if not inputs:
            show({"query": None, **searcher.search(query, settings).record()})
            return
        for frame in read_ahead(read_frames(inputs, input_settings, max_side=DECODED_SIDE)):
            if isinstance(frame, Skipped):
                report_skipped(frame, {"query": frame.name, "results": None} if as_json else None)
                continue
            answer = searcher.search(replace(query, image=frame.image), settings)
            show({"query": frame.name, **answer.record()})


def _check_method(settings: SearchSettings, method: str) -> None:
    if settings.scoring != SearchSettings.scoring and method != "sketch":
        raise CbirNavError(f"--scoring is for --method sketch, not {method}")
    if settings.keypoints and method != "building":
        raise CbirNavError(f"--keypoints is for --method building, not {method}")


def _print_text(record: dict[str, Any]) -> None:
    title = record["query"] or "Results"
    if "building" in record:
        title = ": ".join(filter(None, [title, record["building"] or "not known", record["notes"]]))
    lines = (
        [title, *map(_line, record["results"])] if record["results"] else [title, "  nothing found"]
    )
    for line in lines:  # Names and notes must not steer the terminal.
        print("".join(character if character.isprintable() else " " for character in line))


def _line(hit: dict[str, Any]) -> str:
    parts = [hit["image"]] if hit["distance"] is None else [f"{hit['distance']:8.4g}", hit["image"]]
    if "latitude" in hit:
        parts.append(f"{hit['latitude']:.6f}, {hit['longitude']:.6f}")
    if "distance_m" in hit:
        parts.append(f"{hit['distance_m']:.0f} m away")
    return "  ".join(["", *parts, *hit.get("landmarks", ())])
