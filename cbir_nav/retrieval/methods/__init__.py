"""The search methods. `vq-xy` is the class `VqXy` of the module `vq_xy`, and so on."""

import importlib
from dataclasses import replace

from cbir_nav.retrieval.methods.base import Method
from cbir_nav.retrieval.settings import SearchSettings


def make_method(name: str, settings: SearchSettings | None = None) -> Method:
    """The method of that name, or an error that lists the names."""
    settings = replace(settings or SearchSettings(), method=name)
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    return getattr(module, name.title().replace("-", ""))(settings)
