"""The peers: OpenCV's ORB recipe, alone and with optical flow, and COLMAP.

Each maps from known poses, is given the same GPS fix as we are, and returns a position or None.
"""

import functools
import math
import time
from typing import NamedTuple

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping import colmap

_NEIGHBOURS = 4
_FEWEST = 8  # Inliers. The peers are not asked to refuse a wrong pose, so this is low.


class Recipe(NamedTuple):
    """The settings of the ORB peer, which `localization_sweep` chooses."""

    features: int = 1000
    levels: int = 8
    scale: float = 1.0
    """Of the picture. One half is decoded at that size."""
    candidates: int = 5
    enough: float = math.inf
    """No further candidate is matched once a pose has this many inliers."""
    level_step: float = 1.2
    fast_threshold: int = 20
    harris: bool = True
    mapped: int = 1
    """The map's pictures get this many times the features."""
    inlier_px: float = 3.0
    keyframes: int = 0
    """The most frames from one keyframe to the next. With 0, a sequence's frames are cold."""
    window: int = 15
    tracks: int = 150
    kept: float = 0.5
    """A keyframe is also made when fewer than this share of the tracks is left."""

    def __str__(self):
        changed = self._asdict().items()
        return ", ".join(f"{k}={v}" for k, v in changed if v != self._field_defaults[k])


class _Database:
    """The keypoints of each picture that have a 3D point. Each is worked out when first needed."""

    def __init__(self, pictures, frame, camera, features, match):
        self._camera, self._match = camera, match
        self._poses = [frame.to_local_pose(picture.pose) for picture in pictures]
        self._places = np.array([pose.translation for pose in self._poses])
        self._features = functools.cache(lambda index: features(pictures[index]))
        self.entry = functools.cache(self._entry)
        self.spent_s = 0.0
        """The processor time that has gone into mapping."""

    def nearest(self, position, count):
        return np.argsort(np.linalg.norm((self._places - position)[:, :2], axis=1))[:count].tolist()

    def complete(self):
        for index in range(len(self._poses)):
            self.entry(index)

    def _entry(self, index):
        """Descriptors and their points. The widest base that gives a point is written last."""
        start = time.process_time()
        (pixels, descriptors), pose = self._features(index), self._poses[index]
        points = np.full((len(pixels), 3), np.nan)
        for other in self.nearest(pose.translation, 1 + _NEIGHBOURS)[1:]:
            other_pixels, other_descriptors = self._features(other)
            own, its = self._match(descriptors, other_descriptors)
            if len(own):
                seen = pixels[own], other_pixels[its]
                found, good = self._triangulate((pose, self._poses[other]), seen)
                points[own[good]] = found[good]
        known = np.isfinite(points[:, 0])
        self.spent_s += time.process_time() - start
        return descriptors[known], points[known]

    def _triangulate(self, poses, pixels):
        views = [pose.inverse() for pose in poses]
        matrices = [self._camera.matrix @ np.c_[v.rotation, v.translation] for v in views]
        found = cv2.triangulatePoints(*matrices, *(seen.T.astype(float) for seen in pixels))
        found = (found[:3] / found[3]).T
        good = np.ones(len(found), bool)
        for view, seen in zip(views, pixels, strict=True):
            good &= np.linalg.norm(self._camera.project(view.apply(found)) - seen, axis=1) < 2
        first, second = (found - pose.translation for pose in poses)
        sines = np.linalg.norm(np.cross(first, second), axis=1)
        return found, good & (np.arctan2(sines, (first * second).sum(1)) > np.radians(1.5))


class _Solved(NamedTuple):
    camera_from_map: Pose
    pixels: np.ndarray
    points: np.ndarray

    @property
    def position(self):
        return self.camera_from_map.inverse().translation


