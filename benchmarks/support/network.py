"""A private ROS network: nodes as real processes, and one node here to feed and hear them."""

import fcntl
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor

from cbir_nav.ros.filling import message_class, to_ros
from cbir_nav.ros.subscriptions import quality

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
PROFILE = Path(__file__).parents[2] / "config" / "fastdds_large_images.xml"

PATIENCE_S = float(os.environ.get("CBIR_NAV_TEST_PATIENCE_S", 180))
"""Long, so that a busy machine or a first compilation fails no test. A pass never waits it out."""

# By default above Linux's ephemeral ports, and seldom chosen by people.
_FIRST, _LAST = map(int, os.environ.get("CBIR_NAV_TEST_DOMAINS", "215-232").split("-"))


class NodeProcess:
    def __init__(self, command, log_path, environment):
        self._log_path = log_path
        with log_path.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def alive(self):
        return self.process.poll() is None

    @property
    def idle(self):
        """Whether none of its threads is running, or waiting for a processor."""
        with suppress(psutil.NoSuchProcess):  # A thread may end meanwhile.
            threads = psutil.Process(self.process.pid).threads()
            return all(psutil.Process(t.id).status() == psutil.STATUS_SLEEPING for t in threads)
        return False

    def interrupt(self):
        """Ctrl-C, which must end it cleanly. Returns the seconds that this took."""
        start = time.monotonic()
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(PATIENCE_S) == 0, self.log
        assert "Traceback" not in self.log, self.log
        return time.monotonic() - start

    def kill(self):
        self.process.kill()
        self.process.wait()

    def end(self):
        """Gently if possible: a killed process leaves its shared memory behind."""
        self.process.terminate()
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.kill()


class Recording(list):
    """The messages of a topic, with the `time.time()` of each one's arrival in `times`."""

    def __init__(self):
        super().__init__()
        self.times = []

    def add(self, message):
        self.times.append(time.time())
        self.append(message)


class Network:
    """Topic names are relative to a namespace of its own, in a domain of its own."""

    def __init__(self, node, domain, folder):
        self.node, self.namespace = node, node.get_namespace()
        self.cleanup = ExitStack()
        self.processes = []
        self._domain, self._folder = domain, folder
        self._publishers, self._statuses = {}, {}
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)

    def start(self, name, *, module=None, remap=None, environment=None, **parameters):
        """Run an executable, such as "segmentation_node", or the `main` of another module."""
        stem = self._folder / f"{name}-{len(self.processes)}"
        values = {key: str(v) if isinstance(v, Path) else v for key, v in parameters.items()}
        command = [
            sys.executable,
            "-c",
            f"from {module or f'cbir_nav.ros.{name}'} import main; main()",
            "--ros-args",
        ]
        for old, new in {"__ns": self.namespace, "__node": name, **(remap or {})}.items():
            command += ["-r", f"{old}:={new}"]
        if values:
            stem.with_suffix(".yaml").write_text(yaml.dump({"/**": {"ros__parameters": values}}))
            command += ["--params-file", str(stem.with_suffix(".yaml"))]
        variables = {
            **os.environ,
            "ROS_DOMAIN_ID": str(self._domain),
            "ROS_LOG_DIR": str(self._folder),
            "PYTHONPATH": os.pathsep.join(sys.path),
            **(environment or {}),
        }
        variables = {key: value for key, value in variables.items() if value is not None}
        self._statuses.pop(f"{self.namespace}/{name}", None)
        process = NodeProcess(command, stem.with_suffix(".log"), variables)
        self.processes.append(process)
        self.cleanup.callback(process.end)
        return process

    def record(self, topic, type_name, *, latched=False):
        recording = Recording()
        qos = quality(100, latched=latched)
        self.node.create_subscription(message_class(type_name), topic, recording.add, qos)
        return recording

    def publisher(self, topic, type_name, **qos):
        if topic not in self._publishers:
            kind = message_class(type_name)
            self._publishers[topic] = self.node.create_publisher(kind, topic, quality(10, **qos))
        return self._publishers[topic]

    def withdraw(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def send(self, messages, **qos):
        """Publish `{topic: Message}`, as `cbir_nav.messages` makes them."""
        for topic, message in messages.items():
            self.publisher(topic, message.type, **qos).publish(to_ros(message))

    def call(self, service, kind, **fields):
        client = self.node.create_client(kind, service)
        self.wait_for(client.service_is_ready, f"the service {service}")
        future = client.call_async(kind.Request(**fields))
        self.wait_for(future.done, f"an answer from {service}")
        return future.result()

    def status(self, name):
        """A node's newest diagnostics: its values, with `message` and `level`."""
        return self._statuses.get(f"{self.namespace}/{name}", {"message": "", "level": None})

    def wait_for_status(self, name, words):
        self.wait_for(lambda: words in self.status(name)["message"], f"{name} to say {words!r}")
        return self.status(name)

    def wait_until_ready(self, *names):
        self.wait_for(lambda: all(self.status(n).get("ready") == "True" for n in names), "nodes")

    def wait_for(self, condition, what="a condition"):
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            crashed = any((node.process.poll() or 0) > 0 for node in self.processes)
            if crashed or time.monotonic() > deadline:
                logs = "\n".join(node.log[-2000:] for node in self.processes)
                raise AssertionError(f"waited in vain for {what}\n{self._statuses}\n{logs}")
            time.sleep(0.02)
        return result

    def _on_diagnostics(self, message):
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            level = ord(status.level)
            self._statuses[status.name] = {**values, "message": status.message, "level": level}


@contextmanager
def private_network():
    """A `Network`, whose processes are all ended on leaving."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    with _free_domain() as domain, tempfile.TemporaryDirectory() as folder:
        context = rclpy.Context()
        context.init(args=[], domain_id=domain, initialize_logging=False)
        # Without the profile, each picture overwrites the small messages sent just before it.
        with mock.patch.dict(os.environ, {PROFILE_VARIABLE: str(PROFILE)}):
            node = rclpy.create_node("probe", namespace=f"t{uuid.uuid4().hex[:8]}", context=context)
        network = Network(node, domain, Path(folder))
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        done = threading.Event()

        def spin():
            while not done.is_set():
                executor.spin_once(0.1)

        spinner = threading.Thread(target=spin, daemon=True)
        spinner.start()
        try:
            with network.cleanup:
                yield network
        finally:
            done.set()
            spinner.join()
            node.destroy_node()
            context.shutdown()


@contextmanager
def _free_domain():
    """A domain that no other run holds, since /tf and /clock are outside any namespace."""
    while True:
        for domain in range(_FIRST, _LAST + 1):
            path = Path(tempfile.gettempdir(), f"cbir_nav-test-domain-{domain}.lock")
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)) as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield domain
                return
        time.sleep(1)
