"""A scene drawn over its frame, for people to look at."""

import zlib

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.scenes.scene import Scene
from cbir_nav.sources.frame import Frame

_BGR = {
    "sky": (235, 190, 120),
    "building": (90, 90, 110),
    "pole": (0, 220, 255),
    "road": (150, 60, 150),
    "sidewalk": (90, 230, 60),
    "vegetation": (30, 110, 70),
    "sign": (0, 150, 255),
    "fence": (120, 150, 190),
    "car": (220, 70, 0),
    "person": (50, 30, 240),
    "cyclist": (150, 60, 255),
    "door": (220, 220, 0),
    "crosswalk": (255, 220, 255),
    "terrain": (40, 200, 190),
    "stairs": (255, 0, 170),
}
_OBSTACLE, _HAZARD = (0, 0, 255), (0, 255, 255)


def class_colour(name: str) -> tuple[int, ...]:
    """Blue, green and red."""
    return _BGR.get(name) or tuple(zlib.crc32(name.encode()).to_bytes(4, "big")[:3])


def draw(frame: Frame, scene: Scene) -> np.ndarray:
    """BGR: each class in its colour, the feet of obstacles in red and hazards in yellow."""
    colours = np.zeros((256, 1, 3), np.uint8)
    for label, name in enumerate(scene.classes):
        colours[label] = class_colour(name)
    picture = cv2.addWeighted(frame.bgr, 0.55, cv2.applyColorMap(scene.labels, colours), 0.45, 0)
    unit = max(round(max(frame.size) / 640), 1)
    if frame.camera is not None and scene.mount is not None and scene.scan is not None:
        feet = np.pad(scene.scan.points, ((0, 0), (0, 1)))
        for pixel in _pixels(frame.camera, scene.mount, feet):
            cv2.circle(picture, pixel, 2 * unit, _OBSTACLE, cv2.FILLED)
        for hazard in scene.hazards:
            edge = _pixels(frame.camera, scene.mount, hazard.points)
            for pixel in edge:
                cv2.circle(picture, pixel, unit, _HAZARD, cv2.FILLED)
            if edge:
                text = f"{hazard.kind.replace('_', ' ')} {hazard.range_m:.1f} m"
                _write(picture, text, edge[len(edge) // 2], unit)
    if scene.fault:
        _write(picture, f"no ground is free: {scene.fault}", (8, 24 * unit), unit)
    return picture


def _pixels(camera: Camera, mount: Mount, points: np.ndarray) -> list[list[int]]:
    pixels = mount.pixels(camera, points)
    return np.rint(pixels[camera.contains(pixels)]).astype(int).tolist()


def _write(picture: np.ndarray, text: str, at: tuple[int, int] | list[int], unit: int) -> None:
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * unit
    (width, height), below = cv2.getTextSize(text, *font, unit)
    x, y = max(min(at[0], picture.shape[1] - width), 0), at[1] - 4 * unit
    cv2.rectangle(
        picture, (x - 2, y - height - 2), (x + width + 2, y + below), (0, 0, 0), cv2.FILLED
    )
    cv2.putText(picture, text, (x, y), *font, _HAZARD, unit, cv2.LINE_AA)
