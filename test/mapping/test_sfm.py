from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapping.scenes import Scene, route

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.pairs import Pair
from cbir_nav.mapping.sfm.tracks import link_tracks
from cbir_nav.simulation.street import CAMERA

SQUARE = route(*[(24, 90)] * 4, (6, 0))
ZIGZAG = route((12, 90), (12, -90), (12, 0))


def shape_errors(structure, scene):
    found = structure.bundle.centres
    rigid, scale = cv2.estimateAffine3D(found, scene.truth, force_rotation=True)
    return np.linalg.norm(scale * found @ rigid[:, :3].T + rigid[:, 3] - scene.truth, axis=1)


@pytest.mark.parametrize(
    "camera",
    [
        Camera(640, 480, 400, 405, 310, 250, (-0.25, 0.08, 0.001, -0.002)),
        Camera(640, 640, 200, 200, 320, 320, (0.01, -0.002), "fisheye"),
        Camera.panorama(2000, 1000),
    ],
    ids=lambda camera: camera.lens,
)
def test_corners_keep_their_shape_under_every_lens(camera):
    structure = (scene := Scene(ZIGZAG, camera)).recover()
    assert [len(model) for model in structure.models] == [len(ZIGZAG)]
    assert shape_errors(structure, scene).max() < 0.1


def test_a_loop_that_has_drifted_apart_is_closed():
    scene = Scene(SQUARE, pixel_error=12)
    closed = scene.recover()
    scene.pairs = [pair for pair in scene.pairs if pair.second - pair.first < 20]
    opened = scene.recover()
    assert closed.loops
    assert not opened.loops
    gaps = [
        np.linalg.norm(s.bundle.centres[-3] - s.bundle.centres[0])
        / np.linalg.norm(s.bundle.centres[1] - s.bundle.centres[0])
        for s in (closed, opened)
    ]
    assert gaps[0] < 0.02 < 0.2 < gaps[1]


@pytest.mark.parametrize("twin", [15, 33], ids=["further down the street", "on the way back"])
def test_lookalike_pairs_do_not_fold_the_walk(twin):
    """Three pictures in a row each show, in a third of their keypoints, what three others do."""
    scene = Scene(route((40, 180), (30, 0)))
    for first, second in zip(range(2, 5), range(twin, twin + 3), strict=True):
        (pixels, sigmas), own = scene.parts[first], np.arange(0, len(scene.ids[first]), 3)
        copies = len(scene.parts[second][0]) + np.arange(len(own))
        scene.parts[second] = tuple(
            np.concatenate([a, b[own]])
            for a, b in zip(scene.parts[second], (pixels, sigmas), strict=True)
        )
        still = Pose(translation=np.eye(3)[0])
        scene.pairs.append(
            Pair(
                first, second, np.column_stack([own, copies]), np.zeros(len(own), np.float32), still
            )
        )
    structure = scene.recover()
    assert not structure.loops
    assert shape_errors(structure, scene).max() < 0.6


@pytest.mark.parametrize("seed", range(4))
def test_a_turn_on_the_spot_stays_one_walk_and_the_ground_gives_both_sides_their_scale(seed):
    scene = Scene(route((24, 120), (24, 0), radius_m=0.01), seed=seed)
    structure = scene.recover()
    (placed,) = scene.place(structure, None, height_m=1.5).placed
    assert len(placed.pictures) == len(scene.poses)
    assert np.linalg.norm(structure.bundle.centres - scene.truth, axis=1).max() < 1


@pytest.mark.parametrize("stated", [Camera.unknown(640, 480), Camera.pinhole(640, 480, 450)])
def test_turns_show_the_lens_whatever_was_stated(stated):
    true = replace(Camera.pinhole(640, 480, 340), distortion=(-0.08,))
    found = Scene(SQUARE, true).recover(stated).bundle.lenses[0].measured()
    assert found.focal == pytest.approx(340, rel=min(0.03, 2 * found.focal_sigma))
    assert found.coefficients[0] == pytest.approx(-0.08, abs=0.03)


def test_walking_straight_on_leaves_the_focal_length_as_stated_and_in_doubt():
    stated = Camera.pinhole(640, 480, 1.08 * CAMERA.focal, calibrated=False)
    found = Scene(route((60, 0)), pixel_error=3).recover(stated).bundle.lenses[0].measured()
    assert found.focal == pytest.approx(stated.focal, rel=0.005)
    assert (found.calibrated, found.focal_sigma) == (False, pytest.approx(0.05, rel=0.05))


@given(st.integers(0, 10_000))
def test_a_track_never_has_a_picture_twice(seed):
    rng, pictures = np.random.default_rng(seed), np.repeat(np.arange(130), 4)
    ends = np.sort([rng.choice(130, 2, replace=False) for _ in range(400)])
    pairs = [Pair(*pair, rng.integers(4, size=(2, 2)), rng.random(2), Pose()) for pair in ends]
    tracks = link_tracks(pairs, 4 * np.arange(130), pictures)
    assert len(set(zip(tracks, pictures, strict=True))) == len(pictures)
    assert np.bincount(tracks).max() > 5
