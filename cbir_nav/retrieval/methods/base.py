"""What every search method provides."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from cbir_nav.retrieval.settings import SearchSettings

Tables = Mapping[str, Any]
"""What a method searches: named numeric arrays, kept in the index and not to be changed.

One entry may be the very `descriptions` that `tabulate` was given. They then stay on disk.
"""


class Method(ABC):
    """A way to compare pictures. It is made anew for each search, so it holds no heavy state.

    Indexing calls `describe` once a picture and `tabulate` whenever the set of pictures has
    changed. A search calls `query` and then `distances`, or `refine` if pictures are marked.
    """

    version: ClassVar[int] = 1
    """Raised when descriptions or tables change meaning, so that older ones are made again."""

    max_side: ClassVar[int] = 512
    """Larger pictures are shrunk to this many pixels before the method sees them."""
    identifies: ClassVar[bool] = False
    """Whether it has an `identify`, so that None from that means that the thing is unknown."""

    def __init__(self, settings: SearchSettings | None = None) -> None:
        self.settings = settings or SearchSettings()

    @abstractmethod
    def describe(self, image: np.ndarray) -> np.ndarray:
        """What to keep of one BGR picture, of any size and content: one array of any shape."""

    @abstractmethod
    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        """Learn from the whole collection. `labels` are the pictures' folders, or empty.

        There is at least one description. They are read from disk as they are asked for.
        """

    def query(self, image: np.ndarray) -> Any:
        """What `distances` needs of a BGR picture."""
        return self.query_from(self.describe(image))

    def query_from(self, description: np.ndarray) -> Any:
        """What `distances` needs of a picture that is in the index."""
        return description

    @abstractmethod
    def distances(self, tables: Tables, query: Any, rows: np.ndarray) -> np.ndarray:
        """The distance, zero or more, to each picture in `rows` (ascending, never empty).

        A method that shortlists keeps at least `settings.top` and gives the others infinity.
        """

    def refine(
        self, tables: Tables, liked: Sequence[Any], disliked: Sequence[Any], rows: np.ndarray
    ) -> np.ndarray:
        """Distances for several queries: near the liked ones, and nearer them than the disliked."""
        near = np.array([self.distances(tables, query, rows) for query in liked])
        found = np.isfinite(near)
        near = np.where(found, near, near.max(axis=1, where=found, initial=0, keepdims=True))
        # The mean finds what the examples share; the least lets them be of several kinds.
        distances = np.where(found.any(axis=0), (near.mean(axis=0) + near.min(axis=0)) / 2, np.inf)
        far = [self.distances(tables, query, rows) for query in disliked]
        return push_away(distances, near.min(axis=0), far)

    def identify(self, tables: Tables, query: Any, rows: np.ndarray) -> int | None:
        """The row of a picture of the very thing that the query shows, if the method can tell."""
        return None

    def shortlist_size(self, usual: int) -> int:
        """How many candidates to keep at the accuracy asked for, if `usual` at medium."""
        size = {"low": usual // 4, "medium": usual, "exact": sys.maxsize}[self.settings.accuracy]
        return max(size, self.settings.top)


def push_away(distances: np.ndarray, nearest: np.ndarray, far: Sequence[np.ndarray]) -> np.ndarray:
    """Lengthen the distances of pictures that are nearer a disliked one than any liked one."""
    if not far:
        return distances
    return distances * np.maximum(1, nearest / np.maximum(np.min(far, axis=0), 1e-9))


def stack(descriptions: Sequence[np.ndarray]) -> np.ndarray:
    """Descriptions of one shape as one array, without holding them all twice."""
    first = descriptions[0]
    return np.fromiter(descriptions, (first.dtype, first.shape), len(descriptions))
