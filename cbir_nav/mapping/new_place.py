"""Storing the spot where a wearer stands as a landmark, while others may be writing the map."""

import itertools
import time
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.store.map_writer import MapBusyError, edit_map
from cbir_nav.store.surroundings import Landmark, checked_name, name_key

PATIENCE_S = 30.0
"""How long another writer is waited for."""

_RETRY_S = 0.2
_UNNAMED = "Place"
_NAME_LETTERS = 60


def save_place(
    path: Path,
    frame_id: str,
    position: np.ndarray,
    sigma_m: float,
    name: str = "",
    tie_sigma_m: float = 0.0,
) -> str:
    """Add a landmark at a position (3,) that was measured in the map frame `frame_id`.

    Nothing is replaced: with no name, or one that is in use, it is numbered. Returns its name.
    """
    name = checked_name(name[:_NAME_LETTERS], "landmark") if name.strip() else ""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            with edit_map(path) as (opened, writer):
                if opened.frame_id != frame_id:
                    raise CbirNavError(f"the pictures of {path} have been placed anew: try again")
                name = _free_name(name, {name_key(mark.name) for mark in opened.landmarks()})
                place = Landmark(name, "other", position, sigma_m=sigma_m)
                writer.set_landmark(place.seen_with(tie_sigma_m))
            return name
        except MapBusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_S)


def _free_name(wanted: str, taken: set[str]) -> str:
    if wanted and name_key(wanted) not in taken:
        return wanted
    numbered = (f"{wanted or _UNNAMED} {n}" for n in itertools.count(2 if wanted else 1))
    return next(name for name in numbered if name_key(name) not in taken)
