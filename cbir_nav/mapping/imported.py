"""Taking poses and lenses from a COLMAP model, in place of recovering them."""

from collections.abc import Sequence
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping import colmap
from cbir_nav.sources.names import RowNames
from cbir_nav.sources.pictures.finding import Picture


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

    def views_of(self, pictures: Sequence[Picture]) -> dict[int, tuple[Pose, Camera]]:
        """The pose and lens of each picture that the model names, by its index."""
        matched = self._names.match([(picture.name, picture.path) for picture in pictures])
        views = {i: self._views[number] for i, number in enumerate(matched) if number is not None}
        if len(views) < 2:
            raise CbirNavError(f"the COLMAP model in {self._folder} names none of these pictures")
        return views
