"""Segmentation: accuracy on public sets, speed beside DINOv2, and safety on rendered streets."""

import csv
import statistics
from dataclasses import replace

import cv2
import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from benchmarks.common import DATA, print_table, side_by_side
from benchmarks.segmentation_faults import faults
from benchmarks.segmentation_prior import prior
from benchmarks.segmentation_street import things
from benchmarks.segmentation_tilt import real_tilts, recording, wrong_pitch
from cbir_nav.evaluation.segmentation_scores import score
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.networks.detr import Detr
from cbir_nav.networks.dinov2 import WIDTH, Dinov2
from cbir_nav.scenes.classes import CARRIAGEWAY, GROUND_COSTS, UNLABELLED
from cbir_nav.segmentation.labelled import LabelledFolder, read_labels
from cbir_nav.segmentation.model import likeliest, open_model
from cbir_nav.segmentation.points import PointFolder
from cbir_nav.segmentation.settings import ModelSettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import Street, film, make_walk
from cbir_nav.sources.calibration import read_camera
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import read_image

CROSSWALK_SHARE = 0.1


class DinoLinear:
    """The peer: frozen DINOv2-small at 336x252, under a linear head fitted to CamVid."""

    def __init__(self, folder, every):
        self._dino = Dinov2((336, 252))
        features, labels = [], []
        for image, truth in map(folder.read, range(0, len(folder), every)):
            patches = self._dino.features(image)[1]
            features.append(patches.reshape(-1, WIDTH))
            size = patches.shape[1::-1]
            labels.append(cv2.resize(truth, size, interpolation=cv2.INTER_NEAREST_EXACT).ravel())
        features, labels = np.vstack(features), np.concatenate(labels)
        known = labels != UNLABELLED
        self._head = LogisticRegression(C=0.02, tol=1e-3, max_iter=500).fit(
            features[known], labels[known]
        )
        self.classes = [folder.lines[number] for number in self._head.classes_]

    def probabilities(self, bgr):
        scores = self._dino.features(bgr)[1] @ self._head.coef_.T + self._head.intercept_
        return np.float32(softmax(scores, 2))


def labels_of(model, image):
    return likeliest(model.probabilities(image), image.shape[1::-1])


def called(model, path, names):
    """The mask of the pixels that get one of those classes."""
    return np.isin(model.classes, list(names))[labels_of(model, read_image(path))]


def held_out(folder):
    return sorted((folder / "images").iterdir())[::4]


def people_called_ground(model):
    folder = DATA / "pedestrians"
    hits = [
        called(model, path, GROUND_COSTS)[read_labels(folder / "masks" / f"{path.stem}.png") > 0]
        for path in held_out(folder)
    ]
    return np.concatenate(hits).mean()


class WithoutPeople(LabelledFolder):
    """The facades' labels run over people, so the boxes of those that DETR finds are left out."""

    def __init__(self, path):
        super().__init__(path)
        self._detector = Detr()

    def read(self, index):
        image, labels = super().read(index)
        found = self._detector.detect(image, 0.7)
        for (x1, y1, x2, y2), name in zip(found.corners.astype(int), found.labels, strict=True):
            if name == "person":
                labels[y1:y2, x1:x2] = UNLABELLED
        return image, labels


