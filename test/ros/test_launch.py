"""The launch and parameter files: read as text everywhere, and run wherever ROS 2 is installed."""

import os
import re
import shutil
import signal
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from benchmarks.support.network import NodeProcess
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.messages import localization, navigation, recognition, segmentation
from cbir_nav.messages.transforms import Link, transforms
from cbir_nav.pipeline.moment import PARTS
from cbir_nav.pipeline.mounting import MountNodeSettings
from cbir_nav.pipeline.settings import CameraNodeSettings, NavigationNodeSettings
from cbir_nav.simulation.simulator import SimulationSettings
from cbir_nav.sources.sensors.topic_names import TRANSPORTS

ROOT = Path(__file__).parents[2]
FILES = {path.name: ElementTree.parse(path).getroot() for path in ROOT.glob("launch/*.xml")}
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


FOR_NAV2 = set(values_of(config("nav2.yaml"), "topic", "map_topic", "filter_info_topic"))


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
            # A constant, or the choice of which nodes start.
            if "$(" not in tag.get("value") or tag.get("name") in PARTS:
                continue
            passed.add(name := parameter_name(tag))
            given = f"$(if $(equals 'x$(var {name})' x) unset {name})"
            assert tag.get("name").replace("argument.", "") in ("map", given)
    arguments = [tag for launch in FILES.values() for tag in launch.findall("arg")]
    assert not any(tag.get("default") for tag in arguments if tag.get("name") in passed)


@pytest.mark.parametrize("name", FILES)
def test_executables_files_and_packages_exist(name, package):
    scripts = dict(line.split(" = ") for line in package["entry_points"]["console_scripts"])
    for node in FILES[name].iter("node"):
        if node.get("pkg") == "cbir_nav":
            module, function = scripts[node.get("exec")].split(":")
            assert callable(getattr(import_module(module), function))
        else:
            assert node.get("pkg") in DEPENDENCIES
    shared = found_in(FILES[name], r"\$\(find-pkg-share (\w+)\)/([\w./]+)")
    assert shared
    for owner, path in shared:
        assert (ROOT / path).is_file() if owner == "cbir_nav" else owner in DEPENDENCIES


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
        known, whole = network.node.get_node_names_and_namespaces, (name, network.namespace)
        network.wait_for(lambda known=known, whole=whole: whole in known(), f"{name} in the graph")
        heard = network.node.get_subscriber_names_and_types_by_node(name, network.namespace)
        inputs |= {topic.removeprefix(f"{network.namespace}/") for topic, _ in heard}
        process.end()
    declared["perception_node"] = [*PARTS, *declared["localization_node"]]
    declared["simulation_node"] = [field.name for field in SimulationSettings.describe()]

    for name, group in (
        ("mount_node", MountNodeSettings),
        ("navigation_node", NavigationNodeSettings),
    ):
        declared[name] = ["use_sim_time", *(field.name for field in group.describe())]

    for launch in (FILES[name] for name in FILES.keys() - {"nav2.launch.xml"}):
        for node in launch.findall(".//node[@pkg='cbir_nav']"):
            given = {parameter_name(tag) for tag in node.findall("param[@name]")}
            assert given <= set(declared[node.get("exec")])
        for tag in launch.iter("set_parameter"):
            assert any(tag.get("name") in names for names in declared.values())
        assert {tag.get("from") for tag in launch.iter("set_remap")} <= inputs | FOR_NAV2


def test_nav2_the_ekf_and_rviz_listen_to_topics_that_exist():
    assert {f"/{name}" for name in navigation.TOPICS | navigation.FILTER_TOPICS} >= FOR_NAV2
    remaps = FILES["robot.launch.xml"].iter("set_remap")
    into_namespace = {name: f"$(var home){name[1:]}" for name in FOR_NAV2}
    assert {tag.get("from"): tag.get("to") for tag in remaps} == into_namespace
    assert set(values_of(config("robot_localization.yaml"), "pose0")) == {"pose"} <= OUTPUTS
    shown = {topic["Value"] for topic in values_of(config("cbir_nav.rviz"), "Topic")}
    assert shown - OUTPUTS == {"plan", "initialpose"}


