"""What the searches for silhouettes share: a picture's figure, kept in 8 bits, and a shortlist."""

from collections.abc import Sequence

import numpy as np

from cbir_nav.features.alignment import POINTS
from cbir_nav.features.shape_descriptors import (
    DESCRIPTOR_SIZE,
    SIGNALS,
    describe_figure,
    point_signals,
)
from cbir_nav.features.silhouettes import Figure, to_figure, to_mask
from cbir_nav.retrieval.methods.base import Tables

UNIT = 60
"""The scale by which values are stored in 8 bits."""

VIEW = np.dtype([("descriptor", "i1", DESCRIPTOR_SIZE), ("signals", "i1", (SIGNALS, POINTS))])


def figure_in(image: np.ndarray) -> Figure:
    """The silhouette in a picture of two tones. A blank picture is its own rectangle."""
    mask = to_mask(image)
    return to_figure(mask if mask.any() else ~mask)


def view_of(figure: Figure) -> tuple[np.ndarray, np.ndarray]:
    """A record of `VIEW`."""
    return _in_8_bits(describe_figure(figure)), _in_8_bits(point_signals(figure.outline))


def signals_of(views: np.ndarray) -> np.ndarray:
    """The signals of records of `VIEW`, as `align` takes them."""
    return views["signals"] * np.float32(1 / UNIT)


def records(tables: Tables, rows: Sequence[int] | np.ndarray, kind: np.dtype) -> np.ndarray:
    """Descriptions from disk, as records."""
    return np.concatenate([tables["descriptions"][row] for row in rows]).view(kind)


def _in_8_bits(values: np.ndarray) -> np.ndarray:
    return (UNIT * values).round().clip(-127, 127)
