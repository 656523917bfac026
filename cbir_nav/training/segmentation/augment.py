"""Making a few thousand daytime pictures stand for every street, camera and hour."""

import colorsys
import math

import cv2
import numpy as np

from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.training.mobilenet.lighting import LUMA, log_uniform

Random = np.random.Generator


def crop(
    image: np.ndarray,
    labels: np.ndarray,
    size: tuple[int, int],
    scale: float,
    random: Random,
    showing: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """A window of `size` on the picture, scaled about `scale`, stretched, tilted and mirrored.

    `showing` is a pixel (x, y) that the window is to hold.
    """
    zoom = scale * log_uniform(random, 0.68, 1.6)
    stretch = log_uniform(random, 0.85, 1.18)
    tilt = math.radians(random.normal(0, 9 if random.random() < 0.3 else 1.5))
    turn = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])
    zooms = np.array([zoom * stretch, zoom / stretch])
    matrix = turn * zooms * (random.choice((-1, 1)), 1)
    whole = np.array(image.shape[1::-1])
    slack = np.maximum(whole - size / zooms, 0) / 2
    # Past the ends and clipped, or the ground at one's feet would hardly ever be in a crop.
    centre = whole / 2 + slack * np.clip(random.uniform((-1.2, -1), (1.2, 1.5)), -1, 1)
    if showing is not None:
        reach = 0.35 * (size / zooms)
        centre = np.clip(centre, showing - reach, showing + reach)
        centre = np.clip(centre, whole / 2 - slack, whole / 2 + slack)
    warp = np.column_stack([matrix, np.array(size) / 2 - matrix @ centre])
    return (
        cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpAffine(labels, warp, size, flags=cv2.INTER_NEAREST, borderValue=UNLABELLED),
    )


def paste(
    image: np.ndarray,
    labels: np.ndarray,
    cutout: np.ndarray,
    label: int,
    foot: tuple[int, int],
    height: float,
) -> None:
    """Stand a BGRA cutout, `height` pixels tall, on the pixel `foot`."""
    scale = height / len(cutout)
    corner = foot[0] - scale * cutout.shape[1] / 2, foot[1] - height
    warp = np.array([[scale, 0, corner[0]], [0, scale, corner[1]]])
    placed = cv2.warpAffine(cutout, warp, image.shape[1::-1])
    alpha = placed[..., 3].astype(np.float32) / 255
    image[:] = cv2.blendLinear(cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR), image, alpha, 1 - alpha)
    labels[alpha > 0.5] = label


