"""Frames that show little, or the wrong thing, through `localize` and `replay`."""

from dataclasses import replace

import cv2
import numpy as np
from sources.command import is_right, localize, run

from benchmarks.support.picture_forms import saved
from cbir_nav.simulation.recording import write_bag
from cbir_nav.simulation.street import CAMERA, Box, Street, camera_pose, film, make_walk
from cbir_nav.sources.bags.bag import Bag


def blind(image):
    return {
        "blank": np.full_like(image, 128),
        "dark": image // 40,
        "blurred": cv2.blur(image, (61, 61)),
    }


def costs_of(frames, folder):
    bag = write_bag(folder / "bag", frames)
    options = "--camera-height", 1.5, "--no-objects", "--no-guidance", "--frozen-after-s", 0
    run("replay", bag, "--out", folder / "out", *options)
    with Bag([folder / "out" / "topics"]) as topics:
        return [message.decode() for message in topics.messages({"/ground/costs"})]


def test_a_spoilt_frame_gives_the_right_pose_or_none(
    tmp_path, street, street_map, mapping_walk, seen, truth
):
    images = blind(seen.image) | {"shaken": cv2.blur(seen.image, (15, 1))}
    elsewhere = street.render(CAMERA, camera_pose(10)).image
    for name, part in {"left": np.s_[:, :256], "right": np.s_[:, 384:], "top": np.s_[:192]}.items():
        images[name] = seen.image.copy()
        images[name][part] = elsewhere[part]
    for name, image in images.items():
        (tmp_path / f"{name}.jpg").write_bytes(saved(image))
    found = localize(street_map, tmp_path, "--camera", mapping_walk.camera)
    posed = {name: r for name, r in found.items() if r["status"] in ("fix", "tracked")}
    assert "blank.jpg" not in posed
    assert {name: r for name, r in posed.items() if not is_right(r, truth, 0.5)} == {}


def test_unseen_ground_is_never_free(tmp_path, seen):
    images = [*blind(seen.image).values(), seen.image]
    frames = [replace(seen, image=x, stamp=seen.stamp + n / 10) for n, x in enumerate(images)]
    free = [
        bool(((grid.data >= 0) & (grid.data < 100)).any()) for grid in costs_of(frames, tmp_path)
    ]
    assert free == [False, False, False, True]


def test_an_obstacle_that_leaves_is_marked_and_then_cleared(tmp_path, street):
    steps = make_walk(2, 2.0012, step_m=0.0001, speed_m_s=0.0002, sway=0)  # Standing, at 2 Hz.
    blocked = Street(things=[Box(6.3, 0, (0.6, 0.8, 1.2), (40, 40, 160))])
    grids = costs_of([*film(blocked, steps[:4]), *film(street, steps[4:])], tmp_path)

    def worst(grid):
        info, origin = grid.info, grid.info.origin.position
        left, near = round(-origin.y / info.resolution), round((4 - origin.x) / info.resolution)
        costs = grid.data.reshape(info.height, info.width)
        return costs[left - 2 : left + 3, near - 4 : near + 5].max()

    assert worst(grids[3]) == 100
    assert 0 <= worst(grids[-1]) < 100
