"""VMC-CD's encoder, and how it is learned from prepared tables."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from sklearn.linear_model import ridge_regression

from mvjax.cluster.choice import keeps_more_neighbors
from mvjax.cluster.inputs import Embedded, Evidence
from mvjax.methods.interface import Learned, OnEpoch
from mvjax.methods.loop import Monitor
from mvjax.methods.vmccd.config import Config
from mvjax.methods.vmccd.core import State, encode_all, make_data, train
from mvjax.nn import Variables
from mvjax.ops.devices import require_memory, to_host
from mvjax.ops.linalg import principal_axes, sample_rows
from mvjax.ops.neighbors import nearest_in_views
from mvjax.prepare import Preparation, Prepared
from mvjax.prepare.stack import Stack

_HOST_ROWS = 16_384
_EVIDENCE_ROWS = 10_000
_HEADS_FOR_AUTO = 16
_RIDGE = 0.005
# Reduced rows have length 1, and the networks want entries of about that size.
_GAIN = 8
# Embeddings are compared on more neighbours than training saw, since the codes may have memorised those.
_JUDGING_FACTOR = 3


class ViewEncoder(NamedTuple):
    """Joins the codes and the reduced views, and shortens them to principal components. See `Encoder`.

    Without `uses_codes` it is linear: the networks then only estimate missing views.
    """

    config: Config
    params: Variables
    batch_stats: Variables
    uses_codes: bool
    imputation: np.ndarray | None = None
    """[views, code width, width]: a missing view from the mean code. None if the views are not joined."""
    axes: np.ndarray | None = None
    shift: np.ndarray | None = None

    @property
    def layer_weights(self) -> np.ndarray:
        return np.zeros(0)

    @property
    def description(self) -> str:
        if self.uses_codes:
            return "VMC-CD" + " without training" * (not self.config.epochs)
        reason = ", which did better than VMC-CD's codes" if self.params else " of the one table"
        return f"clustering the principal components{reason}"

    def embed(self, prepared: Prepared) -> Embedded:
        """Algorithm 1, lines 5 and 6, block by block."""
        n_samples, weights = len(prepared.samples), _view_weights(prepared.preparation)
        blocks = []
        for rows in np.split(np.arange(n_samples), range(_HOST_ROWS, n_samples, _HOST_ROWS)):
            stack = prepared.stack(rows)
            needs_codes = self.uses_codes or (self.params and not stack.present[:, weights > 0].all())
            codes = self.codes(stack, prepared.preparation) if needs_codes else stack.views[..., :0]
            blocks.append((self.join(codes, stack, weights), stack.has_any()))
        embeddings, informed = zip(*blocks, strict=True)
        return Embedded(np.concatenate(embeddings), np.concatenate(informed))

    def codes(self, stack: Stack, preparation: Preparation) -> np.ndarray:
        """[samples, views, code width]."""
        return encode_all(self.params, self.batch_stats, stack.views * _gain(preparation), stack.present, self.config)

    def join(self, codes: np.ndarray, stack: Stack, weights: np.ndarray) -> np.ndarray:
        """The embedding, [samples, width], from the views of nonzero `weights`, [views]."""
        used = np.flatnonzero(weights)
        parts = [weights[view] * codes[:, view] for view in used] if self.uses_codes else []
        if self.imputation is not None:
            share = self.config.input_weight if self.uses_codes else 1
            for view in used:
                parts.append(share * stack.views[:, view])
                if (missing := ~stack.present[:, view]).any():
                    parts[-1][missing] = share * codes[missing].mean(1) @ self.imputation[view]
        joined = np.hstack(parts)
        return joined if self.axes is None else joined @ self.axes - self.shift

    def fitted(self, codes: np.ndarray, stack: Stack, weights: np.ndarray) -> Self:
        """With the imputation and the principal axes of the training samples."""
        encoder = self
        if self.config.input_weight or not self.uses_codes:
            encoder = encoder._replace(imputation=_fit_imputation(codes, stack))
        if self.config.embedding_width:
            joined = encoder.join(codes, stack, weights)
            # Its own seed, so that watching the epochs does not change the result.
            axes, _ = principal_axes(joined, self.config.embedding_width, np.random.default_rng(0))
            encoder = encoder._replace(axes=axes, shift=joined.mean(0) @ axes)
        return encoder


def learn(rng: np.random.Generator, prepared: Prepared, config: Config, on_epoch: OnEpoch | None = None) -> Learned:
    """Train on a sample of the `prepared` rows, and return the encoder with its history."""
    preparation, weights = prepared.preparation, _view_weights(prepared.preparation)
    widths = [reducer.width for reducer in preparation.reducers.values()]
    rows = sample_rows(rng, len(prepared.samples), config.max_samples)
    _check_memory(widths, len(rows), config)
    stack = prepared.stack(rows)
    rows, stack = rows[stack.has_any()], stack.take(stack.has_any())
    data = make_data(rng, stack.views * _gain(preparation), stack.present, widths)

    factors = prepared.samples.batch.iloc[rows]
    study_batch = None if factors.empty else factors.groupby(list(factors), observed=True).ngroup().to_numpy()

    judged = sample_rows(rng, len(rows), None if config.n_neighbors else _EVIDENCE_ROWS)
    rows, stack = rows[judged], stack.take(judged)
    n_neighbors = config.n_neighbors or Config.n_neighbors
    judges = nearest_in_views(*stack, _JUDGING_FACTOR * n_neighbors)
    partners = judges[:, :n_neighbors]
    evidence = Evidence(rows, stack.joined(partners), partners, judges)

    if config.fallback and len(widths) == 1:  # The contrasts are between views.
        linear = ViewEncoder(replace(config, epochs=0), {}, {}, uses_codes=False)
        return Learned(linear.fitted(stack.views[..., :0], stack, weights), {}, evidence)

    def encoder_at(state: State, fallback: bool) -> ViewEncoder:
        network = ViewEncoder(config, to_host(state.params), to_host(state.batch_stats), uses_codes=True)
        codes = network.codes(stack, preparation)
        encoder = network.fitted(codes, stack, weights)
        if not fallback:
            return encoder
        linear = network._replace(uses_codes=False).fitted(codes, stack, weights)
        embeddings = encoder.join(codes, stack, weights), linear.join(codes, stack, weights)
        return encoder if keeps_more_neighbors(rng, *embeddings, evidence, config) else linear

    def report(epoch: int, state: State) -> None:
        if on_epoch:
            on_epoch(epoch, encoder_at(state, fallback=False).embed(prepared).embedding)

    n_heads = _HEADS_FOR_AUTO if config.n_clusters == "auto" else config.n_clusters
    state, history = train(rng, data, partners, n_heads, config, Monitor(config.verbose, report), study_batch)
    return Learned(encoder_at(state, config.fallback), history, evidence)


def _view_weights(preparation: Preparation) -> np.ndarray:
    return np.array(list(preparation.table_weights.values()), np.float32)


def _gain(preparation: Preparation) -> np.ndarray:
    return np.array([[_GAIN if reducer.axes.size else 1] for reducer in preparation.reducers.values()], np.float32)


def _fit_imputation(codes: np.ndarray, stack: Stack) -> np.ndarray:
    _, n_views, width = stack.views.shape
    imputation = np.zeros((n_views, codes.shape[2], width), np.float32)
    for view in np.flatnonzero(stack.present.any(0)) if codes.size else ():
        having = stack.present[:, view]
        imputation[view] = ridge_regression(codes[having].mean(1), stack.views[having, view], _RIDGE * having.sum()).T
    return imputation


def _check_memory(widths: list[int], n_samples: int, config: Config) -> None:
    data_floats = 4 * n_samples * (max(widths) + config.code_width)
    network_floats = 16 * max(widths) * max(config.encoder_widths, default=1)
    require_memory(
        len(widths) * (data_floats + network_floats),
        f"Training on {n_samples:,} samples of up to {max(widths):,} columns",
        "the default settings, VMCCD(n_clusters), which reduce each view and train on a sample",
    )
