"""A lens from a walk in a map."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbir_nav.calibration.pictures import frames_of_one_lens
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.localization.lens_estimate import LensEstimate
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import NoFix
from cbir_nav.sources.inputs import InputSettings, is_recording

_START_SIGMA = 0.15
_FEWEST_KEYFRAMES = 3
_WORST_MAP = 0.015


def lens_from_walk(map_path: Path, inputs: Sequence[Path], settings: InputSettings) -> Camera:
    """The lens with its `focal_sigma`, which includes that of the map's own lens."""
    estimates = _estimates(map_path, inputs, settings)
    if estimates[-1].map_sigma > _WORST_MAP:
        raise CbirNavError(
            f"the lens that {map_path} was built with is known only to "
            f"{estimates[-1].map_sigma:.0%}, and no other can be measured better in it: use a board"
        )
    if any(estimate.changes for estimate in estimates):
        raise CbirNavError("the focal length changes along the way: turn zoom and stabilising off")
    determined = [estimate for estimate in estimates if estimate.determined]
    if len(determined) < _FEWEST_KEYFRAMES:
        raise CbirNavError(
            "the walk does not determine the lens: go on for some metres, with both near and far "
            "things of the map in view"
        )
    best = min(determined, key=lambda estimate: estimate.edge_sigma_deg).camera
    # Parts of a map disagree by more than any one of them shows.
    wander = np.std([math.log(estimate.camera.focal) for estimate in determined])
    return replace(best, focal_sigma=math.hypot(best.focal_error, wander))


def _estimates(
    map_path: Path, inputs: Sequence[Path], settings: InputSettings
) -> list[LensEstimate]:
    """The lens after each keyframe. A stated one is only where the solving starts."""
    estimates: list[LensEstimate] = []
    timed, reason = all(map(is_recording, inputs)), ""
    with Localizer(map_path) as localizer:
        for frame in frames_of_one_lens(inputs, settings):
            start = frame.camera and replace(
                frame.camera, calibrated=False, focal_sigma=_START_SIGMA
            )
            # Photos may come in any order, and time going back would start afresh.
            frame = replace(frame, camera=start, stamp=frame.stamp if timed else None)
            result = localizer.follow(frame, coarse=False)
            if isinstance(result, NoFix) and not timed:
                localizer.drop_track()
            reason = result.reason if isinstance(result, NoFix) else reason
            if localizer.lens and localizer.lens not in estimates[-1:]:
                estimates.append(localizer.lens)
    if not estimates:
        raise CbirNavError(f"no picture was found in {map_path}: {reason or 'there is none'}")
    return estimates
