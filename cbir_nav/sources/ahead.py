"""Reading a stream ahead of its use, on another core."""

import collections
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor

from cbir_nav.threads import thread_count


def read_ahead[T](items: Generator[T, None, None]) -> Generator[T, None, None]:
    """The same items. Unless one thread is all there is, the next is made while this is used."""
    return ahead(items, 1) if thread_count() > 1 else items


def ahead[T](items: Generator[T, None, None], count: int) -> Generator[T, None, None]:
    """The same items, none of them None, of which a thread keeps the next `count` ready."""
    with ThreadPoolExecutor(1) as thread:
        ready = collections.deque(thread.submit(next, items, None) for _ in range(count))
        try:
            while (item := ready.popleft().result()) is not None:
                ready.append(thread.submit(next, items, None))
                yield item
        finally:
            for future in ready:
                future.cancel()
            thread.submit(items.close)  # SQLite must be closed by the thread that opened it.
