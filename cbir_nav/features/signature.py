"""uSee's signature: the SIFT keypoints outside foliage, the most repeated ones first."""

import cv2
import numpy as np

from cbir_nav.features.foliage import foliage_mask

MAX_KEYPOINTS = 1500
STEPS = 512
"""A descriptor is a unit vector times this, as bytes."""
CORRELATED = 0.88


def building_keypoints(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pixels (n, 2) and upright RootSIFT descriptors (n, 128), the strongest first."""
    sift = cv2.SIFT_create(contrastThreshold=0.02)
    found = sift.detect(grey, (~foliage_mask(grey)).view(np.uint8)) if min(grey.shape) > 8 else []
    # Buildings stand upright, and a keypoint that keeps its angle tells a sill from a jamb.
    distinct = {(point.pt, point.size): point for point in found}.values()
    points = sorted(distinct, key=lambda point: -point.response)[:MAX_KEYPOINTS]
    if not points:
        return np.empty((0, 2), np.float32), np.empty((0, 128), np.uint8)
    for point in points:
        point.angle = 0
    points, descriptors = sift.compute(grey, points)
    roots = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
    return cv2.KeyPoint_convert(points), (STEPS * roots).round().clip(0, 255).astype(np.uint8)


def mirrored(descriptors: np.ndarray) -> np.ndarray:
    """The descriptors that the same keypoints would have if left and right were swapped."""
    return descriptors.reshape(-1, 4, 4, 8)[:, :, ::-1, (4 - np.arange(8)) % 8].reshape(-1, 128)


def signature_order(descriptors: np.ndarray) -> np.ndarray:
    """An order of the keypoints in which any first few are a signature.

    Each cluster of correlated keypoints has a part in proportion to its size.
    """
    unit = descriptors.astype(np.float32) / STEPS
    correlation = unit @ unit.T
    alike = (correlation > CORRELATED) | np.eye(len(unit), dtype=bool)
    counts = alike.sum(axis=1)
    turn = np.full(len(unit), np.inf)
    while (free := np.isinf(turn)).any():
        head = np.argmax(counts * free)
        members = np.flatnonzero(alike[head] & free)
        members = members[np.argsort(-correlation[head, members])]
        turn[members] = (np.arange(len(members)) + 0.5) / len(members)
        counts -= alike[members].sum(axis=0)
    return np.argsort(turn, kind="stable")
