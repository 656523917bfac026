import pytest


@pytest.fixture
def network():
    """A private ROS network: see `network.py`."""
    from benchmarks.support.network import private_network

    with private_network() as private:
        yield private


@pytest.fixture
def tf(network):
    """tf2's own view of that network, which pip's ROS wheels do not have."""
    pytest.importorskip("tf2_ros")
    from ros.tf2_probe import Tf2Probe

    return Tf2Probe(network.node)
