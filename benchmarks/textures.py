"""The texture segmenter: Outex mosaics, rotated Brodatz patches, CamVid, and its speed."""

import time

import cv2
import numpy as np
from skimage.feature import local_binary_pattern

from benchmarks.brodatz import PATCH_PX, halves, patches
from benchmarks.common import DATA, median_ms, print_table, side_by_side
from cbir_nav.evaluation.segmentation_scores import score
from cbir_nav.scenes.classes import UNLABELLED
from cbir_nav.segmentation.labelled import LabelledFolder, plain_examples
from cbir_nav.segmentation.model import likeliest
from cbir_nav.segmentation.texture_model import train_texture_model
from cbir_nav.sources.images import read_image
from cbir_nav.sources.pictures.finding import find_pictures

CAMVID_STEP = 10


def main():
    outex()
    brodatz()
    camvid()


def labels_of(model, image):
    return likeliest(model.probabilities(image), image.shape[1::-1])


def outex():
    regions = read_image(DATA / "textures" / "outex-regions.png", grey=True)
    truth = np.searchsorted(np.unique(regions), regions).astype(np.uint8)
    names, scribbles = list(map(str, np.unique(truth))), np.full_like(truth, UNLABELLED)
    for k in range(len(names)):
        depth = cv2.distanceTransform(np.pad(truth == k, 1).view(np.uint8), cv2.DIST_L2, 5)
        top, left = np.subtract(np.unravel_index(depth.argmax(), depth.shape), PATCH_PX // 2 + 1)
        scribbles[top : top + PATCH_PX, left : left + PATCH_PX] = k
    shares = []
    for _, path in find_pictures([DATA / "textures" / "outex-mosaics"]):
        mosaic = read_image(path)
        labels = labels_of(train_texture_model([(mosaic, scribbles)], names), mosaic)
        shares.append(np.mean((labels == truth)[scribbles == UNLABELLED]))
    print_table(
        "Outex mosaics, taught from one 64 px patch in the middle of each region",
        ["Pixels right, outside the patches", "Ours"],
        [
            [f"Mean of {len(shares)} mosaics", f"{np.mean(shares):.1%}"],
            ["Worst mosaic", f"{min(shares):.1%}"],
        ],
    )


def brodatz():
    taught, held_out = halves()
    examples = [(image, np.full(image.shape[:2], k, np.uint8)) for k, image in enumerate(taught)]
    model = train_texture_model(examples, list(map(str, range(len(taught)))))
    known, known_labels = patches(taught, 30, turned=False)
    histograms = np.array([lbp(patch) for patch in known])

    def by_lbp(patch):
        own = lbp(patch)
        return known_labels[((histograms - own) ** 2 / (histograms + own + 1e-9)).sum(1).argmin()]

    contenders = {
        "FPFT, Fisher and centroids": lambda p: np.bincount(labels_of(model, p).ravel()).argmax(),
        "Rotation-invariant LBP (scikit-image, three radii, nearest patch)": by_lbp,
    }
    queries, truth = patches(held_out, 30, turned=True, seed=1)
    answers, times_ms = side_by_side(contenders, queries)
    print_table(
        f"{len(taught)} Brodatz textures: taught the left halves upright, "
        f"asked {len(queries)} rotated 64 px patches of the right halves",
        ["Method", "Right", "ms a patch"],
        [
            [
                name,
                f"{np.mean(answers[name] == truth):.1%}",
                f"{np.median(times_ms[name]):.1f}",
            ]
            for name in contenders
        ],
    )


def lbp(patch):
    histograms = []
    for radius in (1, 2, 3):
        codes = local_binary_pattern(patch[..., 0], 8 * radius, radius, "uniform")[3:-3, 3:-3]
        histograms.append(np.bincount(codes.astype(int).ravel(), minlength=8 * radius + 2))
    return np.concatenate(histograms) / codes.size


def camvid():
    taught, held_out = (LabelledFolder(DATA / "camvid" / split) for split in ("train", "val"))
    taught.pairs = taught.pairs[::CAMVID_STEP]
    start = time.process_time()
    model = train_texture_model(*plain_examples([taught]))
    training_s = time.process_time() - start
    confusion = score(model, held_out)
    print_table(
        f"CamVid val, taught from {len(taught)} training pictures",
        ["mIoU", "Pixels right", "Road IoU", "Sidewalk IoU", "Training"],
        [
            [
                f"{confusion.mean_iou:.3f}",
                f"{confusion.accuracy:.1%}",
                *(f"{confusion.iou(name):.3f}" for name in ("road", "sidewalk")),
                f"{training_s:.1f} s",
            ]
        ],
    )
    images, rows = [held_out.read(index)[0] for index in range(8)], []
    for size in (480, 360), (1280, 720), (3840, 2160):
        ms = median_ms(lambda image: labels_of(model, image), (cv2.resize(i, size) for i in images))
        rows.append(["{}×{}".format(*size), f"{1000 / ms:.0f}"])
    print_table(
        "Labels at full size, on one thread",
        ["Picture", "Frames a second"],
        rows,
    )
