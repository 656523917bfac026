"""The peers: the OpenCV ORB recipe and COLMAP. Each maps from known poses, and gives positions."""

import cv2
import numpy as np

from cbir_nav.mapping import colmap

_NEAREST = 5


class _Peer:
    """Keypoints of the five pictures nearest the GPS fix that have a 3D point, and a PnP solver."""

    def __init__(self, pictures, frame):
        self.frame, self._camera = frame, pictures[0].camera
        poses = [frame.to_local_pose(picture.pose) for picture in pictures]
        self._places = np.array([pose.translation for pose in poses])
        features = [self._features(picture) for picture in pictures]
        self._database = []
        for own, pose in zip(features, poses, strict=True):
            points = np.full((len(own[0]), 3), np.nan)
            for other in self._nearest(pose.translation)[1:]:  # The widest base is written last.
                pairs = self._match(own, features[other])
                pixels = own[0][pairs[:, 0]], features[other][0][pairs[:, 1]]
                found, good = self._triangulate((pose, poses[other]), pixels)
                points[pairs[good, 0]] = found[good]
            known = np.isfinite(points[:, 0])
            self._database.append(((own[0][known], own[1][known]), points[known]))

    def __call__(self, picture):
        own, pixels, points = self._features(picture), [], []
        for index in self._nearest(self.frame.to_local(picture.gps.point)):
            features, known = self._database[index]
            pairs = self._match(own, features)
            pixels.append(own[0][pairs[:, 0]])
            points.append(known[pairs[:, 1]])
        pixels, points = np.concatenate(pixels), np.concatenate(points)
        return self._position(pixels, points) if len(points) >= 6 else None

    def _nearest(self, position):
        return np.argsort(np.linalg.norm((self._places - position)[:, :2], axis=1))[:_NEAREST]

    def _triangulate(self, poses, pixels):
        if not len(pixels[0]):
            return np.empty((0, 3)), np.empty(0, bool)
        views = [pose.inverse() for pose in poses]
        matrices = [self._camera.matrix @ np.c_[v.rotation, v.translation] for v in views]
        found = cv2.triangulatePoints(*matrices, pixels[0].T, pixels[1].T)
        found = (found[:3] / found[3]).T
        good = np.ones(len(found), bool)
        for view, seen in zip(views, pixels, strict=True):
            good &= np.linalg.norm(self._camera.project(view.apply(found)) - seen, axis=1) < 2
        first, second = (found - pose.translation for pose in poses)
        sines = np.linalg.norm(np.cross(first, second), axis=1)
        return found, good & (np.arctan2(sines, (first * second).sum(1)) > np.radians(1.5))


class OrbRecipe(_Peer):
    """2,000 ORB, the ratio test and `solvePnPRansac`."""

    _orb, _matcher = cv2.ORB_create(2000), cv2.BFMatcher(cv2.NORM_HAMMING)

    def _features(self, picture):
        grey = cv2.imread(str(picture.path), cv2.IMREAD_GRAYSCALE)
        keypoints, descriptors = self._orb.detectAndCompute(grey, None)
        return cv2.KeyPoint_convert(keypoints).astype(float), descriptors

    def _match(self, first, second):
        nearest = self._matcher.knnMatch(first[1], second[1], k=2) if len(second[0]) > 1 else []
        pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.8 * b.distance]
        return np.array(pairs, int).reshape(-1, 2)

    def _position(self, pixels, points):
        found, turn, shift, _ = cv2.solvePnPRansac(
            points, pixels, self._camera.matrix, None, reprojectionError=4, iterationsCount=500
        )
        return (-cv2.Rodrigues(turn)[0].T @ shift).ravel() if found else None


class Colmap(_Peer):
    """COLMAP's SIFT and pose estimator. Its ratio test is one matrix product, which is faster."""

    def __init__(self, pictures, frame):
        pycolmap = colmap.library()
        self._sift = pycolmap.FeatureExtractor.create(
            pycolmap.FeatureExtractionOptions(num_threads=1), pycolmap.Device.cpu
        )
        super().__init__(pictures, frame)

    def _features(self, picture):
        grey = cv2.imread(str(picture.path), cv2.IMREAD_GRAYSCALE)
        keypoints, descriptors = self._sift.extract_from_uint8_array(grey)
        pixels = colmap.library().keypoints_to_matrix(keypoints)[:, :2].astype(float) - 0.5
        return pixels, descriptors.data.astype(np.float32) / 512

    def _match(self, first, second):
        cosines, rows = first[1] @ second[1].T, np.arange(len(first[1]))
        nearest = cosines.argmax(1)
        best, cosines[rows, nearest] = cosines[rows, nearest], 0
        angle, next_angle = np.arccos(np.minimum([best, cosines.max(1)], 1))
        return np.column_stack([rows, nearest])[(angle < 0.8 * next_angle) & (angle < 0.7)]

    def _position(self, pixels, points):
        found = colmap.library().estimate_and_refine_absolute_pose(
            pixels + 0.5, points, colmap.to_colmap(self._camera), {"ransac": {"max_error": 4}}
        )
        return found and colmap.from_rigid(found["cam_from_world"]).inverse().translation
