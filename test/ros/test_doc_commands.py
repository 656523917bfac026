"""The docs' `ros2` lines: held against the launch files and the running nodes."""

import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from doc_pages import ROOT, commands

from benchmarks.support.network import PATIENCE_S
from cbir_nav.ros.filling import message_class


def arguments(name):
    """The `arg` tags of a launch file and of those that it includes, by name."""
    launch = ElementTree.parse(ROOT / "launch" / name).getroot()
    tags = {}
    for include in launch.iter("include"):
        if "find-pkg-share cbir_nav" in include.get("file"):
            set_here = {tag.get("name") for tag in include}
            included = arguments(Path(include.get("file")).name)
            tags |= {key: tag for key, tag in included.items() if key not in set_here}
    return tags | {tag.get("name"): tag for tag in launch.findall("arg")}


@pytest.mark.parametrize("words", commands("ros2 launch"), ids=lambda words: " ".join(words[3:]))
def test_a_launch_line_gives_arguments_that_exist_and_all_that_are_needed(words):
    _, _, package, name, *pairs = words
    given, tags = dict(pair.split(":=") for pair in pairs), arguments(name)
    assert package == "cbir_nav"
    assert given.keys() <= tags.keys()
    for key, tag in tags.items():
        if key in given and len(tag):
            assert given[key] in [choice.get("value") for choice in tag]
        if not {"default", "if"} & tag.attrib.keys():
            assert key in given
    if shutil.which("ros2"):
        shown = subprocess.check_output([*words, "--show-args"], text=True, timeout=PATIENCE_S)
        assert all(f"'{key}':" in shown for key in given)


def in_full(kind, middle):
    """ROS reads std_msgs/String as std_msgs/msg/String."""
    return f"{kind.split('/')[0]}/{middle}/{kind.split('/')[-1]}"


def test_topic_and_service_lines_reach_the_nodes(network, street_map):
    nodes = "localization_node", "navigation_node"
    for name in nodes:
        network.start(name, map=street_map)
    probe, home = network.node, network.namespace
    for name in nodes:
        network.wait_for(lambda name=name: (name, home) in probe.get_node_names_and_namespaces())

    def offered(ask):
        return {topic: kinds for name in nodes for topic, kinds in ask(name, home)}

    for words in commands("ros2 topic") + commands("ros2 service"):
        verb, (name, *rest) = words[2], [word for word in words[3:] if word != "--once"]
        ours = name if name == "/diagnostics" else f"{home}/{name.lstrip('/')}"
        ask = {
            "echo": probe.get_publisher_names_and_types_by_node,
            "pub": probe.get_subscriber_names_and_types_by_node,
            "call": probe.get_service_names_and_types_by_node,
        }[verb]
        (kind,) = network.wait_for(lambda ask=ask, ours=ours: offered(ask).get(ours), name)
        if rest:
            assert in_full(rest[0], "srv" if verb == "call" else "msg") == kind
        if verb == "pub":
            message_class(kind)(**yaml.safe_load(rest[1]))
