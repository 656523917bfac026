"""Describing one picture file, which may happen on another machine."""

import hashlib
from dataclasses import dataclass

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.retrieval.methods import make_method
from cbir_nav.sources.images import decode_image, read_header, shrink
from cbir_nav.sources.pictures.exif import Exif
from cbir_nav.sources.pictures.finding import Skipped
from cbir_nav.sources.pictures.jpeg import encode_jpeg

DECODED_SIDE = 1024
"""Indexed pictures and queries are all decoded at this size, so that a file matches itself."""
THUMBNAIL_SIDE = 192


@dataclass(frozen=True)
class Job:
    """One file to describe, with its content: a cluster's workers may not see the folder."""

    name: str
    content: bytes
    methods: tuple[str, ...]
    anonymize: bool


@dataclass(frozen=True)
class Described:
    name: str
    digest: str
    point: GeoPoint | None
    thumbnail: bytes
    descriptions: dict[tuple[str, int], np.ndarray]


def describe(job: Job | Skipped) -> Described | Skipped:
    """Everything that the index keeps of one file."""
    if isinstance(job, Skipped):
        return job
    try:
        image = decode_image(job.content, max_side=DECODED_SIDE)
    except CbirNavError as error:
        return Skipped(job.name, str(error))
    methods = {name: make_method(name) for name in job.methods}
    descriptions = {
        (name, method.version): method.describe(shrink(image, method.max_side))
        for name, method in methods.items()
    }
    thumbnail = make_thumbnail(image, anonymize=job.anonymize)
    return Described(job.name, digest_of(job.content), _point(job.content), thumbnail, descriptions)


def make_thumbnail(bgr: np.ndarray, *, anonymize: bool) -> bytes:
    """A small JPEG of a picture (height, width, 3)."""
    small = shrink(bgr, THUMBNAIL_SIDE)
    if anonymize:
        # Not at the top: a search has no use for the network.
        from cbir_nav.anonymization import anonymized, class_probabilities

        small = anonymized(small, class_probabilities(bgr))
    return encode_jpeg(small, 75)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _point(content: bytes) -> GeoPoint | None:
    try:
        fix = Exif(read_header(content)).fix()
    except CbirNavError:  # A picture with broken GPS tags can still be found by its looks.
        return None
    return fix.point if fix else None
