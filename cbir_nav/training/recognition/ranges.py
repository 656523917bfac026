"""Measuring the range of each result in DETR's backbone, for its 8-bit form."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cbir_nav.networks import detr
from cbir_nav.networks.graph import Graph
from cbir_nav.networks.resnet import Resnet
from cbir_nav.networks.runtime import Network
from cbir_nav.outputs import Kind, check_output, writing
from cbir_nav.progress import track
from cbir_nav.sources.images import read_image
from cbir_nav.sources.pictures.resizing import resized

CLIPPED_SHARE = 1e-5
"""Giving up the rarest values buys finer steps for all the others."""


def measure_ranges(pictures: Sequence[Path], out: Path) -> None:
    """Write each result's least and greatest value over these pictures as JSON."""
    is_shipped = out.resolve() == detr.RANGES.resolve()  # Version control keeps the old one.
    kind = Kind("table of ranges", lambda _: is_shipped, editable=not is_shipped)
    check_output(out, kind)
    graph = Graph(detr.SOURCE.weights())
    backbone = Resnet(graph, detr.BACKBONE)
    backbone.features(graph.imagenet_input())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "backbone.onnx"
        outputs = {f"result.{name}": x for name, x in backbone.results.items()}
        path.write_bytes(graph.model(**outputs).SerializeToString())
        network = Network(path)
    extremes = []
    for picture in track(pictures, "Measuring ranges"):
        image = read_image(picture)
        image = resized(image, detr.input_size(image.shape[1], image.shape[0], 288))
        shares = (CLIPPED_SHARE, 1 - CLIPPED_SHARE)
        extremes.append([np.quantile(result, shares) for result in network.run(image)])
    lows, highs = np.transpose(extremes)
    spans = np.stack([np.quantile(lows, 0.1, axis=1), np.quantile(highs, 0.9, axis=1)], 1)
    ranges = dict(zip(backbone.results, spans.astype(float).round(4).tolist(), strict=True))
    with writing(out, kind) as scratch:
        scratch.write_text(json.dumps(ranges).replace("], ", "],\n ") + "\n")
