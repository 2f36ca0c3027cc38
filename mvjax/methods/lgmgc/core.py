"""LGMGC's equations, as pure functions, and its training step."""

from functools import partial, reduce
from typing import NamedTuple, TypedDict

import jax
import numpy as np
import optax

from mvjax import losses
from mvjax.methods.lgmgc.config import Config, Training
from mvjax.methods.loop import Adam, Array, Terms
from mvjax.ops.linalg import principal_axes
from mvjax.ops.norms import unit
from mvjax.ops.precision import full_precision


class Params(TypedDict):
    """The encoders of Eq. 3."""

    kernels: list[Array]
    """Each [views, in, out]."""
    bias: Array
    """[views, out]."""


class Batch(NamedTuple):
    """A block of node pairs, as rows of the filtered features."""

    anchors: Array | None
    """[anchors], or None for all rows against all rows."""
    columns: Array | None
    partners: Array | None
    """[anchors]: a positive for each, or None to take its K nearest columns."""
    targets: Array
    """[anchors, columns]: the sum of t_m A_m."""


class State(NamedTuple):
    """What changes in training."""

    params: Params
    start: list[Array]
    """The kernels before training."""
    optimizer: optax.OptState
    weights: Array
    """t_m, [views]."""
    local: Array
    """Z_m of the last step's columns, [views, columns, width], from which the host updates t_m."""


def starting_params(rng: np.random.Generator, filtered: np.ndarray, weights: np.ndarray, config: Config) -> Params:
    """Random encoders, or ones that give the principal components of the fused filtered features.

    Args:
        rng: Draws the random start.
        filtered: H_m, [views, nodes, features].
        weights: t_m, [views].
        config: Gives the kind of start and the width.
    """
    n_views, _, n_features = filtered.shape
    n_further_layers = max(config.order - 1, 0) if config.encoder == "gcn" else 0
    if config.start == "random":
        sizes = [n_features] + [config.width] * n_further_layers
        kernels = [rng.uniform(-1, 1, (n_views, size, config.width)) / size**0.5 for size in sizes]
        bias = np.zeros((n_views, config.width))
    else:
        axes, _ = principal_axes(np.tensordot(weights, filtered, 1), config.width, rng)
        total_variance = max(weights @ filtered.var(1).sum(1), 1e-6)
        axes = np.pad(axes, ((0, 0), (0, config.width - axes.shape[1]))) / total_variance**0.5
        kernels = [np.stack([kernel] * n_views) for kernel in [axes] + [np.eye(config.width)] * n_further_layers]
        bias = -filtered.mean(1) @ axes
    return jax.tree.map(lambda x: x.astype(np.float32), {"kernels": kernels, "bias": bias})


def init(params: Params, weights: np.ndarray, n_columns: int, config: Config) -> State:
    """The state before the first step, for view `weights`, [views], and batches of `n_columns` columns."""
    local = np.zeros((len(weights), n_columns, config.width), np.float32)
    return State(params, params["kernels"], _optimizer(config).init_on_host(params), weights.astype(np.float32), local)


def encode(params: Params, filtered: Array) -> Array:
    """Eq. 3, for NumPy or JAX arrays: [views, nodes, features] to [views, nodes, width]."""
    return reduce(lambda x, kernel: x @ kernel, params["kernels"], filtered) + params["bias"][:, None]


def fuse(weights: Array, local: Array) -> Array:
    """Eq. 7: the sum of `local`, [views, nodes, width], by `weights`, [views]."""
    return (weights @ local.reshape(len(weights), -1)).reshape(local.shape[1:])


@full_precision()
def loss(
    params: Params, state: State, filtered: Array, batch: Batch, config: Training
) -> tuple[Array, tuple[Terms, Array]]:
    """Eq. 12 on a `batch` of `filtered`, [views, nodes, features]. Also returns its terms and the columns' Z_m."""
    weights = state.weights
    if batch.anchors is None:
        local = encode(params, filtered)
        anchors = columns = fuse(weights, local)
        is_self = jax.numpy.eye(len(anchors), dtype=bool)
    else:
        local = encode(params, filtered[:, batch.columns])
        anchors, columns = fuse(weights, encode(params, filtered[:, batch.anchors])), fuse(weights, local)
        is_self = batch.anchors[:, None] == batch.columns[None]  # type: ignore[index]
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
def train_step(state: State, filtered: Array, batch: Batch, config: Training) -> tuple[State, Terms]:
    """Algorithm 1, lines 4, 5 and 7: the next state and the loss terms. `filtered` is [views, nodes, features]."""
    gradient, (terms, local) = jax.grad(loss, has_aux=True)(state.params, state, filtered, batch, config)
    params, optimizer = _optimizer(config).step(gradient, state.optimizer, state.params)
    return state._replace(params=params, optimizer=optimizer, local=local), terms


def _optimizer(config: Training) -> Adam:
    if config.steps_per_epoch == 1:
        return Adam(config.learning_rate, None)
    # Longer training takes smaller steps, so that it refines the encoders rather than fitting single edges.
    slowing = max(config.epochs / Training.epochs, 1) ** 0.5
    return Adam(config.learning_rate / slowing, config.steps_per_epoch * config.epochs)
