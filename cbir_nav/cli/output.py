"""What the sub-commands print alike: JSON lines, and the pictures that they skip."""

import json
import logging
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # It would load OpenCV for `--help`.
    from cbir_nav.sources.pictures.finding import Skipped

log = logging.getLogger("cbir_nav")


def report_skipped(skipped: "Skipped", record: dict[str, Any] | None = None) -> None:
    """Name it on standard error. With `--json` it has its line too: the record and the reason."""
    log.warning("Skipped %s: %s", skipped.name, skipped.reason)
    if record is not None:
        print_json(record | {"reason": skipped.reason})


def print_json(record: dict[str, Any]) -> None:
    """Print one line of strict JSON, in which a number that is not finite is null."""
    print(json.dumps(_plain(record), allow_nan=False), flush=True)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
