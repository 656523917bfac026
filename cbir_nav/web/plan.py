"""The map editor's page, and what it reads to draw the plan."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from scipy.spatial.transform import Rotation

from cbir_nav.errors import import_extra
from cbir_nav.geometry.lines import distances_along
from cbir_nav.mapping.editing import Edit, Editor
from cbir_nav.mapping.summary import THIN_POINTS
from cbir_nav.mapping.walked import in_walks
from cbir_nav.retrieval.collection import stamp_of
from cbir_nav.sources.settings import InputSettings
from cbir_nav.store.map import Map
from cbir_nav.store.surroundings import LANDMARK_KINDS
from cbir_nav.web.forms import Metres, level
from cbir_nav.web.guard import content_policy
from cbir_nav.web.landmarks import landmark_routes
from cbir_nav.web.paths import path_routes
from cbir_nav.web.pictures import picture_routes

_STREET_TILES = "https://tile.openstreetmap.org"
_DRAWN_POINTS = 8000


def mount_editor(app: FastAPI, path: Path, settings: InputSettings) -> None:
    editor = Editor(path)
    app.include_router(_page_routes())
    for routes in (
        _plan_routes(editor),
        landmark_routes(editor),
        path_routes(editor),
        picture_routes(path, settings),
    ):
        app.include_router(routes, prefix="/api")
    leaflet = import_extra("xstatic.pkg.leaflet", "web")
    app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR, follow_symlink=True))


def _page_routes() -> APIRouter:
    routes, data = APIRouter(), Path(__file__).with_name("data")

    @routes.get("/")
    async def start(request: Request) -> Response:
        """The search page is then at /index.html. The query may hold the key."""
        return RedirectResponse(f"map?{request.url.query}".rstrip("?"))

    @routes.get("/map")
    async def page() -> Response:
        return FileResponse(data / "editor.html", headers=content_policy(_STREET_TILES))

    return routes


def _plan_routes(editor: Editor) -> APIRouter:
    """Positions are x and y in the map's frame: metres east and north, if it is on the Earth."""
    routes = APIRouter()
    tables: dict[str, Response] = {}

    @routes.get("/plan")
    async def plan(known: str = "") -> dict[str, Any] | None:
        """Null if the map is still of the `known` version."""
        version = f"{stamp_of(editor.path)} {len(editor.done)} {len(editor.undone)}"
        if version == known:
            return None
        with Map(editor.path) as opened:
            steps = {"undo": _step(editor.done), "redo": _step(editor.undone)}
            return {"version": version, **_plan(opened), **steps}

    @routes.get("/pictures")
    async def pictures() -> Response:
        with Map(editor.path) as opened:
            if (version := _pictures_version(opened)) not in tables:
                tables.clear()
                tables[version] = JSONResponse(_picture_table(opened))
        return Response(tables[version].body, media_type="application/json")

    @routes.get("/points")
    async def points(x: Metres, y: Metres, radius_m: Annotated[float, Query(gt=0, le=1000)]) -> Any:
        with Map(editor.path) as opened:
            near = opened.points_near((x, y), radius_m)
        return JSONResponse(level(near[:: len(near) // _DRAWN_POINTS + 1]))

    return routes


def _step(edits: list[Edit]) -> dict[str, Any] | None:
    return {"number": edits[-1].number, "label": edits[-1].label} if edits else None


def _pictures_version(opened: Map) -> str:
    """Pictures are only ever added, or else moved, which changes the frame's id."""
    return f"{opened.frame_id} {opened.picture_count}"


def _plan(opened: Map) -> dict[str, Any]:
    return {
        "name": opened.path.name,
        "pictures_version": _pictures_version(opened),
        "origin": opened.frame.origin[:2] if opened.frame else None,
        "bounds": level(opened.bounds),
        "submaps": len(opened.submaps),
        "kinds": LANDMARK_KINDS,
        "landmarks": [
            {
                "name": mark.name,
                "kind": mark.kind,
                "note": mark.note,
                "at": level(mark.position),
                "geo": opened.frame.to_geo(mark.position)[:2] if opened.frame else None,
                "error_m": 2 * mark.sigma_m,
                "aligned": mark.aligned,
            }
            for mark in opened.landmarks()
        ],
        "paths": [
            {
                "name": path.name,
                "points": level(path.points),
                "length_m": distances_along(path.points)[-1],
                "aligned": path.aligned,
            }
            for path in opened.paths()
        ],
    }


def _picture_table(opened: Map) -> list[tuple[Any, ...]]:
    """A row for each picture, as walked: name, x and y, heading, whether it is thin, and submap."""
    pictures = [picture for walk in in_walks(opened.outlines()) for picture in walk]
    quaternions, places = zip(*(picture.map_from_camera for picture in pictures), strict=True)
    east, north, _ = Rotation.from_quat(quaternions).apply((0, 0, 1)).T
    headings_deg = (np.degrees(np.arctan2(east, north)).round().astype(int) % 360).tolist()
    return [
        (picture.name, at, heading_deg, picture.point_count < THIN_POINTS, picture.submap)
        for picture, at, heading_deg in zip(
            pictures, level(np.array(places)), headings_deg, strict=True
        )
    ]