def crosswalks_found(model):
    """For pictures that show one, whether it is found; for the others, whether one is claimed."""
    folder, found, claimed = DATA / "signals" / "close", [], []
    with (folder / "boxes.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["label"] == "crosswalk"]
    for path in held_out(folder):
        mask = called(model, path, ["crosswalk"])
        boxes = [
            [max(round(float(row[key])), 0) for key in ("x1", "y1", "x2", "y2")]
            for row in rows
            if row["image"] == path.name
        ]
        if boxes:
            found.append(any(mask[t:b, x:r].mean() > CROSSWALK_SHARE for x, t, r, b in boxes))
        else:
            claimed.append(mask.mean() > 0.01)
    return found, claimed


def on_foot(model):
    folder = PointFolder(DATA / "on-foot")
    confusion, alone = score(model, folder), score(model.network, folder)
    rows = [
        [
            name,
            confusion.counts[confusion.classes.index(name)].sum(),
            f"{confusion.share([name], [name]):.1%}",
            f"{confusion.share([name], ['sidewalk']):.1%}",
            f"{alone.share([name], ['sidewalk']):.1%}",
        ]
        for name in confusion.present
    ]
    print_table(
        f"Model-labelled points in the {len(folder)} real test pictures of `on-foot`",
        ["Label", "Points", "Called that", "Called sidewalk", "With no second opinion"],
        rows,
    )


def accuracy(model):
    camvid, facades = (
        score(model, LabelledFolder(DATA / s / "val")) for s in ("camvid", "facades")
    )
    found, claimed = crosswalks_found(model)
    ground_found, beside_people = (
        confusion.share(["road", "sidewalk"], GROUND_COSTS)
        for confusion in (facades, score(model, WithoutPeople(DATA / "facades" / "val")))
    )
    walls = facades.share(["building", "door", "car"], GROUND_COSTS)
    road = facades.share(["road"], ["sidewalk"])
    print_table(
        "The built-in network, on pictures it was not trained on",
        ["Pictures", "Measure", "Result"],
        [
            ["camvid/val", "mean IoU", f"{camvid.mean_iou:.3f}"],
            ["camvid/val", "sidewalk IoU", f"{camvid.iou('sidewalk'):.3f}"],
            ["facades/val", "road and pavement found", f"{ground_found:.1%}"],
            [
                "facades/val",
                "the same, without the people painted as ground",
                f"{beside_people:.1%}",
            ],
            ["facades/val", "building, door, window, car called ground", f"{walls:.2%}"],
            ["facades/val", "road called sidewalk", f"{road:.1%}"],
            [
                "facades/val",
                "sidewalk called road",
                f"{facades.share(['sidewalk'], CARRIAGEWAY):.1%}",
            ],
            ["pedestrians", "person called ground", f"{people_called_ground(model):.2%}"],
            ["signals/close", "crosswalk found", f"{sum(found)} of {len(found)}"],
            ["signals/close", "claimed with no box", f"{sum(claimed)} of {len(claimed)}"],
        ],
    )
    print(
        f"\nA crosswalk is found if over {CROSSWALK_SHARE:.0%} of its box gets that class, and "
        "claimed if over 1% of the picture does. IoU on camvid/val: "
        + ", ".join(f"{name} {camvid.iou(name):.2f}" for name in camvid.present)
        + "."
    )


def beside_dinov2(model):
    folder = LabelledFolder(DATA / "camvid" / "val")
    folder.pairs = folder.pairs[::6]
    models = {
        "cbir_nav": model,
        "DINOv2-small, linear head": DinoLinear(LabelledFolder(DATA / "camvid" / "train"), 12),
    }
    contenders = {name: lambda image, m=m: labels_of(m, image) for name, m in models.items()}
    times_ms = side_by_side(contenders, [image for image, _ in folder][:9])[1]
    ours_ms, rows = statistics.median(times_ms["cbir_nav"]), []
    for name, each in models.items():
        confusion, ms = score(each, folder), statistics.median(times_ms[name])
        ious = f"{confusion.mean_iou:.3f}", f"{confusion.iou('sidewalk'):.3f}"
        rows.append([name, *ious, f"{ms:.1f}", f"{ms / ours_ms:.1f}x"])
    print_table(
        "Labelling a 480x360 picture, resizing included",
        ["Model", "Mean IoU", "Sidewalk IoU", "ms", "Time over ours"],
        rows,
    )
    print(
        "\nOn every sixth picture of camvid/val. The peer runs in onnxruntime at 336x252; to keep "
        "this quick, its head is fitted to every twelfth picture of camvid/train."
    )


def stage_speed(model):
    camera = read_camera(DATA / "street-drive" / "camera.yaml")
    paths = sorted((DATA / "street-drive" / "second-pass").iterdir())[:64]
    drive = [
        Frame(cv2.imread(str(p)), camera, k / 10, mount=Mount(1.65)) for k, p in enumerate(paths)
    ]
    worn = list(film(Street(), make_walk(0, 3, pitch_deg=15), depth=True))
    plain = [replace(frame, depth=None) for frame in worn]

    def enlarged(size):
        lens = Camera.pinhole(*size, 0.72 * size[0])
        rows = np.s_[60:420]  # The middle, in 16:9.
        return (replace(f, image=cv2.resize(f.image[rows], size), camera=lens) for f in plain)

    streams = {
        "street-drive, 1241x376": drive,
        "walks/pole.mp4, real": recording("walks/pole.mp4"),
        "walks/robot, real, 5 Hz": recording("walks/robot"),
        "worn, 640x480": plain,
        "worn, 640x480, with depth": worn,
        "worn, 1280x720": enlarged((1280, 720)),
        "worn, 3840x2160": enlarged((3840, 2160)),
    }
    rows = []
    for name, frames in streams.items():
        stages = {"both": SceneSegmenter(model=model), "alone": SceneSegmenter(model=model.network)}
        contenders = {key: lambda f, s=stage: s.segment(f).fault for key, stage in stages.items()}
        both, alone = (ms[5:] for ms in side_by_side(contenders, frames)[1].values())
        figures = np.mean(both), np.percentile(both, 95), np.mean(alone)
        rows.append([name, *(f"{ms:.1f}" for ms in figures)])
    print_table(
        "The whole stage on 10 Hz streams: labels, motion, scans, costs and hazards",
        ["Frames", "Mean ms", "95th percentile", "Mean with no second opinion"],
        rows,
    )


def main():
    model = open_model(ModelSettings())
    on_foot(model)
    accuracy(model)
    beside_dinov2(model)
    things(model)
    wrong_pitch(model)
    real_tilts(model)
    stage_speed(model)
    prior(model)
    faults(model, LabelledFolder(DATA / "facades" / "val"))
