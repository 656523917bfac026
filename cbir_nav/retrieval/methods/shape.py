"""Photobook's shapes: the strain energy that bends the query into each silhouette.

The query is an elastic body with a node at each point of its outline. The modes of its
finite-element model say what each way of moving the nodes costs.
"""

from collections.abc import Sequence

import numpy as np

from cbir_nav.features.alignment import POINTS, align
from cbir_nav.retrieval.methods.base import Method, Tables
from cbir_nav.retrieval.methods.outlines import VIEW, figure_in, records, signals_of, view_of
from cbir_nav.retrieval.scans import nearest, spread, squared_distances

MODES = 80
"""The higher ones only wrinkle the outline, as noise does."""
_RIGID_MODES = 3
_SHORTLIST = 300
_BODY = np.dtype([("view", VIEW), ("nodes", "<c8", POINTS)])


class Shape(Method):
    max_side = 1024

    def describe(self, image: np.ndarray) -> np.ndarray:
        figure = figure_in(image)
        nodes = figure.outline[:: len(figure.outline) // POINTS] @ [1, 1j]
        return np.array([(view_of(figure), nodes - nodes.mean())], _BODY).view(np.int8)

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        heads = (description.view(_BODY)[0]["view"]["descriptor"] for description in descriptions)
        vectors = np.fromiter(heads, VIEW["descriptor"], len(descriptions))
        return {"vectors": vectors, "descriptions": descriptions}

    def distances(self, tables: Tables, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        own = query.view(_BODY)[0]
        descriptor = own["view"]["descriptor"].astype(np.float32)
        rough = squared_distances(tables["vectors"], descriptor, rows)
        kept = nearest(rough, self.shortlist_size(_SHORTLIST))
        stiffnesses, modes = vibration_modes(own["nodes"])
        energies = [
            (_displacements(own, records(tables, batch, _BODY)) @ modes) ** 2 @ stiffnesses
            for batch in np.split(rows[kept], range(_SHORTLIST, len(kept), _SHORTLIST))
        ]
        return spread(np.concatenate(energies), kept, len(rows))


def vibration_modes(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared frequencies and the (2n, MODES) modes of a body on n complex nodes.

    Every pair of nodes is joined by a bar, the stiffer the shorter: unlike a mesh of triangles,
    that has no slivers. Even spacing gives all nodes one mass, so K φ = ω² M φ needs only K.
    """
    bars = nodes[:, None] - nodes
    along = np.stack([bars.real, bars.imag], axis=2) / (np.abs(bars)[..., None] + 1e-9)
    blocks = -np.einsum("ij,ija,ijb->iajb", (np.abs(bars) + 0.2) ** -4, along, along)
    each = np.arange(len(nodes))
    blocks[each, :, each] = -blocks.sum(axis=2)
    squares, modes = np.linalg.eigh(blocks.reshape(2 * len(nodes), -1))
    low = slice(_RIGID_MODES, _RIGID_MODES + MODES)
    return np.maximum(squares[low] / squares.mean(), 0), modes[:, low]


def _displacements(own: np.void, others: np.ndarray) -> np.ndarray:
    """How x and y of each node must move, once the other is turned, mirrored and sized to fit."""
    partners = align(signals_of(own["view"]), signals_of(others["view"]))[1]
    targets = np.take_along_axis(others["nodes"], partners, axis=1)
    targets -= targets.mean(axis=1, keepdims=True)
    mirrored = np.abs(targets @ own["nodes"]) > np.abs(targets.conj() @ own["nodes"])
    targets[mirrored] = targets[mirrored].conj()
    turns = np.exp(1j * np.angle(targets.conj() @ own["nodes"]))
    sizes = np.linalg.norm(own["nodes"]) / (np.linalg.norm(targets, axis=1) + 1e-9)
    return (targets * (turns * sizes)[:, None] - own["nodes"]).astype(np.complex64).view(np.float32)
