"""The one error that the package raises on purpose."""

import importlib
from types import ModuleType


class CbirNavError(Exception):
    """Something that the user can put right. The message is one line and names the cause."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CbirNavError(
            f'this needs {module} ({error}); in the cbir_nav folder, run: pip install ".[{extra}]"'
        ) from error
