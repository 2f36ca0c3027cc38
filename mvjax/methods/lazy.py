"""Names of a method's package that are imported on first use, so that a run pays only for what it trains."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any


def lazy_names(package: str, **names_by_module: Sequence[str]) -> Callable[[str], Any]:
    """The `__getattr__` of a `package` that offers these modules, and these names of theirs."""

    def find(name: str) -> Any:
        if name in names_by_module:
            return import_module(f"{package}.{name}")
        for module, names in names_by_module.items():
            if name in names:
                return getattr(find(module), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
