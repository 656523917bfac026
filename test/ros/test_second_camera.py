import pytest
import yaml
from imports import ROOT

from cbir_nav.errors import CbirNavError
from cbir_nav.messages.segmentation import TOPICS
from cbir_nav.ros.second_camera import NAME, with_second_camera


@pytest.fixture
def shipped():
    return yaml.safe_load((ROOT / "config" / "nav2.yaml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["global_costmap", "local_costmap"])
def test_its_layer_goes_before_inflation_and_all_else_stays(shipped, name):
    costmap = with_second_camera(shipped, "/second")[name][name]["ros__parameters"]
    layer, layers = costmap.pop(NAME), costmap["plugins"]
    assert layers[layers.index(NAME) + 1 :] == ["inflation_layer"] * ("inflation_layer" in layers)
    layers.remove(NAME)
    assert costmap == shipped[name][name]["ros__parameters"]
    topics = {layer[source]["topic"] for source in layer["observation_sources"].split()}
    assert topics <= {f"/second/{topic}" for topic in TOPICS}


def test_the_collision_monitor_keeps_a_robots_own_sources(shipped):
    shipped["collision_monitor"]["ros__parameters"]["observation_sources"] = ["lidar"]
    monitor = with_second_camera(shipped, "/second")["collision_monitor"]["ros__parameters"]
    assert monitor["observation_sources"] == ["lidar", NAME]
    assert monitor[NAME]["topic"] == "/second/obstacles/scan"


@pytest.mark.parametrize("parameters", [None, {}, {"global_costmap": {"global_costmap": 1}}])
def test_a_file_with_no_list_to_add_to_is_refused(parameters):
    with pytest.raises(CbirNavError, match="plugins of global_costmap"):
        with_second_camera(parameters, "/second")
