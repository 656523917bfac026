import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from safetensors.numpy import save

from cbir_nav.errors import CbirNavError
from cbir_nav.networks.graph import Graph
from cbir_nav.networks.hub import Pretrained, built_model
from cbir_nav.networks.runtime import Network

CONTENT = save({"double.weight": 2 * np.eye(3, dtype=np.float32)})
SOURCE = Pretrained("example/model", "0" * 40, hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("CBIR_NAV_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def build(weights):
    graph = Graph(weights)
    return graph.model(y=graph.linear(graph.input("x", [1, 3]), "double"))


def save_by_hand(content):
    SOURCE.local_path.parent.mkdir(parents=True)
    SOURCE.local_path.write_bytes(content)


def test_offline_the_error_gives_advice_that_works():
    with pytest.raises(
        CbirNavError, match=r"offline mode.*example/model/resolve/0+/.*CBIR_NAV_CACHE"
    ) as raised:
        built_model("double", SOURCE, build)
    assert str(SOURCE.local_path) in str(raised.value)
    save_by_hand(CONTENT)
    built_model("double", SOURCE, build)
    SOURCE.local_path.unlink()
    network = Network(built_model("double", SOURCE, build))
    assert network.run(np.ones((1, 3), np.float32))[0].tolist() == [[2, 2, 2]]
    with pytest.raises(CbirNavError, match=r"takes .*\[1, 3\].* failed on float32 \[1, 4\]"):
        network.run(np.ones((1, 4), np.float32))


class Hub(BaseHTTPRequestHandler):
    """Answers with the server's `status`, and the first `length` bytes of the weights."""

    def do_HEAD(self):
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", SOURCE.revision)
        self.send_header("ETag", SOURCE.sha256)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT[: self.server.length])


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        address = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/{{revision}}/{{filename}}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # Between the hub's retries.
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "length", "cause"),
    [*((s, None, f"answered {s}") for s in (401, 403, 404, 429, 503)), (200, 0, "peer closed")],
)
def test_a_failed_download_names_its_cause_and_can_be_repeated(hub, status, length, cause):
    hub.status, hub.length = status, length
    with pytest.raises(CbirNavError, match=cause):
        SOURCE.weights()
    hub.status, hub.length = 200, None
    assert SOURCE.weights()["double.weight"][0, 0] == 2


def test_a_damaged_model_is_built_again():
    save_by_hand(CONTENT)
    path = built_model("double", SOURCE, build)
    whole = path.read_bytes()
    path.write_bytes(whole.replace(np.float32(2).tobytes(), np.float32(3).tobytes()))
    assert path.read_bytes() != whole
    assert built_model("double", SOURCE, build).read_bytes() == whole


def test_a_model_with_a_damaged_name_is_refused_quietly(tmp_path, capfd):
    graph = Graph({})
    model = graph.model(y=graph.op("Relu", graph.input("picture", [1])))
    (tmp_path / "a.onnx").write_bytes(model.SerializeToString().replace(b"picture", b"pic\xffure"))
    with pytest.raises(CbirNavError, match="damaged"):
        Network(tmp_path / "a.onnx")
    assert not capfd.readouterr().out


def test_cut_off_weights_are_refused():
    save_by_hand(CONTENT[:-1])
    with pytest.raises(CbirNavError, match="damaged"):
        built_model("double", SOURCE, build)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_wrong_file_is_named(tmp_path, content):
    with pytest.raises(CbirNavError, match="no such file"):
        Network(tmp_path / "a.onnx")
    (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(CbirNavError, match=r"a\.onnx is damaged, or is not an ONNX model"):
        Network(tmp_path / "a.onnx")
