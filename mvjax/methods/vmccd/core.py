"""VMC-CD: View-Driven Multi-View Clustering via Contrastive Double-Learning (Entropy 26(6) 470, 2024)."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from mvjax import losses
from mvjax.methods.loop import SILENT, Adam, History, Monitor, run_epochs
from mvjax.methods.options import Checked, option
from mvjax.nn import VIEW_AXIS, Outputs, ViewModel, initial_variables
from mvjax.nn.layers import TOKENS
from mvjax.ops.devices import PRECISION, compile_quickly, map_rows, replicate, to_host
from mvjax.ops.norms import unit

_NOISE_ROWS = 4096
_BLOCK_ROWS = 1024


@dataclass(frozen=True, kw_only=True)
class Config(Checked):
    n_components: int = option(64, 1)
    """Principal components kept of each view."""
    max_samples: int | None = option(10_000, 2)
    """Train on this many random samples at most. All samples get labels."""
    drop_noise: bool = True
    """Leave out views that cannot be told from noise."""
    encoder_widths: tuple[int, ...] = option((256,), 1)
    decoder_widths: tuple[int, ...] = option((64,), 1)
    code_width: int = option(64, TOKENS)
    gate_width: int = option(64)
    """Of the attention block's dense layers; 0 removes the block."""
    batch_norm: bool = False
    epochs: int = option(5)
    steps_per_epoch: int | None = option(50, 1)
    """None: one pass over the samples, at a constant learning rate."""
    batch_size: int = option(256, 2)
    learning_rate: float = option(8e-3)
    cluster_weight: float = option(1.0)
    feature_weight: float = option(0.3)
    """λ1."""
    reconstruction_weight: float = option(0.1)
    """λ2."""
    balance_weight: float = option(1.0)
    """μ."""
    instance_weight: float = option(10.0)
    """Of the instance-level contrast, per pair of views."""
    temperature: float = option(0.3, 0.05)
    """Of the instance-level contrast."""
    n_neighbors: int = option(5)
    """A sample is contrasted with one of this many neighbours; 0 contrasts it with itself."""
    noise: float = option(0.3)
    """Deviation of the noise added to the inputs in training."""
    cluster_on: Literal["logits", "codes"] = "logits"
    """Join the gated codes before the softmax, at unit length, or after it."""
    input_weight: float = option(1.6)
    """Weight of the preprocessed views beside the codes, in the embedding."""
    embedding_width: int | None = option(128, 1)
    """Principal components kept of the joined codes; None keeps the codes as they are."""
    fallback: bool = True
    """Cluster the preprocessed views alone where that keeps more neighbours together than the codes do."""
    merge: bool = True
    """Let a cluster have several centres where k-means would cut through it."""
    mixture: bool = True
    """Refine the k-means clusters into a Gaussian mixture with one shared covariance."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.code_width % TOKENS:
            raise ValueError(f"code_width must be a multiple of {TOKENS}, got {self.code_width}.")


PAPER = Config(
    max_samples=None,
    drop_noise=False,
    encoder_widths=(1024, 1024, 1024),
    decoder_widths=(1024, 1024, 1024),
    code_width=128,
    gate_width=256,
    batch_norm=True,
    epochs=200,
    steps_per_epoch=None,
    learning_rate=1e-4,
    feature_weight=1.0,
    instance_weight=0.0,
    n_neighbors=0,
    noise=0.0,
    cluster_on="codes",
    input_weight=0.0,
    embedding_width=None,
    fallback=False,
    merge=False,
    mixture=False,
)


class Data(NamedTuple):
    views: Any
    """[samples, views, width], padded with zeros."""
    present: Any
    """[samples, views]: 1 where the sample has the view."""
    columns: Any
    """[views, width]: 0 on padding."""
    noise: Any
    """[rows, views, width]: standard normal draws, as looking them up is cheaper than making them in each step."""


class Batch(NamedTuple):
    rows: Any
    """[batch]. With neighbours, the second half holds the partners of the first."""
    noise_rows: Any


class State(NamedTuple):
    params: Any
    batch_stats: Any
    optimizer: optax.OptState


def make_data(rng: np.random.Generator, views: np.ndarray, present: np.ndarray, widths: Sequence[int]) -> Data:
    """Each sample must have a view. Empty rows round their number up, so that other data reuses the compiled step."""
    n_samples, _, width = views.shape
    more_rows = (0, -n_samples % max(_BLOCK_ROWS, 1 << n_samples.bit_length() >> 2))
    views = np.pad(views, (more_rows, (0, 0), (0, 0)))
    columns = (np.arange(width) < np.array(widths)[:, None]).astype(np.float32)
    noise = rng.standard_normal((_NOISE_ROWS, *columns.shape), np.float32) * columns
    return Data(views, np.pad(present.astype(np.float32), (more_rows, (0, 0))), columns, noise)


def init(rng: np.random.Generator, data: Data, n_clusters: int, config: Config) -> State:
    variables = initial_variables(_model(config), rng, data.columns.sum(1), data.columns.shape[1], n_clusters)
    params = variables["params"]
    return State(params, variables.get("batch_stats", {}), _optimizer(config).init_on_host(params))


def loss(params: Any, batch_stats: Any, data: Data, batch: Batch, config: Config) -> tuple[jax.Array, Any]:
    """Eq. 16, with its terms and the new batch statistics."""
    views, present = data.views[batch.rows].swapaxes(0, 1), data.present[batch.rows].T
    seen = views + config.noise * data.noise[batch.noise_rows].swapaxes(0, 1) if config.noise else views
    out, batch_stats = _forward(params, batch_stats, seen, present, config, training=True)
    shift = len(batch.rows) // 2 if config.n_neighbors else 0
    terms = {
        "cluster": losses.cluster_contrast(out.assignments, present, config.balance_weight, shift=shift),
        "feature": losses.feature_contrast(out.codes, present, shift=shift),
        "reconstruction": losses.view_reconstruction(out.decoded, views, present[..., None] * data.columns[:, None]),
    }
    total = (
        config.cluster_weight * terms["cluster"]
        + config.feature_weight * terms["feature"]
        + config.reconstruction_weight * terms["reconstruction"]
    )
    if config.instance_weight:
        # Before the gate, through which a view could meet the contrast by copying the others.
        terms["instance"] = losses.instance_contrast(out.hidden, present, shift, config.temperature)
        total += config.instance_weight * max(len(views) * (len(views) - 1) / 2, 1) * terms["instance"]
    return total, (terms | {"total": total}, batch_stats)


@partial(jax.jit, static_argnames="config")
def train_step(state: State, data: Data, batch: Batch, config: Config) -> tuple[State, dict[str, jax.Array]]:
    """Algorithm 1, line 3."""
    with jax.default_matmul_precision(PRECISION):
        gradient, (terms, batch_stats) = jax.grad(loss, has_aux=True)(
            state.params, state.batch_stats, data, batch, config
        )
    params, optimizer = _optimizer(config).step(gradient, state.optimizer, state.params)
    return State(params, batch_stats, optimizer), terms


@partial(jax.jit, static_argnames="config")
def encode(params: Any, batch_stats: Any, views: jax.Array, present: jax.Array, config: Config) -> jax.Array:
    """Algorithm 1, line 5: [samples, views, code width]. A view that is lacking gets the mean code of the others."""
    with jax.default_matmul_precision(PRECISION):
        out, _ = _forward(params, batch_stats, views.swapaxes(0, 1), present.T, config, training=False)
    codes = (unit(out.logits) if config.cluster_on == "logits" else out.codes).swapaxes(0, 1)
    present = present[..., None]
    mean = (codes * present).sum(1, keepdims=True) / present.sum(1, keepdims=True).clip(1)
    return jnp.where(present > 0, codes, unit(mean) if config.cluster_on == "logits" else mean)


def encode_all(params: Any, batch_stats: Any, views: np.ndarray, present: np.ndarray, config: Config) -> np.ndarray:
    """`encode` for any number of rows, in blocks of one shape that are split over the devices."""
    block = partial(compile_quickly(encode), *replicate(to_host((params, batch_stats))), config=config)
    return map_rows(lambda rows: block(*rows), (views, present.astype(np.float32)), _BLOCK_ROWS)


def train(
    rng: np.random.Generator,
    data: Data,
    neighbors: np.ndarray | None,
    n_clusters: int,
    config: Config,
    monitor: Monitor = SILENT,
) -> tuple[State, History]:
    """Algorithm 1, lines 1-4. `neighbors` is [samples, K], and may be None if `config.n_neighbors` is 0."""
    n_samples = int(data.present.any(1).sum())
    size = min(config.batch_size // 2 if config.n_neighbors else config.batch_size, n_samples)
    n_rows, per_pass = size * (config.steps_per_epoch or n_samples // size), n_samples // size * size

    def batches(_: State) -> Iterator[Batch]:
        passes = [rng.permutation(n_samples)[:per_pass] for _ in range(0, n_rows, per_pass)]
        for rows in np.concatenate(passes)[:n_rows].reshape(-1, size):
            if config.n_neighbors and neighbors is not None:
                rows = np.concatenate([rows, neighbors[rows, rng.integers(neighbors.shape[1], size=size)]])
            yield Batch(rows.astype(np.int32), rng.integers(_NOISE_ROWS, size=len(rows), dtype=np.int32))

    state = init(rng, data, n_clusters, config)
    with ThreadPoolExecutor(1) as spare_core:
        # Compiling keeps one core busy, so the encoder that follows compiles on another meanwhile.
        spare_core.submit(_compile_encoder, state, data, config)
        return run_epochs(train_step, config, state, data, batches, monitor=monitor)


def _compile_encoder(state: State, data: Data, config: Config) -> None:
    if jax.device_count() == 1:
        encode_all(state.params, state.batch_stats, data.views[:1], data.present[:1], config)


def _model(config: Config) -> ViewModel:
    return ViewModel(
        config.encoder_widths, config.decoder_widths, config.code_width, config.gate_width, config.batch_norm
    )


def _optimizer(config: Config) -> Adam:
    return Adam(config.learning_rate, config.steps_per_epoch and config.steps_per_epoch * config.epochs)


def _forward(
    params: Any, batch_stats: Any, views: jax.Array, present: jax.Array, config: Config, training: bool
) -> tuple[Outputs, Any]:
    n_clusters = params["head1"]["bias"].shape[1]
    apply = partial(_model(config).apply, training=training, n_clusters=n_clusters, mutable="batch_stats")
    out, changed = jax.vmap(apply, axis_name=VIEW_AXIS)({"params": params, "batch_stats": batch_stats}, views, present)
    return out, changed["batch_stats"]
