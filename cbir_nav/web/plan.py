"""What the page can do with a map: draw it, place a photo in it and tag landmarks."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import JSONResponse

from cbir_nav.geometry.pose import heading_deg
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.mapping.spots import UnconfirmedError
from cbir_nav.mapping.tagging import tag_landmark
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import read_header
from cbir_nav.sources.inputs import read_frames
from cbir_nav.sources.settings import InputSettings
from cbir_nav.store.map import Map
from cbir_nav.store.surroundings import LANDMARK_KINDS, NameInUseError, checked_name
from cbir_nav.web.guard import refusal

_DRAWN_POINTS, _PICTURES_FOR_POINTS = 20_000, 400

_Share = Annotated[float, Body(ge=0, le=1)]


def plan_routes(path: Path, settings: InputSettings) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/plan")
    async def plan() -> dict[str, Any]:
        with Map(path) as opened:
            return _plan(opened)

    @routes.post("/localize")
    async def localize(request: Request) -> dict[str, Any]:
        frame = _frame(await request.body(), settings)
        with Localizer(path) as localizer:
            return _place(localizer.locate(frame))

    @routes.post("/landmarks")
    async def tag(
        image: Annotated[str, Body()],
        across: _Share,
        down: _Share,
        name: Annotated[str, Body(max_length=200)],
        kind: Annotated[str, Body()],
        note: Annotated[str, Body(max_length=2000)] = "",
        replace: Annotated[bool, Body()] = False,
    ) -> Response:
        """The point is given in shares of the picture, since the page may show a small copy."""
        name, size = checked_name(name, "landmark"), _size(path, image)
        x, y = (np.array([across, down]) * size - 0.5).clip(0, size - 1).tolist()
        try:
            spot = tag_landmark(path, image, (x, y), name, kind, note, replace=replace)
        except NameInUseError:
            return refusal(409, f"the map already has a landmark named {name}", in_use=True)
        except UnconfirmedError as error:
            if not (mark := error.instead):
                raise
            spot_shares = (np.add(mark.where, 0.5) / _size(path, mark.picture)).tolist()
            return refusal(400, error.reason, instead={"image": mark.picture, "spot": spot_shares})
        answer = {"name": name, "sigma_m": spot.sigma_m, "error_m": spot.error_m}
        return JSONResponse(answer | {"range_m": spot.range_m, "confirming": spot.confirming})

    return routes


def _size(path: Path, image: str) -> np.ndarray:
    with Map(path) as opened:
        return np.array(opened.picture_named(image).camera.size)


def _plan(opened: Map) -> dict[str, Any]:
    """Positions are x and y in the map's frame: metres east and north, if it is on the Earth."""
    pictures = opened.pictures()
    some = pictures[:: len(pictures) // _PICTURES_FOR_POINTS + 1]
    points = opened.points_of(picture.id for picture in some).positions
    return {
        "pictures": [
            {"name": p.name, "at": _level(p.map_from_camera.translation)} for p in pictures
        ],
        "points": _level(points[:: len(points) // _DRAWN_POINTS + 1]),
        "landmarks": [
            {
                "name": mark.name,
                "kind": mark.kind,
                "note": mark.note,
                "at": _level(mark.position),
                "geo": opened.frame.to_geo(mark.position)[:2] if opened.frame else None,
            }
            for mark in opened.landmarks()
        ],
        "kinds": LANDMARK_KINDS,
        "on_earth": opened.frame is not None,
    }


def _frame(upload: bytes, settings: InputSettings) -> Frame:
    """The upload as `cbir-nav localize` would read it, with the lens and GPS fix of its tags."""
    read_header(upload)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "upload.jpg")).write_bytes(upload)
        return next(f for f in read_frames([file], settings, grey=True) if isinstance(f, Frame))


def _place(result: Fix | NoFix) -> dict[str, Any]:
    if isinstance(result, Fix):
        return {
            "status": result.status,
            "geo": result.geo.point[:2] if result.geo else None,
            "at": _level(result.map_from_camera.translation),
            "heading_deg": heading_deg(result.map_from_camera),
            "sigma_m": result.sigma_m,
            "earth_sigma_m": result.earth_sigma_m if result.geo else None,
        }
    place: dict[str, Any] = {"status": result.status, "reason": result.reason}
    if result.position:
        geo = result.near and result.near[:2]
        place.update(geo=geo, at=_level(np.array(result.position)), radius_m=result.radius_m)
    return place


def _level(positions: np.ndarray) -> list[Any]:
    return positions[..., :2].round(2).tolist()
