"""What the benchmarks share: the data folder, side-by-side timing and the table they print."""

import os
import statistics
import time
from pathlib import Path

DATA = Path(os.environ.get("CBIR_NAV_DATA") or Path(__file__).parents[2] / "shared" / "data")


def side_by_side(contenders, items):
    """Run each named function on each item in turn, so that all meet the same machine.

    Returns each one's results, and each one's milliseconds of processor time an item.
    """
    results = {name: [] for name in contenders}
    times_ms = {name: [] for name in contenders}
    for item in items:
        for name, function in contenders.items():
            start = time.process_time()
            results[name].append(function(item))
            times_ms[name].append(1000 * (time.process_time() - start))
    return results, times_ms


def median_ms(function, items):
    """The median processor time of one function over the items."""
    return statistics.median(side_by_side({"": function}, items)[1][""])


def print_table(title, header, rows):
    """Print a Markdown table, as the docs show it."""
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
