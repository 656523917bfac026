"""The simulated robot's maps of the street, built by `map build` and kept in the cache folder."""

import hashlib
import itertools
import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.files import atomic_path, writable_cache
from cbir_nav.geometry.pose import Pose, footing
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.places import mark_walked
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.progress import track
from cbir_nav.segmentation.network import BUILT_IN
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.robot import MOUNT, standing_on_ground
from cbir_nav.simulation.street import CROSSWALK_X, Step, Street, film
from cbir_nav.simulation.street.walk import out_and_back, steps_through
from cbir_nav.store.map import FORMAT, Map
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark

Place = tuple[float, float]

DEPOT, FAR_DOOR, ACROSS = "Depot", "Customer", "Across the road"
CROSSING_X, FAR_SIDEWALK_Y = sum(CROSSWALK_X) / 2, 10.0

_NEAR_RAMP, _FAR_RAMP = (CROSSING_X, 0.0), (CROSSING_X, FAR_SIDEWALK_Y)
_CORNERS: list[tuple[Place, str]] = [
    ((-4, 0), ""),
    ((116, 0), "Near sidewalk"),
    (_NEAR_RAMP, ""),
    (_FAR_RAMP, "Crosswalk"),
    ((18, FAR_SIDEWALK_Y), ""),
    ((44, FAR_SIDEWALK_Y), "Far sidewalk"),
    (_FAR_RAMP, ""),
    (_NEAR_RAMP, ""),
    ((-4, 0), ""),
]
"""Of the surveyed drive, each with the name of the path along the leg that ends there."""
_STEP_M, _TURN_RAD, _INTERVAL_S = 1.5, math.radians(22.5), 2.5


def doors() -> dict[str, np.ndarray]:
    """The landmarks, in the street's frame."""
    street = Street()
    return {
        DEPOT: street.entrance(6),
        FAR_DOOR: street.entrance(110),
        ACROSS: street.entrance(38, across=True),
    }


def street_map(kind: str = "surveyed") -> Path:
    """A map from true poses, or for "gps" a short one from a rough GPS. It is built if need be."""
    if kind not in _DRIVES:
        raise CbirNavError(f"the street's map is {' or '.join(_DRIVES)}, not {kind!r}")
    path = writable_cache() / "simulation" / f"street-{kind}-{_key()}.map"
    if not path.exists():
        with tempfile.TemporaryDirectory() as folder, atomic_path(path) as scratch:
            scratch.write_bytes(_build(kind, Path(folder)).read_bytes())
    return path


def into_map(opened: Map, kind: str, points: np.ndarray) -> np.ndarray:
    """Points (..., 3) of the street in a map of it, whose place and scale may be off."""
    true = {step.name: step.street_from_camera.translation for step in _drive(kind)[0]}
    pairs = np.array([(true[p.name], p.map_from_camera.translation) for p in opened.pictures()])
    in_street, in_map = (pairs[..., :2] @ (1, 1j)).T
    moved = np.polyval(np.polyfit(in_street, in_map, 1), points[..., :2] @ (1, 1j))
    lift_m = np.mean(pairs[:, 1, 2] - pairs[:, 0, 2])
    return np.stack([moved.real, moved.imag, points[..., 2] + lift_m], -1)


def _key() -> str:
    """It changes with the map's format, the network, the map builder, the street or the drive."""
    here = Path(__file__)
    folders = here.with_name("street"), here.parents[1] / "mapping"
    files = [BUILT_IN, here, *sorted(file for folder in folders for file in folder.rglob("*.py"))]
    content = b"".join([repr((FORMAT.version, MOUNT)).encode(), *map(Path.read_bytes, files)])
    return hashlib.sha256(content).hexdigest()[:12]


def _build(kind: str, folder: Path) -> Path:
    (steps, paths), path = _drive(kind), folder / "street.map"
    walk = save_walk(
        folder / "walk", steps, film(Street(), track(steps, "Photographing the street"))
    )
    # The street is empty and the robot has a GPS, so no model is needed that must be downloaded.
    settings = MapSettings(
        mask_movers=False, looks=False, anonymize=False, paths=False, camera_height=MOUNT.height_m
    )
    poses = walk.poses if kind == "surveyed" else None
    used = set(build_map([walk.pictures], path, walk.settings, settings, poses=poses).used)
    for name, pictures in paths.items():
        if len(kept := [picture for picture in pictures if picture in used]) > 1:
            mark_walked(path, name, first=kept[0], last=kept[-1])
    if kind == "surveyed":
        with edit_map(path) as (opened, writer):
            for name, door in doors().items():
                writer.set_landmark(Landmark(name, "entrance", into_map(opened, kind, door)))
    return path


def _drive(kind: str) -> tuple[list[Step], dict[str, list[str]]]:
    """The photos, and for each path the names of those along it."""
    places, legs = _DRIVES[kind]()
    cameras = [standing_on_ground(place) @ MOUNT.ground_from_camera for place in places]
    steps = steps_through(cameras, interval_s=_INTERVAL_S)
    return steps, {name: [step.name for step in steps[leg]] for name, leg in legs.items() if name}


def tour(corners: list[tuple[Place, str]] = _CORNERS) -> tuple[list[Pose], dict[str, slice]]:
    """Places along each leg, turning on the spot at the corners, and which are of each path."""
    places: list[Pose] = []
    legs = {}
    for (start, _), (end, name) in itertools.pairwise(corners):
        yaw = math.atan2(end[1] - start[1], end[0] - start[0])
        before = places[-1].yaw if places else yaw
        turn = math.remainder(yaw - before, math.tau)
        count = round(abs(turn) / _TURN_RAD)
        places += [Pose.planar(*start, before + turn * k / count) for k in range(1, count)]
        along = np.linspace(start, end, math.ceil(math.dist(start, end) / _STEP_M) + 1)
        legs[name] = slice(len(places), len(places) + len(along))
        places += [Pose.planar(x, y, yaw) for x, y in along]
    return places, legs


def _short_stretch() -> tuple[list[Pose], dict[str, slice]]:
    """From x = 10 to 40 and back. With no poses given, a turn on the spot would split the map."""
    places = [Pose.planar(10, -0.7, 0) @ footing(camera) for camera in out_and_back(length_m=30)]
    return places, {"Near sidewalk": slice(16)}


_DRIVES: dict[str, Callable[[], tuple[list[Pose], dict[str, slice]]]] = {
    "surveyed": tour,
    "gps": _short_stretch,
}
