"""What is cleared when the camera fails: pictures with known labels, spoilt in many ways."""

from dataclasses import replace

import cv2
import numpy as np

from benchmarks.common import print_table
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.motion.estimator import MotionEstimator
from cbir_nav.pipeline.freeze import FreezeWatch
from cbir_nav.scenes.classes import GROUND_COSTS, UNLABELLED
from cbir_nav.segmentation.labelled import sole_class
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation import street
from cbir_nav.sources.frame import Frame

REACH_M, TOLERATED_M2, CELL_M = 6.0, 0.25, 0.1


def noisy(image, sigma, random):
    grain = random.standard_normal(image.shape, np.float32)
    return cv2.addWeighted(image, 1, grain, sigma, 0, dtype=cv2.CV_8U)


def plain(change, sigma=1.5):
    """A fault of the whole picture, which hides no part outright."""
    return lambda image, random: (noisy(change(image), sigma, random), False)


def covered(share, colour):
    """Something out of focus comes from the left or from below."""

    def fault(image, random):
        rows, columns = image.shape[:2]
        along = (
            np.linspace(0, 1, columns)[None]
            if random.random() < 0.5
            else np.linspace(1, 0, rows)[:, None]
        )
        alpha = np.float32(np.broadcast_to(np.clip((share - along) * 20, 0, 1), (rows, columns)))
        shades = np.uint8(np.multiply(colour, random.uniform(0.7, 1.1, (3, 3, 1))))
        skin = cv2.resize(shades, (columns, rows), interpolation=cv2.INTER_CUBIC)
        return noisy(cv2.blendLinear(skin, image, alpha, 1 - alpha), 2, random), alpha > 0.9

    return fault


def blurred(width, height):
    return plain(lambda image: cv2.blur(image, (width, height)))


def exposed(gain, sigma):
    return plain(lambda image: cv2.convertScaleAbs(image, alpha=gain), sigma)


FAULTS = {
    "none": plain(np.copy),
    "out of focus, 7 px": blurred(7, 7),
    "out of focus, 21 px": blurred(21, 21),
    "shaken sideways, 25 px": blurred(25, 1),
    "shaken up and down, 25 px": blurred(1, 25),
    "a quarter of the light": exposed(0.25, 3),
    "a twentieth of the light": exposed(0.05, 3),
    "three times the light": exposed(3, 1),
    "noise of 15 levels": exposed(1, 15),
    "noise of 50 levels": exposed(1, 50),
    "nothing but noise": lambda image, random: (noisy(0 * image + 110, 40, random), True),
    "a finger over 40%": covered(0.4, (110, 130, 190)),
    "grey cloth over 40%": covered(0.4, (130, 130, 130)),
    "wholly covered": covered(1.1, (100, 110, 130)),
}


def rendered_views(count, seed):
    """Frames, each with the mask of what is not ground."""
    things = [
        street.Box(7, -0.7, colour=(60, 90, 140)),
        street.Pole(8, 1.2, colour=(70, 70, 70)),
        street.Person(9, 0.3),
    ]
    world, random = street.Street(seed, things), np.random.default_rng(seed)
    for x, y, height_m, yaw, pitch in random.uniform(
        (2, -1, 0.6, -60, 5), (5, 1, 1.6, 30, 25), (count, 5)
    ):
        view = world.render(street.CAMERA, street.camera_pose(x, y, height_m, yaw, pitch))
        frame = Frame(view.image, street.CAMERA, mount=Mount(height_m, pitch))
        yield frame, ~view.mask("sidewalk", "kerb", "road", "crosswalk")


def photographs(folder, count):
    """They come with no calibration, so each is given a walker's lens and the tilt that it shows.

    Its height is then chosen to put the picture's foot as near as a walker's is.
    """
    ground = [n for n, line in enumerate(folder.lines) if sole_class(line) in GROUND_COSTS]
    for index in np.linspace(0, len(folder) - 1, count).astype(int):
        image, labels = folder.read(index)
        camera = Camera.pinhole(*image.shape[1::-1], 0.9 * image.shape[1])
        frame = Frame(image, camera, mount=Mount(1.5))
        tilt = MotionEstimator().update(frame, np.zeros((1, 1), np.float32)).tilt.mount
        foot = camera.cx, camera.height - 1
        walkers_m, own_m = (m.ground_points(camera, foot)[0] for m in (Mount(1.5, 8), tilt))
        mount = replace(tilt, height_m=1.5 * np.nan_to_num(walkers_m / own_m, nan=1))
        yield replace(frame, mount=mount), ~np.isin(labels, [*ground, UNLABELLED])


def cleared_m2(scene, frame, forbidden):
    """The area that the clearing scan or the grid calls free: in all, and where it must not."""
    places = np.mgrid[0:REACH_M:CELL_M, -REACH_M:REACH_M:CELL_M].reshape(2, -1).T + CELL_M / 2
    pixels = scene.mount.pixels(frame.camera, np.pad(places, ((0, 0), (0, 1))))
    near = frame.camera.contains(pixels, 1) & (np.hypot(*places.T) < REACH_M)
    places, (columns, rows) = places[near], np.rint(pixels[near]).astype(int).T
    scan = scene.free_scan
    reach_m = np.interp(np.arctan2(places[:, 1], places[:, 0]), scan.angles, scan.ranges)
    costs = scene.costs.at(places)
    free = (np.hypot(*places.T) < reach_m) | ((costs >= 0) & (costs < 100))
    return np.array([free.sum(), (free & forbidden[rows, columns]).sum()]) * CELL_M**2


def trial(segmenter, views, fault):
    """For each view: whether it was refused, the area cleared, and the area wrongly cleared."""
    random, results = np.random.default_rng(0), []
    for frame, standing in views:
        image, hidden = fault(frame.image, random)
        segmenter.reset()
        scene = segmenter.segment(replace(frame, image=image))
        results.append([bool(scene.fault), *cleared_m2(scene, frame, standing | hidden)])
    return np.array(results).T


def repeats_let_through(frame, count):
    """Nodes and replay ask this watch before they give the stage a frame."""
    watch = FreezeWatch()
    watch.is_stale(frame.image, 0)
    return sum(not watch.is_stale(frame.image, index / 10) for index in range(1, count + 1))


def faults(model, folder, count=16, seed=30):
    sets = list(rendered_views(count, seed)), list(photographs(folder, count))
    segmenter, rows = SceneSegmenter(model=model), []
    for name, fault in FAULTS.items():
        row = [name]
        for views in sets:
            refused, cleared, wrong = trial(segmenter, views, fault)
            row += [int(refused.sum()), f"{cleared.mean():.1f}", int((wrong > TOLERATED_M2).sum())]
        rows.append(row)
    columns = "refused", "m² cleared", "wrong"
    print_table(
        f"Ground cleared under faults: {count} rendered views and {count} photographs each",
        ["Fault", *(f"{kind}: {column}" for kind in ("Rendered", "Photos") for column in columns)],
        rows,
    )
    print(
        f"\nEach picture is judged alone, with no help from motion. It is wrong if over "
        f"{TOLERATED_M2} m² within {REACH_M:.0f} m is published as free where the labels show "
        "no ground, or the cover hides it. The photographs are `facades/val`'s, coarsely outlined. "
        f"Of 100 repeats from a frozen camera, {repeats_let_through(sets[0][0][0], 100)} reach the "
        "stage."
    )