@pytest.mark.parametrize("name", ["global_costmap", "local_costmap"])
def test_nav2s_defaults_that_discard_our_data_are_overridden(name):
    costmap = config("nav2.yaml")[name][name]["ros__parameters"]
    assert costmap["trinary_costmap"] is False
    assert costmap["plugins"][0] == "ground_layer"


def test_every_nav2_server_is_managed_and_only_the_collision_monitor_drives():
    launch = FILES["nav2.launch.xml"]
    servers = {node.get("exec") for node in launch.iter("node")} - {"lifecycle_manager"}
    managed = yaml.safe_load(launch.find(".//param[@name='node_names']").get("value"))
    assert sorted(managed) == sorted(servers)
    assert servers <= config("nav2.yaml").keys()
    diverted = launch.findall(".//remap[@from='cmd_vel'][@to='cmd_vel_nav']/..")
    drivers = {"controller_server", "behavior_server", "velocity_smoother"}
    assert {node.get("exec") for node in diverted} == drivers
    monitor = config("nav2.yaml")["collision_monitor"]["ros__parameters"]
    assert monitor["cmd_vel_in_topic"] == "cmd_vel_smoothed"


def test_rosdep_brings_nav2s_plugins_but_no_simulator_and_none_of_nav2_to_a_wearable():
    tags = list(ElementTree.parse(ROOT / "package.xml").iter("exec_depend"))
    of_nav2 = {tag.text: tag.get("condition") for tag in tags if "nav2" in tag.text}
    assert set(of_nav2.values()) == {"$CBIR_NAV_WEARABLE != 1"}
    assert not {"nav2_bringup", "navigation2"} & DEPENDENCIES
    started = {node.get("exec") for node in FILES["nav2.launch.xml"].iter("node")}
    used = [section for name, section in config("nav2.yaml").items() if name in started]
    assert {plugin.split("::")[0] for plugin in values_of(used, "plugin")} <= of_nav2.keys()


@pytest.mark.parametrize("namespace", ["", "bot", "/bot"])
def test_replay_plays_the_sensors_and_no_command(namespace):
    launch = FILES["replay.launch.xml"]
    given = {tag.get("name"): tag.get("default") for tag in launch.findall("arg")}
    given |= {"namespace": namespace, "image": "/front/raw"}
    for tag in launch.findall("group/let"):
        value = re.sub(r"\$\(var (\w+)\)", lambda name: given[name[1]], tag.get("value"))
        given[tag.get("name")] = value
    players = [tag.get("cmd") for tag in launch.iter("executable")]
    assert len(players) == 2
    assert all("--regex $(var sensors)" in command for command in players)

    home = "/bot" if namespace else ""
    sensors = ["/tf", "/tf_static", "/front/raw", "/front/camera_info"]
    sensors += [f"/front/raw/{transport}" for transport in TRANSPORTS]
    sensors += [f"{home}/{name}" for name in ("fix", "odom", "imu", "depth")]
    commands = ["cmd_vel", "cmd_vel_nav", "odom/cmd_vel", "goal_pose", "goal_fix", "destination"]
    commands += ["initialpose", "joy", "spin/_action/send_goal/_service_event", "obstacles/scan"]
    commands = [f"{prefix}/{name}" for name in commands for prefix in ("", "/bot", "/front/raw")]
    played = [topic for topic in sensors + commands if re.fullmatch(given["sensors"], topic)]
    assert played == sensors


def test_a_goal_pose_is_taken_once_and_in_our_namespace():
    ours = FILES["robot.launch.xml"].find("node[@exec='navigation_node']")
    assert ours.get("namespace") == "$(var namespace)"
    remap = FILES["nav2.launch.xml"].find(".//node[@exec='bt_navigator']/remap[@from='goal_pose']")
    assert remap.get("to") == "~/goal_pose"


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


