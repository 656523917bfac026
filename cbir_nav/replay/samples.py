"""A frame with what was seen in it, as a picture and in words."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cbir_nav.anonymization import GREY, anonymized, class_probabilities
from cbir_nav.localization.result import Fix
from cbir_nav.pipeline.moment import Moment
from cbir_nav.recognition import overlay as object_overlay
from cbir_nav.segmentation import overlay as scene_overlay
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.pictures.jpeg import encode_jpeg
from cbir_nav.sources.pictures.resizing import resized

_SAMPLE_SIDE = 960


@dataclass(frozen=True, eq=False)
class Sample:
    """One frame, with what was seen drawn over it."""

    name: str
    time_s: float
    jpeg: bytes
    is_wide: bool
    findings: list[str]


def take_sample(moment: Moment, *, anonymize: bool) -> Sample:
    """With `anonymize`, people and vehicles are blanked before the overlays are drawn."""
    image = _illustrate(moment, _blanked(moment) if anonymize else moment.frame)
    if (scale := _SAMPLE_SIDE / max(image.shape)) < 1:
        width, height = (max(round(side * scale), 1) for side in image.shape[1::-1])
        image = resized(image, (width, height))
    jpeg = encode_jpeg(image, 82)
    is_wide = image.shape[1] >= 2 * image.shape[0]
    return Sample(moment.frame.name, moment.time_s, jpeg, is_wide, _findings(moment))


def _blanked(moment: Moment) -> Frame:
    """The detector finds some distant people whom the segmentation network misses."""
    frame = moment.frame
    panorama = frame.camera is not None and frame.camera.lens == "equirectangular"
    image = anonymized(frame.bgr, class_probabilities(frame.bgr, fine=True), panorama=panorama)
    for seen in moment.recognition.objects if moment.recognition else ():
        if seen.label == "person":
            left, top, right, bottom = (max(round(edge), 0) for edge in seen.box)
            image[top : top + (bottom - top) // 3, left:right] = GREY
    return replace(frame, image=image)


def _illustrate(moment: Moment, frame: Frame) -> np.ndarray:
    """The frame under the nodes' overlays, with a dot on each map point that confirms the pose."""
    image = scene_overlay.draw(frame, moment.scene) if moment.scene else frame.bgr.copy()
    if isinstance(moment.location, Fix):
        radius = max(round(max(frame.size) / 400), 1)
        for pixel in np.rint(moment.location.pixels).astype(int).tolist():
            cv2.circle(image, pixel, radius + 1, (20, 20, 20), cv2.FILLED, cv2.LINE_AA)
            cv2.circle(image, pixel, radius, (255, 235, 90), cv2.FILLED, cv2.LINE_AA)
    if moment.recognition:
        image = object_overlay.draw(replace(frame, image=image), moment.recognition)
    return image


def _findings(moment: Moment) -> list[str]:
    found, location = [], moment.location
    if isinstance(location, Fix):
        sigma = f"±{100 * location.sigma_m:.1f} cm"
        found.append(f"{location.status}, {sigma} from {location.inliers} map points")
    elif location is not None:
        found.append(f"{location.status}: {location.reason}")
    for hazard in moment.scene.hazards[:1] if moment.scene else ():
        found.append(f"{hazard.kind.replace('_', ' ')} at {hazard.range_m:.1f}\xa0m")
    if moment.recognition:
        objects = moment.recognition.objects
        for seen in sorted(objects, key=lambda o: o.place.range_m if o.place else math.inf)[:3]:
            label = seen.label.replace("_", " ")
            found.append(f"{label} at {seen.place.range_m:.1f}\xa0m" if seen.place else label)
        for view in moment.recognition.landmarks[:2]:
            found.append(f"{view.landmark.name} at {view.range_m:.0f}\xa0m")
    return found
