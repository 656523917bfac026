"""Relating new pictures to the map that they are added to."""

from __future__ import annotations

import statistics
from dataclasses import replace

from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.localization.settings import LocalizationSettings
from cbir_nav.mapping.survey import Survey
from cbir_nav.progress import track
from cbir_nav.sources.inputs import Skipped
from cbir_nav.sources.pictures import Picture
from cbir_nav.store.map import Map

_SURE = LocalizationSettings(min_inliers=40, max_sigma_m=0.2)


def new_pictures(earlier: Map, pictures: list[Picture], skipped: list[Skipped]) -> list[Picture]:
    """Those that the map lacks, renamed where another walk's picture has the same name."""
    stored = earlier.pictures()
    names = {picture.name for picture in stored}
    held = {(picture.path or picture.name, picture.stamp) for picture in stored}
    fresh = []
    for picture in pictures:
        if {(picture.path.resolve(), picture.stamp), (picture.name, picture.stamp)} & held:
            skipped.append(Skipped(picture.name, "it is already in the map"))
            continue
        name, walk = picture.name, 1
        while name in names:
            walk += 1
            name = f"walk-{walk}/{picture.name}"
        names.add(name)
        fresh.append(replace(picture, name=name))
    return fresh


def anchors_in(earlier: Map, survey: Survey) -> tuple[dict[int, Pose], int]:
    """The poses of the new pictures in the piece of the map that places most, and that piece."""
    fixes = {}
    with Localizer(earlier.path, _SURE) as localizer:
        for index, picture in enumerate(track(survey.pictures, "Finding the pictures in the map")):
            frame = picture.load(grey=True, max_side=max(survey.shot(index).camera.size))
            if isinstance(fix := localizer.locate(frame, everywhere=False), Fix):
                fixes[index] = fix
    piece = statistics.mode([fix.piece for fix in fixes.values()] or [0])
    return {i: fix.map_from_camera for i, fix in fixes.items() if fix.piece == piece}, piece
