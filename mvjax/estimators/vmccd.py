"""The estimator for feature views."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from mvjax.clustering.partition import Partition
from mvjax.clustering.separation import Evidence, kept_together
from mvjax.clustering.stages import fit_partition
from mvjax.estimators.base import Clusterer, Embedded, Learned, OnEpoch, with_options
from mvjax.estimators.model import Encoder, Model, is_named, match_tables
from mvjax.estimators.readout import Readout
from mvjax.io.objects import as_tables
from mvjax.methods import vmccd
from mvjax.methods.loop import Monitor
from mvjax.ops.devices import require_memory, to_host
from mvjax.ops.linalg import sample_rows
from mvjax.ops.neighbors import nearest_in_views
from mvjax.preprocessing.align import Aligned, align
from mvjax.preprocessing.reduction import Reducer, fit_reducers
from mvjax.preprocessing.signal import informative_views
from mvjax.preprocessing.stack import Stack, stack_views

_HOST_ROWS = 16_384
_EVIDENCE_ROWS = 10_000
_HEADS_FOR_AUTO = 16
# Embeddings are compared on more neighbours than training saw, since the codes may have memorised those.
_JUDGING_FACTOR = 3
# And the codes must win by this many samples' worth of neighbours, which matters only in small data.
_MEMORISED_SAMPLES = 5


class Candidate(NamedTuple):
    encoder: Encoder
    embedding: np.ndarray
    """Of the training samples."""


@with_options(vmccd.Config)
class VMCCD(Clusterer):
    """Cluster samples that have two or more tables of features. Further keywords are those of `vmccd.Config`."""

    paper_config = vmccd.PAPER

    def fit(self, views: Any, y: None = None, *, on_epoch: OnEpoch | None = None) -> Self:
        """Fit on arrays, sparse matrices or DataFrames, in a list, a dict by name or a MuData.

        `y` is ignored. `on_epoch` receives each epoch's number and the embedding of all samples.
        """
        tables = as_tables(views)
        if len(tables) < 2:
            raise ValueError(
                f"VMCCD needs two or more views, got {len(tables)}. For one table with a graph use LGMGC; "
                "for one table alone, scikit-learn's KMeans."
            )
        return self._fit(tables, {}, on_epoch)

    def _match(self, views: Any) -> Aligned:
        tables = match_tables(as_tables(views), self.model_.encoder, by_order=not is_named(views))
        if not tables:
            raise ValueError(f"Expected at least one of the views {self.view_names_}, got none.")
        return align(tables, {})

    def _learn(
        self, rng: np.random.Generator, aligned: Aligned, config: vmccd.Config, on_epoch: OnEpoch | None
    ) -> Learned:
        reducers, correlated = fit_reducers(rng, aligned.views, self.preprocessing, config.n_components, whiten=True)
        samples = sample_rows(rng, len(aligned.ids), config.max_samples)
        _check_memory(reducers, len(samples), config)
        stack = stack_views(reducers, aligned, samples)
        informative = informative_views(*stack, correlated)
        used = informative if config.drop_noise and informative.any() else np.ones_like(informative)
        stack = stack.only(used)
        samples, stack = samples[stack.has_any()], stack.take(stack.has_any())
        widths = [reducer.width for reducer in reducers.values()]
        data = vmccd.make_data(rng, stack.views * _gain(reducers), stack.present, widths)

        judged = sample_rows(rng, len(samples), None if config.n_neighbors else _EVIDENCE_ROWS)
        samples, stack = samples[judged], stack.take(judged)
        n_neighbors = config.n_neighbors or vmccd.Config.n_neighbors
        wide = nearest_in_views(*stack, _JUDGING_FACTOR * n_neighbors)
        evidence = Evidence(stack.joined(wide[:, :n_neighbors]), wide[:, :n_neighbors])

        def candidates(state: vmccd.State) -> list[Candidate]:
            network = {"params": state.params, "batch_stats": state.batch_stats}
            return _read_out(Encoder(config, reducers, [], network), stack, used)

        def report(epoch: int, state: vmccd.State) -> None:
            if on_epoch:
                on_epoch(epoch, self._embed(candidates(to_host(state))[0].encoder, aligned).embedding)

        n_heads = _HEADS_FOR_AUTO if self.n_clusters == "auto" else self.n_clusters
        state, history = vmccd.train(rng, data, evidence.neighbors, n_heads, config, Monitor(self.verbose, report))

        encoder, partition, scores = self._cluster(rng, candidates(state), evidence, wide)
        names = dict(zip(reducers, informative.tolist(), strict=True))
        return Learned(encoder, self._embed(encoder, aligned), partition, scores, history, samples, evidence, names)

    def _cluster(
        self, rng: np.random.Generator, candidates: list[Candidate], evidence: Evidence, judges: np.ndarray
    ) -> tuple[Encoder, Partition, dict[int, float]]:
        """The better candidate's encoder, its clusters and the scores of the counts."""
        config = candidates[0].encoder.config
        count, scores = self._count(rng, candidates[0].embedding, evidence)
        partitions = [fit_partition(rng, candidate.embedding, count, evidence, config) for candidate in candidates]
        best = _choose(candidates, partitions, judges)
        if best and scores:  # Codes that lost would be a poor guide to the count.
            return self._cluster(rng, candidates[best:], evidence, judges)
        return candidates[best].encoder, partitions[best], scores

    def _embed(self, encoder: Encoder, aligned: Aligned) -> Embedded:
        n_samples, readout = len(aligned.ids), Readout(**encoder.learned["readout"])

        def block(samples: np.ndarray) -> Embedded:
            stack = stack_views(encoder.reducers, aligned, samples).only(readout.used)
            codes = _codes(encoder, stack) if readout.needs_codes(stack.present) else stack.views[..., :0]
            return Embedded(readout(codes, *stack), stack.has_any())

        blocks = np.split(np.arange(n_samples), range(_HOST_ROWS, n_samples, _HOST_ROWS))
        return Embedded(*map(np.concatenate, zip(*map(block, blocks), strict=True)))

    def _adopt(self, model: Model) -> Self:
        self.uses_codes_ = bool(model.encoder.learned["readout"]["code_weight"])
        return super()._adopt(model)


