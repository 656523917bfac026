"""A mapped picture's file, which may have moved or been edited since the map was built."""

from contextlib import suppress

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.images import MAX_PICTURE_BYTES, read_header
from cbir_nav.sources.text.documents import read_bytes
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture


def best_copy(opened: Map, picture: MapPicture) -> bytes:
    """The original, if a picture of its size is still at its path; or else the map's small copy."""
    with suppress(CbirNavError):
        content = read_bytes(picture.path, MAX_PICTURE_BYTES) if picture.path else b""
        if read_header(content).size == picture.camera.size:
            return content
    return opened.thumbnail(picture.id)
