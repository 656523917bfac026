"""The error of a pose that lies away from every mapped picture, as past the end of a walk.

Points that a few pictures placed are all too near or too far together. From where those were taken
that does not show. It grows with each metre from there, and no scatter reveals it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cbir_nav.localization.candidates import VIEW_RANGE_M
from cbir_nav.localization.resection import Resection
from cbir_nav.store.map import Map

NEGLIGIBLE_M = 0.09

_AMONG_THEM_M = 1.0
_ALONG, _ANY_WAY = 0.5, 0.25
"""Shares of its variance: it is mostly along the way out, but the pictures' headings err too."""
_SHARED = 4.0
"""Their common error of range, over that of each by its own ellipsoid."""


def extrapolated(found: Resection, map_: Map, pictures: Sequence[int] = ()) -> Resection:
    """With that error added. `pictures` gave its points; if not given, the nearest did."""
    position, points = found.map_from_camera.translation, found.inliers.points
    if not (pictures := pictures or map_.ids_near(position, 2 * VIEW_RANGE_M, 1)):
        return found
    offsets = position - [map_.picture(i).map_from_camera.translation for i in pictures]
    lengths_m = np.linalg.norm(offsets, axis=1)
    offset, length_m = offsets[lengths_m.argmin()], lengths_m.min()
    if length_m <= _AMONG_THEM_M:
        return found
    ranges_m = np.linalg.norm(points.positions - position + offset, axis=1)
    beyond_m = (
        _SHARED * float(np.median(points.sigmas[:, 1] / ranges_m)) * (length_m - _AMONG_THEM_M)
    )
    along = np.pad(offset / length_m, (0, 3))
    error = beyond_m**2 * (
        _ALONG * np.outer(along, along) + _ANY_WAY * np.diag([1.0] * 3 + [0] * 3)
    )
    return replace(found, covariance=found.covariance + error, beyond_m=beyond_m)
