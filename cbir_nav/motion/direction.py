"""A direction in the camera's optical frame, with its uncertainty."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

_UNKNOWN_SIGMA = 1.0  # Radians.


@dataclass(frozen=True, eq=False)
class Direction:
    """A Gaussian over unit vectors."""

    vector: np.ndarray
    """(3,), of length 1."""
    covariance: np.ndarray
    """(3, 3), in radians squared. Only its part at right angles to `vector` has a meaning."""

    @classmethod
    def of(cls, vector: np.ndarray, sigma_deg: float) -> Direction:
        """With the same standard deviation every way."""
        return cls(unit(vector), math.radians(sigma_deg) ** 2 * np.eye(3))

    @classmethod
    def from_information(cls, vector: np.ndarray, information: np.ndarray) -> Direction:
        """From the (3, 3) normal matrix of a least-squares fit, which may be singular."""
        vector = unit(vector)
        across = np.eye(3) - np.outer(vector, vector)
        inverse = np.linalg.inv(across @ information @ across + np.eye(3) / _UNKNOWN_SIGMA**2)
        return cls(vector, across @ inverse @ across + 1e-4 * np.outer(vector, vector))

    def sigma_deg(self, axis: np.ndarray) -> float:
        """The standard deviation towards a unit `axis` (3,)."""
        return math.degrees(math.sqrt(max(axis @ self.covariance @ axis, 0)))

    def widened(self, sigma_deg: float) -> Direction:
        """With an independent error added."""
        return Direction(self.vector, self.covariance + math.radians(sigma_deg) ** 2 * np.eye(3))

    def rotated(self, rotation: np.ndarray) -> Direction:
        return Direction(rotation @ self.vector, rotation @ self.covariance @ rotation.T)

    def sigmas_from(self, other: Direction) -> float:
        """The Mahalanobis distance between two independent estimates."""
        gap = other.vector - self.vector
        return math.sqrt(gap @ np.linalg.solve(self.covariance + other.covariance, gap))

    def fused(self, other: Direction) -> Direction:
        """The Kalman update by an independent estimate."""
        gain = self.covariance @ np.linalg.inv(self.covariance + other.covariance)
        vector = self.vector + gain @ (other.vector - self.vector)
        return Direction(unit(vector), self.covariance - gain @ self.covariance)


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (math.hypot(*vector) + 1e-12)


def angle_deg(a: np.ndarray, b: np.ndarray) -> float:
    """Between two unit vectors (3,)."""
    return math.degrees(math.acos(min(max(a @ b, -1), 1)))
