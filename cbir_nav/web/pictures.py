"""The map editor's pictures: the map's own, and photos to place in it."""

import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from fastapi import APIRouter, Request, Response

from cbir_nav.errors import CbirNavError
from cbir_nav.features.keypoints import working_side
from cbir_nav.geometry.pose import heading_deg
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix, NoFix
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import UnreadablePictureError, decode_image, read_header
from cbir_nav.sources.inputs import read_frames
from cbir_nav.sources.pictures.finding import Skipped
from cbir_nav.sources.pictures.jpeg import encode_jpeg
from cbir_nav.sources.settings import InputSettings
from cbir_nav.store.map import Map
from cbir_nav.store.originals import best_copy
from cbir_nav.web.forms import Share, level

_SHOWN_SIDE = 2048
_CROP_SHARE, _CROP_SIDE = 0.25, 256


def picture_routes(path: Path, settings: InputSettings) -> APIRouter:
    routes = APIRouter()

    @routes.get("/picture")
    async def picture(image: str) -> Response:
        return _jpeg(_read(path, image, _SHOWN_SIDE))

    @routes.get("/crop")
    async def crop(image: str, across: Share, down: Share) -> Response:
        """A square with that point in its very middle."""
        whole = _read(path, image, round(_CROP_SIDE / _CROP_SHARE))
        height, width = whole.shape[:2]
        scale = _CROP_SIDE / (_CROP_SHARE * max(width, height))
        x, y = (_CROP_SIDE - 1) / 2 - scale * np.array([across * width - 0.5, down * height - 0.5])
        crop_from_whole = np.array([[scale, 0, x], [0, scale, y]])
        return _jpeg(cv2.warpAffine(whole, crop_from_whole, (_CROP_SIDE, _CROP_SIDE)))

    @routes.post("/localize")
    async def localize(request: Request) -> dict[str, Any]:
        frame = _frame(await request.body(), settings)
        with Localizer(path) as localizer:
            return _place(localizer.locate(frame))

    return routes


def _read(path: Path, name: str, max_side: int) -> np.ndarray:
    with Map(path) as opened:
        picture = opened.picture_named(name)
        try:
            return decode_image(best_copy(opened, picture), max_side=max_side)
        except UnreadablePictureError:  # An original whose header alone is whole.
            return decode_image(opened.thumbnail(picture.id))


def _jpeg(image: np.ndarray) -> Response:
    return Response(encode_jpeg(image, 88), media_type="image/jpeg")


def _frame(upload: bytes, settings: InputSettings) -> Frame:
    """The upload as `cbir-nav localize` would read it, with the lens and GPS fix of its tags."""
    read_header(upload)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "upload.jpg")).write_bytes(upload)
        try:
            items = read_frames([file], settings, grey=True, max_side=working_side)
            first = next(item for item in items if isinstance(item, Frame | Skipped))
            if isinstance(first, Skipped):
                raise CbirNavError(first.reason)
            return first
        except CbirNavError as error:
            message = str(error).replace(str(file), "the photo").replace(file.name, "the photo")
            raise CbirNavError(message) from error


def _place(result: Fix | NoFix) -> dict[str, Any]:
    if isinstance(result, Fix):
        return {
            "status": result.status,
            "geo": result.geo.point[:2] if result.geo else None,
            "at": level(result.map_from_camera.translation),
            "heading_deg": heading_deg(result.map_from_camera),
            "sigma_m": result.sigma_m,
            "earth_sigma_m": result.earth_sigma_m if result.geo else None,
        }
    place: dict[str, Any] = {"status": result.status, "reason": result.reason}
    if result.position:
        geo = result.near and result.near[:2]
        place.update(geo=geo, at=level(np.array(result.position)), radius_m=result.radius_m)
    return place
