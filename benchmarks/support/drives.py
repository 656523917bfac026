"""Journeys for the nodes to be fed, each with a map that was made on another pass."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.places import mark_walked
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.mapping.tagging import tag_landmark
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import CAMERA, STREET_FRAME, Person, Street, film, make_walk
from cbir_nav.sources.inputs import InputSettings, list_pictures
from cbir_nav.sources.positions.poses import read_poses
from cbir_nav.store.map import Map

NODES = ("localization_node", "segmentation_node", "recognition_node")
ONE_PROCESS = "perception_node"

_NO_MOVERS = MapSettings(mask_movers=False)


@dataclass(frozen=True)
class Drive:
    map: Path
    frames: list
    truth: np.ndarray
    """Where the camera was in the map, (n, 3)."""
    mount: dict

    def start(self, network, name, **parameters):
        own = {"map": self.map} if name in ("localization_node", ONE_PROCESS) else {}
        return network.start(name, **self.mount, **own, **parameters)

    def to_and_fro(self, count):
        """The index of a frame, so that an endless drive has no leap."""
        last = len(self.frames) - 1
        return last - abs(count % (2 * last) - last)


def real_drive(data, folder):
    """The part of `second-pass` that follows `first-pass`."""
    street, path = data / "street-drive", folder / "drive.map"
    camera = str(street / "camera.yaml")
    mapped = sorted((street / "first-pass").glob("*.jpg"))[::3]
    poses = street / "first-pass-poses.csv"
    build_map(mapped, path, InputSettings(camera=camera), _NO_MOVERS, poses=poses)
    files = [street / "second-pass" / f"{number:06d}.jpg" for number in range(1570, 1631)]
    settings = InputSettings(camera=camera, gps=str(street / "second-pass-gps.csv"))
    frames = [picture.load() for picture in list_pictures(files, settings)[0]]
    true = {row.image: row.pose.point for row in read_poses(street / "second-pass-poses.csv")}
    with Map(path) as opened:
        truth = opened.frame.to_local([true[file.name] for file in files])
    return Drive(path, frames, truth, {"camera_height": 1.65})


def rendered_walk(folder):
    """Along the sidewalk to the pharmacy, in whose doorway someone stands."""
    empty, path = Street(), folder / "street.map"
    door = empty.entrance(20)
    steps = make_walk(door[0] - 17, door[0] + 2, step_m=1, pitch_deg=5, seed=1)
    saved = save_walk(folder / "mapping", steps, film(empty, steps))
    build_map([saved.pictures], path, saved.settings, _NO_MOVERS, poses=saved.poses)
    tagged = steps[12]
    pixel = CAMERA.project(tagged.street_from_camera.inverse().apply(door))
    tag_landmark(path, tagged.name, tuple(pixel), "Pharmacy", "entrance")
    mark_walked(path, "sidewalk")
    street = Street(things=[Person(door[0] - 0.3, door[1] + 0.5)])
    walk = make_walk(door[0] - 15.5, (door[0] - 0.6, -0.4), pitch_deg=5, sway=0.3, seed=2)
    walk += walk[-1:] * 5
    mount = {"camera_height": 1.5, "camera_pitch_deg": 5}
    return Drive(path, list(film(street, walk)), in_map(path, walk), mount)


def rendered_stroll(folder, rate_hz):
    """Four seconds at a walker's pace, past three people who stand on the sidewalk."""
    path, steps = folder / "stroll.map", make_walk(0, 12, step_m=1, pitch_deg=5, seed=1)
    saved = save_walk(folder / "stroll", steps, film(Street(), steps))
    build_map([saved.pictures], path, saved.settings, _NO_MOVERS, poses=saved.poses)
    street = Street(things=[Person(10, 0.8), Person(12, -0.7, look=1), Person(15, 0.2, look=2)])
    walk = make_walk((2, 0.3), (7.6, -0.2), step_m=1.4 / rate_hz, pitch_deg=5, seed=2)
    mount = {"camera_height": 1.5, "camera_pitch_deg": 5}
    return Drive(path, list(film(street, walk)), in_map(path, walk), mount)


def in_map(path, steps):
    """Where the camera was at each step of a rendered walk."""
    places = STREET_FRAME.to_geodetic([step.street_from_camera.translation for step in steps])
    with Map(path) as opened:
        return opened.frame.to_local(places)
