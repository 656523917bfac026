"""Comparing what was localized with the rendered street's truth."""

import numpy as np

from cbir_nav.localization.result import Fix
from cbir_nav.simulation.street import STREET_FRAME


def offset_m(fix, step):
    """From a step's true position to a fix's, in the street's frame."""
    assert isinstance(fix, Fix), fix
    return STREET_FRAME.to_local(fix.geo.point) - step.street_from_camera.translation


def error_m(fix, step):
    return float(np.linalg.norm(offset_m(fix, step)))


def in_street(opened, points):
    """Points of a map, in the street's frame."""
    return STREET_FRAME.to_local(opened.frame.to_geodetic(points))
