"""Subscribing as the publisher offers.

A reliable subscriber gets nothing from a best-effort publisher, and a best-effort one loses most
large images from a reliable publisher. So no fixed choice serves, and the publishers are watched.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks


class Source(NamedTuple):
    """A topic and a message class under which an input may come."""

    topic: str
    kind: Any


class _Offer(NamedTuple):
    source: Source
    reliable: bool = True
    latched: bool = False


def quality(depth: int, *, reliable: bool = True, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class _Polled(ReentrantCallbackGroup):
    """Keeps a subscription from waking the executor, which costs more than most messages do."""

    def can_execute(self, entity: Any) -> bool:
        return False


class Input:
    """A subscription to the first of its sources that someone publishes."""

    def __init__(
        self,
        node: Node,
        sources: Sequence[Source],
        callback: Callable[[Any], None],
        depth: int,
        polled: bool,
    ) -> None:
        self._node, self._sources, self._callback, self._depth = node, sources, callback, depth
        self._group = _Polled() if polled else None
        self._subscribe(self._best_offer() or _Offer(sources[0]))

    @property
    def topic(self) -> str:
        """The name in use, after remapping."""
        return self._offer.source.topic

    @property
    def published(self) -> bool:
        return self._best_offer() is not None

    def poll(self) -> None:
        """Hand over what is waiting, if the executor does not."""
        for message in self.take_waiting() if self._group else ():
            self._callback(message)

    def take_waiting(self) -> Iterator[Any]:
        """The messages in the queue, oldest first. Only for the executor's thread."""
        handle = self._subscription.handle
        for _ in range(self._depth):
            with handle:
                taken = handle.take_message(self._offer.source.kind, False)
            if taken is None:
                return
            yield taken[0]

    def refresh(self) -> None:
        """Follow a publisher that has started, or has come back with other settings."""
        offer = self._best_offer()
        if offer is not None and offer != self._offer:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(offer)

    def _subscribe(self, offer: _Offer) -> None:
        self._offer = offer
        self._subscription = self._node.create_subscription(
            offer.source.kind,
            offer.source.topic,
            self._callback,
            quality(self._depth, reliable=offer.reliable, latched=offer.latched),
            callback_group=self._group,
            # The default ones would warn of the very mismatch that `refresh` is about to mend.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def _best_offer(self) -> _Offer | None:
        for source in self._sources:
            offers = [
                publisher.qos_profile
                for publisher in self._node.get_publishers_info_by_topic(source.topic)
                if publisher.topic_type.endswith(f"/{source.kind.__name__}")
            ]
            if offers:
                return _Offer(
                    source,
                    all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers),
                    all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers),
                )
        return None
