"""Points `nav2_params_file` at a copy with a second camera added. nav2.launch.xml includes this."""

from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from launch.actions import OpaqueFunction, RegisterEventHandler, SetLaunchConfiguration
from launch.event_handlers import OnShutdown

from cbir_nav.ros.second_camera import with_second_camera
from launch import LaunchDescription


def add_camera(context):
    given = context.launch_configurations
    parameters = yaml.safe_load(Path(given["nav2_params_file"]).read_text(encoding="utf-8"))
    added = with_second_camera(parameters, given["second_namespace"])
    folder = TemporaryDirectory(prefix="cbir_nav-")
    path = Path(folder.name, "nav2.yaml")
    # ROS reads no YAML aliases.
    dumper = type("Dumper", (yaml.SafeDumper,), {"ignore_aliases": lambda *_: True})
    path.write_text(yaml.dump(added, Dumper=dumper), encoding="utf-8")
    return [
        SetLaunchConfiguration("nav2_params_file", str(path)),
        RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: folder.cleanup())),
    ]


def generate_launch_description():
    return LaunchDescription([OpaqueFunction(function=add_camera)])