def odd_thing(picture: np.ndarray, random: Random) -> np.ndarray:
    """A BGRA box, post or lump of no known class, cut from `picture` or plainly painted."""
    height, width = 160, round(160 * log_uniform(random, 0.03, 1.6))
    top, left = (random.integers(side // 2) for side in picture.shape[:2])
    skin = cv2.resize(picture[top // 2 :, left:][:height, :width], (width, height))
    if random.random() < 0.5:
        skin = (0.25 * skin + 0.75 * random.uniform(0, 255, 3)).astype(np.uint8)
    if random.random() < 0.4:  # Grey, as steel and concrete are, and as the pavement is.
        skin = cv2.transform(skin, 0.1 * np.eye(3) + 0.9 * LUMA)
    side = random.integers(width)
    skin[:, side:] = skin[:, side:] * random.uniform(0.5, 1)
    outline = np.full((height, width), 255, np.uint8)
    if random.random() < 0.4:
        corners = cv2.convexHull(random.integers((width, height), size=(12, 2)).astype(np.int32))
        outline = cv2.fillConvexPoly(np.zeros_like(outline), corners, 255)
    return np.dstack([skin, outline])


def mark_ground(image: np.ndarray, ground: np.ndarray, random: Random) -> None:
    """Lay a shadow or paint on the `ground` mask. Neither changes what the ground is."""
    size = np.array(image.shape[1::-1])
    rows, columns = np.nonzero(ground[::8, ::8])
    at = random.integers(len(rows))
    spread = size * (random.uniform(0.1, 0.5), random.uniform(0.02, 0.15))
    middle, is_shadow = 8 * np.array([columns[at], rows[at]]), random.random() < 0.5
    corners = middle + random.normal(0, spread, (5, 2))
    if not is_shadow and random.random() < 0.7:  # A rectangle, in perspective.
        half, far = size[0] * log_uniform(random, 0.04, 0.22), random.uniform(0.6, 0.9)
        outline = np.array([(-1, 1), (1, 1), (far, -1), (-far, -1)])
        slant = np.array([[1, random.normal(0, 0.04)], [random.normal(0, 0.15), 0]])
        slant[1, 1] = random.uniform(0.15, 0.65)
        corners = middle + half * outline @ slant
    patch = cv2.fillPoly(np.zeros(ground.shape, np.float32), [corners.astype(np.int32)], 1.0)
    if is_shadow:
        colour = np.array([random.uniform(0, 25), 5, 0])
        patch = cv2.blur(patch, (int(random.integers(1, 8)),) * 2) * random.uniform(0.3, 0.75)
    else:
        # Most paint on a street, and most tactile paving, is red to yellow.
        hue = random.uniform(0, 0.18 if random.random() < 0.5 else 1)
        rgb = colorsys.hsv_to_rgb(hue, random.random() ** 0.5, random.uniform(0.5, 1))
        colour, patch = 255 * np.array(rgb[::-1]), patch * min(random.uniform(0.4, 1.2), 0.95)
    patch = (patch * ground).astype(np.float32)
    paint = cv2.repeat(colour.astype(np.uint8).reshape(1, 1, 3), *ground.shape)
    image[:] = cv2.blendLinear(paint, image, patch, 1 - patch)


def paint_crossing(
    image: np.ndarray, labels: np.ndarray, road: np.ndarray, label: int, random: Random
) -> None:
    """Paint a worn zebra or two lines across the `road` mask, as a driver or a walker sees them."""
    rows, columns = np.nonzero(road[::8, ::8])
    at, size = random.integers(len(rows)), image.shape[1::-1]
    x, y, horizon = 8 * columns[at], 8 * rows[at], 8 * rows.min() - random.uniform(10, 40)
    walker, below = random.random() < 0.5, y - horizon
    far = random.uniform(0.3, 0.6) if walker else random.uniform(0.55, 0.8)
    half = below * (random.uniform(0.8, 1.8) if walker else random.uniform(2, 5))
    depths = np.array([1.15, 1.15, far, far])
    across = np.array([-half, half, half, -half])
    vanishing = x + below * random.normal(0, 0.7)
    corners = np.column_stack(
        [
            vanishing + (x + across - vanishing) * depths,
            horizon + (below + across * random.normal(0, 0.03)) * depths,
        ]
    )
    square = np.array([(0, 0), (256, 0), (256, 256), (0, 256)], np.float32)
    warp = cv2.getPerspectiveTransform(square, corners.astype(np.float32))
    stripes = np.arange(256) / 256 * (random.integers(5, 11) + 0.5) % 1 < random.uniform(0.4, 0.6)
    if random.random() < 0.3:  # Two lines, which run the way that people cross.
        stripes = abs(np.linspace(-1, 1, 256)) > random.uniform(0.72, 0.86)
        walker = not walker
    wear = cv2.resize(random.random((24, 24), np.float32), (256, 256)) * random.uniform(0, 0.7)
    pattern = (stripes[:, None] if walker else stripes) * (1 - wear) * random.uniform(0.6, 1)
    laid = cv2.warpPerspective(np.dstack([pattern, np.ones_like(wear)]).astype("f4"), warp, size)
    alpha = cv2.GaussianBlur(laid[..., 0], (3, 3), 0.6) * road
    # Paint lies in the same light as the road: it brightens what is there.
    paint = cv2.convertScaleAbs(image, alpha=random.uniform(1.2, 2), beta=random.uniform(30, 90))
    image[:] = cv2.blendLinear(paint, image, alpha, 1 - alpha)
    labels[road & (laid[..., 1] > 0.5)] = label


def cover(image: np.ndarray, labels: np.ndarray, label: int, random: Random) -> None:
    """Put a finger, a sleeve or mud before the lens: smooth, with an edge out of focus."""
    size = image.shape[1::-1]
    blot = cv2.resize(random.random((3, 3), np.float32) ** 0.7, size, interpolation=cv2.INTER_CUBIC)
    alpha = np.clip((blot - 0.6) * random.uniform(8, 60) + 0.5, 0, 1).astype(np.float32)
    colour = random.uniform(5, 220) * random.uniform(0.6, 1.15, 3) ** random.integers(3)
    shades = np.clip(colour * random.uniform(0.8, 1.1, (2, 2, 1)), 0, 255).astype(np.uint8)
    image[:] = cv2.blendLinear(cv2.resize(shades, size), image, alpha, 1 - alpha)
    labels[alpha > 0.3] = UNLABELLED
    labels[alpha > 0.9] = label