class OrbRecipe:
    """ORB, the ratio test, PnP by USAC and a refinement. `follow` adds Lucas-Kanade flow."""

    def __init__(self, pictures, frame, recipe, database=None):
        self._pictures, self._frame, self._recipe = pictures, frame, recipe
        size = (math.ceil(recipe.scale * side) for side in pictures[0].camera.size)
        self._camera = pictures[0].camera.resized(*size)
        self._matrix, self._orb = self._camera.matrix, self._detector(recipe.features)
        self._usac = cv2.UsacParams()
        self._usac.threshold, self._usac.maxIterations = recipe.inlier_px, 1000
        self._usac.final_polisher = cv2.NONE_POLISHER  # The refinement follows.
        mapper = self._detector(recipe.mapped * recipe.features)
        self.database = database or _Database(
            pictures, frame, self._camera, lambda p: _orb(mapper, self._read(p)), _ratio_test
        )
        self._grey = self._last = self._stamp = self._elapsed_s = None
        self._motion, self._age, self._matched = Pose(), 0, 0

    def anew(self):
        """The same peer and map, before any frame."""
        return OrbRecipe(self._pictures, self._frame, self._recipe, self.database)

    def locate(self, picture):
        found = self._keyframe(self._read(picture), self._frame.to_local(picture.gps.point))
        return found and found.position

    def follow(self, picture):
        """Flow from the last frame, or a keyframe that is looked for where the last frame was."""
        if not self._recipe.keyframes:
            return self.locate(picture)
        grey, last, recipe, found = self._read(picture), self._last, self._recipe, None
        elapsed_s = picture.stamp - self._stamp if last and picture.stamp else 0.0
        if elapsed_s and self._elapsed_s:
            self._motion = self._motion.scaled(elapsed_s / self._elapsed_s)
        self._stamp, self._elapsed_s, self._age = picture.stamp, elapsed_s, self._age + 1
        if last and self._age < recipe.keyframes:
            found = self._flow(grey, last)
        if not found or len(found.points) < max(recipe.kept * self._matched, 2 * _FEWEST):
            near = gps = self._frame.to_local(picture.gps.point)
            if last:
                expected = found.camera_from_map if found else self._motion @ last.camera_from_map
                near = expected.inverse().translation
            is_astray = math.dist(near[:2], gps[:2]) > 3 * picture.gps.sigma_m
            if matched := self._keyframe(grey, gps if is_astray else near):
                kept = np.linspace(0, len(matched.points) - 1, recipe.tracks).astype(int)
                kept = np.unique(kept)
                found = matched._replace(pixels=matched.pixels[kept], points=matched.points[kept])
                self._age, self._matched = 0, len(kept)
        moved = found and last
        self._motion = found.camera_from_map @ last.camera_from_map.inverse() if moved else Pose()
        self._grey, self._last = grey, found
        return found and found.position

    def _detector(self, features):
        recipe = self._recipe
        return cv2.ORB_create(
            features,
            recipe.level_step,
            recipe.levels,
            scoreType=cv2.ORB_HARRIS_SCORE if recipe.harris else cv2.ORB_FAST_SCORE,
            fastThreshold=recipe.fast_threshold,
        )

    def _read(self, picture):
        halved = self._recipe.scale <= 0.5
        flags = cv2.IMREAD_REDUCED_GRAYSCALE_2 if halved else cv2.IMREAD_GRAYSCALE
        grey = cv2.imread(str(picture.path), flags)
        size = self._camera.size
        return grey if grey.shape[::-1] == size else cv2.resize(grey, size)

    def _keyframe(self, grey, near):
        (own, descriptors), recipe = _orb(self._orb, grey), self._recipe
        candidates = self.database.nearest(near, recipe.candidates)
        pixels, points, found = own[:0], np.empty((0, 3)), None
        for index in candidates:
            known_descriptors, known = self.database.entry(index)
            first, second = _ratio_test(descriptors, known_descriptors)
            pixels, points = np.vstack([pixels, own[first]]), np.vstack([points, known[second]])
            if len(points) >= recipe.enough or index == candidates[-1]:
                found = self._solve(pixels, points)
                if found and len(found.points) >= recipe.enough:
                    break
        return found

    def _flow(self, grey, last):
        guess = self._camera.project((self._motion @ last.camera_from_map).apply(last.points))
        inside = self._camera.contains(guess)
        if inside.sum() < _FEWEST:
            return None
        pixels, found, _ = cv2.calcOpticalFlowPyrLK(
            self._grey,
            grey,
            last.pixels[inside],
            guess[inside].astype(np.float32),
            winSize=(self._recipe.window,) * 2,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        found = found[:, 0] == 1
        return self._solve(pixels[found], last.points[inside][found])

    def _solve(self, pixels, points):
        if len(points) < _FEWEST:
            return None
        found, _, turn, shift, inliers = cv2.solvePnPRansac(
            points, pixels, self._matrix, None, params=self._usac
        )
        if not found or inliers is None or len(inliers) < _FEWEST:
            return None
        pixels, points = pixels[inliers.ravel()], points[inliers.ravel()]
        turn, shift = cv2.solvePnPRefineLM(points, pixels, self._matrix, None, turn, shift)
        return _Solved(Pose.from_rotation_vector(turn, shift), pixels, points)


def _orb(detector, grey):
    keypoints, descriptors = detector.detectAndCompute(grey, None)
    if not keypoints:
        return np.empty((0, 2), np.float32), np.empty((0, 32), np.uint8)
    return cv2.KeyPoint_convert(keypoints), descriptors


def _ratio_test(first, second):
    """Indices into each. `batchDistance` is `BFMatcher` without a Python object for each match."""
    if not len(first) or len(second) < 2:
        return np.empty((2, 0), int)
    distances, nearest = cv2.batchDistance(first, second, -1, normType=cv2.NORM_HAMMING, K=2)
    kept = np.flatnonzero(distances[:, 0] < 0.8 * distances[:, 1])
    return kept, nearest[kept, 0]


class Colmap:
    """COLMAP's SIFT and pose estimator, on the five pictures nearest the fix."""

    def __init__(self, pictures, frame):
        pycolmap = colmap.library()
        self._sift = pycolmap.FeatureExtractor.create(
            pycolmap.FeatureExtractionOptions(num_threads=1), pycolmap.Device.cpu
        )
        self.frame, self._camera = frame, pictures[0].camera
        self._database = _Database(pictures, frame, self._camera, self._features, self._match)
        self._database.complete()

    def __call__(self, picture):
        (own, descriptors), pixels, points = self._features(picture), [], []
        for index in self._database.nearest(self.frame.to_local(picture.gps.point), 5):
            known_descriptors, known = self._database.entry(index)
            first, second = self._match(descriptors, known_descriptors)
            pixels.append(own[first])
            points.append(known[second])
        found = colmap.library().estimate_and_refine_absolute_pose(
            np.concatenate(pixels) + 0.5,
            np.concatenate(points),
            colmap.to_colmap(self._camera),
            {"ransac": {"max_error": 4}},
        )
        return found and colmap.from_rigid(found["cam_from_world"]).inverse().translation

    def _features(self, picture):
        grey = cv2.imread(str(picture.path), cv2.IMREAD_GRAYSCALE)
        keypoints, descriptors = self._sift.extract_from_uint8_array(grey)
        pixels = colmap.library().keypoints_to_matrix(keypoints)[:, :2].astype(float) - 0.5
        return pixels, descriptors.data.astype(np.float32) / 512

    @staticmethod
    def _match(first, second):
        """COLMAP's ratio test as one matrix product, which is faster than its own."""
        cosines, rows = first @ second.T, np.arange(len(first))
        nearest = cosines.argmax(1)
        best, cosines[rows, nearest] = cosines[rows, nearest], 0
        angle, next_angle = np.arccos(np.minimum([best, cosines.max(1)], 1))
        kept = (angle < 0.8 * next_angle) & (angle < 0.7)
        return rows[kept], nearest[kept]
