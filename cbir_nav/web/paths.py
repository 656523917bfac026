"""The map editor's requests about paths and routes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Response
from pydantic import BaseModel, Field

from cbir_nav.geometry.lines import distances_along
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.preview import preview_route
from cbir_nav.mapping.editing import Editor
from cbir_nav.mapping.places import walked_paths
from cbir_nav.store.map import Map
from cbir_nav.web.forms import Name, Point, level, stored

_Text = Annotated[str, Body(embed=True)]
_MOST_WARNINGS = 10**6


class _Walk(BaseModel):
    first: str
    last: str
    name: Name = ""
    replace: bool = False


class _Renaming(BaseModel):
    name: str
    new_name: Name
    replace: bool = False


class _Cut(BaseModel):
    name: str
    places: Annotated[list[Point], Field(min_length=1, max_length=2)]


def path_routes(editor: Editor) -> APIRouter:
    routes = APIRouter()

    @routes.post("/paths/preview")
    async def preview(walk: _Walk) -> dict[str, Any]:
        with Map(editor.path) as opened, _warnings() as records:
            paths = walked_paths(opened, "path", first=walk.first, last=walk.last)
            return {
                "lines": [level(path.points) for path in paths],
                "length_m": sum(distances_along(path.points)[-1] for path in paths),
                "warnings": [record.getMessage() for record in records],
            }

    @routes.post("/paths")
    async def mark(walk: _Walk) -> Response:
        way = walk.name, walk.first, walk.last
        return stored(lambda: editor.add_path(*way, overwrite=walk.replace))

    @routes.post("/paths/edit")
    async def rename(new: _Renaming) -> Response:
        return stored(lambda: editor.rename_path(new.name, new.new_name, overwrite=new.replace))

    @routes.post("/paths/cut/preview")
    async def preview_cut(cut: _Cut) -> dict[str, Any]:
        kept, lost, crossing = editor.preview_cut(cut.name, cut.places)
        warnings = [
            f"{path.name} runs along it, and will be {'cut' if lines else 'removed'} too"
            for path, lines in list(kept.items())[1:]
        ]
        warnings += [f"{path.name} crosses it, and stays open" for path in crossing]
        return {
            "lines": [level(line) for line in lost],
            "length_m": distances_along(lost[0])[-1],
            "warnings": warnings,
        }

    @routes.post("/paths/cut")
    async def cut(cut: _Cut) -> Response:
        return stored(lambda: editor.cut_path(cut.name, cut.places))

    @routes.post("/paths/join")
    async def join(name: _Text, other: _Text) -> Response:
        return stored(lambda: editor.join_paths(name, other))

    @routes.post("/paths/remove")
    async def remove(name: _Text) -> Response:
        return stored(lambda: editor.remove_path(name))

    @routes.post("/route")
    async def route(start: Annotated[Point, Body()], to: _Text) -> dict[str, Any]:
        goal = editor.landmark(to)
        with Map(editor.path) as opened:
            found = preview_route(Area.of(opened), np.array(start), goal)
        return {
            "start": start,
            "goal": level(goal.position),
            "points": level(found.route.points) if found.route else [],
            "length_m": found.length_m,
            "pathless_m": found.pathless_m,
            "leaves_paths": found.leaves_paths,
            "phrases": [
                {"text": said.text, "along_m": said.along_m, "at": level(said.position)}
                for said in found.phrases
            ],
        }

    return routes


@contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    """What the library logs in the block, such as why a path breaks."""
    log, handler = logging.getLogger("cbir_nav"), BufferingHandler(_MOST_WARNINGS)
    handler.setLevel(logging.WARNING)
    log.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)
