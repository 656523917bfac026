"""The search page's requests."""

from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from fastapi import Query as Parameter

from cbir_nav.retrieval.describing import DECODED_SIDE
from cbir_nav.retrieval.query import DEFAULT_RADIUS_M, Query, parse_position
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.retrieval.settings import METHODS, SKETCH_SCORINGS, SearchSettings
from cbir_nav.retrieval.sketching.whassupp import PALETTE
from cbir_nav.sources.images import decode_image, shrink
from cbir_nav.sources.pictures.jpeg import encode_jpeg

MAX_RESULTS = 240

_PREVIEW_SIDE = 480
_METHOD_NAMES = {
    "place": "Place or scene",
    "vq": "Colour and texture",
    "vq-xy": "Colour and position",
    "vq-regions": "Colour by region",
    "building": "Name the building",
    "rover": "Learn from my marks",
    "sketch": "Painting or drawing",
    "appearance": "Face or framed object",
    "texture": "Texture",
    "shape": "Outline, bent to fit",
    "rbrc": "Outline, turned to fit",
}
_SCORING_NAMES = {
    "auto": "Automatic",
    "painting": "The subject of a rough painting",
    "layout": "Exact colours, shifted or turned",
    "edges": "Lines",
    "wavelet": "Broad shapes",
    "palette": "Amounts of each colour",
    "hybrid": "Shapes and colours, blended",
    "naive": "Shapes or colours, the better rank",
    "average-rank": "Shapes and colours, the mean rank",
    "colour-proportional": "Shapes and colours, by how colourful",
}

_Names = Annotated[tuple[str, ...], Parameter()]


def search_routes(searcher: Searcher) -> APIRouter:
    routes = APIRouter()

    @routes.get("/api/collection")
    async def collection() -> dict[str, Any]:
        searcher.refresh()
        return {
            "name": searcher.path.name,
            "count": searcher.count,
            "is_map": searcher.is_map,
            "methods": {name: METHODS[name] for name in searcher.methods},
            "method_names": {name: _METHOD_NAMES[name] for name in searcher.methods},
            "scorings": SKETCH_SCORINGS,
            "scoring_names": {name: _SCORING_NAMES[name] for name in SKETCH_SCORINGS},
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

    @routes.post("/api/preview")
    async def preview(request: Request) -> Response:
        """A small JPEG of the body, or the reason why it cannot be searched by."""
        image = decode_image(await request.body(), max_side=DECODED_SIDE)
        return Response(encode_jpeg(shrink(image, _PREVIEW_SIDE), 85), media_type="image/jpeg")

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
