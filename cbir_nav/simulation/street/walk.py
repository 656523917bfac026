"""Walks along the street: true poses, a poor GPS, drifting odometry and the camera's frames."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPose
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.simulation.street.layout import STREET_FRAME
from cbir_nav.simulation.street.scene import Street
from cbir_nav.sources.frame import Frame, GpsFix

CAMERA = Camera.pinhole(640, 480, 460.0)
START_STAMP = 1_780_000_000.0

_GPS_MEMORY_S = 20.0
_STEPS_PER_M = 1.4


@dataclass(frozen=True, eq=False)
class Step:
    """One moment of a walk, `time_s` after its start. Only `gps` and the odometry are in error."""

    name: str
    time_s: float
    stamp: float
    street_from_camera: Pose
    gps: GpsFix
    odom_from_camera: Pose

    @property
    def geo(self) -> GeoPose:
        return STREET_FRAME.to_geo_pose(self.street_from_camera)

    @property
    def mount(self) -> Mount:
        """Above the level of the sidewalk."""
        pose = self.street_from_camera
        return Mount.from_up(float(pose.translation[2]), pose.rotation[2])


def camera_pose(
    x: float,
    y: float = 0.0,
    height_m: float = 1.5,
    yaw_deg: float = 0.0,
    pitch_deg: float = 0.0,
    roll_deg: float = 0.0,
) -> Pose:
    """`street_from_camera`. Yaw is 0 along the street and positive left; pitch, positive down."""
    mount = Mount(height_m, pitch_deg, roll_deg)
    return Pose.planar(x, y, math.radians(yaw_deg)) @ mount.ground_from_camera


def make_walk(
    start: float | tuple[float, float],
    end: float | tuple[float, float],
    *,
    step_m: float = 0.14,
    speed_m_s: float = 1.4,
    height_m: float = 1.5,
    yaw_deg: float = 0.0,
    pitch_deg: float = 0.0,
    sway: float = 1.0,
    gps_sigma_m: float = 3.0,
    seed: int = 0,
) -> list[Step]:
    """From one x (or x, y) to another, a frame every `step_m`: 10 Hz by default.

    The camera looks `yaw_deg` left of the way. With a `sway` of 1 it weaves and nods as a worn
    one does, and with 0 it runs on a rail. Each seed has its own hour, sway and GPS error.
    """
    rng = np.random.default_rng(seed)
    first, last = (np.array([end, 0.0] if np.isscalar(end) else end, float) for end in (start, end))
    length = float(np.linalg.norm(last - first))
    way = Pose.planar(first[0], first[1], math.atan2(last[1] - first[1], last[0] - first[0]))
    along = np.arange(int(length / step_m + 1e-9) + 1) * step_m
    cycles_per_m = np.array([1 / 13, _STEPS_PER_M, 1 / 9, _STEPS_PER_M, _STEPS_PER_M / 2])
    waves = np.sin(math.tau * (along[:, None] * cycles_per_m + rng.random(5)))
    poses = [
        way @ camera_pose(x, aside, height_m + bob, yaw_deg + turn, pitch_deg + nod, roll)
        for x, (aside, bob, turn, nod, roll) in zip(
            along, sway * waves * (0.25, 0.012, 4.0, 0.3, 0.4), strict=True
        )
    ]
    return _steps(rng, poses, step_m / speed_m_s, seed, gps_sigma_m, gps_sigma_m or 0.01)


def steps_through(
    poses: list[Pose],
    *,
    interval_s: float = 1.5,
    gps_sigma_m: float = 3.0,
    stated_sigma_m: float = 3.0,
    seed: int = 0,
) -> list[Step]:
    """A photo at each pose, whose fix errs by `gps_sigma_m` and claims `stated_sigma_m`."""
    return _steps(np.random.default_rng(seed), poses, interval_s, seed, gps_sigma_m, stated_sigma_m)


def out_and_back(seed: int = 0, length_m: int = 30) -> list[Pose]:
    """Along the sidewalk, a photo every 2 m, round a tight U-turn, and back."""
    rng, out = np.random.default_rng(seed), np.arange(0, length_m + 1, 2.0)
    turn = np.radians(np.arange(20, 180, 20))
    places = [(x, 0.0, 0.0) for x in out]
    places += [(length_m + 1 + 0.7 * math.sin(a), 0.7 - 0.7 * math.cos(a), a) for a in turn]
    places += [(x, 1.4, math.pi) for x in out[:0:-1]]
    shaken = np.array(places) + rng.normal(0, (0.05, 0.1, 0.035), (len(places), 3))
    return [camera_pose(x, y, yaw_deg=math.degrees(yaw)) for x, y, yaw in shaken]


def oval(seed: int = 0) -> list[Pose]:
    """Once round both sidewalks, and a little further. The seed says where it starts."""
    angles = np.random.default_rng(seed).uniform(0, math.tau) + np.linspace(0, 1.06 * math.tau, 54)
    yaws = np.degrees(np.arctan2(4.5 * np.cos(angles), -14 * np.sin(angles)))
    places = zip(15 + 14 * np.cos(angles), 4.7 + 4.5 * np.sin(angles), yaws, strict=True)
    return [camera_pose(x, y, yaw_deg=yaw) for x, y, yaw in places]


def _steps(
    rng: np.random.Generator,
    poses: list[Pose],
    interval_s: float,
    hour: int,
    gps_sigma_m: float,
    stated_sigma_m: float,
) -> list[Step]:
    errors, steps = gps_errors(rng, len(poses), interval_s) * gps_sigma_m, []
    for k, (pose, odometry) in enumerate(zip(poses, _odometry(rng, poses), strict=True)):
        stamp = START_STAMP + 3600 * hour + k * interval_s
        gps = GpsFix(STREET_FRAME.to_geo(pose.translation + errors[k]), stated_sigma_m, stamp)
        steps.append(Step(f"{k:06d}.jpg", k * interval_s, stamp, pose, gps, odometry))
    return steps


def film(
    street: Street,
    steps: Iterable[Step],
    camera: Camera = CAMERA,
    *,
    light: float = 1.0,
    noise: float = 1.5,
    depth: bool = False,
    odometry: bool = False,
) -> Iterator[Frame]:
    """A walk's frames, with its GPS and true mount. `noise` is the sensor's, in grey levels."""
    rng = np.random.default_rng(0)
    grain = np.round(rng.normal(0, noise, (2 * camera.height, camera.width, 3))).astype(np.int8)
    for step in steps:
        view = street.render(camera, step.street_from_camera, step.time_s)
        speckle = grain[rng.integers(camera.height) :][: camera.height]
        yield Frame(
            cv2.addWeighted(view.image, light, speckle, 1, 0, dtype=cv2.CV_8U),
            camera,
            step.stamp,
            step.name,
            step.gps,
            step.mount,
            step.odom_from_camera if odometry else None,
            view.depth if depth else None,
        )


def gps_errors(rng: np.random.Generator, count: int, interval_s: float) -> np.ndarray:
    """Errors in sigmas that wander as a receiver's do, twice as far in height."""
    kept = math.exp(-interval_s / _GPS_MEMORY_S)
    errors = rng.standard_normal((count, 3))
    for k in range(1, count):
        errors[k] = kept * errors[k - 1] + math.sqrt(1 - kept**2) * errors[k]
    return errors * (1, 1, 2)


def _odometry(rng: np.random.Generator, poses: list[Pose]) -> Iterator[Pose]:
    """The poses from the start of the walk, about 1% too long or short and slowly turning."""
    scale, turn_per_m = rng.normal(1, 0.01), rng.normal(0, 0.002)
    last, position, yaw = poses[0].translation, np.zeros(3), 0.0
    for pose in poses:
        moved, last = (pose.translation - last) * (1, 1, 0), pose.translation
        yaw += turn_per_m * float(np.linalg.norm(moved))
        drift = Pose.planar(0, 0, yaw)
        position = position + drift.apply(moved * scale)
        yield Pose(drift.rotation @ pose.rotation, position + np.array([0, 0, last[2]]))
