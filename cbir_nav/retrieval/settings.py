"""The search's settings."""

from dataclasses import dataclass

from cbir_nav.settings import Settings, setting

METHODS = {
    "place": "The same place or kind of scene, by day or night",
    "vq": "Colour and fine texture",
    "vq-xy": "Colours and where they are",
    "vq-regions": "Colours, region by region",
    "building": "Which building is this?",
    "rover": "Colour and orientation, weighted by the pictures you like",
    "sketch": "A painted sketch or a line drawing",
    "appearance": "Aligned views, such as faces",
    "texture": "Periodicity, directionality and randomness",
    "shape": "Silhouettes, by how much they must bend to match",
    "rbrc": "Silhouettes, whichever way they are turned",
}
DEFAULT_METHOD = "place"

SKETCH_SCORINGS = (
    "auto",
    "painting",
    "layout",
    "edges",
    "wavelet",
    "palette",
    "hybrid",
    "naive",
    "average-rank",
    "colour-proportional",
)


@dataclass(frozen=True)
class SearchSettings(Settings):
    """How to rank. None of these changes what an index holds."""

    method: str | None = setting(
        None,
        "What to compare; by default place (sketch for a drawing), or else the index's first",
        choices=tuple(METHODS),
    )
    top: int = setting(10, "How many results to give", low=1)
    accuracy: str = setting(
        "medium",
        "How much of a large index the approximate methods examine",
        choices=("low", "medium", "exact"),
    )
    scoring: str = setting("auto", "How the sketch method scores", choices=SKETCH_SCORINGS)
    keypoints: int | None = setting(
        None, "Size of the building method's signature; by default every keypoint", low=1
    )
