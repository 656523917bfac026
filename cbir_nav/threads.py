"""One cap on the threads of every library."""

import os
import sys

_OWN = "CBIR_NAV_THREADS"
_VARIABLES = (
    _OWN,
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def limit_threads(count: int) -> None:
    """Cap the libraries that are loaded, those loaded later, and child processes."""
    os.environ.update(dict.fromkeys(_VARIABLES, str(count)))
    if "numpy" in sys.modules:
        import threadpoolctl

        threadpoolctl.threadpool_limits(count)
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(count)


def thread_count() -> int:
    """The cap, for libraries that take it as an argument; without one, the usable cores."""
    if _OWN in os.environ:
        return int(os.environ[_OWN])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
