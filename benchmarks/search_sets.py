"""A data set in memory under one search method, for the search benchmarks."""

import numpy as np

from benchmarks.common import DATA
from cbir_nav.files import cache_folder
from cbir_nav.retrieval.describing import DECODED_SIDE
from cbir_nav.retrieval.indexing import build_index
from cbir_nav.retrieval.methods import make_method
from cbir_nav.retrieval.settings import SearchSettings
from cbir_nav.sources.images import read_image, shrink
from cbir_nav.sources.pictures.finding import find_pictures
from cbir_nav.store.index import Index


def read_set(folder):
    """The pictures, and the name of each one's folder."""
    paths = [path for _, path in find_pictures([DATA / folder])]
    images = [read_image(path, max_side=DECODED_SIDE) for path in paths]
    return images, np.array([path.parent.name for path in paths])


def index_path(folder):
    return cache_folder() / "benchmarks" / f"{folder.replace('/', '-')}.index"


def indexed(folder, *methods):
    """A collection for each method, from an index in the cache that is brought up to date."""
    path = index_path(folder)
    build_index(DATA / folder, path, methods)
    images, labels = read_set(folder)
    with Index(path) as index:
        return [Collection(m, images, labels, list(index.descriptions(m))) for m in methods]


class Collection:
    """Keyword arguments of the searches are `SearchSettings`."""

    def __init__(self, name, images, labels, descriptions=None):
        self.name, self.images, self.labels = name, images, labels
        method = self.method()
        self.descriptions = descriptions or [
            method.describe(shrink(image, method.max_side)) for image in images
        ]
        self.tables = method.tabulate(self.descriptions, labels)
        self.rows = np.arange(len(images))

    def method(self, **settings):
        return make_method(self.name, SearchSettings(**settings))

    def distances(self, query, **settings):
        return self.method(**settings).distances(self.tables, query, self.rows)

    def from_image(self, image, **settings):
        method = self.method(**settings)
        return self.distances(method.query(shrink(image, method.max_side)), **settings)

    def from_own(self, row, **settings):
        """As `from_image` for a picture of the set, without running a network on it again."""
        if self.name == "place":
            return self.distances(self.descriptions[row], **settings)
        return self.from_image(self.images[row], **settings)

    def from_marks(self, liked, disliked):
        method = self.method()
        marks = [
            [method.query_from(self.descriptions[row]) for row in m] for m in (liked, disliked)
        ]
        return method.refine(self.tables, *marks, self.rows)

    def best(self, distances, without=(), count=20):
        order = np.argsort(distances, kind="stable")
        return order[~np.isin(order, list(without))][:count]

    def precision(self, distances, query, without):
        return np.mean(self.labels[self.best(distances, without)] == self.labels[query])
