"""`cbir-nav serve`."""

import ipaddress
import secrets
from pathlib import Path
from typing import Annotated

import typer

from cbir_nav.cli.options import new_app
from cbir_nav.errors import CbirNavError, import_extra

app = new_app()


@app.command()
def serve(
    index: Annotated[
        Path | None,
        typer.Argument(
            metavar="[INDEX]", help="An index or a map; by default this folder's only one."
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(help="Where to listen. Beyond loopback, the address printed has a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    camera: Annotated[
        str | None, typer.Option(help="Calibration YAML for photos to localize; without it, EXIF.")
    ] = None,
) -> None:
    """Search an index or a map in a browser, and tag a map's landmarks."""
    import_extra("fastapi", "web")
    uvicorn = import_extra("uvicorn", "web")
    from cbir_nav.retrieval.searcher import Searcher
    from cbir_nav.sources.calibration import read_camera
    from cbir_nav.web.app import make_app
    from cbir_nav.web.listening import listen, origin

    if camera:
        read_camera(Path(camera))  # A wrong file is refused now, and not at the first photo.
    with Searcher(index or _only_one_here()) as searcher, listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        key = None if ipaddress.ip_address(address).is_loopback else secrets.token_urlsafe(16)
        page = make_app(searcher, host=host, key=key, camera=camera)
        url = f"{origin('http', host, port)}/{f'?key={key}' if key else ''}"
        print(f"Serving {searcher.path} at {url} (Ctrl-C stops it)", flush=True)
        uvicorn.Server(uvicorn.Config(page, log_level="warning")).run([listener])


def _only_one_here() -> Path:
    from cbir_nav.store.index import is_index
    from cbir_nav.store.map import is_map

    found = [path for path in Path().glob("[!.]*") if is_index(path) or is_map(path)]
    if len(found) != 1:
        raise CbirNavError(
            f"name the index or map to serve: this folder has {len(found) or 'none'}"
        )
    return found[0]
