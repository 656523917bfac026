"""Scenes of an exactly known street."""

import math
from dataclasses import replace

from navigation.plaza import STREET, scene_from

from benchmarks.support.walker import ground
from cbir_nav.geometry.pose import Pose


def street(x, y, yaw_deg, plan=STREET, **more):
    """The sidewalk is y = -2 to 2, and a crosswalk leads north between x = 26 and 30."""
    seen = scene_from(plan, Pose.planar(x, y, math.radians(yaw_deg)))
    return replace(ground(**more), surfaces=seen.surfaces, costs=seen.costs)
