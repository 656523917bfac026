"""Run the named benchmarks, or all of them, on one thread. Each is a module with a `main()`."""

import importlib
import re
import sys
from pathlib import Path

from benchmarks.common import DATA
from cbir_nav.threads import keep_freed_memory, limit_threads


def main():
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    known = [path.stem for path in modules if re.search(r"^def main\(", path.read_text(), re.M)]
    wanted = sys.argv[1:] or known
    if not set(wanted) <= set(known):
        sys.exit(f"usage: python -m benchmarks [{'|'.join(known)} ...]")
    if not DATA.is_dir():
        sys.exit(f"the public data sets are not in {DATA}: set CBIR_NAV_DATA")
    limit_threads(1)
    keep_freed_memory()  # As the command and the nodes do. It serves the peers too.
    for name in wanted:
        importlib.import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main()
