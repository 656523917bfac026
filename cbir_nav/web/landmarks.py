"""The map editor's requests about landmarks, and its undo and redo."""

import functools
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Body, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from cbir_nav.errors import CbirNavError
from cbir_nav.mapping.editing import Editor
from cbir_nav.mapping.spots import Spot, UnconfirmedError, find_spot
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture
from cbir_nav.store.surroundings import checked_label
from cbir_nav.web.forms import Click, Name, Note, Point, level, stored
from cbir_nav.web.guard import refusal

_SIGHT_M, _PICTURES_TRIED, _PICTURES_SHOWN = 200.0, 1000, 6


class _Clicks(BaseModel):
    first: Click
    second: Click | None = None


class _Tag(_Clicks):
    name: Name
    kind: str
    note: Note = ""
    replace: bool = False


class _Label(BaseModel):
    name: str
    new_name: Name | None = None
    kind: str | None = None
    note: Note | None = None
    replace: bool = False


class _Move(BaseModel):
    name: str
    to: _Clicks | Point


class _Spots:
    """Remembers what it found, so that saving stores the very spot that was shown, and at once."""

    def __init__(self, editor: Editor) -> None:
        self._path = editor.path
        self._find = functools.lru_cache(32)(self._find_anew)

    def find(self, clicks: _Clicks) -> Spot:
        with Map(self._path) as opened:
            return self._find(opened.frame_id, clicks.first, clicks.second)

    def _find_anew(self, frame_id: str, first: Click, second: Click | None) -> Spot:
        with Map(self._path) as opened:
            return find_spot(opened, first.mark(opened), second.mark(opened) if second else None)


def landmark_routes(editor: Editor) -> APIRouter:
    routes, spots = APIRouter(), _Spots(editor)

    @routes.post("/spot")
    async def spot(clicks: _Clicks) -> Response:
        """Stores nothing."""
        with Map(editor.path) as opened:
            try:
                return JSONResponse(_described(opened, spots.find(clicks), clicks.first.image))
            except UnconfirmedError as error:
                mark = error.instead
                instead = mark and Click.at(opened.picture_named(mark.picture), mark.where)
                return refusal(400, error.reason, instead=instead and instead.model_dump())

    @routes.get("/sightings")
    async def sightings(landmark: str) -> list[dict[str, Any]]:
        """The nearest pictures that look towards it."""
        position = editor.landmark(landmark).position
        with Map(editor.path) as opened:
            near = map(opened.picture, opened.ids_near(position, _SIGHT_M, _PICTURES_TRIED))
            found = _sightings(list(near), position)
        return sorted(found, key=lambda sighting: sighting["range_m"])[:_PICTURES_SHOWN]

    @routes.post("/landmarks")
    async def tag(tag: _Tag) -> Response:
        label = *checked_label(tag.name, tag.kind), tag.note
        return stored(lambda: editor.add_landmark(spots.find(tag), *label, overwrite=tag.replace))

    @routes.post("/landmarks/edit")
    async def relabel(label: _Label) -> Response:
        fields = label.name, label.new_name, label.kind, label.note
        return stored(lambda: editor.relabel_landmark(*fields, overwrite=label.replace))

    @routes.post("/landmarks/move")
    async def move(move: _Move) -> Response:
        to = spots.find(move.to) if isinstance(move.to, _Clicks) else move.to
        return stored(lambda: editor.move_landmark(move.name, to))

    @routes.post("/landmarks/remove")
    async def remove(name: Annotated[str, Body(embed=True)]) -> Response:
        return stored(lambda: editor.remove_landmark(name))

    @routes.post("/history/{verb}")
    async def step(
        verb: Literal["undo", "redo", "cancel"], number: Annotated[int, Body(embed=True)]
    ) -> Response:
        """`number` is the edit that the page offered, which another tab may have gone past."""
        edits = editor.undone if verb == "redo" else editor.done
        if not edits or edits[-1].number != number:
            raise CbirNavError(f"the map was edited in another tab: check what {verb} now does")
        return stored({"undo": editor.undo, "redo": editor.redo, "cancel": editor.cancel}[verb])

    return routes


def _described(opened: Map, spot: Spot, marked: str) -> dict[str, Any]:
    pictures = [opened.picture_named(name) for name in (marked, *spot.confirming)]
    return {
        "at": level(spot.position),
        "range_m": spot.range_m,
        "error_m": spot.error_m,
        "sightings": _sightings(pictures, spot.position),
    }


def _sightings(pictures: list[MapPicture], position: np.ndarray) -> list[dict[str, Any]]:
    """Where the position is in each of those pictures that has it in view, and how far away."""
    found = []
    for picture in pictures:
        ahead = picture.map_from_camera.inverse().apply(position)
        if picture.camera.contains(pixel := picture.camera.project(ahead), -0.5):
            click = Click.at(picture, pixel).model_dump()
            found.append(click | {"range_m": float(np.linalg.norm(ahead))})
    return found
