"""Changing a map's landmarks and paths one step at a time, with undo and redo."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.mapping import path_edits
from cbir_nav.mapping.places import drawn_sigma_m, walked_paths
from cbir_nav.mapping.spots import Spot
from cbir_nav.store.checksums import pack
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import (
    Landmark,
    NameInUseError,
    checked_label,
    checked_name,
    name_key,
)

Place = Landmark | WalkPath


class StaleEditError(CbirNavError):
    """Another writer has changed what an edit was made for."""


@dataclass(frozen=True)
class Edit:
    """One step: the places that it took out of the map, and those that it put in."""

    number: int
    label: str
    removed: tuple[Place, ...]
    added: tuple[Place, ...]
    frame_id: str

    def inverse(self) -> Edit:
        return replace(self, removed=self.added, added=self.removed)


class Editor:
    """Each method stores one `Edit`, whole or not at all. Others may write the map in between.

    A name in use raises `NameInUseError`, unless `overwrite` is set; undo brings back what that
    took out.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.done: list[Edit] = []
        self.undone: list[Edit] = []
        self._numbers = itertools.count(1)

    def add_landmark(
        self, spot: Spot, name: str, kind: str = "other", note: str = "", *, overwrite: bool = False
    ) -> Edit:
        """Store what `spots.find_spot` found."""
        name, kind = checked_label(name, kind)
        landmark = spot.landmark(name, kind, note)
        return self._store(f"Tagged {name}", [], [landmark], overwrite)

    def relabel_landmark(
        self,
        name: str,
        new_name: str | None = None,
        kind: str | None = None,
        note: str | None = None,
        *,
        overwrite: bool = False,
    ) -> Edit:
        """What is None stays as it is."""
        old = self.landmark(name)
        new_name, kind = checked_label(name if new_name is None else new_name, kind or old.kind)
        new = replace(old, name=new_name, kind=kind, note=old.note if note is None else note)
        label = f"Edited {name}" if new_name == name else f"Renamed {name} to {new_name}"
        return self._store(label, [old], [new], overwrite)

    def move_landmark(self, name: str, to: Spot | Sequence[float]) -> Edit:
        """To a spot that pictures confirm, or to an x, y, which leaves it not aligned."""
        old = self.landmark(name)
        if isinstance(to, Spot):
            new = replace(old, position=to.position, sigma_m=to.sigma_m, aligned=True)
        else:
            with Map(self.path) as opened:
                position, sigma_m = np.array([*to, old.position[2]]), drawn_sigma_m(opened)
            new = replace(old, position=position, sigma_m=sigma_m, aligned=False)
        label = f"Moved {name} by {math.dist(old.position, new.position):.1f} m"
        return self._store(label, [old], [new])

    def remove_landmark(self, name: str) -> Edit:
        return self._store(f"Removed {name}", [self.landmark(name)], [])

    def add_path(self, name: str, first: str, last: str, *, overwrite: bool = False) -> Edit:
        """The way that the pictures were taken along, in parts where it breaks."""
        with Map(self.path) as opened:
            paths = walked_paths(opened, name, first=first, last=last, replace=overwrite)
        return self._store(f"Marked {', '.join(p.name for p in paths)}", [], paths, overwrite)

    def rename_path(self, name: str, new_name: str, *, overwrite: bool = False) -> Edit:
        old = self.walk_path(name)
        new = replace(old, name=checked_name(new_name, "path"), automatic=False)
        return self._store(f"Renamed {name} to {new.name}", [old], [new], overwrite)

    def preview_cut(self, name: str, places: Sequence[Sequence[float]]) -> path_edits.Cut:
        """What `cut_path` would do. It only reads."""
        with Map(self.path) as opened:
            paths = opened.paths()
        return path_edits.cut(_named(paths, name, "path"), places, paths)

    def cut_path(self, name: str, places: Sequence[Sequence[float]]) -> Edit:
        """Take out the stretch at one x, y, or between two, from every path that runs along it.

        A path's further parts get free numbers.
        """
        kept = self.preview_cut(name, places).kept
        with Map(self.path) as opened:
            taken = {name_key(path.name) for path in opened.paths()}
        parts, told = list[WalkPath](), []
        for old, lines in kept.items():
            numbered = (f"{old.name} {number}" for number in itertools.count(2))
            free = (new for new in numbered if name_key(new) not in taken)
            names = [next(free) if number else old.name for number in range(len(lines))]
            taken.update(map(name_key, names))
            parts += [WalkPath(*part, old.aligned) for part in zip(names, lines, strict=True)]
            into = f" into {' and '.join(names)}" if len(names) > 1 else ""
            told.append(f"{old.name}{into}" if names else f"all of {old.name}")
        return self._store(f"Cut {', and '.join(told)}", list(kept), parts)

    def join_paths(self, name: str, other: str) -> Edit:
        """Make one path of two whose ends nearly meet. It keeps the first one's name."""
        pair = self.walk_path(name), self.walk_path(other)
        with Map(self.path) as opened:
            whole = path_edits.joined(opened, *pair)
        return self._store(f"Joined {other} to {name}", pair, [whole])

    def remove_path(self, name: str) -> Edit:
        return self._store(f"Removed {name}", [self.walk_path(name)], [])

    def undo(self) -> Edit:
        return self._reverse(self.done, self.undone, "undo")

    def redo(self) -> Edit:
        return self._reverse(self.undone, self.done, "redo")

    def cancel(self) -> Edit:
        """Undo, and leave nothing to redo."""
        return self._reverse(self.done, [], "cancel")

    def landmark(self, name: str) -> Landmark:
        with Map(self.path) as opened:
            return _named(opened.landmarks(), name, "landmark")

    def walk_path(self, name: str) -> WalkPath:
        with Map(self.path) as opened:
            return _named(opened.paths(), name, "path")

    def _store(
        self, label: str, removed: Sequence[Place], added: Sequence[Place], overwrite: bool = False
    ) -> Edit:
        with Map(self.path) as opened:
            if overwrite and (namesakes := _namesakes(opened, removed, added)):
                label += f", in place of the earlier {', '.join(p.name for p in namesakes)}"
                removed = [*removed, *namesakes]
            edit = Edit(next(self._numbers), label, (*removed,), (*added,), opened.frame_id)
        self._apply(edit)
        self.done.append(edit)
        self.undone.clear()
        return edit

    def _reverse(self, source: list[Edit], target: list[Edit], verb: str) -> Edit:
        """A step that is stale is dropped, so that the steps before it can still be reached."""
        if not source:
            raise CbirNavError(f"there is nothing to {verb}")
        edit = source[-1].inverse()
        try:
            self._apply(edit)
        except StaleEditError as error:
            source.pop()
            raise StaleEditError(f"cannot {verb} “{edit.label}”: {error}") from error
        except NameInUseError as error:  # Renaming it here would be the next step to undo.
            raise NameInUseError(
                f"cannot {verb} “{edit.label}”: {error}. Give that another name with "
                f"`cbir-nav map rename`, outside the editor, and then {verb} again"
            ) from error
        source.pop()
        target.append(edit)
        return edit

    def _apply(self, edit: Edit) -> None:
        with edit_map(self.path) as (opened, writer):
            if opened.frame_id != edit.frame_id:
                raise StaleEditError("the map's pictures have been placed anew")
            held = {pack(place) for place in _places(opened)}
            if changed := [place.name for place in edit.removed if pack(place) not in held]:
                raise StaleEditError(f"{changed[0]} has been changed by another command")
            if taken := _namesakes(opened, edit.removed, edit.added):
                what = "landmark" if isinstance(taken[0], Landmark) else "path"
                names = ", and one named ".join(place.name for place in taken)
                raise NameInUseError(f"the map already has a {what} named {names}")
            for place in edit.removed:
                writer.discard(place)
            for place in edit.added:
                if isinstance(place, Landmark):
                    writer.set_landmark(place)
                else:
                    writer.set_path(place)


def _places(opened: Map) -> list[Place]:
    return [*opened.landmarks(), *opened.paths()]


def _named[P: (Landmark, WalkPath)](places: list[P], name: str, what: str) -> P:
    for place in places:
        if place.name == name:
            return place
    raise CbirNavError(f"the map has no {what} named {name}")


def _namesakes(opened: Map, removed: Sequence[Place], added: Sequence[Place]) -> list[Place]:
    """The places that stay in the map and have the name of one that is added."""
    going = {(type(place), place.name) for place in removed}
    coming = {(type(place), name_key(place.name)) for place in added}
    staying = (place for place in _places(opened) if (type(place), place.name) not in going)
    return [place for place in staying if (type(place), name_key(place.name)) in coming]
