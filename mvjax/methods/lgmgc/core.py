"""LGMGC: Local-Global Representation Enhancement for Multi-View Graph Clustering (Electronics 13(9) 1788, 2024)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
import optax
import scipy.sparse as sp

from mvjax import losses
from mvjax.clustering.view_weights import weigh_views
from mvjax.methods.loop import SILENT, Adam, History, Monitor, run_epochs
from mvjax.methods.options import Checked, option
from mvjax.ops.devices import PRECISION, compile_quickly, map_rows, replicate, to_host
from mvjax.ops.linalg import principal_axes, sample_rows
from mvjax.ops.norms import unit

# An epoch's steps draw from a pool of this many times `n_columns` nodes, whose edges are looked up once.
_POOL_FACTOR = 4
_BLOCK_ROWS = 8192


@dataclass(frozen=True, kw_only=True)
class Config(Checked):
    n_components: int = option(128, 1)
    """Principal components kept of the node features."""
    max_samples: int | None = option(10_000, 2)
    """Train on this many random nodes at most. All nodes are filtered and get labels."""
    drop_noise: bool = True
    """Leave out layers that cannot be told from noise, and add structural features where the given ones are."""
    order: int = option(2, 0, 100)
    """k, the order of the filter."""
    encoder: Literal["filter", "gcn"] = "filter"
    """The paper's filter and one linear layer, or the k-layer linear GCN that it is compared with."""
    unit_rows: bool = True
    """Scale each filtered row to length 1; otherwise the rows of the embedding are."""
    width: int = option(64, 1)
    start: Literal["svd", "random"] = "svd"
    epochs: int = option(10)
    steps_per_epoch: int = option(20, 1)
    """With more than one, the learning rate falls along a cosine."""
    n_anchors: int | None = option(256, 1)
    """Rows of the block of node pairs in each step; None takes all pairs."""
    n_columns: int = option(512, 2)
    """Columns of that block."""
    learning_rate: float = option(3e-3)
    reconstruction_weight: float = option(1.0)
    alpha: float = option(10.0)
    """Weight of the neighbourhood contrast."""
    drift_weight: float = option(0.1)
    """Weight of the squared distance of the encoders from their start."""
    temperature: float = option(0.5, 0.05)
    n_neighbors: int = option(10, 1)
    """K."""
    positives: Literal["fixed", "current"] = "fixed"
    """Take the neighbours once from the starting embedding, or in each step from the current one."""
    edge_share: float = option(0.5, 0, 1)
    """The share of fixed positives that are drawn from the graphs' edges instead."""
    weight_power: float = option(2.0, 0, 10)
    """The power of Eq. 5."""
    weight_momentum: float = option(0.5, 0, 1)
    """The share of the old view weights kept in each update."""
    merge: bool = True
    """Let a cluster have several centres where k-means would cut through it."""
    mixture: bool = False
    """Refine the k-means clusters into a Gaussian mixture with one shared covariance."""


PAPER = Config(
    max_samples=None,
    drop_noise=False,
    unit_rows=False,
    width=512,
    start="random",
    epochs=200,
    steps_per_epoch=1,
    n_anchors=None,
    learning_rate=1e-3,
    drift_weight=0.0,
    temperature=1.0,
    positives="current",
    weight_power=1.0,
    weight_momentum=0.0,
    merge=False,
)


class Neighborhoods(NamedTuple):
    """What ties the training nodes together. They are the first rows of the filtered features."""

    nodes: np.ndarray
    """Their numbers in the graphs."""
    layers: Sequence[sp.csr_array]
    nearest: np.ndarray
    """[nodes, K]: their nearest neighbours at the start."""
    linked: np.ndarray
    """[views, nodes, draws]: rows of random graph neighbours, or -1."""


class Batch(NamedTuple):
    anchors: Any
    """[anchors], or None for all rows against all rows."""
    columns: Any
    partners: Any
    """[anchors]: a positive for each, or None to take its K nearest columns."""
    targets: Any
    """[anchors, columns]: the sum of t_m A_m."""


class State(NamedTuple):
    params: Any
    """`kernels`, each [views, in, out], and `bias`, [views, out]."""
    start: Any
    """The kernels before training."""
    optimizer: optax.OptState
    weights: Any
    """t_m."""
    local: Any
    """Z_m of the last step's columns, [views, columns, width], from which the host updates t_m."""


def starting_params(rng: np.random.Generator, filtered: np.ndarray, weights: np.ndarray, config: Config) -> Any:
    """Random encoders, or ones that give the principal components of the fused filtered features."""
    n_views, _, n_features = filtered.shape
    n_layers = max(config.order, 1) if config.encoder == "gcn" else 1
    if config.start == "random":
        sizes = [n_features] + [config.width] * (n_layers - 1)
        kernels = [rng.uniform(-1, 1, (n_views, size, config.width)) / size**0.5 for size in sizes]
        bias = np.zeros((n_views, config.width))
    else:
        axes, _ = principal_axes(np.tensordot(weights, filtered, 1), config.width, rng)
        axes = (
            np.pad(axes, ((0, 0), (0, config.width - axes.shape[1])))
            / max(weights @ filtered.var(1).sum(1), 1e-6) ** 0.5
        )
        kernels = [np.stack([kernel] * n_views) for kernel in [axes] + [np.eye(config.width)] * (n_layers - 1)]
        bias = -filtered.mean(1) @ axes
    return jax.tree.map(lambda x: x.astype(np.float32), {"kernels": kernels, "bias": bias})


