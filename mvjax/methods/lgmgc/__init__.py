"""LGMGC: Local-Global Representation Enhancement for Multi-View Graph Clustering (Electronics 13(9) 1788, 2024)."""

from typing import TYPE_CHECKING

from mvjax.methods.interface import Method
from mvjax.methods.lazy import lazy_names
from mvjax.methods.lgmgc.config import PAPER, Config
from mvjax.methods.lgmgc.memory import check_memory

if TYPE_CHECKING:
    from mvjax.methods.lgmgc.core import Batch, encode, fuse, init, loss, starting_params, train_step
    from mvjax.methods.lgmgc.training import Neighborhoods, train

__getattr__ = lazy_names(
    __name__,
    core=("Batch", "encode", "fuse", "init", "loss", "starting_params", "train_step"),
    encoder=("GraphEncoder", "learn"),
    training=("Neighborhoods", "train"),
)
METHOD = Method("LGMGC", PAPER, __name__, "GraphEncoder", check_memory)

__all__ = [
    "PAPER",
    "Batch",
    "Config",
    "Neighborhoods",
    "encode",
    "fuse",
    "init",
    "loss",
    "starting_params",
    "train",
    "train_step",
]
