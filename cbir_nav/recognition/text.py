"""Reading signs and shop fronts, with rapidocr."""

import threading
from typing import Any

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.recognition.labels import TEXT
from cbir_nav.recognition.result import Detection
from cbir_nav.threads import thread_count

# rapidocr asks for opencv-python-headless, whose files would overwrite those of the contrib build.
_INSTALL = 'pip install ".[text]" && pip install --no-deps rapidocr'
_RIMS = " []|"
"""What the edges of a sign are read as."""
_SIDE = 1600
_LEAST_SHORT_SIDE = 480


class TextReader:
    """Loads its models when it is first asked, and serves one thread at a time."""

    def __init__(self) -> None:
        self._engine: Any = None
        self._lock = threading.Lock()

    def read(self, image: np.ndarray) -> list[Detection]:
        """The lines of text in a BGR picture, from the top down."""
        height, width = image.shape[:2]
        scale = min(_SIDE / max(width, height), 1)
        if scale < 1:
            size = max(round(width * scale), 1), max(round(height * scale), 1)
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        # rapidocr scales the short side up, which would make a thin strip enormous.
        below, beside = (max(_LEAST_SHORT_SIDE - side, 0) for side in image.shape[:2])
        image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT)
        with self._lock:
            self._engine = self._engine or _engine()
            found = self._engine(image)
        lines = []
        for index, text in enumerate(getattr(found, "txts", None) or ()):
            corners = np.clip(found.boxes[index] / scale, 0, (width, height))
            x1, y1, x2, y2 = np.concatenate([corners.min(0), corners.max(0)]).tolist()
            lines.append(
                Detection(TEXT, float(found.scores[index]), (x1, y1, x2, y2), text.strip(_RIMS))
            )
        return [line for line in lines if line.text]


def _engine() -> Any:
    try:
        from rapidocr import RapidOCR
    except ImportError as error:
        raise CbirNavError(
            f"reading text needs rapidocr ({error}); in the cbir_nav folder, run: {_INSTALL}"
        ) from error
    return RapidOCR(
        params={
            "Global.log_level": "error",
            "Global.use_cls": False,  # Frames are upright, and it turns short words over.
            "EngineConfig.onnxruntime.intra_op_num_threads": thread_count(),
        }
    )
