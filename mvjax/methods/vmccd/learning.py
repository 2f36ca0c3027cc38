"""Learning VMC-CD's encoder from prepared tables, and deciding whether its codes are worth having."""

from dataclasses import replace

import numpy as np

from mvjax.cluster.choice import keeps_more_neighbors, leaves_room
from mvjax.cluster.inputs import Evidence
from mvjax.cluster.main_clusters import MainClusters
from mvjax.methods.interface import History, Learned, OnEpoch
from mvjax.methods.vmccd.config import Config
from mvjax.methods.vmccd.encoder import ViewEncoder, network_input, view_weights
from mvjax.ops.devices import require_memory, shared_seed, to_host
from mvjax.ops.linalg import sample_rows
from mvjax.ops.neighbors import nearest_in_views
from mvjax.prepare import Prepared
from mvjax.prepare.stack import Stack

_EVIDENCE_ROWS = 10_000
_HEADS_FOR_AUTO = 16
# Embeddings are compared on more neighbours than training saw, since the codes may have memorised those.
_JUDGING_FACTOR = 3


def learn(rng: np.random.Generator, prepared: Prepared, config: Config, on_epoch: OnEpoch | None = None) -> Learned:
    """The encoder for a sample of the `prepared` rows. The networks are trained unless they could not be of use."""
    weights, rows = view_weights(prepared.preparation), prepared.samples.drawn(config.max_samples)
    _check_memory(_widths(prepared), len(rows), config)
    training = prepared.stack(rows)
    rows, training = rows[training.has_any()], training.take(training.has_any())
    judged = sample_rows(rng, len(rows), None if config.n_neighbors else _EVIDENCE_ROWS)
    stack = training.take(judged)
    evidence = _evidence(rows[judged], stack, config)

    def judge(encoder: ViewEncoder, codes: np.ndarray) -> MainClusters:
        return MainClusters(encoder.join(codes, stack, weights), evidence, config)

    def trained() -> tuple[ViewEncoder, History]:
        return _train(rng, prepared, rows, training, stack, evidence.neighbors, config, on_epoch)

    plain = None
    # Missing views are best estimated by the networks, whichever embedding wins.
    if config.fallback and stack.present[:, weights > 0].all():
        no_codes = stack.views[..., :0]
        linear = ViewEncoder(replace(config, epochs=0), {}, {}, uses_codes=False).fitted(no_codes, stack, weights)
        plain = judge(linear, no_codes)
        if len(weights) == 1:  # The contrasts are between views.
            return Learned(linear, {}, evidence, plain)
        if not shared_seed(int(leaves_room(plain))):  # All processes must train, or none, however they round.
            # Who watches the epochs still gets them, and watching must not change the result.
            history = trained()[1] if on_epoch else {}
            return Learned(linear.with_linear_codes(stack, weights), history, evidence, plain)

    network, history = trained()
    codes = network.codes(stack, prepared.preparation)
    encoder = network.fitted(codes, stack, weights)
    if not config.fallback:
        return Learned(encoder, history, evidence)
    if plain is None:
        linear = network._replace(uses_codes=False).fitted(codes, stack, weights)
        plain = judge(linear, codes)
    learned = judge(encoder, codes)
    if keeps_more_neighbors(rng, learned, plain):
        return Learned(encoder, history, evidence, learned)
    linear = network._replace(uses_codes=False, axes=linear.axes, shift=linear.shift).with_imputation(codes, stack)
    return Learned(linear, history, evidence, plain)


def _evidence(rows: np.ndarray, stack: Stack, config: Config) -> Evidence:
    n_neighbors = config.n_neighbors or Config.n_neighbors
    judges = nearest_in_views(*stack, _JUDGING_FACTOR * n_neighbors)
    partners = judges[:, :n_neighbors]
    return Evidence(rows, stack.joined(partners), partners, judges)


def _train(
    rng: np.random.Generator,
    prepared: Prepared,
    rows: np.ndarray,
    training: Stack,
    judged: Stack,
    partners: np.ndarray,
    config: Config,
    on_epoch: OnEpoch | None,
) -> tuple[ViewEncoder, History]:
    """The networks after training on the samples at `rows`, as an encoder that is yet to be fitted."""
    from mvjax.methods.loop import Monitor  # With Flax and Optax, which only training needs.
    from mvjax.methods.vmccd.core import State, make_data, train

    preparation = prepared.preparation

    def network_at(state: State) -> ViewEncoder:
        return ViewEncoder(config, to_host(state.params), to_host(state.batch_stats), uses_codes=True)

    def report(epoch: int, state: State) -> None:
        if on_epoch:
            network = network_at(state)
            encoder = network.fitted(network.codes(judged, preparation), judged, view_weights(preparation))
            on_epoch(epoch, encoder.embed(prepared).embedding)

    data = make_data(rng, network_input(training, preparation), training.present, _widths(prepared))
    factors = prepared.samples.batch.iloc[rows]
    study_batch = None if factors.empty else factors.groupby(list(factors), observed=True).ngroup().to_numpy()
    n_heads = _HEADS_FOR_AUTO if config.n_clusters == "auto" else config.n_clusters
    state, history = train(rng, data, partners, n_heads, config, Monitor(config.verbose, report), study_batch)
    return network_at(state), history


def _widths(prepared: Prepared) -> list[int]:
    return [reducer.width for reducer in prepared.preparation.reducers.values()]


def _check_memory(widths: list[int], n_samples: int, config: Config) -> None:
    data_floats = 4 * n_samples * (max(widths) + config.code_width)
    network_floats = 16 * max(widths) * max(config.encoder_widths, default=1)
    require_memory(
        len(widths) * (data_floats + network_floats),
        f"Training on {n_samples:,} samples of up to {max(widths):,} columns",
        "the default settings, VMCCD(n_clusters), which reduce each view and train on a sample",
    )
