"""Multi-view clustering of graphs (LGMGC) and feature tables (VMC-CD)."""

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mvjax import datasets, io, losses, methods, metrics, pipeline, tl
    from mvjax.estimators import LGMGC, VMCCD, load
    from mvjax.prepare.spatial import spatial_graph

__all__ = [
    "LGMGC",
    "VMCCD",
    "datasets",
    "io",
    "load",
    "losses",
    "methods",
    "metrics",
    "pipeline",
    "spatial_graph",
    "tl",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Lazy, so that `mvjax --help` does not wait for JAX.
    if name in ("LGMGC", "VMCCD", "load"):
        # The garbage collector would walk the growing heap of JAX and SciPy many times, and find nothing.
        collecting = gc.isenabled()
        if collecting:  # Otherwise another thread may be about to turn it on again.
            gc.disable()
        try:
            return getattr(import_module("mvjax.estimators"), name)
        finally:
            if collecting:
                gc.enable()
    if name == "spatial_graph":
        return import_module("mvjax.prepare.spatial").spatial_graph
    if name in __all__:
        return import_module(f"mvjax.{name}")
    raise AttributeError(f"module 'mvjax' has no attribute {name!r}")
