"""Running one function over many items: on threads, on local Dask processes or on a cluster."""

from __future__ import annotations

import logging
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

from cbir_nav.errors import CbirNavError, import_extra
from cbir_nav.progress import track
from cbir_nav.threads import limit_threads, thread_count

_WORTH_PROCESSES = 1000  # Items. Fewer are done on threads before processes would have started.
_CONNECT_TIMEOUT_S = 10


class Workers:
    """A context in which `map` spreads work over the cores, or over the cluster at `scheduler`."""

    def __init__(self, scheduler: str | None = None) -> None:
        self._scheduler = scheduler
        self._resources = ExitStack()
        self._client: Any = None

    def __enter__(self) -> Workers:
        self._threads = ThreadPoolExecutor(thread_count())
        self._resources.callback(self._threads.shutdown, cancel_futures=True)
        if self._scheduler:
            self._connect()
        return self

    def __exit__(self, *error: object) -> None:
        self._resources.close()

    def map[T, R](
        self, function: Callable[[T], R], items: Iterable[T], description: str, total: int = 0
    ) -> Iterator[R]:
        """The results in order. Items are drawn only a few ahead, so they may be made lazily."""
        total = len(items) if isinstance(items, Sized) else total
        worth_it = total >= _WORTH_PROCESSES and thread_count() > 1
        if self._client is None and worth_it and find_spec("distributed"):
            self._connect()
        return track(self._results(function, items), description, total or None)

    def _results[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        ahead = 4 * max(
            thread_count(), sum(self._client.nthreads().values()) if self._client else 0
        )
        running: deque[Any] = deque()
        for item in items:
            if self._client:
                running.append(self._client.submit(_Task(function, item), key=_key(function)))
            else:
                running.append(self._threads.submit(function, item))
            if len(running) >= ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def _connect(self) -> None:
        distributed = import_extra("distributed", "map")
        address = self._scheduler
        if not address:
            cluster = distributed.LocalCluster(
                n_workers=thread_count(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=None,
                silence_logs=logging.ERROR,
            )
            address = self._resources.enter_context(cluster)
        try:
            client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
            self._resources.callback(client.close)
            client.wait_for_workers(1, timeout=3 * _CONNECT_TIMEOUT_S)
        except (OSError, ValueError, TimeoutError) as error:
            raise CbirNavError(f"no Dask scheduler with a worker at {address}: {error}") from error
        # A tile's keypoints are sent with its task, once. Dask would warn of their size.
        large = {"distributed.admin.large-graph-warning-threshold": "1GB"}
        self._resources.enter_context(import_extra("dask", "map").config.set(large))
        client.run(limit_threads, 1)
        self._client = client


class _Task:
    """A call that Dask passes on as it is, without looking for keys or tasks inside the item."""

    def __init__(self, function: Callable[[Any], Any], item: Any) -> None:
        self._function, self._item = function, item

    def __call__(self) -> Any:
        return self._function(self._item)


def _key(function: Callable[..., Any]) -> str:
    return f"{getattr(function, '__name__', 'task')}-{uuid.uuid4().hex}"
