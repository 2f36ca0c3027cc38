"""Refusing settings whose matrices of node pairs would not fit into memory."""

from mvjax.data import Samples
from mvjax.methods.lgmgc.config import Config
from mvjax.ops.devices import require_memory


def check_memory(samples: Samples, config: Config, n_features: int = 0) -> None:
    """Before the features are prepared, the pairs alone are counted."""
    n_nodes, n_layers = len(samples), len(samples.layers)
    n_trained = min(n_nodes, config.max_samples or n_nodes)
    pair_floats = (n_layers + 9) * n_trained**2 if config.n_anchors is None else 0
    feature_floats = (4 * n_nodes + 2 * n_layers * n_trained) * n_features
    require_memory(
        pair_floats + feature_floats,
        f"With these settings, a graph of {n_nodes:,} nodes",
        "the default settings, LGMGC(n_clusters), which sample the node pairs",
    )
