"""From faces in the world to a camera's picture of them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.simulation.street.layout import FROM_SHEET, SHEET_TEXELS, TEXELS_PER_M, TILE

Span = tuple[float, float]
Colour = tuple[float, float, float]

_SLOT_TEXELS = SHEET_TEXELS**2 * 4 // 3 + 1
_KEPT_SHEETS = 24
_LIGHT = (0.8, 0.93, 1.0)
"""On faces across x, y and z."""


class Skin(NamedTuple):
    """What covers a face: the key of a sheet of texture, a BGR tint and a true label."""

    sheet: Hashable
    tint: Colour = (1.0, 1.0, 1.0)
    label: int = FROM_SHEET


class Face(NamedTuple):
    """A parallelogram, showing `span` texels of its skin from `texel` on. Sheets wrap round."""

    corner: Sequence[float]
    first_side: Sequence[float]
    second_side: Sequence[float]
    texel: Span
    span: Span
    skin: Skin


def rectangle(axis: int, level: float, first: Span, second: Span, skin: Skin) -> Face:
    """A face across one axis, spanning the other two in order; its texture is fixed in space."""
    i, j = (k for k in range(3) if k != axis)
    corner, first_side, second_side = [level] * 3, [0.0] * 3, [0.0] * 3
    corner[i], corner[j] = first[0], second[0]
    first_side[i], second_side[j] = first[1] - first[0], second[1] - second[0]
    texel = first[0] * TEXELS_PER_M % SHEET_TEXELS, second[0] * TEXELS_PER_M % SHEET_TEXELS
    span = first_side[i] * TEXELS_PER_M, second_side[j] * TEXELS_PER_M
    blue, green, red = (_LIGHT[axis] * part for part in skin.tint)
    return Face(
        corner, first_side, second_side, texel, span, skin._replace(tint=(blue, green, red))
    )


def cuboid(x: Span, y: Span, z: Span, skin: Skin) -> list[Face]:
    """Six faces, in the order west, east, south, north, bottom, top."""
    across = ((x, y, z), (y, x, z), (z, x, y))
    return [
        rectangle(axis, level, first, second, skin)
        for axis, (levels, first, second) in enumerate(across)
        for level in levels
    ]


def pierced(
    first: Span, second: Span, holes: Iterable[tuple[Span, Span]]
) -> list[tuple[Span, Span]]:
    """Rectangles that cover one rectangle but for the holes."""
    pieces = [(first, second)]
    for (p0, p1), (q0, q1) in holes:
        cut = []
        for (a0, a1), (b0, b1) in pieces:
            middle = max(a0, p0), min(a1, p1)
            if middle[0] >= middle[1] or max(b0, q0) >= min(b1, q1):
                cut.append(((a0, a1), (b0, b1)))
                continue
            around = (
                ((a0, p0), (b0, b1)),
                ((p1, a1), (b0, b1)),
                (middle, (b0, q0)),
                (middle, (q1, b1)),
            )
            cut += [(a, b) for a, b in around if a[0] < a[1] and b[0] < b[1]]
        pieces = cut
    return pieces


@dataclass(frozen=True, eq=False)
class Mesh:
    """Faces as arrays."""

    shapes: np.ndarray
    """(n, 3, 3): the two sides and the corner."""
    looks: np.ndarray
    """(n, 8): texel, span, tint and label."""
    sheets: list[Hashable]

    @classmethod
    def of(cls, faces: Sequence[Face]) -> Mesh:
        shapes = np.array([(f.first_side, f.second_side, f.corner) for f in faces], float)
        looks = np.array([(*f.texel, *f.span, *f.skin.tint, f.skin.label) for f in faces], float)
        return cls(shapes.reshape(-1, 3, 3), looks.reshape(-1, 8), [f.skin.sheet for f in faces])

    @classmethod
    def joined(cls, meshes: Sequence[Mesh]) -> Mesh:
        return cls(
            np.concatenate([mesh.shapes for mesh in meshes]),
            np.concatenate([mesh.looks for mesh in meshes]),
            [sheet for mesh in meshes for sheet in mesh.sheets],
        )


class Renderer:
    """Draws meshes. `paint` makes a sheet from its key: square, BGR and label, 2^n wide."""

    def __init__(self, paint: Callable[[Hashable], np.ndarray]) -> None:
        self._paint = paint
        self._texels = np.empty((_KEPT_SHEETS, _SLOT_TEXELS), np.uint32)
        self._slots: dict[Hashable, tuple[int, int]] = {}  # Slot and size, last used last.

    def draw(
        self, mesh: Mesh, camera: Camera, world_from_camera: Pose
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The picture, and each pixel's inverse range and label."""
        from cbir_nav.simulation.street.raycast import Faces, cast

        rays, tiles = _tiles(camera)
        shapes = mesh.shapes.copy()
        shapes[:, 2] -= world_from_camera.translation
        sight, sides = _sight(shapes @ world_from_camera.rotation)
        shown = np.flatnonzero(_in_view(sides, tiles))
        sheets = self._load([mesh.sheets[k] for k in shown])
        parts = sight[shown], np.moveaxis(sides[shown], 0, -1), mesh.looks[shown]
        faces = Faces._make((*map(_packed, parts), sheets, self._texels.ravel()))
        up = _packed(world_from_camera.rotation[2])
        return cast(rays, tiles, faces, up, camera.height, camera.width)

    def _load(self, keys: list[Hashable]) -> np.ndarray:
        """Each sheet's size and first texel, painting those that are not kept."""
        wanted = dict.fromkeys(keys)
        if len(wanted) > len(self._texels):
            self._texels, self._slots = np.empty((2 * len(wanted), _SLOT_TEXELS), np.uint32), {}
        for key in [key for key in wanted if key in self._slots]:
            self._slots[key] = self._slots.pop(key)
        for key in [key for key in wanted if key not in self._slots]:
            slot = len(self._slots)
            if slot == len(self._texels):
                slot = self._slots.pop(next(iter(self._slots)))[0]
            self._slots[key] = slot, self._store(slot, self._paint(key))
        places = np.array([self._slots[key] for key in keys], np.int64).reshape(-1, 2)
        return np.column_stack([places[:, 1], places[:, 0] * _SLOT_TEXELS])

    def _store(self, slot: int, sheet: np.ndarray) -> int:
        """Keep a sheet, followed by its halvings down to one texel."""
        start, size = 0, len(sheet)
        for side in (size >> level for level in range(size.bit_length())):
            sheet = cv2.resize(sheet, (side, side), interpolation=cv2.INTER_AREA)
            self._texels[slot, start : start + side * side] = sheet.view(np.uint32).ravel()
            start += side * side
        return size


