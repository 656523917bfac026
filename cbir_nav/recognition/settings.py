"""What a user can set of recognition."""

from dataclasses import dataclass

from cbir_nav.settings import Settings, setting


@dataclass(frozen=True)
class RecognitionSettings(Settings):
    min_score: float = setting(0.7, "Least score of an object that is reported", low=0, high=1)
    detector: str | None = setting(
        None, "Your own ONNX detector, with DETR- or YOLO-style output, in place of both of ours"
    )
    detector_labels: str | None = setting(
        None, "Text file of that detector's class names, one a line, if they are not COCO's"
    )
    detector_size: int = setting(
        288,
        "Short side of the picture that DETR or your own is given",
        unit="px",
        low=128,
        high=800,
    )
    detector_int8: bool = setting(True, "Run DETR in 8 bits: faster on a CPU, slower on a GPU")
    detr: bool = setting(True, "Have DETR confirm and name what moves, and find street furniture")
    notice_within_s: float | None = setting(
        None,
        "How soon signs, and what only DETR or your own detector finds, are to be reported: "
        "2 s, or 0.5 s with your own",
        unit="s",
        low=0,
        high=5,
    )
    detector_share: float = setting(
        0.6, "Greatest share of the time for which a node runs DETR or your own", low=0.1, high=1
    )
    all_classes: bool = setting(False, "Also report COCO's other classes, such as cups and books")
    signs: bool = setting(True, "Read pedestrian signals and road signs")
    shape_model: str | None = setting(
        None, "Model from `cbir-nav shapes train`, to name the silhouettes that colour cuts out"
    )
    body_radius_m: float = setting(
        0.4, "Half the width that the user needs to pass", unit="m", low=0.05, high=3
    )
