"""VMC-CD: View-Driven Multi-View Clustering via Contrastive Double-Learning (Entropy 26(6) 470, 2024)."""

from mvjax.methods.interface import Method
from mvjax.methods.vmccd.config import PAPER, Config
from mvjax.methods.vmccd.core import Batch, encode, init, loss, make_data, train, train_step
from mvjax.methods.vmccd.encoder import ViewEncoder, learn

METHOD = Method("VMC-CD", PAPER, learn, (Config, ViewEncoder))

__all__ = ["PAPER", "Batch", "Config", "encode", "init", "loss", "make_data", "train", "train_step"]
