"""Naming a spot in a mapped picture, which other views turn into a landmark in space."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from cbir_nav.mapping.spots import Mark, Spot, find_spot
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import checked_label


def tag_landmark(
    map_path: Path,
    picture_name: str,
    where: Sequence[float],
    name: str,
    kind: str = "other",
    note: str = "",
    *,
    second: Mark | None = None,
    replace: bool = False,
) -> Spot:
    """Store a landmark at x, y or in the box x1, y1, x2, y2, in the upright picture's pixels.

    `second` marks the same spot in another picture. `spots.find_spot` finds it without storing it.
    """
    name, kind = checked_label(name, kind)
    with edit_map(Path(map_path)) as (opened, writer):
        spot = find_spot(opened, Mark(picture_name, where), second)
        writer.set_landmark(spot.landmark(name, kind, note), replace=replace)
    return spot
