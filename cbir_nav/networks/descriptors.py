"""Our own dense descriptor, which knows a spot again in other light and from another side.

A keypoint that is found by day is seldom found by night. So every cell of a picture is described,
and a known spot is looked for in all of them (sparse-to-dense matching: Germain et al., 2019).
"""

import math
from pathlib import Path

import cv2
import numpy as np

from cbir_nav.networks.runtime import Network
from cbir_nav.sources.pictures.resizing import resized

MODEL = Path(__file__).parent / "data" / "descriptors.onnx"

STRIDE, WIDTH = 4, 48
"""Each cell of this many pixels a side has a unit vector of this length."""
SHARPNESS = 20.0
"""Times a cosine, it gives the logit of two descriptors showing the same spot."""
PIXELS = 448 * 256

_MULTIPLE = 16
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 12)
_SURROUND_PX, _LEAST_CONTRAST = 21, 0.06


class DenseDescriptor:
    def __init__(self, path: Path = MODEL) -> None:
        self._network = Network(path, threads=1)

    def describe(self, grey: np.ndarray, zoom: float = 1.0) -> np.ndarray:
        """Unit vectors (rows, columns, `WIDTH`) for even cells that cover the whole picture.

        The picture is first given about `PIXELS` pixels, and then `zoom` times that size.
        """
        scale = zoom * math.sqrt(PIXELS / grey.size) / _MULTIPLE
        width, height = (_MULTIPLE * max(round(side * scale), 2) for side in grey.shape[::-1])
        return self._network.run(local_contrast(resized(grey, (width, height))))[0]


def local_contrast(grey: np.ndarray) -> np.ndarray:
    """As the network takes a picture: with the light of each neighbourhood taken out, as BGR."""
    logarithms, window = cv2.LUT(grey, _LOGARITHMS), (_SURROUND_PX, _SURROUND_PX)
    detail = logarithms - cv2.blur(logarithms, window)
    detail /= cv2.blur(np.abs(detail), window) + _LEAST_CONTRAST
    return cv2.cvtColor(
        cv2.addWeighted(detail, 60, detail, 0, 120, dtype=cv2.CV_8U), cv2.COLOR_GRAY2BGR
    )
