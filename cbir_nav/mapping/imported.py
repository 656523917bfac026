"""Taking poses and lenses from a COLMAP model, in place of recovering them."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping import colmap
from cbir_nav.sources.images import read_header, read_image
from cbir_nav.sources.names import RowNames
from cbir_nav.sources.pictures.finding import Picture

_SAME_SHAPE = 0.02
_CORNER_SIDE = 640


class ColmapModel:
    """The posed images of a model in a folder."""

    def __init__(self, folder: Path) -> None:
        try:
            model = colmap.library().Reconstruction(folder)
        except (ValueError, RuntimeError, IndexError, MemoryError) as error:
            raise CbirNavError(f"{folder} does not hold a COLMAP model that can be read") from error
        posed = [image for image in model.images.values() if image.has_pose]
        self._folder, self._names = folder, RowNames(image.name for image in posed)
        self._views = [
            (colmap.from_rigid(image.cam_from_world()).inverse(), colmap.from_colmap(image.camera))
            for image in posed
        ]
        self._model, self._ids = model, [image.image_id for image in posed]

    def views_of(self, pictures: Sequence[Picture]) -> dict[int, tuple[Pose, Camera]]:
        """The upright pose and lens of each picture that the model names, by its index."""
        matched = self._names.match([(picture.name, picture.path) for picture in pictures])
        views = {i: self._upright(n, pictures[i]) for i, n in enumerate(matched) if n is not None}
        if len(views) < 2:
            raise CbirNavError(f"the COLMAP model in {self._folder} names none of these pictures")
        return views

    def _upright(self, number: int, picture: Picture) -> tuple[Pose, Camera]:
        """COLMAP poses the pixels as they are stored, unless a copy was turned upright for it."""
        (pose, camera), header = self._views[number], read_header(picture.path)
        shape = header.size[0] / header.size[1]
        turns = [
            quarters
            for quarters in dict.fromkeys((header.quarters, 0))
            if abs(math.log(np.divide(*camera.turned(quarters).size) / shape)) < _SAME_SHAPE
        ]
        if header.mirrored or not turns:
            sizes = *camera.size, *header.size
            cause = "it is {}x{} there but {}x{} here".format(*sizes) if not turns else ""
            raise CbirNavError(
                f"{picture.name} does not fit the COLMAP model in {self._folder}: "
                f"{cause or 'its EXIF Orientation mirrors it'}"
            )
        quarters = self._by_corners(number, picture, turns) if len(turns) > 1 else turns[0]
        stored_from_upright = Pose.from_rotation_vector((0, 0, -quarters * math.pi / 2))
        return pose @ stored_from_upright, camera.turned(quarters)

    def _by_corners(self, number: int, picture: Picture, turns: list[int]) -> int:
        """Where the shape cannot tell: the turn that puts the model's keypoints on corners."""
        seen = self._model.images[self._ids[number]].points2D
        shares = np.array([point.xy for point in seen]).reshape(-1, 2) / self._views[number][1].size
        grey = read_image(picture.path, grey=True, max_side=_CORNER_SIDE)
        corners = np.sqrt(np.abs(cv2.cornerMinEigenVal(grey, 7)))

        def strength(quarters: int) -> float:
            as_posed = np.rot90(corners, quarters)
            last = np.array(as_posed.shape[::-1]) - 1
            columns, rows = (np.nan_to_num(shares).clip(0, 1) * last).round().astype(int).T
            return float(as_posed[rows, columns].sum())

        return max(turns, key=strength)
