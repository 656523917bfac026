"""Numba's compiler for our loops, with a cache that a read-only install can do without."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from cbir_nav.errors import CbirNavError
from cbir_nav.files import writable_cache

# So that no result depends on what was compiled first, or on whether it came from the cache. A loop
# with no `fastmath` or `error_model` would take its first caller's. One that is not inlined has a
# copy in each caller, each with its own rounding, and whichever was loaded first would run.
_DEFAULTS = {"nogil": True, "fastmath": False, "error_model": "python", "forceinline": True}

_ahead: list[tuple[Any, str]] = []


def compiled(function: Any = None, /, *, ahead: str | None = None, **options: Any) -> Any:
    """`numba.njit(cache=True, **options)` over our defaults, which compiles at the first call.

    `ahead` is a Numba signature for `compile_ahead`, for a loop that is first called mid-walk.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        loop = numba.njit(**_DEFAULTS | options)(function)
        if loop is not function:  # As it is under NUMBA_DISABLE_JIT.
            _enable_caching(loop)
            if ahead is not None:
                _ahead.append((loop, ahead))
        return loop

    return decorate if function is None else decorate(function)


def compile_ahead() -> None:
    """Compile, or load from the cache, each imported loop that has an `ahead` signature."""
    for loop, signature in _ahead:
        loop.compile(signature)


def _enable_caching(loop: Any) -> None:
    """Where Numba would keep it; or else in our own cache; or else not at all."""
    with suppress(RuntimeError):  # Numba's way to say that it found no folder to write in.
        loop.enable_caching()
        return
    stated = numba.config.CACHE_DIR
    try:
        with suppress(RuntimeError, CbirNavError):
            numba.config.CACHE_DIR = str(writable_cache() / "numba")
            loop.enable_caching()
    finally:
        numba.config.CACHE_DIR = stated
