"""VMC-CD: View-Driven Multi-View Clustering via Contrastive Double-Learning (Entropy 26(6) 470, 2024)."""

from typing import TYPE_CHECKING

from mvjax.methods.interface import Method
from mvjax.methods.lazy import lazy_names
from mvjax.methods.vmccd.config import PAPER, Config

if TYPE_CHECKING:
    from mvjax.methods.vmccd.core import Batch, encode, init, loss, make_data, train, train_step

__getattr__ = lazy_names(
    __name__,
    core=("Batch", "encode", "init", "loss", "make_data", "train", "train_step"),
    encoder=("ViewEncoder",),
    learning=("learn",),
)
METHOD = Method("VMC-CD", PAPER, __name__, "ViewEncoder")

__all__ = ["PAPER", "Batch", "Config", "encode", "init", "loss", "make_data", "train", "train_step"]
