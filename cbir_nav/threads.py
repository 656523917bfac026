"""How a process uses the machine: one cap on every library's threads, and its memory."""

import atexit
import ctypes
import gc
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_REUSED_BYTES, _REUSED_WHILE_LOADING_BYTES = 32 << 20, 128 << 10
"""A larger block goes back to the system when it is freed."""
_OBJECTS_BETWEEN_COLLECTIONS = 10_000
_NICER = 5
"""A third of another thread's time. With less, it would keep others waiting for Python's lock."""
_OWN = "CBIR_NAV_THREADS"
_VARIABLES = (
    _OWN,
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)

_reusing, _loading = threading.Event(), threading.Lock()


def share_cores() -> bool:
    """Leave each stage half of the cores, as two are busy at a time. False if there is only one."""
    cores = thread_count()
    limit_threads(max(cores // 2, 1))
    return cores > 1


def limit_threads(count: int) -> None:
    """Cap the libraries that are loaded, those loaded later, and child processes."""
    os.environ.update(dict.fromkeys(_VARIABLES, str(count)))
    if "numpy" in sys.modules:
        import threadpoolctl

        threadpoolctl.threadpool_limits(count)
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(count)


def lower_priority() -> None:
    """Have the calling thread yield to the others. Only Linux gives a thread a priority so."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(_NICER)


@contextmanager
def as_batch() -> Iterator[None]:
    """For work that nobody waits on live: threads started within do not cut in on waking.

    One that cut in would only wait for Python's lock. Only Linux has this policy.
    """
    with ExitStack() as undo:
        with suppress(OSError):
            if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                undo.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield


def tune_memory() -> None:
    """Spend less time on memory, for a process that is ours from start to end."""
    # Arrays are freed by their counts. The collector only walks the libraries' many objects.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Have glibc reuse the memory of one frame for the next, instead of asking for fresh pages.
    if _set_malloc(_M_MMAP_THRESHOLD, _REUSED_BYTES) and _set_malloc(_M_TRIM_THRESHOLD, 64 << 20):
        _reusing.set()


def share_memory() -> None:
    """Have all threads draw on one heap, or each keeps the most that it has ever needed.

    It suits threads that take turns at Python's lock. Call it before they start.
    """
    _set_malloc(_M_ARENA_MAX, 1)


def reuses_memory() -> bool:
    """Whether `tune_memory` has been called, so that the process's memory is ours to arrange."""
    return _reusing.is_set()


@contextmanager
def loading() -> Iterator[None]:
    """For reading a model, whose passing copies would leave holes that frames then spread over."""
    if not reuses_memory():
        yield
        return
    with _loading:
        _set_malloc(_M_MMAP_THRESHOLD, _REUSED_WHILE_LOADING_BYTES)
        try:
            yield
        finally:
            _set_malloc(_M_MMAP_THRESHOLD, _REUSED_BYTES)


def _set_malloc(parameter: int, value: int) -> bool:
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
    return bool(mallopt and mallopt(parameter, value))


def release_memory() -> None:
    """Give back to the system what loading and compiling have left behind."""
    gc.collect()
    trim_heap()


def trim_heap() -> None:
    """Give back the heap's free pages. It takes a few milliseconds."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def thread_count() -> int:
    """The cap, for libraries that take it as an argument; without one, the usable cores."""
    return int(os.environ[_OWN]) if _OWN in os.environ else core_count()


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
