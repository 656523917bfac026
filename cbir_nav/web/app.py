"""The page and the requests that it makes."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from cbir_nav.errors import CbirNavError
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.sources.settings import InputSettings
from cbir_nav.web.guard import Guard, refusal
from cbir_nav.web.plan import mount_editor
from cbir_nav.web.search import search_routes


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

    app.include_router(search_routes(searcher))
    if searcher.is_map:
        mount_editor(app, searcher.path, InputSettings(camera=camera))
    app.mount(
        "/", StaticFiles(directory=Path(__file__).with_name("data"), html=True, follow_symlink=True)
    )
    return app
