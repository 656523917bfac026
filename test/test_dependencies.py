"""setup.py and package.xml, against what the source imports."""

import re
from xml.etree import ElementTree

import pytest
from imports import ROOT, SOURCES, outside_imports

DISTRIBUTIONS = {
    "PIL": "pillow",
    "backports": "backports-zstd",
    "cv2": "opencv-contrib-python-headless",
    "dateutil": "python-dateutil",
    "piper": "piper-tts",
    "rosbags.image": "rosbags-image",
    "sklearn": "scikit-learn",
    "xstatic": "xstatic-leaflet",
    "yaml": "pyyaml",
}
EXTRA_OF = {
    "cli/serve.py": "web",
    "cli/train.py": "train",
    "guidance/": "piper",
    "live/phone/": "phone",
    "mapping/": "map",
    "training/": "train",
    "web/": "web",
    "workers.py": "search",
}
"""The extra that those files may count on."""
ROS = re.compile(r"rclpy|rcl_interfaces|robot_localization|tf2_ros|\w+_msgs|\w+_srvs")
WITHOUT_WHEEL = {"nav2_msgs", "robot_localization", "tf2_msgs", "tf2_ros", "vision_msgs"}
PACKAGE_XML = (ROOT / "package.xml").read_text("utf-8")
ROS_KEYS = {tag.text for tag in ElementTree.fromstring(PACKAGE_XML).iter("exec_depend")}


def canonical(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def distributions(path):
    for name in outside_imports(path):
        top = name.split(".")[0]
        # Declared, rapidocr would bring an OpenCV that overwrites ours. See the extra `text`.
        if top != "rapidocr" and not ROS.fullmatch(top):
            key = "rosbags.image" if name.startswith("rosbags.image") else top
            yield canonical(DISTRIBUTIONS.get(key, key))


@pytest.fixture
def declared(package):
    """The names in each extra, and under "" those that are always installed."""
    lists = {"": package["install_requires"], **package["extras_require"]}
    return {extra: set(map(canonical, names)) for extra, names in lists.items()}


def test_each_import_is_required_or_is_in_the_extra_of_its_feature(declared):
    for path in SOURCES:
        name = path.relative_to(ROOT / "cbir_nav").as_posix()
        extra = next((extra for start, extra in EXTRA_OF.items() if name.startswith(start)), "")
        assert set(distributions(path)) <= declared[""] | declared[extra], name


def test_nothing_is_required_that_is_not_imported(declared):
    assert declared[""] <= {name for path in SOURCES for name in distributions(path)}


def test_package_xml_has_each_library_or_says_that_pip_brings_it(declared):
    from_pip = re.search(r"<!-- From pip.*?: (.*?)-->", PACKAGE_XML, re.S)[1].split()
    keys = {key.removeprefix("python3-") for key in ROS_KEYS if key.startswith("python3-")}
    from_rosdep = [DISTRIBUTIONS.get(key, key) for key in keys - {"venv"}]
    assert sorted(map(canonical, from_pip + from_rosdep)) == sorted(declared[""])


def test_each_ros_package_is_in_package_xml_and_in_the_extra_if_it_has_a_wheel(declared):
    used = {name.split(".")[0] for path in SOURCES for name in outside_imports(path)}
    for path in SOURCES:  # Message classes are also imported by their type's name.
        if "bags" not in path.parts:  # A bag is read with no ROS.
            used |= set(re.findall(r'"(\w+)/(?:msg|srv)/', path.read_text("utf-8")))
    used = set(filter(ROS.fullmatch, used))
    assert {{"tf2_ros": "tf2_ros_py"}.get(name, name) for name in used} <= ROS_KEYS
    assert {canonical(f"ros-jazzy-{name}") for name in used - WITHOUT_WHEEL} <= declared["ros"]


def test_the_benchmarks_import_nothing_from_the_tests():
    ours = {path.stem for path in (ROOT / "test").iterdir()} | {"test"}
    for path in (ROOT / "benchmarks").rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert "sys.path." not in text, path
        assert not ours & set(re.findall(r"(?m)^\s*(?:from|import) (\w+)", text)), path
