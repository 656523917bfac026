"""A simulated robot in the rendered street, in place of a real one's drivers."""

import sys
import threading
from functools import partial
from typing import Any

import msgspec
from geometry_msgs.msg import Twist
from std_msgs.msg import String, UInt8MultiArray

from cbir_nav.errors import CbirNavError
from cbir_nav.health import Fault
from cbir_nav.messages import transforms
from cbir_nav.messages.fields import Messages
from cbir_nav.messages.reports import unpacked
from cbir_nav.pipeline.monitor import SHOWN_S
from cbir_nav.ros.node import HAS_TF, BaseNode, run
from cbir_nav.simulation.pacing import Pacer
from cbir_nav.simulation.scenario import read_fault, read_scenario
from cbir_nav.simulation.simulator import STEP_NS, TOPICS, SimulationSettings, Simulator
from cbir_nav.threads import limit_threads


class _Stamped(msgspec.Struct):
    """All that is read of a report."""

    stamp_ns: int


class SimulationNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("simulation_node")
        limit_threads(1)
        settings = self.read_settings(SimulationSettings)
        self._simulator, self._pacer = Simulator(settings), Pacer(settings.speed)
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._topics = {**TOPICS, **(transforms.TOPICS if HAS_TF else {})}
        self.advertise(self._topics)
        self.listen("cmd_vel", Twist, self._on_velocity, depth=1)
        self.listen("simulation/scenario", String, self._on_scenario)
        self.listen("simulation/fault", String, self._on_fault)
        for part in settings.waits_for.split():
            self.listen(f"{part}/report", UInt8MultiArray, partial(self._on_report, part))

    def start(self) -> None:
        self._send(self._simulator.mount_messages())
        self._worker.start()

    def close(self) -> None:
        self._closing.set()
        self._worker.join()

    def now_ns(self) -> int:
        return self._simulator.stamp_ns

    def _work(self) -> None:
        while not self._closing.is_set():
            if silent := self._pacer.wait_until(self.now_ns() + STEP_NS):
                text = f"going on without {' and '.join(silent)}, which gave no report"
                self.monitor.state("pace", Fault.STUCK, text, SHOWN_S)
            with self.monitor.surviving(self.get_name()):
                self._step()

    def _step(self) -> None:
        with self._lock:
            self._send(self._simulator.step())
            camera = self._simulator.photograph()
        if camera:
            self._pacer.sent(self.now_ns())
            self._send(camera)

    def _send(self, messages: Messages) -> None:
        self.send({name: message for name, message in messages.items() if name in self._topics})

    def _on_velocity(self, message: Any) -> None:
        with self._lock:
            self._simulator.robot.command(message.linear.x, message.angular.z)

    def _on_scenario(self, message: Any) -> None:
        with self._lock:
            self._simulator.begin(read_scenario(message.data))

    def _on_fault(self, message: Any) -> None:
        self._simulator.fault = read_fault(message.data)

    def _on_report(self, part: str, message: Any) -> None:
        self._pacer.answered(part, unpacked(message, _Stamped).stamp_ns)


def main() -> None:
    """With `--street-map KIND`, it only prints where that map is, having built it if need be."""
    if sys.argv[1:2] != ["--street-map"]:
        return run(SimulationNode)
    from cbir_nav.simulation.street_map import street_map

    try:
        sys.stdout.write(str(street_map(" ".join(sys.argv[2:]))))
    except CbirNavError as error:
        sys.exit(f"Error: {error}")
