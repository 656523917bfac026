"""Forward compression in which each block also carries its position."""

from cbir_nav.retrieval.methods.vq import Vq


class VqXy(Vq):
    position_weight = 50  # The LUV distance that crossing the whole picture is worth.
