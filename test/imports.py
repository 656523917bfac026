"""What the package's source imports from outside itself."""

import ast
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = sorted((ROOT / "cbir_nav").rglob("*.py"))
_STANDARD = {*sys.stdlib_module_names, "compression"}  # The last is new in Python 3.14.


def outside_imports(path, at_top=False):
    """The dotted names of its import statements and `import_extra`s, or of those at the top."""
    names, tree = set(), ast.parse(path.read_bytes())
    for node in tree.body if at_top else ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "import_extra":
            names.add(node.args[0].value)
    return {name for name in names if name.split(".")[0] not in {*_STANDARD, "cbir_nav"}}
