"""LGMGC: Local-Global Representation Enhancement for Multi-View Graph Clustering (Electronics 13(9) 1788, 2024)."""

from mvjax.methods.interface import Method
from mvjax.methods.lgmgc.config import PAPER, Config
from mvjax.methods.lgmgc.core import Batch, encode, fuse, init, loss, starting_params, train_step
from mvjax.methods.lgmgc.encoder import GraphEncoder, learn
from mvjax.methods.lgmgc.training import Neighborhoods, train

METHOD = Method("LGMGC", PAPER, learn, (Config, GraphEncoder))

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
