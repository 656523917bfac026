"""Maps that hold only poses, for what reads no picture."""

import math

import numpy as np

from cbir_nav.simulation.street import CAMERA, STREET_FRAME, camera_pose
from cbir_nav.store.map_records import MapPicture, MapPoints, Submap
from cbir_nav.store.map_writer import create_map, edit_map

START = 1_780_000_000.25


def line(start, end, step_m=2.0, speed=1.3, at_s=0.0, folder="photos", yaw_deg=0.0, **fields):
    """Pictures from one x, y to another, looking `yaw_deg` left. With no speed, no times."""
    (dx, dy), length = np.subtract(end, start), math.dist(start, end)
    heading = math.degrees(math.atan2(dy, dx)) + yaw_deg
    return [
        {
            "map_from_camera": camera_pose(
                *np.add(start, (dx * m / length, dy * m / length)), 1.5, heading
            ),
            "stamp": START + at_s + m / speed if speed else None,
            "path": folder,
            **fields,
        }
        for m in np.arange(0, length + 1e-6, step_m).tolist()
    ]


def sketch(path, *lines, frame=STREET_FRAME):
    """The pictures are 0.jpg, 1.jpg and so on."""
    nothing = MapPoints.from_bytes(b"", 32)
    with create_map(path, frame, "fast") as writer:
        for _ in range(2):
            writer.add_submap(Submap(3.0 if frame else math.inf))
        for number, fields in enumerate(picture for part in lines for picture in part):
            name = fields.get("name", f"{number}.jpg")
            file = fields["path"] and path.parent / fields["path"] / name
            picture = MapPicture(**fields | {"name": name, "path": file, "camera": CAMERA})
            writer.add_picture(picture, nothing, b"")
    return path


def take_off_the_earth(path):
    with edit_map(path) as (opened, writer):
        submaps = [Submap(math.inf, submap.misfit_m) for submap in opened.submaps]
        writer._header.update(origin=None, pieces=submaps)
    return path
