"""What was seen in one frame. The page draws its labels and writes its caption from one list."""

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from cbir_nav.localization.result import Fix
from cbir_nav.pipeline.moment import Moment
from cbir_nav.recognition.labels import MOVERS, SIGNAL_STOP
from cbir_nav.recognition.result import Recognition, SeenObject

_MOST_EACH = 8
_MOST_DOTS, _MOST_EDGE_DOTS = 150, 30
_MOST_LETTERS = 160
_URGENT_S = 3.0

Style = Literal["hazard", "urgent", "mover", "thing", "landmark"]


class Finding(msgspec.Struct, omit_defaults=True):
    """With no box and no dots, it lies outside the picture. Pixels are the stored picture's."""

    style: Style
    text: str
    box: list[int] | None = None
    dots: list[list[int]] = []


class Overlay(msgspec.Struct):
    findings: list[Finding]
    inliers: list[list[int]]
    """The map points that confirm the pose."""
    feet: list[list[int]]
    """Where obstacles meet the ground."""
    remarks: list[str]


def overlay_of(moment: Moment, scale: float) -> Overlay:
    """For a picture that is `scale` times the frame's size."""
    scene, location = moment.scene, moment.location
    findings = [
        Finding(
            "hazard",
            f"{words(hazard.kind)} {hazard.range_m:.1f} m",
            dots=_dots(_in_picture(moment, hazard.points), scale, _MOST_EDGE_DOTS),
        )
        for hazard in (scene.hazards[:_MOST_EACH] if scene else ())
    ]
    if moment.recognition:
        findings += _recognised(moment.recognition, scale)
    findings.sort(key=lambda finding: not (finding.box or finding.dots))
    inliers = location.pixels if isinstance(location, Fix) else np.empty((0, 2))
    feet = np.pad(scene.scan.points, ((0, 0), (0, 1))) if scene and scene.scan else np.empty((0, 3))
    return Overlay(
        findings,
        _dots(inliers, scale, _MOST_DOTS),
        _dots(_in_picture(moment, feet), scale, _MOST_DOTS),
        [clipped(text) for text in _remarks(moment)],
    )


def nearest_objects(recognition: Recognition) -> list[SeenObject]:
    by_range = sorted(recognition.objects, key=lambda o: o.place.range_m if o.place else np.inf)
    return by_range[:_MOST_EACH]


def is_closing(seen: SeenObject) -> bool:
    """Whether it will reach the user within a few seconds."""
    return seen.time_to_collision_s is not None and seen.time_to_collision_s < _URGENT_S


def style_of(seen: SeenObject) -> Style:
    if is_closing(seen) or seen.label == SIGNAL_STOP:
        return "urgent"
    return "mover" if seen.label in MOVERS else "thing"


def words(key: str) -> str:
    return key.replace("_", " ")


def clipped(text: str) -> str:
    """Short enough for the page's size to have a bound, and free of undecodable bytes."""
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= _MOST_LETTERS else text[: _MOST_LETTERS - 1] + "…"


def _recognised(recognition: Recognition, scale: float) -> Iterator[Finding]:
    for seen in nearest_objects(recognition):
        text = seen.text or words(seen.label)
        if seen.place:
            text += f" {seen.place.range_m:.1f} m"
        if seen.time_to_collision_s is not None:
            text += f", contact in {seen.time_to_collision_s:.1f} s"
        yield Finding(style_of(seen), clipped(text), [round(edge * scale) for edge in seen.box])
    for signal in [s for s in recognition.signals if s.state == "unknown"][:2]:
        yield Finding("thing", "signal, unread", [round(edge * scale) for edge in signal.box])
    for view in [v for v in recognition.landmarks if v.pixel][:4]:
        text = f"{view.landmark.name} {view.range_m:.0f} m{', blocked' if view.blocked_by else ''}"
        yield Finding("landmark", clipped(text), dots=_dots(np.array([view.pixel]), scale, 1))


def _remarks(moment: Moment) -> Iterator[str]:
    if isinstance(location := moment.location, Fix):
        source = (
            "carried by sight" if location.is_carried else f"from {location.inliers} map points"
        )
        yield f"Pose ±{100 * location.sigma_m:.1f} cm, {source}."
    elif location is not None:
        yield f"No pose: {location.reason}."
    if moment.scene and moment.scene.fault:
        yield f"No ground is free: {moment.scene.fault}."
    if moment.recognition and (more := len(moment.recognition.objects) - _MOST_EACH) > 0:
        yield f"Farther objects, not drawn: {more}."


def _in_picture(moment: Moment, points: np.ndarray) -> np.ndarray:
    """The pixels (m, 2) of those points (n, 3) of the ground frame that the camera sees."""
    camera, mount = moment.frame.camera, moment.scene.mount if moment.scene else None
    if camera is None or mount is None or not len(points):
        return np.empty((0, 2))
    pixels = mount.pixels(camera, points)
    return pixels[camera.contains(pixels)]


def _dots(pixels: np.ndarray, scale: float, most: int) -> list[list[int]]:
    return np.rint(pixels[:: (len(pixels) - 1) // most + 1 or 1] * scale).astype(int).tolist()