@pytest.mark.parametrize("one_process", [False, True])
def test_a_robot_is_launched_with_its_map_mount_and_topics(
    network, launch, tf, street_map, tmp_path, one_process
):
    path = shutil.copy(street_map, tmp_path / "Sam's street 1.map")
    own = tmp_path / "own.yaml"
    own.write_text("/**/localization_node:\n  ros__parameters:\n    halt_after_s: 2\n")
    mount = {"camera_height": 0.8, "camera_pitch_deg": -5, "camera_x": 0.3, "camera_frame": "eye"}
    given = {"map": path, "params_file": own, "image": "/front/raw", "one_process": one_process}
    process = launch("robot.launch.xml", **given, **mount)
    network.wait_until_ready(*CAMERA_NODES)
    network.wait_for_status("segmentation_node", "no image on /front/raw")
    assert network.node.count_subscribers("/front/camera_info") == (1 if one_process else 3)
    assert parameter(network, "localization_node", "halt_after_s") == 2
    found = network.wait_for(lambda: tf.lookup("base_link", "eye"), "the mount in TF")
    error = found.inverse() @ Pose.planar(0.3, 0, 0) @ Mount(0.8, -5).ground_from_camera
    assert [error.angle, *error.translation] == pytest.approx([0] * 4, abs=1e-6)

    # A driver that starts later, and gives the image's frame a parent of its own.
    drivers = Link("camera_link", "eye", Pose.planar(0, 0.02, 0) @ BODY_FROM_OPTICAL)
    network.send({"/tf_static": transforms([drivers], 0)}, latched=True)
    network.wait_for(lambda: tf.lookup("base_link", "camera_link"), "the camera's root in TF")
    error = found.inverse() @ tf.lookup("base_link", "eye")
    assert [error.angle, *error.translation] == pytest.approx([0] * 4, abs=1e-6)
    process.interrupt()


def test_nav2_comes_up_beside_a_namespace_and_hears_a_second_camera(network, launch, street_map):
    pytest.importorskip("nav2_msgs", reason="Nav2 is not installed")
    links = [Link("map", "odom", Pose()), Link("odom", "base_link", Pose())]
    network.send({"/tf_static": transforms(links, 0)}, latched=True)
    options = {"map": street_map, "recognition": False, "fov_deg": 70}
    process = launch("robot.launch.xml", nav2=True, second_image="rear/raw", **options)
    home, node = network.namespace, network.node
    network.wait_for_status("second/segmentation_node", f"no image on {home}/rear/raw")
    assert not parameter(network, "second/segmentation_node", "fov_deg")
    network.wait_for(lambda: "Managed nodes are active" in process.log, "Nav2")

    def names(endpoints):
        return {endpoint.node_name for endpoint in endpoints}

    hearing = names(node.get_subscriptions_info_by_topic(f"{home}/second/segmentation/report"))
    assert "navigation_node" in hearing
    assert names(node.get_publishers_info_by_topic("/cmd_vel")) == {"collision_monitor"}
    assert names(node.get_subscriptions_info_by_topic(f"{home}/goal_pose")) == {"navigation_node"}
    assert not any(node.count_subscribers(name) for name in ("/goal_pose", *FOR_NAV2))
    assert node.count_publishers(f"{home}/ground/costs") == 1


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


@pytest.mark.parametrize("one_process", [False, True])
def test_a_given_argument_wins_over_the_file_and_the_file_over_defaults(
    network, launch, tmp_path, one_process
):
    sections = {
        "/**": {"units": "steps", "camera_height": 1.2, "image_transport": "raw"},
        "/**/guidance_node": {"verbosity": "brief", "tone": False, "player": "none"},
        "/**/segmentation_node": {"image_transport": "raw", "max_range_m": 7.0},
    }
    (own := tmp_path / "own.yaml").write_text(
        yaml.safe_dump({key: {"ros__parameters": values} for key, values in sections.items()})
    )
    given = {"verbosity": "full", "image_transport": "compressed", "recognition": False}
    process = launch("wearable.launch.xml", params_file=own, one_process=one_process, **given)
    expected = {
        "guidance_node": {
            "units": "steps",
            "verbosity": "full",
            "tone": False,
            "head_mounted": True,
        },
        "segmentation_node": {
            "camera_height": 1.2,
            "image_transport": "compressed",
            "max_range_m": 7,
        },
    }
    for node, values in expected.items():
        assert {name: parameter(network, node, name) for name in values} == values
    assert ("[perception_node-1]: process started" in process.log) == one_process
    process.interrupt()
