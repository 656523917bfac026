"""Progress of long jobs, on standard error. Library calls are silent until it is switched on."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sized

_log = logging.getLogger("cbir_nav")


def track[T](items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate with a bar on a terminal, or after one line elsewhere, if the log shows INFO."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    if not (_log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        _log.info("%s%s", description, "" if total is None else f" ({total})")
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total=total, description=description)
