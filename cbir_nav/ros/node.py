"""What every node shares: parameters, outputs, inputs, diagnostics, and a clean start and end."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import rclpy
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from std_srvs.srv import Trigger

from cbir_nav.errors import CbirNavError
from cbir_nav.health import Fault, Level
from cbir_nav.messages import diagnostics, transforms
from cbir_nav.messages.fields import NANOSECONDS, STRING, Header, Messages, Topic
from cbir_nav.pipeline.monitor import Monitor
from cbir_nav.ros.filling import message_class, to_ros
from cbir_nav.ros.parameters import misspelt, read_settings
from cbir_nav.ros.subscriptions import Input, Source, quality
from cbir_nav.settings import Settings
from cbir_nav.threads import share_memory, trim_heap, tune_memory

HAS_TF = find_spec("tf2_msgs") is not None
"""pip's ROS wheels do not have it."""
_DIAGNOSTICS_PERIOD_S = 0.5
_DISCOVERY_PERIOD_S = 0.2
_CLOSING_S = 1.0
_TRIM_PERIOD_S = 5.0
"""Some models and loops load only when first needed, and leave their passing copies behind."""


class BaseNode(Node):
    """A node that no input can stop: a fault in a callback becomes a diagnostic."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.monitor = Monitor(self._log)
        self._latched: set[str] = set()
        self._latched_texts: Messages = {}
        self._outputs: dict[str, Any] = {}
        self._inputs: list[Input] = []
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.advertise({"/diagnostics": diagnostics.TOPIC})
        self.every(_DISCOVERY_PERIOD_S, self._refresh_inputs)
        self.every(_DIAGNOSTICS_PERIOD_S, self._send_diagnostics)

    def start(self) -> None:
        """Begin any work of the node's own, once it is fully made."""

    def close(self) -> None:
        """End that work."""

    def read_settings[Group: Settings](self, group: type[Group]) -> Group:
        return read_settings(self, group)

    def now_ns(self) -> int:
        """On the node's clock, which may be a bag's."""
        return int(self.get_clock().now().nanoseconds)

    def advertise(self, topics: Mapping[str, Topic]) -> None:
        """Create reliable publishers, which serve best-effort subscribers too."""
        self._latched |= {name for name, topic in topics.items() if topic.latched}
        for name, topic in topics.items():
            self._outputs[name] = self.create_publisher(
                message_class(topic.type),
                name,
                quality(1 if topic.latched else 5, latched=topic.latched),
                event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
            )

    def unlatch(self, name: str) -> None:
        """Take a latched message back, so that a late subscriber gets none."""
        old = self._outputs[name]
        self._outputs[name] = self.create_publisher(old.msg_type, name, old.qos_profile)
        self.destroy_publisher(old)

    def wanted(self) -> set[str]:
        """The outputs worth making: those with a subscriber, and those kept for a later one."""
        outputs = self._outputs.items()
        return self._latched | {name for name, out in outputs if out.get_subscription_count()}

    def send(self, messages: Messages) -> None:
        """Publish. Latched text, such as a list of names, goes out again only if it changes."""
        for name, message in messages.items():
            if name in self._latched and message.type == STRING:
                if self._latched_texts.get(name) == message:
                    continue
                self._latched_texts[name] = message
            self._outputs[name].publish(to_ros(message))

    def listen(
        self,
        topic: str,
        kind: Any,
        callback: Callable[[Any], None],
        depth: int = 10,
        *,
        polled: bool = False,
    ) -> Input:
        """Subscribe with whatever reliability and durability the publisher offers.

        If `polled`, messages wait for `poll_inputs`, which runs five times a second at least.
        """
        source = Source(self.resolve_topic_name(topic), kind)
        return self.listen_to_any([source], callback, depth, polled=polled)

    def listen_to_any(
        self,
        sources: list[Source],
        callback: Callable[[Any], None],
        depth: int,
        *,
        polled: bool = False,
    ) -> Input:
        def guarded(message: Any) -> None:
            with self.monitor.surviving(subscription.topic):
                callback(message)

        subscription = Input(self, sources, guarded, depth, polled)
        self._inputs.append(subscription)
        return subscription

    def follow(self, topic: str, kind: Any, add: Callable[..., None], depth: int = 500) -> None:
        """Hand a sensor's messages over, with their time of arrival."""
        self.listen(topic, kind, lambda m: add(m, self.now_ns() / NANOSECONDS), depth, polled=True)

    def follow_tf(self, add: Callable[..., None]) -> None:
        """As `follow`, for both of TF's topics."""
        if not HAS_TF:
            self.get_logger().info("tf2_msgs is not installed: TF is neither read nor sent")
            return
        kind = message_class(transforms.TOPICS["/tf"].type)
        self.follow("/tf", kind, add)
        static = quality(100, latched=True)
        self.create_subscription(kind, "/tf_static", partial(add, static=True), static)

    def poll_inputs(self) -> None:
        for subscription in self._inputs:
            subscription.poll()

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """A timer that keeps running while simulated time is paused or has not begun."""

        def guarded() -> None:
            with self.monitor.surviving(self.get_name()):
                callback()

        self.create_timer(period_s, guarded, clock=self._steady)

    def serve_slowly(self, name: str, work: Callable[[], str]) -> None:
        """A Trigger service whose work has a thread, so that other callbacks run meanwhile."""

        def outcome() -> tuple[bool, str]:
            try:
                return True, work()
            except Exception as error:
                return False, self.monitor.explain(error)

        async def serve(request: Any, response: Any) -> Any:
            answer = Future()
            threading.Thread(target=lambda: answer.set_result(outcome()), daemon=True).start()
            response.success, response.message = await answer
            return response

        self.create_service(Trigger, name, serve, callback_group=MutuallyExclusiveCallbackGroup())

    def _log(self, level: Level, text: str) -> None:
        # Two calls, since rclpy refuses a change of severity at one place in the code.
        if level == Level.ERROR:
            self.get_logger().error(text)
        else:
            self.get_logger().warning(text)

    def _refresh_inputs(self) -> None:
        self.poll_inputs()
        for subscription in self._inputs:
            subscription.refresh()

    def _send_diagnostics(self) -> None:
        name, monitor = self.get_fully_qualified_name(), self.monitor
        status = diagnostics.status(name, monitor.health(), monitor.values.copy())
        self.send({"/diagnostics": diagnostics.diagnostics([status], Header(self.now_ns()))})


