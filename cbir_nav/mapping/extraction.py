"""Feature extraction for mapping: keypoints, vertical edges, thumbnail and global descriptor."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.features.keypoints import Detection, Keypoints, density, working_side
from cbir_nav.geometry.camera import Camera
from cbir_nav.localization.place_recognition import global_descriptors_of
from cbir_nav.mapping.edges import find_edges
from cbir_nav.mapping.ground.labels import encode_labels
from cbir_nav.mapping.masks import lasting, segment_views
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.thumbnails import find_movers, make_thumbnail
from cbir_nav.mapping.workspace import Arrays, to_records
from cbir_nav.sources.pictures.finding import Picture, Skipped

_KEYPOINTS = 3000
_DESCRIBED_SIDE = 400
_BAND = math.radians(32)  # About a panorama's horizon. Below is its carrier; above, mostly sky.


@dataclass(frozen=True, eq=False)
class PictureFeatures:
    """One picture's keypoints and edges, with its lens at the working size."""

    camera: Camera
    keypoints: Keypoints
    uprights: np.ndarray
    """Edges that may be vertical, as `find_edges` gives them."""

    @classmethod
    def from_arrays(cls, camera: Camera, arrays: Arrays) -> PictureFeatures:
        keypoints = Keypoints(arrays["pixels"], arrays["scales"], arrays["descriptors"])
        working = camera.resized(*arrays["size"].tolist())
        return cls(working, keypoints, arrays["uprights"])


def extract_features(task: tuple[Picture, MapSettings]) -> Arrays:
    """The arrays of a `PictureFeatures`, thumbnail and surfaces, or why it is unreadable."""
    picture, settings = task
    assert picture.camera is not None
    try:
        frame = picture.load(max_side=working_side(picture.camera))
    except CbirNavError as error:
        return to_records([Skipped.because(picture.name, error).reason])
    camera = picture.camera.resized(*frame.size)
    detection = Detection(frame.grey, settings.features)
    usable = np.arange(len(detection.pixels))
    if camera.lens == "equirectangular":
        usable = usable[np.abs(camera.rays(detection.pixels)[:, 1]) < math.sin(_BAND)]
    probabilities = find_movers(frame.bgr, camera) if settings.anonymize else None
    needed = settings.mask_movers or settings.ground
    views = segment_views(frame.bgr, camera, probabilities) if needed else []
    if settings.mask_movers:
        usable = usable[lasting(views, camera, detection.pixels[usable])]
    keypoints = detection.describe(usable[: _KEYPOINTS * density(camera)])
    arrays = {"size": np.array(frame.size), "uprights": find_edges(frame.grey)}
    if settings.ground:
        arrays["surfaces"] = encode_labels(views)
    thumbnail = make_thumbnail(frame.image, camera, probabilities)
    return {**arrays, **vars(keypoints), "thumbnail": np.frombuffer(thumbnail, np.uint8)}


def describe_place(picture: Picture) -> Arrays:
    """The global descriptors of a picture that `extract_features` could read."""
    assert picture.camera is not None
    frame = picture.load(grey=True, max_side=_DESCRIBED_SIDE * density(picture.camera))
    return {"descriptors": global_descriptors_of(frame.grey, picture.camera.resized(*frame.size))}
