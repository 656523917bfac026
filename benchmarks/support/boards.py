"""Rendered photos of the calibration board."""

import cv2
import numpy as np

from cbir_nav.calibration.board import SQUARES
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose

WEBCAM = Camera(640, 480, 520, 521, 326, 235, (-0.22, 0.07))
_MIDDLE = np.append(np.divide(SQUARES, 2), 0)


def held(camera, rng, tilt=0.5, reach=0.3):
    """`camera_from_board`, with the board tilted and off centre by up to that much."""
    turn = Pose.from_rotation_vector(rng.uniform(-1, 1, 3) * (tilt, tilt, 0.3))
    pixel = (0.5 + reach * rng.choice([-1, 1], 2) * rng.uniform(0.5, 1, 2)) * camera.size
    position = camera.rays(pixel) * camera.focal / camera.width * rng.uniform(16, 22)
    return Pose(turn.rotation, position - turn.apply(_MIDDLE))


def board_photos(board, count=12):
    """Grey pictures, through `WEBCAM`, of the board's picture."""
    board = cv2.resize(board, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    rng, square_px = np.random.default_rng(0), board.shape[1] / (SQUARES[0] + 1)
    rays = WEBCAM.rays(np.dstack(np.meshgrid(*map(np.arange, WEBCAM.size))))
    for _ in range(count):
        pose = held(WEBCAM, rng).inverse()
        along = rays @ pose.rotation.T
        at = pose.translation[:2] - along[..., :2] * pose.translation[2] / along[..., 2:]
        photo = cv2.remap(board, np.float32((at + 0.5) * square_px - 0.5), None, cv2.INTER_LINEAR)
        yield cv2.GaussianBlur(photo, (0, 0), 0.7)