def run(make_nodes: Callable[[], BaseNode | Sequence[BaseNode]]) -> None:
    """A process's `main`: spin until Ctrl-C or SIGTERM. A bad parameter ends it with one line."""
    tune_memory()
    share_memory()
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    # rclpy's own handler would take the context away from under a thread that is publishing.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        made = make_nodes()
    except CbirNavError as error:
        sys.exit(f"Error: {error}")
    nodes = [made] if isinstance(made, BaseNode) else made
    # Not the cheaper EventsExecutor, which is experimental: under load it has stopped all timers.
    executor = SingleThreadedExecutor()
    for node in nodes:
        node.monitor.state("parameters", Fault.BAD_INPUT, "; ".join(misspelt(node)))
        executor.add_node(node)
        node.start()
    nodes[0].every(_TRIM_PERIOD_S, trim_heap)
    while not signals:
        executor.spin_once()
    _shut_down(nodes)


def _shut_down(nodes: Sequence[BaseNode]) -> None:
    def close() -> None:
        for node in nodes:
            node.close()

    closer = threading.Thread(target=close, daemon=True)
    closer.start()
    closer.join(_CLOSING_S)
    if not closer.is_alive():
        for node in nodes:
            node.destroy_node()
        rclpy.shutdown()
    # A download or a compilation cannot be interrupted, and Python's own exit would wait for it,
    # or pull libraries from under it.
    sys.stdout.flush()
    os._exit(0)
