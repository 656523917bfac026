"""The ChArUco board: its picture, and its corners in a photo of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.outputs import Kind, writing
from cbir_nav.sources.frame import Frame

SQUARES = 10, 7

_SQUARE_PX, _MARGIN_PX = 220, 110
_FEWEST_CORNERS = 12
_SHORTEST_GAP_S = 0.15
_NEW_VIEW = 0.03  # Of the picture's longer side: how far the corners must have moved.


@dataclass(frozen=True, eq=False)
class BoardView:
    """The corners that one picture shows: their numbers (n), and pixels (n, 2)."""

    ids: np.ndarray
    pixels: np.ndarray
    size: tuple[int, int]

    @property
    def points(self) -> np.ndarray:
        """On the board, in squares (n, 3)."""
        return _board().getChessboardCorners()[self.ids]

    def repeats(self, other: "BoardView") -> bool:
        """Whether the board stands as in the other view, which then adds no evidence."""
        _, mine, theirs = np.intersect1d(self.ids, other.ids, return_indices=True)
        moves = np.linalg.norm(self.pixels[mine] - other.pixels[theirs], axis=1)
        return bool(len(moves) and moves.max() < _NEW_VIEW * max(self.size))


def board_picture() -> np.ndarray:
    """Grey, in about the shape of A4 and Letter. Any scale will do."""
    size = [count * _SQUARE_PX + 2 * _MARGIN_PX for count in SQUARES]
    return _board().generateImage(size, marginSize=_MARGIN_PX)


def write_board(path: Path) -> None:
    if path.suffix.lower() != ".png":
        raise CbirNavError(f"the board is a PNG picture, so {path} must end in .png")
    png = cv2.imencode(".png", board_picture())[1].tobytes()
    with writing(
        path, Kind("board", lambda old: old.read_bytes() == png, editable=False)
    ) as scratch:
        scratch.write_bytes(png)


def find_views(frames: Iterable[Frame], *, timed: bool) -> list[BoardView]:
    """Each different view of the board. Of `timed` frames, a few a second are looked at."""
    detector, views = cv2.aruco.CharucoDetector(_board()), list[BoardView]()
    last = -np.inf
    for frame in frames:
        if timed and frame.stamp is not None:
            if abs(frame.stamp - last) < _SHORTEST_GAP_S:
                continue
            last = frame.stamp
        corners, ids, _, _ = detector.detectBoard(frame.grey)
        if ids is None or len(ids) < _FEWEST_CORNERS:
            continue
        view = BoardView(ids.ravel(), corners.reshape(-1, 2), frame.size)
        spans_a_plane = np.ptp(view.points[:, :2], axis=0).min() >= 2
        if spans_a_plane and not any(map(view.repeats, views)):
            views.append(view)
    return views


def _board() -> Any:
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    return cv2.aruco.CharucoBoard(SQUARES, 1.0, 0.7, markers)
