"""The page and the requests that it makes."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi import Query as Parameter
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from cbir_nav.errors import CbirNavError
from cbir_nav.retrieval.describing import DECODED_SIDE
from cbir_nav.retrieval.query import DEFAULT_RADIUS_M, Query, parse_position
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.retrieval.settings import METHODS, SKETCH_SCORINGS, SearchSettings
from cbir_nav.retrieval.sketching.whassupp import PALETTE
from cbir_nav.sources.images import decode_image
from cbir_nav.sources.pictures.jpeg import encode_jpeg
from cbir_nav.sources.settings import InputSettings
from cbir_nav.web.guard import Guard, refusal
from cbir_nav.web.plan import mount_editor

MAX_RESULTS = 240

_Names = Annotated[tuple[str, ...], Parameter()]


def make_app(
    searcher: Searcher,
    *,
    host: str = "localhost",
    key: str | None = None,
    camera: str | None = None,
) -> FastAPI:
    """Every route is `async`, so they run one at a time: that bounds memory and needs no locks."""
    app = FastAPI(openapi_url=None)  # Its documentation pages would load scripts from the internet.
    app.middleware("http")(Guard(host, key))

    @app.exception_handler(CbirNavError)
    async def explain(request: Request, error: CbirNavError) -> Response:
        return refusal(400, str(error))

    @app.exception_handler(RequestValidationError)
    async def name_field(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(400, f"{first['loc'][-1]}: {first['msg']}")

    app.include_router(_search_routes(searcher))
    if searcher.is_map:
        mount_editor(app, searcher.path, InputSettings(camera=camera))
    app.mount(
        "/", StaticFiles(directory=Path(__file__).with_name("data"), html=True, follow_symlink=True)
    )
    return app


def _search_routes(searcher: Searcher) -> APIRouter:
    routes = APIRouter()

    @routes.get("/api/collection")
    async def collection() -> dict[str, Any]:
        return {
            "name": searcher.path.name,
            "count": searcher.count,
            "is_map": searcher.is_map,
            "methods": {name: METHODS[name] for name in searcher.methods},
            "scorings": SKETCH_SCORINGS,
            "palette": PALETTE,
            "max_results": MAX_RESULTS,
        }

    @routes.post("/api/search")
    async def search(
        request: Request,
        method: str | None = None,
        accuracy: str = SearchSettings.accuracy,
        scoring: str = SearchSettings.scoring,
        keywords: str = "",
        near: str = "",
        radius_m: float = DEFAULT_RADIUS_M,
        like: _Names = (),
        dislike: _Names = (),
    ) -> dict[str, Any]:
        """The body is the picture's file, or empty."""
        upload = await request.body()
        image = decode_image(upload, max_side=DECODED_SIDE) if upload else None
        point = parse_position(near) if near.strip() else None
        query = Query(image, like, dislike, keywords, point, radius_m)
        return searcher.search(
            query, SearchSettings(method, MAX_RESULTS, accuracy, scoring)
        ).record()

    @routes.get("/thumbnail")
    async def thumbnail(image: str) -> Response:
        return Response(searcher.preview(image), media_type="image/jpeg")

    @routes.get("/original")
    async def original(image: str) -> Response:
        content = searcher.original(image)
        if content.startswith(b"\x89PNG"):
            return Response(content, media_type="image/png")
        if not content.startswith(b"\xff\xd8"):  # Few browsers show HEIC, TIFF or PGM.
            content = encode_jpeg(decode_image(content), 95)
        return Response(content, media_type="image/jpeg")

    return routes
