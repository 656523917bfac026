"""A seeded street with exact truth, drawn from no stored picture.

The street frame has x east along the street, y north and z up. The near sidewalk is level at
z = 0, but for its kerb ramps, and centred on y = 0; walking east, its buildings are on the right
and the road on the left.

    street = Street(seed=0, things=[Box(8, 0), Person(12, 1, velocity=(0, -0.5))])
    view = street.render(CAMERA, camera_pose(x=2, y=0, height_m=1.5), time_s=0)
    frames = film(street, make_walk(0, 10))
"""

from cbir_nav.simulation.street.figure import Person
from cbir_nav.simulation.street.ground import ground_height, surface_at
from cbir_nav.simulation.street.layout import (
    CLASSES,
    CROSSWALK_X,
    FAR_KERB_Y,
    KERB_HEIGHT_M,
    KERB_Y,
    STREET_FRAME,
)
from cbir_nav.simulation.street.scene import Rendering, Street
from cbir_nav.simulation.street.things import Box, Paint, Pole, Shadow, Stairs
from cbir_nav.simulation.street.walk import CAMERA, Step, camera_pose, film, make_walk

__all__ = [
    "CAMERA",
    "CLASSES",
    "CROSSWALK_X",
    "FAR_KERB_Y",
    "KERB_HEIGHT_M",
    "KERB_Y",
    "STREET_FRAME",
    "Box",
    "Paint",
    "Person",
    "Pole",
    "Rendering",
    "Shadow",
    "Stairs",
    "Step",
    "Street",
    "camera_pose",
    "film",
    "ground_height",
    "make_walk",
    "surface_at",
]
