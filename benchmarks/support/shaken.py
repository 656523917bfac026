"""The rendered street as a phone on a walker films it: bouncing, and read out row by row."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.simulation.street.walk import camera_pose, steps_through
from cbir_nav.sources.frame import Frame

# For each of sideways and up (metres), and yaw, pitch and roll (degrees): the size of the swing
# at the pace of strides, of steps, and of the jolt of a heel.
_SWINGS = np.array([[0.03, 0, 0], [0, 0.025, 0], [2, 0.5, 0.15], [0.5, 1.3, 0.25], [1.2, 0.4, 0.1]])
_HERTZ = np.array([0.93, 1.86, 5.6])
_EXPOSURE_S = 0.006
_MARGIN = 0.08
_KNOTS = 9


@dataclass(frozen=True)
class ShakenRig:
    """What is stated of a camera, and how it truly differs."""

    camera: Camera
    mount: Mount
    rate_hz: float = 10
    speed_m_s: float = 1.3
    bounce: float = 1.0
    readout_s: float = 0.03
    true_focal: float = 1.0
    """As a share of the stated one."""
    true_distortion: float = 0.0


def shaken_walk(street, rig, start, end, seed):
    """The steps from one x, y to another, and their frames, with the mount and lens as stated."""
    rng = np.random.default_rng(seed)
    phases, hertz = rng.random(_SWINGS.shape), _HERTZ * rng.uniform(0.9, 1.1)
    way = Pose.planar(*start, math.atan2(end[1] - start[1], end[0] - start[0]))

    def pose_at(time_s):
        swings = rig.bounce * (_SWINGS * np.sin(math.tau * (hertz * time_s + phases))).sum(1)
        aside, up, yaw, pitch, roll = swings
        height_m, pitch = rig.mount.height_m + up, rig.mount.pitch_deg + pitch
        return way @ camera_pose(rig.speed_m_s * time_s, aside, height_m, yaw, pitch, roll)

    times_s = np.arange(0, math.dist(start, end) / rig.speed_m_s + 1e-9, 1 / rig.rate_hz)
    steps = steps_through(list(map(pose_at, times_s)), interval_s=1 / rig.rate_hz, seed=seed)
    focal = rig.true_focal * rig.camera.focal
    lens = replace(Camera.pinhole(*rig.camera.size, focal), distortion=(rig.true_distortion, 0))
    rays = np.float32(lens.rays(np.dstack(np.meshgrid(*map(np.arange, lens.size)))))
    wide = Camera.pinhole(*(round(side * (1 + 2 * _MARGIN)) for side in lens.size), focal)
    frames = []
    for step in steps:
        view = street.render(wide, step.street_from_camera)
        nearness = cv2.remap(view.nearness, _pixels(wide, rays), None, cv2.INTER_NEAREST)
        image = rng.standard_normal((*rays.shape[:2], 3), np.float32) * 1.5
        for lag_s in -_EXPOSURE_S / 4, _EXPOSURE_S / 4:
            knots_s = step.time_s + lag_s + np.linspace(-0.5, 0.5, _KNOTS) * rig.readout_s
            moves = [step.street_from_camera.inverse() @ pose_at(knot) for knot in knots_s]
            seen = _pixels(wide, _by_row(rays, nearness, moves))
            image += cv2.remap(view.image, seen, None, cv2.INTER_LINEAR) / np.float32(2)
        stored = cv2.imencode(".jpg", np.uint8(image.clip(0, 255)), [cv2.IMWRITE_JPEG_QUALITY, 80])
        image = cv2.imdecode(stored[1], cv2.IMREAD_COLOR)
        frames.append(Frame(image, rig.camera, step.stamp, step.name, mount=rig.mount))
    return steps, frames


def _by_row(rays, nearness, moves):
    """Each row's lines of sight in the middle row's frame. `moves` run from top to bottom."""
    knots = np.float32([np.column_stack([m.rotation, m.translation]).ravel() for m in moves])
    at = np.linspace(0, len(moves) - 1, len(rays))
    rows = np.float32([np.interp(at, range(len(moves)), part) for part in knots.T])
    return np.dstack([rays, nearness]) @ rows.T.reshape(-1, 3, 4).swapaxes(1, 2)


def _pixels(pinhole, rays):
    return np.float32(rays[..., :2] / rays[..., 2:] * pinhole.focal + (pinhole.cx, pinhole.cy))
