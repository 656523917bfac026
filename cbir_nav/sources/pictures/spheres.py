"""Telling a 360-degree panorama from an ordinary picture, where no tag says which it is."""

import cv2
import numpy as np

SPHERE_TEST_SIDE = 512


def has_sphere_shape(size: tuple[int, int]) -> bool:
    return abs(size[0] - 2 * size[1]) <= 2 and size[1] >= 64


def looks_like_sphere(grey: np.ndarray) -> bool:
    """Whether a 2:1 picture is a whole sphere. Many ordinary cameras have that shape too.

    A sphere's left edge continues its right edge, and its top and bottom rows each show one spot.
    """
    small = cv2.resize(grey, (256, 128), interpolation=cv2.INTER_AREA).astype(np.float32)
    seam = np.abs(small[:, 0] - small[:, -1]).mean()
    neighbours = np.abs(np.diff(small, axis=1)).mean()
    far_apart = np.abs(small - np.roll(small, 128, axis=1)).mean()
    steps = np.abs(np.diff(small, axis=1)).mean(axis=1)
    at_poles, at_horizon = max(steps[0], steps[-1]), steps[48:80].mean()
    return bool(seam < min(2 * neighbours, 0.6 * far_apart) and at_poles < 0.5 * at_horizon)
