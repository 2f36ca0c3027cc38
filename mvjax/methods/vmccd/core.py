"""VMC-CD's equations, as pure functions, its training step and its batches."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from mvjax import losses
from mvjax.methods.interface import History
from mvjax.methods.loop import SILENT, Adam, Array, Monitor, Terms, run_epochs
from mvjax.methods.vmccd.config import Training
from mvjax.nn import Variables
from mvjax.nn.layers import VIEW_AXIS
from mvjax.nn.view_model import Outputs, ViewModel, initial_variables
from mvjax.ops.devices import compile_quickly, map_rows, replicate, to_host
from mvjax.ops.norms import unit
from mvjax.ops.precision import full_precision

_NOISE_ROWS = 4096
_BLOCK_ROWS = 1024


class Data(NamedTuple):
    """The training samples, as they stay on the devices."""

    views: Array
    """[samples, views, width], padded with zeros."""
    present: Array
    """[samples, views]: 1 where the sample has the view."""
    columns: Array
    """[views, width]: 0 on padding."""
    noise: Array
    """[rows, views, width]: standard normal draws, as looking them up is cheaper than making them in each step."""


class Batch(NamedTuple):
    """The rows of `Data` in one step."""

    rows: Array
    """[batch]. With neighbours, the second half holds the partners of the first."""
    noise_rows: Array
    views: Array | None = None
    """The distinct views that take part; None for all."""


class State(NamedTuple):
    """What changes in training."""

    params: Variables
    batch_stats: Variables
    optimizer: optax.OptState


def make_data(rng: np.random.Generator, views: np.ndarray, present: np.ndarray, widths: Sequence[int]) -> Data:
    """The training data. Empty rows round its length up, so that other data reuses the compiled step.

    Args:
        rng: Draws the input noise.
        views: [samples, views, width], padded with zeros.
        present: [samples, views]: whether each sample has each view. Each must have one.
        widths: Each view's width before padding.
    """
    n_samples, _, width = views.shape
    step = max(_BLOCK_ROWS, 2 ** n_samples.bit_length() // 4)
    more_rows = (0, -n_samples % step)
    views = np.pad(views, (more_rows, (0, 0), (0, 0)))
    columns = (np.arange(width) < np.array(widths)[:, None]).astype(np.float32)
    noise = rng.standard_normal((_NOISE_ROWS, *columns.shape), np.float32) * columns
    return Data(views, np.pad(present.astype(np.float32), (more_rows, (0, 0))), columns, noise)


def init(rng: np.random.Generator, data: Data, n_clusters: int, config: Training) -> State:
    """The state before the first step: random networks for the views of `data`, with `n_clusters` cluster heads."""
    with _tracing():
        variables = initial_variables(_model(config), rng, data.columns.sum(1), data.columns.shape[1], n_clusters)
    params = variables["params"]
    return State(params, variables.get("batch_stats", {}), _optimizer(config).init_on_host(params))


def loss(
    params: Variables, batch_stats: Variables, data: Data, batch: Batch, config: Training
) -> tuple[jax.Array, tuple[Terms, Variables]]:
    """Eq. 16 on a `batch` of `data`. Also returns its terms and the new batch statistics."""
    chosen = slice(None) if batch.views is None else batch.views
    views, present = data.views[batch.rows][:, chosen].swapaxes(0, 1), data.present[batch.rows][:, chosen].T
    noise = data.noise[batch.noise_rows][:, chosen].swapaxes(0, 1)
    seen = views + config.noise * noise if config.noise else views
    chosen_params, chosen_stats = jax.tree.map(lambda stacked: stacked[chosen], (params, batch_stats))
    out, new_stats = _forward(chosen_params, chosen_stats, seen, present, config, training=True)
    batch_stats = jax.tree.map(lambda old, new: old.at[chosen].set(new), batch_stats, new_stats)
    observed = present[..., None] * data.columns[chosen][:, None]
    shift = len(batch.rows) // 2 if config.n_neighbors else 0
    terms = {
        "cluster": losses.cluster_contrast(out.assignments, present, config.balance_weight, shift=shift),
        "feature": losses.feature_contrast(out.codes, present, shift=shift),
        "reconstruction": losses.view_reconstruction(out.decoded, views, observed),
    }
    total = (
        config.cluster_weight * terms["cluster"]
        + config.feature_weight * terms["feature"]
        + config.reconstruction_weight * terms["reconstruction"]
    )
    if config.instance_weight:
        # Before the gate, through which a view could meet the contrast by copying the others.
        terms["instance"] = losses.instance_contrast(out.hidden, present, shift, config.temperature)
        n_pairs = max(math.comb(len(views), 2), 1)
        total += config.instance_weight * n_pairs * terms["instance"]
    return total, (terms | {"total": total}, batch_stats)


@partial(jax.jit, static_argnames="config")
def train_step(state: State, data: Data, batch: Batch, config: Training) -> tuple[State, Terms]:
    """Algorithm 1, line 3: the next state and the loss terms, for a `batch` of `data`."""
    with _tracing():
        gradient, (terms, batch_stats) = jax.grad(loss, has_aux=True)(
            state.params, state.batch_stats, data, batch, config
        )
        params, optimizer = _optimizer(config).step(gradient, state.optimizer, state.params)
    return State(params, batch_stats, optimizer), terms


@partial(jax.jit, static_argnames="config")
def encode(
    params: Variables, batch_stats: Variables, views: jax.Array, present: jax.Array, config: Training
) -> jax.Array:
    """Algorithm 1, line 5: from `views`, [samples, views, width], to codes, [samples, views, code width].

    `present` is [samples, views]. A missing view gets the mean code of the others.
    """
    with _tracing():
        out, _ = _forward(params, batch_stats, views.swapaxes(0, 1), present.T, config, training=False)
    codes = (unit(out.logits) if config.cluster_on == "logits" else out.codes).swapaxes(0, 1)
    present = present[..., None]
    mean = (codes * present).sum(1, keepdims=True) / present.sum(1, keepdims=True).clip(1)
    return jnp.where(present > 0, codes, unit(mean) if config.cluster_on == "logits" else mean)


def encode_all(
    params: Variables, batch_stats: Variables, views: np.ndarray, present: np.ndarray, config: Training
) -> np.ndarray:
    """`encode` for any number of rows, in blocks of one shape that are split over the devices."""
    variables = replicate(to_host((params, batch_stats)))
    block = partial(compile_quickly(encode), *variables, config=Training.taken_from(config))
    return map_rows(lambda rows: block(*rows), (views, present.astype(np.float32)), _BLOCK_ROWS)


def train(
    rng: np.random.Generator,
    data: Data,
    neighbors: np.ndarray | None,
    n_clusters: int,
    config: Training,
    monitor: Monitor = SILENT,
    study_batch: np.ndarray | None = None,
) -> tuple[State, History]:
    """Algorithm 1, lines 1-4.

    Args:
        rng: Draws the start and the batches.
        data: From `make_data`.
        neighbors: [samples, K]: the partners of each sample. May be None if `config.n_neighbors` is 0.
        n_clusters: The number of cluster heads.
        config: The options.
        monitor: Who watches.
        study_batch: [samples]. Each step then draws from one of them, so that telling them apart gains nothing.

    Returns:
        The last state, and each loss term's mean per epoch.
    """
    config = Training.taken_from(config)
    n_samples, is_used = int(data.present.any(1).sum()), data.present.any(0)
    size = min(config.batch_size // 2 if config.n_neighbors else config.batch_size, n_samples)
    per_pass = n_samples - n_samples % size
    n_rows = size * config.steps_per_epoch if config.steps_per_epoch else per_pass

    def some_views() -> np.ndarray | None:
        """The contrasts grow with the square of the views, and a few random pairs estimate them well."""
        if config.views_per_step is None or len(data.columns) <= config.views_per_step:
            return None
        # Views that were left out come last, and only fill the shape.
        order = np.argsort(rng.random(len(is_used)) - is_used)
        return order[: config.views_per_step].astype(np.int32)

    def batches(_: State) -> Iterator[Batch]:
        passes = [rng.permutation(n_samples)[:per_pass] for _ in range(0, n_rows, per_pass)]
        for rows in np.concatenate(passes)[:n_rows].reshape(-1, size):
            if study_batch is not None:
                rows = rng.choice(np.flatnonzero(study_batch == study_batch[rows[0]]), size)
            if config.n_neighbors and neighbors is not None:
                rows = np.concatenate([rows, neighbors[rows, rng.integers(neighbors.shape[1], size=size)]])
            noise_rows = rng.integers(_NOISE_ROWS, size=len(rows), dtype=np.int32)
            yield Batch(rows.astype(np.int32), noise_rows, some_views())

    state = init(rng, data, n_clusters, config)
    with ThreadPoolExecutor(1) as spare_core:
        # Compiling keeps one core busy, so the encoder that follows compiles on another meanwhile.
        spare_core.submit(_compile_encoder, state, data, config)
        return run_epochs(train_step, config, state, data, batches, monitor=monitor)


def _compile_encoder(state: State, data: Data, config: Training) -> None:
    if jax.device_count() == 1:
        encode_all(state.params, state.batch_stats, data.views[:1], data.present[:1], config)


@contextmanager
def _tracing() -> Iterator[None]:
    """Exact products. Inside a trace, the own `jit` of each jax.numpy function would only double the time."""
    with full_precision(), jax.disable_jit():
        yield


def _model(config: Training) -> ViewModel:
    return ViewModel(
        config.encoder_widths, config.decoder_widths, config.code_width, config.gate_width, config.batch_norm
    )


def _optimizer(config: Training) -> Adam:
    return Adam(config.learning_rate, config.steps_per_epoch and config.steps_per_epoch * config.epochs)


def _forward(
    params: Variables, batch_stats: Variables, views: jax.Array, present: jax.Array, config: Training, training: bool
) -> tuple[Outputs, Variables]:
    n_clusters = params["head1"]["bias"].shape[1]
    apply = partial(_model(config).apply, training=training, n_clusters=n_clusters, mutable="batch_stats")
    out, changed = jax.vmap(apply, axis_name=VIEW_AXIS)({"params": params, "batch_stats": batch_stats}, views, present)
    return out, changed["batch_stats"]