@functools.lru_cache(4)
def _tiles(camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's rays, with a border, and a row that sums them up.

    The row holds the middle ray, how far the others stray, their steps across and down, y and x.
    """
    corners = _grid(np.arange(0, camera.width, TILE), np.arange(0, camera.height, TILE))
    rays = camera.rays(corners[:, None] + _grid(*[np.arange(-1, TILE + 1)] * 2))
    middles = np.minimum(corners + (TILE - 1) / 2, np.subtract(camera.size, 1))
    centre = camera.rays(middles)
    reach = np.linalg.norm(rays - centre[:, None], axis=-1).max(1)
    across, down = (camera.rays(middles + h) - camera.rays(middles - h) for h in np.eye(2) / 2)
    summary = np.column_stack([centre, reach, across, down, corners[:, ::-1]])
    return _packed(rays.transpose(0, 2, 1)), _packed(summary)


@functools.lru_cache(4)
def depth_per_range(camera: Camera) -> np.ndarray:
    """The z of every pixel's unit ray."""
    rays = camera.rays(_grid(np.arange(camera.width), np.arange(camera.height)))
    return _packed(rays[:, 2]).reshape(camera.height, camera.width)


def _grid(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    return np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)


def _packed(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)


def _sight(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each face's `sight` matrix and the inward unit normals of its sides; NaN if seen edge on."""
    adjugate = np.cross(shapes[:, [1, 2, 0]], shapes[:, [2, 0, 1]])
    volume = (adjugate[:, 2] * shapes[:, 2]).sum(-1)
    sight = adjugate / np.where(np.abs(volume) > 1e-9, volume, np.nan)[:, None, None]
    sides = np.concatenate([sight[:, :2], sight[:, 2:] - sight[:, :2]], 1)
    return sight, sides / np.linalg.norm(sides, axis=-1, keepdims=True)


def _in_view(sides: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Which faces may touch the cone round the optical axis that holds every tile."""
    half_angle = (np.arccos(np.clip(tiles[:, 2], -1, 1)) + tiles[:, 3]).max()
    return (np.arccos(np.clip(sides[..., 2], -1, 1)) < half_angle + np.pi / 2).all(1)
