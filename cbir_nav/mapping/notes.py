"""What a build found out that its user should know, in words."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.mapping.placing.evidence import Evidence
from cbir_nav.mapping.posing import Posed
from cbir_nav.mapping.summary import some_of
from cbir_nav.mapping.survey import Survey

_NOTABLE_S = 2.0
_NOTABLE_ZOOM = 0.03
_SAME_LOOP = 30  # Pictures.


def notes_on(posed: Posed, survey: Survey, evidence: Evidence) -> list[str]:
    """The build's notes for its summary: one sentence each, with no repeats."""
    names = [picture.name for picture in survey.pictures]
    notes = [*_lenses(posed, survey), *_clocks(posed, evidence, names), *_loops(posed, names)]
    notes += [note for submap in posed.submaps for note in submap.notes]
    if far := sorted(i for submap in posed.submaps for i in submap.far_fixes):
        notes.append(f"GPS fixes that the pictures contradict: {some_of([names[i] for i in far])}")
    bare = [
        i for i in sorted(posed.poses) if not (survey.pictures[i].gps or survey.pictures[i].pose)
    ]
    if 0 < len(bare) < len(posed.poses):
        notes.append(f"No GPS fix, so placed by sight: {some_of([names[i] for i in bare])}")
    return list(dict.fromkeys(notes))


def _lenses(posed: Posed, survey: Survey) -> Iterator[str]:
    for stated, working in {survey.pictures[i].camera: c for i, c in posed.cameras.items()}.items():
        if stated is None or working.focal_sigma is None:
            continue
        found = working.resized(*stated.size)
        if stated.calibrated and abs(found.focal / stated.focal - 1) < _NOTABLE_ZOOM:
            continue
        text = f"Focal length at {found.width}x{found.height}: {found.focal:.0f} px"
        text += f", good to {working.focal_sigma:.1%}"
        if stated.calibrated:
            yield f"{text}. The calibration's {stated.focal:.0f} px does not fit these pictures"
        else:
            unknown = stated == Camera.unknown(*stated.size)
            yield text if unknown else f"{text} (stated: {stated.focal:.0f} px)"


def _clocks(posed: Posed, evidence: Evidence, names: list[str]) -> Iterator[str]:
    for walk, clock in evidence.clocks.items():
        own = [i for i in np.flatnonzero(evidence.walks == walk).tolist() if i in posed.poses]
        if own and abs(clock.seconds) >= _NOTABLE_S:
            yield (
                f"From {names[own[0]]} on, the camera's clock is {abs(clock.seconds):.1f} s "
                f"{'behind' if clock.seconds > 0 else 'ahead of'} the GPS's, which was corrected"
            )
        elif own and evidence.log and not clock.checked:
            yield (
                "The walk is too even to check the camera's clock against the GPS's. If that is "
                "off, the map is shifted along the walk: --clock-offset-s corrects it"
            )


def _loops(posed: Posed, names: list[str]) -> Iterator[str]:
    told = np.empty((0, 2))
    for pair in sorted(posed.loops, key=lambda pair: -len(pair.matches)):
        ends = pair.first, pair.second
        is_new = not (np.abs(told - ends).max(1) < _SAME_LOOP).any()
        told = np.vstack([told, ends])
        if is_new and posed.poses.keys() >= set(ends):
            yield f"A loop was closed between {names[pair.first]} and {names[pair.second]}"
