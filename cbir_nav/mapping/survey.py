"""The steps of a build that are spread over workers: by picture, by pair and by tile."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.features.keypoints import DESCRIPTOR_BYTES
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping import pairs
from cbir_nav.mapping.reconstruction import Model, models_from, reconstruct
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.shots import Shot, look, shoot
from cbir_nav.mapping.tiles import Block, Pair, Tile
from cbir_nav.mapping.triangulation import TriangulationTask, triangulate
from cbir_nav.mapping.workspace import Workspace, from_records, key_of
from cbir_nav.progress import track
from cbir_nav.sources.inputs import Skipped
from cbir_nav.sources.pictures import Picture
from cbir_nav.store.map_records import MapPoints
from cbir_nav.store.sealing import pack

_SHOTS_KEPT = 200
_SAME_VIEW_M, _SAME_VIEW_COSINE = 3.0, 0.94


@dataclass(frozen=True, eq=False)
class Part:
    """Pictures posed in the map's frame, of which the `wanted` go into the map from this part."""

    poses: dict[int, Pose]
    cameras: dict[int, Camera]
    wanted: list[int]
    piece: int


class Survey:
    """The readable pictures, known by their index. All that is large stays in the workspace."""

    def __init__(
        self, pictures: Sequence[Picture], settings: MapSettings, workspace: Workspace
    ) -> None:
        self._settings, self._workspace = settings, workspace
        self.pictures: list[Picture] = []
        self.unreadable: list[Skipped] = []
        self._keys: list[str] = []
        self._pairs: dict[tuple[int, int], str] = {}
        self._points: dict[Part, str] = {}
        self._looks: dict[int, str] = {}
        self.shot = functools.lru_cache(_SHOTS_KEPT)(self._shot)
        self._find_keypoints(pictures)

    def match(self, positions: np.ndarray, poses: dict[int, Pose]) -> list[tuple[int, int]]:
        """Match the pictures that are near and alike; give the pairs that share a view."""
        probes = functools.lru_cache(10 * _SHOTS_KEPT)(lambda i: pairs.probes_of(self.shot(i)))
        chosen = {
            (min(i, j), max(i, j))
            for i, others in enumerate(track(pairs.candidates(positions), "Pairing pictures"))
            for j in pairs.partners(i, probes(i), {j: probes(j) for j in others})
        }
        keys, tasks = {}, {}
        for i, j in sorted(chosen):
            known = poses[j].inverse() @ poses[i] if poses else None
            keys[i, j] = key_of("pair", self._keys[i], self._keys[j], pack(known))
            tasks[keys[i, j]] = functools.partial(self._pair_task, i, j, known)
        self._workspace.run(pairs.match_pair, tasks, "Matching pairs")
        self._pairs = {
            pair: key for pair, key in keys.items() if len(self._workspace[key]["costs"])
        }
        return list(self._pairs)

    def reconstruct(self, tiles: list[Tile]) -> list[tuple[Tile, Model]]:
        """Recover the poses within each tile."""
        keys = [key_of("tile", tile.members, self._pair_keys(tile.members)) for tile in tiles]
        tasks = {
            k: functools.partial(self._block, t.members) for k, t in zip(keys, tiles, strict=True)
        }
        self._workspace.run(reconstruct, tasks, "Recovering poses")
        found = zip(tiles, keys, strict=True)
        return [(tile, model) for tile, key in found for model in models_from(self._workspace[key])]

    def triangulate(self, parts: list[Part]) -> list[np.ndarray]:
        """Find the points of the wanted pictures. Gives each part's misfits, in metres."""
        limit, tasks = self._settings.points_per_picture, {}
        for part in parts:
            key = key_of("points", pack(replace(part, piece=0)), self._pair_keys(part.poses), limit)
            self._points[part], tasks[key] = key, functools.partial(self._point_task, part)
        self._workspace.run(triangulate, tasks, "Intersecting lines of sight")
        return [self._workspace[self._points[part]]["misfits"] for part in parts]

    def points(self, part: Part) -> Iterator[tuple[int, MapPoints]]:
        """Each wanted picture with its points."""
        arrays = self._workspace[self._points[part]]
        width = DESCRIPTOR_BYTES[self._settings.features]
        return ((i, MapPoints.from_bytes(arrays[str(i)].tobytes(), width)) for i in part.wanted)

    def describe_places(self, parts: list[Part]) -> None:
        """Find the look of one picture every few metres, and of each new direction."""
        for part in parts:
            kept: list[Pose] = []
            for index in part.wanted:
                if not any(_same_view(part.poses[index], other) for other in kept):
                    kept.append(part.poses[index])
                    self._looks[index] = key_of("look", self._keys[index])
        tasks = {k: functools.partial(_absolute, self.pictures[i]) for i, k in self._looks.items()}
        self._workspace.run(look, tasks, "Describing places")

    def looks(self, index: int) -> bytes:
        key = self._looks.get(index)
        return self._workspace[key]["looks"].tobytes() if key else b""

    def thumbnail(self, index: int) -> bytes:
        return self._workspace[self._keys[index]]["thumbnail"].tobytes()

    def _find_keypoints(self, pictures: Sequence[Picture]) -> None:
        settings, keys = self._settings, []
        for picture in pictures:
            file = picture.path.stat()
            identity = str(picture.path.resolve()), file.st_size, file.st_mtime_ns, picture.camera
            keys.append(key_of("shot", identity, settings.features, settings.mask_movers))
        tasks = {
            key: functools.partial(self._shot_task, picture)
            for key, picture in zip(keys, pictures, strict=True)
        }
        self._workspace.run(shoot, tasks, "Finding keypoints")
        for picture, key in zip(pictures, keys, strict=True):
            if "records" in (arrays := self._workspace[key]):
                self.unreadable.append(Skipped(picture.name, *from_records(arrays)))
            else:
                self.pictures.append(picture)
                self._keys.append(key)

    def _shot(self, index: int) -> Shot:
        camera = self.pictures[index].camera
        assert camera is not None
        return Shot.from_arrays(camera, self._workspace[self._keys[index]])

    def _shot_task(self, picture: Picture) -> tuple[Picture, MapSettings]:
        return _absolute(picture), self._settings

    def _pair_task(self, first: int, second: int, known: Pose | None) -> pairs.PairTask:
        return pairs.PairTask(self.shot(first), self.shot(second), known)

    def _pair_keys(self, members: Collection[int]) -> dict[tuple[int, int], str]:
        within = itertools.combinations(sorted(members), 2)
        return {pair: self._pairs[pair] for pair in within if pair in self._pairs}

    def _block(self, members: Collection[int]) -> Block:
        found = []
        for pair, key in self._pair_keys(members).items():
            arrays = self._workspace[key]
            pose = Pose(arrays["rotation"], arrays["translation"])
            found.append(Pair(*pair, arrays["matches"], arrays["costs"], pose))
        return Block({index: self.shot(index) for index in sorted(members)}, found)

    def _point_task(self, part: Part) -> TriangulationTask:
        block = self._block(part.poses)
        shots = {i: replace(shot, camera=part.cameras[i]) for i, shot in block.shots.items()}
        limit = self._settings.points_per_picture
        return TriangulationTask(replace(block, shots=shots), part.poses, part.wanted, limit)


def _absolute(picture: Picture) -> Picture:
    """A worker may have another working folder."""
    return replace(picture, path=picture.path.resolve())


def _same_view(a: Pose, b: Pose) -> bool:
    near = math.dist(a.translation, b.translation) < _SAME_VIEW_M
    return near and a.rotation[:, 2] @ b.rotation[:, 2] > _SAME_VIEW_COSINE
