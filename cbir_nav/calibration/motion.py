"""A lens from a walk with turns, with no map and no board."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.files import Paths, as_paths
from cbir_nav.geometry.camera import Camera
from cbir_nav.mapping.gathering import gather, number_walks
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.sfm.structure import recover
from cbir_nav.mapping.survey import Survey
from cbir_nav.mapping.workspace import Workspace
from cbir_nav.sources.inputs import nothing_usable
from cbir_nav.sources.settings import InputSettings
from cbir_nav.workers import Workers

_VAGUEST_FOCAL = 0.045


def lens_from_motion(inputs: Paths, settings: InputSettings) -> Camera:
    """The lens of one camera's pictures, with its `focal_sigma`. Raises unless turns show it."""
    inputs = as_paths(inputs)
    with (
        tempfile.TemporaryDirectory() as folder,
        Workers() as workers,
        Workspace(Path(folder, "lens"), workers) as workspace,
    ):
        pictures, skipped = gather(inputs, settings, None, workspace.folder)
        if len(stated := {picture.camera for picture in pictures}) > 1:
            raise CbirNavError(f"{inputs[0]} is from {len(stated)} lenses: give those of one")
        survey = Survey(pictures, MapSettings(), workspace)
        if not survey.pictures:
            raise nothing_usable(inputs, skipped + survey.unreadable)
        survey.choose_pairs(None)
        # What is stated is only where to start, or it would be handed back as if measured.
        bundle = survey.bundle(
            [replace(c, calibrated=False, focal_sigma=0.5) for c in survey.cameras]
        )
        recover(bundle, survey.match, number_walks(survey.pictures), lambda _: lambda *_: False)
    found, camera = bundle.lenses[0].measured(), stated.pop()
    if camera is None or found.focal_error > _VAGUEST_FOCAL:
        raise CbirNavError(
            f"{inputs[0]} shows no board, and turns too little to show the focal length: walk "
            "round a few corners among buildings, or give --map, or film --write-board's board"
        )
    return found.resized(*camera.size)
