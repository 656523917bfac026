"""The steps of a build that are spread over workers: by picture, by pair and by tile."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.features.keypoints import DESCRIPTOR_BYTES
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.extraction import PictureFeatures, describe_place, extract_features
from cbir_nav.mapping.pairing import choose_pairs
from cbir_nav.mapping.pairs import Pair, PairTask, match_pair, pair_from
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.sfm.tracks import AllKeypoints
from cbir_nav.mapping.triangulation import TriangulationTask, triangulate
from cbir_nav.mapping.workspace import Workspace, from_records, key_of
from cbir_nav.sources.inputs import Skipped
from cbir_nav.sources.pictures.finding import Picture
from cbir_nav.store.checksums import pack
from cbir_nav.store.map import FORMAT
from cbir_nav.store.map_records import MapPoints

_FEATURES_KEPT = 200
_SAME_VIEW_M, _SAME_VIEW_COSINE = 3.0, 0.94


@dataclass(frozen=True, eq=False)
class Part:
    """Pictures posed in the map's frame, of which the `wanted` go into the map from this part."""

    poses: dict[int, Pose]
    cameras: dict[int, Camera]
    wanted: list[int]
    pairs: list[Pair]


class Survey:
    """The readable pictures, known by their index. All that is large stays in the workspace."""

    def __init__(
        self, pictures: Sequence[Picture], settings: MapSettings, workspace: Workspace
    ) -> None:
        self._settings, self._workspace = settings, workspace
        self.pictures: list[Picture] = []
        self.cameras: list[Camera] = []
        """The stated lenses, at the working size."""
        self.edges: list[np.ndarray] = []
        self.matched: set[int] = set()
        """The pictures that share a view with another."""
        self.folder = workspace.folder
        self.unreadable: list[Skipped] = []
        self._keys: list[str] = []
        self._chosen: list[tuple[int, int]] = []
        self._points: dict[Part, str] = {}
        self._descriptor_keys: dict[int, str] = {}
        self.features = functools.lru_cache(_FEATURES_KEPT)(self._features)
        self._find_keypoints(pictures)

    def choose_pairs(self, positions: np.ndarray | None) -> None:
        """Decide which pictures `match` compares, given rough positions (n, 3) if there are any."""
        self._chosen = choose_pairs(self.features, len(self.pictures), positions)

    def match(self, cameras: Sequence[Camera], poses: dict[int, Pose] | None = None) -> list[Pair]:
        """The chosen pairs that share a view, under those lenses. With `poses`, only theirs."""
        keys, tasks = {}, {}
        for i, j in self._chosen:
            if poses is None or poses.keys() >= {i, j}:
                known = poses[j].inverse() @ poses[i] if poses else None
                inputs = self._keys[i], self._keys[j], cameras[i], cameras[j], pack(known)
                keys[i, j] = key = key_of("pair", *inputs)
                tasks[key] = functools.partial(self._pair_task, i, j, cameras, known)
        self._workspace.run(match_pair, tasks, "Matching pairs")
        found = []
        for ends, key in keys.items():
            if len((arrays := self._workspace[key])["costs"]):
                found.append(pair_from(*ends, arrays))
                self.matched.update(ends)
        return found

    def bundle(self, cameras: Sequence[Camera]) -> Bundle:
        """Every picture's keypoints, ready to be posed under those lenses."""
        keypoints = (self.features(index).keypoints for index in range(len(self.pictures)))
        return Bundle(AllKeypoints.of([(k.pixels.copy(), k.sigmas) for k in keypoints]), cameras)

    def triangulate(self, parts: list[Part]) -> list[np.ndarray]:
        """Find the points of the wanted pictures. Gives each part's misfits, in metres."""
        limit, tasks = self._settings.points_per_picture, {}
        for part in parts:
            inputs = pack([part.poses, part.cameras, part.wanted]), len(part.pairs), limit
            key = key_of("points", [self._keys[index] for index in part.poses], *inputs)
            self._points[part], tasks[key] = key, functools.partial(self._point_task, part)
        self._workspace.run(triangulate, tasks, "Intersecting lines of sight")
        return [self._workspace[self._points[part]]["misfits"] for part in parts]

    def points(self, part: Part) -> Iterator[tuple[int, MapPoints]]:
        """Each wanted picture with its points."""
        arrays = self._workspace[self._points[part]]
        width = DESCRIPTOR_BYTES[self._settings.features]
        return ((i, MapPoints.from_bytes(arrays[str(i)].tobytes(), width)) for i in part.wanted)

    def describe_places(self, parts: list[Part]) -> None:
        """Compute global descriptors every few metres, and for each new direction."""
        for part in parts if self._settings.looks else ():
            kept: list[Pose] = []
            for index in part.wanted:
                if not any(_same_view(part.poses[index], other) for other in kept):
                    kept.append(part.poses[index])
                    self._descriptor_keys[index] = key_of("global descriptors", self._keys[index])
        tasks = {
            k: functools.partial(_absolute, self.pictures[i])
            for i, k in self._descriptor_keys.items()
        }
        self._workspace.run(describe_place, tasks, "Describing places")

    def global_descriptors(self, index: int) -> bytes:
        key = self._descriptor_keys.get(index)
        return self._workspace[key]["descriptors"].tobytes() if key else b""

    def thumbnail(self, index: int) -> bytes:
        return self._workspace[self._keys[index]]["thumbnail"].tobytes()

    def surfaces(self, index: int) -> np.ndarray:
        """What `encode_labels` made of the picture."""
        return self._workspace[self._keys[index]]["surfaces"]

    def _find_keypoints(self, pictures: Sequence[Picture]) -> None:
        settings, keys = self._settings, []
        for picture in pictures:
            assert picture.camera is not None
            # Not the focal length: a build that was refused for it is run again with another.
            sphere = picture.camera if picture.camera.lens == "equirectangular" else None
            file, view = picture.path.stat(), (picture.camera.size, sphere)
            identity = str(picture.path.resolve()), file.st_size, file.st_mtime_ns, view
            options = settings.features, settings.mask_movers, settings.anonymize, settings.ground
            keys.append(key_of("features", FORMAT.version, identity, *options))
        tasks = {
            key: functools.partial(self._extraction_task, picture)
            for key, picture in zip(keys, pictures, strict=True)
        }
        self._workspace.run(extract_features, tasks, "Finding keypoints")
        for picture, key in zip(pictures, keys, strict=True):
            if "records" in (arrays := self._workspace[key]):
                self.unreadable.append(Skipped(picture.name, *from_records(arrays)))
            else:
                self.pictures.append(picture)
                self._keys.append(key)
                features = self.features(len(self._keys) - 1)
                self.cameras.append(features.camera)
                self.edges.append(features.uprights.copy())

    def _features(self, index: int) -> PictureFeatures:
        camera = self.pictures[index].camera
        assert camera is not None
        return PictureFeatures.from_arrays(camera, self._workspace[self._keys[index]])

    def _extraction_task(self, picture: Picture) -> tuple[Picture, MapSettings]:
        return _absolute(picture), self._settings

    def _pair_task(
        self, first: int, second: int, cameras: Sequence[Camera], known: Pose | None
    ) -> PairTask:
        features = (
            replace(self.features(index), camera=cameras[index]) for index in (first, second)
        )
        return PairTask(next(features), next(features), known)

    def _point_task(self, part: Part) -> TriangulationTask:
        features = {
            i: replace(self.features(i), camera=part.cameras[i]) for i in sorted(part.poses)
        }
        limit = self._settings.points_per_picture
        return TriangulationTask(features, part.pairs, part.poses, part.wanted, limit)


def _absolute(picture: Picture) -> Picture:
    """The picture with an absolute path, as a worker may have another working folder."""
    return replace(picture, path=picture.path.resolve())


def _same_view(a: Pose, b: Pose) -> bool:
    near = math.dist(a.translation, b.translation) < _SAME_VIEW_M
    return near and a.rotation[:, 2] @ b.rotation[:, 2] > _SAME_VIEW_COSINE
