"""The launch and parameter files: read as text everywhere, and run wherever ROS 2 is installed."""

import os
import re
import shutil
import signal
from importlib.metadata import distribution
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from benchmarks.support.network import NodeProcess
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.messages import localization, recognition, segmentation
from cbir_nav.pipeline.settings import CameraNodeSettings
from cbir_nav.simulation.simulator import SimulationSettings

ROOT = Path(__file__).parents[2]
FILES = {path.name: ElementTree.parse(path).getroot() for path in (ROOT / "launch").iterdir()}
DEPENDENCIES = {tag.text for tag in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
OUTPUTS = {*localization.TOPICS, *segmentation.TOPICS, *recognition.TOPICS}
CAMERA_NODES = ("localization_node", "segmentation_node", "recognition_node")


def config(name):
    return yaml.safe_load((ROOT / "config" / name).read_text(encoding="utf-8"))


def values_of(tree, *keys):
    """What those keys hold, at any depth."""
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if key in keys:
            yield value
        elif isinstance(value, (dict, list)):
            yield from values_of(value, *keys)


def found_in(launch, pattern):
    return {
        m
        for tag in launch.iter()
        for text in tag.attrib.values()
        for m in re.findall(pattern, text)
    }


def parameter_name(tag):
    return re.findall(r"\w+", tag.get("name"))[-1]


def test_no_argument_reaches_a_node_unless_it_is_given():
    passed = set()
    for launch in FILES.values():
        for tag in launch.findall(".//node[@pkg='cbir_nav']/param[@name]"):
            passed.add(name := parameter_name(tag))
            assert tag.get("name") in ("map", f"$(if $(equals 'x$(var {name})' x) unset {name})")
    arguments = [tag for launch in FILES.values() for tag in launch.findall("arg")]
    assert {tag.get("default") for tag in arguments if tag.get("name") in passed} == {""}


@pytest.mark.parametrize("name", FILES)
def test_executables_files_and_packages_exist(name):
    scripts = {entry.name: entry for entry in distribution("cbir_nav").entry_points}
    for node in FILES[name].iter("node"):
        if node.get("pkg") == "cbir_nav":
            assert callable(scripts[node.get("exec")].load())
        else:
            assert node.get("pkg") in DEPENDENCIES
    shared = found_in(FILES[name], r"\$\(find-pkg-share (\w+)\)/([\w./]+)")
    assert shared
    for package, path in shared:
        assert (ROOT / path).is_file() if package == "cbir_nav" else package in DEPENDENCIES


@pytest.mark.parametrize("name", FILES)
def test_arguments_are_declared_described_and_used(name):
    launch = FILES[name]
    arguments = {tag.get("name"): tag.get("description") for tag in launch.findall("arg")}
    assert all(arguments.values())
    used = found_in(launch, r"\$\(var (\w+)")
    assert used <= {*arguments, *(tag.get("name") for tag in launch.iter("let"))}
    for include in launch.iter("include"):
        if (included := FILES.get(Path(include.get("file")).name)) is not None:
            taken = {tag.get("name") for tag in included.findall("arg")}
            assert {tag.get("name") for tag in include} <= taken
            used |= taken
    assert arguments.keys() <= used


def test_a_wrong_choice_stops_the_launch_and_not_one_node_over_and_over():
    offered = {
        tag.get("name"): tuple(filter(None, (choice.get("value") for choice in tag)))
        for launch in FILES.values()
        for tag in launch.findall("arg[choice]")
    }
    fields = *SoundSettings.describe(), *CameraNodeSettings.describe()
    assert {
        field.name: field.choices for field in fields if field.choices
    }.items() <= offered.items()


def test_the_nodes_have_every_parameter_and_topic_that_the_files_name(network):
    shipped = {
        key.removeprefix("/**/"): v["ros__parameters"] for key, v in config("cbir_nav.yaml").items()
    }
    assert shipped.keys() == {*CAMERA_NODES, "guidance_node"}
    declared, inputs = {}, set()
    for name, defaults in shipped.items():
        process = network.start(name, **({"player": "none"} if name == "guidance_node" else {}))
        declared[name] = network.call(f"{name}/list_parameters", ListParameters).result.names
        values = network.call(f"{name}/get_parameters", GetParameters, names=list(defaults)).values
        assert dict(zip(defaults, map(parameter_value_to_python, values), strict=True)) == defaults
        network.wait_for(lambda name=name: network.status(name)["level"] is not None, name)
        heard = network.node.get_subscriber_names_and_types_by_node(name, network.namespace)
        inputs |= {topic.removeprefix(f"{network.namespace}/") for topic, _ in heard}
        process.end()
    declared["simulation_node"] = [field.name for field in SimulationSettings.describe()]

    for launch in FILES.values():
        for node in launch.findall(".//node[@pkg='cbir_nav']"):
            given = {parameter_name(tag) for tag in node.findall("param[@name]")}
            assert given <= set(declared[node.get("exec")])
        for tag in launch.iter("set_parameter"):
            assert any(tag.get("name") in names for names in declared.values())
        assert {tag.get("from") for tag in launch.iter("set_remap")} <= inputs


def test_nav2_the_ekf_and_rviz_listen_to_topics_that_exist():
    for_nav2 = {name.lstrip("/") for name in values_of(config("nav2.yaml"), "topic", "map_topic")}
    assert for_nav2 == {"ground/costs", "obstacles/scan", "obstacles/free_scan"} <= OUTPUTS
    assert set(values_of(config("robot_localization.yaml"), "pose0")) == {"pose"} <= OUTPUTS
    shown = {topic["Value"] for topic in values_of(config("cbir_nav.rviz"), "Topic")}
    assert shown - OUTPUTS == {"plan", "initialpose"}


@pytest.mark.parametrize("name", ["global_costmap", "local_costmap"])
def test_nav2s_defaults_that_discard_our_data_are_overridden(name):
    costmap = config("nav2.yaml")[name][name]["ros__parameters"]
    assert costmap["trinary_costmap"] is False
    assert costmap["plugins"] == ["ground_layer", "obstacle_layer", "inflation_layer"]
    layer = costmap["obstacle_layer"]
    marks, free = (layer[source] for source in layer["observation_sources"].split())
    for window in (layer, marks, free):
        assert window["min_obstacle_height"] < -100 < 100 < window["max_obstacle_height"]
    assert (marks["clearing"], free["clearing"], free["marking"]) == (False, True, False)
    assert free["raytrace_max_range"] > marks["obstacle_max_range"]
    assert 0 < marks["expected_update_rate"] <= 1


@pytest.fixture
def launch(network, tmp_path):
    """`ros2 launch` in the test's own domain and namespace."""
    if not shutil.which("ros2"):
        pytest.skip("ROS 2 is not installed")

    def start(name, **arguments):
        given = {"namespace": network.namespace, **arguments}
        command = ["ros2", "launch", "--noninteractive", "cbir_nav", name]
        command += [f"{key}:={value}" for key, value in given.items()]
        domain = network.node.context.get_domain_id()
        variables = {**os.environ, "ROS_DOMAIN_ID": str(domain), "ROS_LOG_DIR": str(tmp_path)}
        process = NodeProcess(command, tmp_path / f"{name}.log", variables)
        network.processes.append(process)
        # On SIGTERM launch would leave its nodes behind.
        network.cleanup.callback(process.process.wait)
        network.cleanup.callback(process.process.send_signal, signal.SIGINT)
        return process

    return start


def parameter(network, node, name):
    (value,) = network.call(f"{node}/get_parameters", GetParameters, names=[name]).values
    return parameter_value_to_python(value)


def test_a_robot_is_launched_with_its_map_mount_and_topics(
    network, launch, tf, street_map, tmp_path
):
    path = shutil.copy(street_map, tmp_path / "Sam's street 1.map")
    own = tmp_path / "own.yaml"
    own.write_text("/**/localization_node:\n  ros__parameters:\n    halt_after_s: 2\n")
    mount = {"camera_height": 0.8, "camera_pitch_deg": -5, "camera_x": 0.3, "camera_frame": "eye"}
    process = launch("robot.launch.xml", map=path, params_file=own, image="/front/raw", **mount)
    network.wait_until_ready(*CAMERA_NODES)
    network.wait_for_status("segmentation_node", "no image on /front/raw")
    assert network.node.count_subscribers("/front/camera_info") == len(CAMERA_NODES)
    assert parameter(network, "localization_node", "halt_after_s") == 2
    found = network.wait_for(lambda: tf.lookup("base_link", "eye"), "the mount in TF")
    error = found.inverse() @ Pose.planar(0.3, 0, 0) @ Mount(0.8, -5).ground_from_camera
    assert [error.angle, *error.translation] == pytest.approx([0] * 4, abs=1e-6)
    process.interrupt()


@pytest.mark.parametrize(
    ("role", "node", "name", "value"),
    [
        ("wearer", "guidance_node", "units", "feet"),
        ("server", "segmentation_node", "image_transport", "compressed"),
    ],
)
def test_a_wearable_is_split_in_two(network, launch, role, node, name, value):
    options = {"units": "feet", "camera_height": 1.6, "recognition": False}
    process = launch("wearable.launch.xml", role=role, **options)
    assert parameter(network, node, name) == value
    assert re.findall(r"\[(\w+)-\d+\]: process started", process.log) == [node]
    process.interrupt()


def test_a_given_argument_wins_over_the_file_and_the_file_over_defaults(network, launch, tmp_path):
    sections = {
        "/**": {"units": "steps", "camera_height": 1.2, "image_transport": "raw"},
        "/**/guidance_node": {"verbosity": "brief", "tone": False, "player": "none"},
    }
    (own := tmp_path / "own.yaml").write_text(
        yaml.safe_dump({key: {"ros__parameters": values} for key, values in sections.items()})
    )
    given = {"verbosity": "full", "image_transport": "compressed", "recognition": False}
    process = launch("wearable.launch.xml", params_file=own, **given)
    expected = {
        "guidance_node": {
            "units": "steps",
            "verbosity": "full",
            "tone": False,
            "head_mounted": True,
        },
        "segmentation_node": {"camera_height": 1.2, "image_transport": "compressed"},
    }
    for node, values in expected.items():
        assert {name: parameter(network, node, name) for name in values} == values
    process.interrupt()