def _check_memory(reducers: Mapping[str, Reducer], n_samples: int, config: vmccd.Config) -> None:
    width = max(reducer.width for reducer in reducers.values())
    require_memory(
        len(reducers)
        * (4 * n_samples * (width + config.code_width) + 16 * width * max(config.encoder_widths, default=1)),
        f"Training on {n_samples:,} samples of up to {width:,} columns",
        "the default settings, VMCCD(n_clusters), which reduce each view and train on a sample",
    )


def _read_out(network: Encoder, stack: Stack, used: np.ndarray) -> list[Candidate]:
    """The codes with the reduced views beside them and, as a fallback, those views alone."""
    config, codes = network.config, _codes(network, stack)

    def candidate(code_weight: float, input_weight: float) -> Candidate:
        readout = Readout(used, code_weight, input_weight).fit(codes, *stack, config.embedding_width)
        encoder = network._replace(learned=network.learned | {"readout": readout._asdict()})
        return Candidate(encoder, readout(codes, *stack))

    return [candidate(1, config.input_weight), *([candidate(0, 1)] if config.fallback else [])]


def _choose(candidates: list[Candidate], partitions: list[Partition], neighbors: np.ndarray) -> int:
    """The first, the codes, if their clusters keep more `neighbors` together, and otherwise the last, the fallback."""
    shares = [
        kept_together(partition.probabilities(candidate.embedding).argmax(1), neighbors)
        for candidate, partition in zip(candidates, partitions, strict=True)
    ]
    return 0 if shares[0] - shares[-1] >= _MEMORISED_SAMPLES / len(neighbors) else len(candidates) - 1


def _gain(reducers: Mapping[str, Reducer]) -> np.ndarray:
    """Reduced rows have length 1, and the networks want entries of about that size."""
    return np.array([[8 if reducer.axes.size else 1] for reducer in reducers.values()], np.float32)


def _codes(encoder: Encoder, stack: Stack) -> np.ndarray:
    params, batch_stats = encoder.learned["params"], encoder.learned["batch_stats"]
    return vmccd.encode_all(params, batch_stats, stack.views * _gain(encoder.reducers), stack.present, encoder.config)
