"""LGMGC's batches, and the update of its view weights between epochs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mvjax.cluster.view_weights import weigh_views
from mvjax.methods.lgmgc.config import Config, Training
from mvjax.methods.lgmgc.core import Batch, Params, State, init, train_step
from mvjax.methods.loop import SILENT, History, Monitor, run_epochs
from mvjax.ops.devices import replicate, to_host
from mvjax.ops.linalg import sample_rows

# An epoch's steps draw from a pool of this many times `n_columns` nodes, whose edges are looked up once.
_POOL_FACTOR = 4
NOT_DRAWN = -2


class Neighborhoods(NamedTuple):
    """What ties the training nodes together. They are the first rows of the filtered features."""

    nodes: np.ndarray
    """Their numbers in the graphs."""
    layers: Sequence[sp.csr_array]
    nearest: np.ndarray
    """[nodes, K]: their nearest neighbours at the start."""
    linked: np.ndarray
    """[views, nodes, draws]: rows of random graph neighbours, -1 where there is none, or `NOT_DRAWN`."""


def train(
    rng: np.random.Generator,
    params: Params,
    weights: np.ndarray,
    filtered: np.ndarray,
    around: Neighborhoods,
    n_clusters: int | None,
    config: Config,
    monitor: Monitor = SILENT,
) -> tuple[State, History]:
    """Algorithm 1, lines 3-8.

    Args:
        rng: Draws the batches.
        params: From `starting_params`.
        weights: t_m at the start, [views]. Zeros stay zeros.
        filtered: H_m, [views, nodes, features].
        around: What ties the training nodes together.
        n_clusters: The count on which the views are compared; None keeps `weights` as they are.
        config: The options.
        monitor: Who watches.

    Returns:
        The last state, and each loss term's mean per epoch.
    """
    n_nodes = len(around.nearest)
    all_pairs = config.n_anchors is None and filtered.shape[1] == n_nodes
    n_columns = n_nodes if config.n_anchors is None else min(config.n_columns, n_nodes)
    n_anchors = min(config.n_anchors or n_nodes, n_nodes)
    pool_size = max(_POOL_FACTOR * n_columns, n_anchors)
    whole = _dense_targets(around.layers, around.nodes) if n_nodes <= pool_size else None

    def batches(state: State) -> Iterator[Batch]:
        weights, pool = to_host(state.weights), sample_rows(rng, n_nodes, pool_size).astype(np.int32)
        adjacency = _dense_targets(around.layers, around.nodes[pool]) if whole is None else whole
        targets = np.tensordot(weights, adjacency, 1)
        for _ in range(config.steps_per_epoch):
            rows, columns = sample_rows(rng, len(pool), n_anchors), sample_rows(rng, len(pool), n_columns)
            partners = _partners(rng, pool[rows], weights, around, config) if config.positives == "fixed" else None
            if all_pairs:
                yield Batch(None, None, partners, targets)
            else:
                yield Batch(pool[rows], pool[columns], partners, targets[rows].take(columns, axis=1))

    def update_weights(state: State) -> State:
        """Algorithm 1, line 6."""
        if n_clusters is None:
            return state
        old, local = to_host((state.weights, state.local))
        new = weigh_views(rng, local, weights, n_clusters, config.weight_power)
        return state._replace(weights=replicate(config.weight_momentum * old + (1 - config.weight_momentum) * new))

    state = init(params, weights, n_columns, config)
    return run_epochs(train_step, Training.taken_from(config), state, filtered, batches, update_weights, monitor)


def _dense_targets(layers: Sequence[sp.csr_array], nodes: np.ndarray) -> np.ndarray:
    """Each A_m among `nodes`, within [0, 1] and with self-loops."""
    targets = np.empty((len(layers), len(nodes), len(nodes)), np.float32)
    for edges, target in zip(layers, targets, strict=True):
        among = edges[nodes][:, nodes]
        among.data = among.data.clip(max=1)
        np.fill_diagonal(among.toarray(out=target), 1)
    return targets


def _partners(
    rng: np.random.Generator, anchors: np.ndarray, weights: np.ndarray, around: Neighborhoods, config: Config
) -> np.ndarray:
    """For each anchor, a nearest neighbour, or a graph neighbour in a view drawn by t_m."""
    size = len(anchors)
    nearest = around.nearest[anchors, rng.integers(around.nearest.shape[1], size=size)]
    reach = (weights[:, None] * (around.linked[:, anchors, 0] != NOT_DRAWN)).cumsum(0, dtype=float)
    views = (reach < rng.random(size) * reach[-1]).sum(0)
    linked = around.linked[views, anchors, rng.integers(around.linked.shape[2], size=size)]
    return np.where((linked >= 0) & (rng.random(size) < config.edge_share), linked, nearest).astype(np.int32)
