"""Recovering a tile's poses from its matches, with pycolmap's global mapper."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose, skew
from cbir_nav.mapping import colmap
from cbir_nav.mapping.tiles import Block
from cbir_nav.mapping.upright import find_up
from cbir_nav.mapping.workspace import Arrays, from_records, to_records
from cbir_nav.store.sealing import camera_from

_TRACKS_A_PICTURE = 150
_FEWEST_POINTS = 15


@dataclass(frozen=True, eq=False)
class Model:
    """Pictures posed in one frame of any origin, turn and scale. Lenses are at the working size."""

    poses: dict[int, Pose]
    cameras: dict[int, Camera]
    up: np.ndarray
    up_sigma: float

    @classmethod
    def of(cls, poses: dict[int, Pose], cameras: dict[int, Camera], edges: dict[int, Any]) -> Model:
        return cls(poses, cameras, *find_up([(poses[i], cameras[i], edges[i]) for i in poses]))


def reconstruct(block: Block) -> Arrays:
    """The block's models, which `models_from` reads: one, unless the pictures fall apart."""
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder) / "database.db"
        _write_database(database, block)
        found = colmap.library().global_mapping(database, folder, folder, _options(block))
    models = []
    for reconstruction in found.values():
        _refine_lenses(reconstruction, block)
        images = [
            image
            for image in reconstruction.images.values()
            if image.has_pose and image.num_points3D >= _FEWEST_POINTS
        ]
        poses = {int(i.name): colmap.from_rigid(i.cam_from_world()).inverse() for i in images}
        cameras = {int(i.name): colmap.from_colmap(i.camera) for i in images}
        if len(poses) > 1:
            models.append(Model.of(poses, cameras, {i: block.shots[i].uprights for i in poses}))
    return to_records(models)


def models_from(arrays: Arrays) -> list[Model]:
    return [
        Model(
            {int(i): Pose.from_quaternion(*pose) for i, pose in record["poses"].items()},
            {int(i): camera_from(camera) for i, camera in record["cameras"].items()},
            np.array(record["up"]),
            record["up_sigma"],
        )
        for record in from_records(arrays)
    ]


def _write_database(path: Path, block: Block) -> None:
    pycolmap = colmap.library()
    with pycolmap.Database.open(path) as database:
        lenses: dict[Camera, int] = {}
        for index, shot in block.shots.items():
            camera_id = lenses.get(shot.camera, len(lenses) + 1)
            sensor = pycolmap.sensor_t(pycolmap.SensorType.CAMERA, camera_id)
            if shot.camera not in lenses:
                lenses[shot.camera] = database.write_camera(
                    colmap.to_colmap(shot.camera, camera_id)
                )
                rig = pycolmap.Rig(rig_id=camera_id)
                rig.add_ref_sensor(sensor)
                database.write_rig(rig)
            image = pycolmap.Image(name=str(index), camera_id=camera_id, image_id=index + 1)
            database.write_image(image, use_image_id=True)
            frame = pycolmap.Frame(frame_id=index + 1, rig_id=camera_id)
            frame.add_data_id(image.data_id)
            database.write_frame(frame, use_frame_id=True)
            database.write_keypoints(index + 1, shot.keypoints.pixels + np.float32(0.5))
        for pair in block.pairs:
            pose = pair.second_from_first
            geometry = pycolmap.TwoViewGeometry(
                config=pycolmap.TwoViewGeometryConfiguration.CALIBRATED,
                E=skew(pose.translation) @ pose.rotation,
                cam2_from_cam1=colmap.to_rigid(pose),
                inlier_matches=pair.matches.astype(np.uint32),
            )
            database.write_two_view_geometry(pair.first + 1, pair.second + 1, geometry)


def _options(block: Block) -> Any:
    """Poses only: points are intersected afterwards, so a few long tracks a picture are enough."""
    options = colmap.library().GlobalPipelineOptions(num_threads=1, random_seed=0, min_model_size=2)
    options.decompose_relative_pose = False
    mapper = options.mapper
    mapper.track_required_tracks_per_view = _TRACKS_A_PICTURE
    mapper.skip_retriangulation = True
    mapper.ba_num_iterations = 2
    mapper.global_positioning.use_gpu = mapper.bundle_adjustment.ceres.use_gpu = False
    adjustment = mapper.bundle_adjustment
    adjustment.ceres.solver_options.max_num_iterations = 30
    unknown = not any(shot.camera.calibrated for shot in block.shots.values())
    adjustment.refine_focal_length = adjustment.refine_extra_params = unknown
    return options


def _refine_lenses(reconstruction: Any, block: Block) -> None:
    """Where only some lenses are calibrated, adjust once more with those alone held."""
    calibrated = {
        image.camera_id: block.shots[int(image.name)].camera.calibrated
        for image in reconstruction.images.values()
    }
    if len(set(calibrated.values())) < 2:
        return
    pycolmap = colmap.library()
    config = pycolmap.BundleAdjustmentConfig()
    config.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    for image_id in reconstruction.reg_image_ids():
        config.add_image(image_id)
    for camera_id in filter(calibrated.get, calibrated):
        config.set_constant_cam_intrinsics(camera_id)
    options = _options(block).mapper.bundle_adjustment
    options.refine_focal_length = options.refine_extra_params = True
    pycolmap.create_default_bundle_adjuster(options, config, reconstruction).solve()
