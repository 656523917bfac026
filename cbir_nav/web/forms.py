"""The forms of what the map editor sends and gets."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from fastapi import Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from cbir_nav.mapping.editing import Edit
from cbir_nav.mapping.spots import Mark
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture
from cbir_nav.store.surroundings import NameInUseError
from cbir_nav.web.guard import refusal

Metres = Annotated[float, Field(ge=-1e7, le=1e7)]
Point = tuple[Metres, Metres]
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(max_length=200)]
Note = Annotated[str, Field(max_length=2000)]


class Click(BaseModel, frozen=True):
    """A point in shares of a picture's width and height, since the page shows a smaller copy."""

    image: str
    across: Share
    down: Share

    @classmethod
    def at(cls, picture: MapPicture, pixel: Any) -> "Click":
        across, down = (np.add(pixel, 0.5) / picture.camera.size).clip(0, 1).tolist()
        return cls(image=picture.name, across=across, down=down)

    def mark(self, opened: Map) -> Mark:
        size = np.array(opened.picture_named(self.image).camera.size)
        return Mark(self.image, (size * (self.across, self.down) - 0.5).clip(0, size - 1).tolist())


def level(positions: np.ndarray) -> list[Any]:
    """x and y of positions (..., 2 or 3), to a centimetre."""
    return positions[..., :2].round(2).tolist()


def stored(change: Callable[[], Edit]) -> Response:
    """Make an edit and describe it. A name in use gets a status of its own, so the page can ask."""
    try:
        edit = change()
    except NameInUseError as error:
        return refusal(409, str(error), in_use=True)
    names = [place.name for place in edit.added]
    return JSONResponse({"number": edit.number, "label": edit.label, "names": names})
