"""OpenCV's lenses of 12 and 14 coefficients (thin prism, tilted sensor), as ones of 8."""

import functools
from dataclasses import replace

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera

_WORST_PX, _WORST_RAD = 1.0, 0.002  # Whichever is more: about what a calibration is good to.
_FITTED = [6, 7, 8, 9, 12, 13]  # fx, fy, cx, cy, p1 and p2 in the Jacobian of `projectPoints`.


@functools.lru_cache(8)
def with_prism_and_tilt(camera: Camera, terms: tuple[float, ...]) -> Camera:
    """The lens that best matches `camera` with s1 s2 s3 s4 τx τy. Raises if none is close."""
    if len(terms) > 6:
        raise CbirNavError(f"a lens has at most 14 distortion coefficients, not {8 + len(terms)}")
    grid = np.stack(np.meshgrid(*[np.linspace(0.02, 0.98, 13)] * 2), -1).reshape(-1, 2)
    rays, still = camera.rays(grid * camera.size), np.zeros(3)
    whole = np.array([*camera.coefficients, *terms, *[0.0] * (6 - len(terms))])
    wanted = cv2.projectPoints(rays, still, still, camera.matrix, whole)[0]
    plain, jacobian = cv2.projectPoints(rays, still, still, camera.matrix, camera.coefficients)
    misses, jacobian = (wanted - plain).ravel(), jacobian[:, _FITTED]
    worst_px = np.inf
    if np.isfinite(misses).all() and np.isfinite(jacobian).all():
        step = np.linalg.lstsq(jacobian, misses, rcond=None)[0]
        worst_px = np.linalg.norm((misses - jacobian @ step).reshape(-1, 2), axis=1).max()
    if not worst_px <= max(_WORST_PX, _WORST_RAD * camera.focal):
        raise CbirNavError(
            f"leaving out the lens's thin prism and tilt would be {worst_px:.1f} px wrong: use "
            "its rectified pictures, or calibrate with 8 distortion coefficients or fewer"
        )
    fx, fy, cx, cy = (step[:4] + np.array([camera.fx, camera.fy, camera.cx, camera.cy])).tolist()
    distortion = camera.coefficients + np.pad(step[4:], (2, 4))
    return replace(camera, fx=fx, fy=fy, cx=cx, cy=cy, distortion=tuple(distortion.tolist()))
