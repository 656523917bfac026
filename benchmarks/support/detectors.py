"""Small ONNX detectors in each style of output. They find the one magenta block in a picture."""

import numpy as np
from onnx import helper

from cbir_nav.networks.graph import IMAGENET_MEAN_RGB, IMAGENET_STD_RGB, Graph

MAGENTA = (230, 20, 255)
STYLES = ("yolov5", "yolov8", "yolov10", "detr", "rt-detr", "rf-detr")
_WIDTH, _HEIGHT = 160, 128


def save_detector(path, style="yolov8", classes=80, chosen=0, names=None):
    graph = Graph({})
    rgb = graph.input("images", [1, 3, _HEIGHT, _WIDTH])
    if style in ("detr", "rf-detr"):
        rgb = graph.op("Mul", rgb, np.reshape(IMAGENET_STD_RGB, (3, 1, 1)))
        rgb = graph.op("Add", rgb, np.reshape(IMAGENET_MEAN_RGB, (3, 1, 1)))
    box, score = _block(graph, rgb)
    shares = graph.op("Mul", score, np.eye(classes + (style == "detr"))[chosen])
    if style.endswith("detr"):
        nothing = 5.0 * (np.arange(classes + (style == "detr")) == classes)
        outputs = {
            "logits": graph.op("Add", graph.op("Mul", shares, 20.0), nothing - 10),
            "boxes": graph.op("Div", box, np.tile([float(_WIDTH), _HEIGHT], 2)),
        }
        outputs = dict(reversed(outputs.items())) if style == "rf-detr" else outputs
    elif style == "yolov10":
        corners = graph.op("MatMul", box, np.kron([[1, 1], [-0.5, 0.5]], np.eye(2)))
        row = graph.op("Concat", corners, score, np.full((1, 1, 1), float(chosen)), axis=2)
        outputs = {"rows": row}
    else:
        row = graph.op("Concat", box, *[score] * (style == "yolov5"), shares, axis=2)
        rows = graph.op("Tile", row, [1, 1260, 1])  # Every anchor answers, for suppression to thin.
        outputs = {
            "rows": graph.op("Transpose", rows, perm=[0, 2, 1]) if style == "yolov8" else rows
        }
    model = graph.model(**outputs)
    if names:
        helper.set_model_props(model, {"names": str(dict(enumerate(names)))})
    path.write_bytes(model.SerializeToString())
    return str(path)


def _block(graph, rgb):
    """Its centre and size (1, 1, 4) from the moments of its pixels, and 1 if it is there."""
    tint = graph.op("Conv", rgb, np.reshape([1.2, -2, 0.8], (1, 3, 1, 1)), np.array([-1.2]))
    mask = graph.op("Reshape", graph.op("Sign", graph.op("Relu", tint)), [1, 1, -1])
    area = graph.op("ReduceSum", mask, [2])
    mask = graph.op("Div", mask, graph.op("Max", area, 1.0))
    places = np.mgrid[:_HEIGHT, :_WIDTH][::-1].reshape(2, -1).T + 0.5
    centre = graph.op("MatMul", mask, places)
    spread = graph.op("Sub", graph.op("MatMul", mask, places**2), graph.op("Mul", centre, centre))
    size = graph.op("Sqrt", graph.op("Mul", graph.op("Abs", spread), 12.0))
    return graph.op("Concat", centre, size, axis=2), graph.op("Sign", area)