def init(params: Any, weights: np.ndarray, n_columns: int, config: Config) -> State:
    local = np.zeros((len(weights), n_columns, config.width), np.float32)
    return State(params, params["kernels"], _optimizer(config).init_on_host(params), weights.astype(np.float32), local)


def encode(params: Any, filtered: Any) -> Any:
    """Eq. 3, for NumPy or JAX arrays: [views, nodes, features] to [views, nodes, width]."""
    return reduce(lambda x, kernel: x @ kernel, params["kernels"], filtered) + params["bias"][:, None]


def fuse(weights: Any, local: Any) -> Any:
    """Eq. 7."""
    return (weights @ local.reshape(len(weights), -1)).reshape(local.shape[1:])


def loss(params: Any, state: State, filtered: jax.Array, batch: Batch, config: Config) -> tuple[jax.Array, Any]:
    """Eq. 12, with its terms and the columns' Z_m."""
    weights = state.weights
    if batch.anchors is None:
        local = encode(params, filtered)
        anchors = columns = fuse(weights, local)
        is_self = jax.numpy.eye(len(anchors), dtype=bool)
    else:
        local = encode(params, filtered[:, batch.columns])
        anchors, columns = fuse(weights, encode(params, filtered[:, batch.anchors])), fuse(weights, local)
        is_self = batch.anchors[:, None] == batch.columns
    positives: jax.Array | int = min(config.n_neighbors, len(columns) - 1)
    if batch.partners is not None:
        partners = fuse(weights, encode(params, filtered[:, batch.partners]))
        positives = (unit(anchors) * unit(partners)).sum(1, keepdims=True)
    gram = losses.gram_matrix(anchors, columns)
    cosine = losses.cosine_similarity(gram, anchors, columns)
    terms = {
        "reconstruction": losses.adjacency_reconstruction(gram, batch.targets),
        "neighborhood": losses.neighborhood_contrast(cosine, is_self, positives, config.temperature),
    }
    total = config.reconstruction_weight * terms["reconstruction"] + config.alpha * terms["neighborhood"]
    if config.drift_weight:
        terms["drift"] = optax.tree.norm(optax.tree.sub(params["kernels"], state.start), squared=True) / len(weights)
        total += config.drift_weight * terms["drift"]
    return total, (terms | {"total": total}, local)


@partial(jax.jit, static_argnames="config")
def train_step(state: State, filtered: jax.Array, batch: Batch, config: Config) -> tuple[State, dict[str, jax.Array]]:
    """Algorithm 1, lines 4, 5 and 7."""
    with jax.default_matmul_precision(PRECISION):
        gradient, (terms, local) = jax.grad(loss, has_aux=True)(state.params, state, filtered, batch, config)
    params, optimizer = _optimizer(config).step(gradient, state.optimizer, state.params)
    return state._replace(params=params, optimizer=optimizer, local=local), terms


def encode_all(params: Any, view: int, filtered: np.ndarray, config: Config) -> np.ndarray:
    """Z_m of any number of one view's filtered rows, in blocks of one shape that are split over the devices."""
    own = replicate(jax.tree.map(lambda x: x[[view]], params))
    return map_rows(partial(compile_quickly(_encode_block), own, config=config), filtered, _BLOCK_ROWS)


def train(
    rng: np.random.Generator,
    params: Any,
    weights: np.ndarray,
    filtered: np.ndarray,
    around: Neighborhoods,
    n_clusters: int | None,
    config: Config,
    monitor: Monitor = SILENT,
) -> tuple[State, History]:
    """Algorithm 1, lines 3-8. The view weights stay as given if `n_clusters` is None; zeros always do."""
    n_nodes = len(around.nearest)
    all_pairs = config.n_anchors is None and filtered.shape[1] == n_nodes
    n_columns = n_nodes if config.n_anchors is None else min(config.n_columns, n_nodes)
    n_anchors = min(config.n_anchors or n_nodes, n_nodes)
    pool_size = max(_POOL_FACTOR * n_columns, n_anchors)
    whole = _dense_targets(around.layers, around.nodes) if n_nodes <= pool_size else None

    def batches(state: State) -> Iterator[Batch]:
        weights, pool = to_host(state.weights), sample_rows(rng, n_nodes, pool_size).astype(np.int32)
        targets = np.tensordot(
            weights, _dense_targets(around.layers, around.nodes[pool]) if whole is None else whole, 1
        )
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
        new = weigh_views(rng, local, weights > 0, n_clusters, config.weight_power)
        return state._replace(weights=replicate(config.weight_momentum * old + (1 - config.weight_momentum) * new))

    state = init(params, weights, n_columns, config)
    return run_epochs(train_step, config, state, filtered, batches, update_weights, monitor)


def _encode_block(params: Any, filtered: jax.Array, config: Config) -> jax.Array:
    with jax.default_matmul_precision(PRECISION):
        return encode(params, (unit(filtered) if config.unit_rows else filtered)[None])[0]


def _optimizer(config: Config) -> Adam:
    return Adam(config.learning_rate, config.steps_per_epoch * config.epochs if config.steps_per_epoch > 1 else None)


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
    views = rng.choice(len(weights), size, p=weights / weights.sum())
    linked = around.linked[views, anchors, rng.integers(around.linked.shape[2], size=size)]
    return np.where((linked >= 0) & (rng.random(size) < config.edge_share), linked, nearest).astype(np.int32)
