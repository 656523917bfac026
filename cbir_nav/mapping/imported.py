"""Taking poses and lenses from a COLMAP model, in place of recovering them."""

from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.mapping import colmap
from cbir_nav.mapping.reconstruction import Model
from cbir_nav.mapping.survey import Survey
from cbir_nav.mapping.tiles import Tile
from cbir_nav.sources.names import RowNames


def imported_models(folder: Path, survey: Survey, tiles: list[Tile]) -> list[tuple[Tile, Model]]:
    """Each tile's share of the model, whose pictures are found by name."""
    try:
        images = colmap.library().Reconstruction(folder).images.values()
    except (ValueError, RuntimeError, IndexError, MemoryError) as error:
        raise CbirNavError(f"{folder} does not hold a COLMAP model that can be read") from error
    posed = [image for image in images if image.has_pose]
    matched = RowNames(image.name for image in posed).match(
        [(p.name, p.path) for p in survey.pictures]
    )
    models = []
    for tile in tiles:
        own = {i: posed[number] for i in tile.members if (number := matched[i]) is not None}
        poses = {i: colmap.from_rigid(image.cam_from_world()).inverse() for i, image in own.items()}
        shots = {i: survey.shot(i) for i in own}
        cameras = {i: colmap.from_colmap(own[i].camera).resized(*shots[i].camera.size) for i in own}
        if len(own) > 1:
            models.append((tile, Model.of(poses, cameras, {i: shots[i].uprights for i in own})))
    if not models:
        raise CbirNavError(f"the COLMAP model in {folder} names none of these pictures")
    return models
