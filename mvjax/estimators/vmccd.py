"""The estimator for feature views."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from mvjax.clustering.separation import Evidence, neighbor_modularity
from mvjax.estimators.base import Clusterer, Embedded, Learned, OnEpoch, fit_partition, with_options
from mvjax.estimators.model import Encoder, Model, is_named, match_tables
from mvjax.estimators.readout import Readout
from mvjax.io.objects import as_tables
from mvjax.methods import vmccd
from mvjax.methods.loop import Monitor
from mvjax.ops.devices import require_memory, to_host
from mvjax.ops.linalg import sample_rows
from mvjax.ops.neighbors import nearest_in_views
from mvjax.preprocessing.align import Aligned, align
from mvjax.preprocessing.reduction import Reducer
from mvjax.preprocessing.signal import informative_views

_WIDTH_STEP = 32
_HOST_ROWS = 16_384
_EVIDENCE_ROWS = 10_000
_HEADS_FOR_AUTO = 16
# Embeddings are compared on more neighbours than training saw, since the codes may have memorised those.
_JUDGING_FACTOR = 3
# And the codes must win by this many samples' worth of neighbours, which matters only in small data.
_MEMORISED_SAMPLES = 5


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
        reducers, correlated = self._fit_reducers(rng, aligned, config.n_components, whiten=True)
        samples = sample_rows(rng, len(aligned.ids), config.max_samples)
        _check_memory(reducers, len(samples), config)
        views, present = _stack(reducers, aligned, samples)
        informative = informative_views(views, present, correlated)
        used = informative if config.drop_noise and informative.any() else np.ones_like(informative)
        kept = (present & used).any(1)
        samples, views, present = samples[kept], views[kept] * used[:, None], present[kept] & used
        data = vmccd.make_data(rng, views * _gain(reducers), present, [reducer.width for reducer in reducers.values()])

        if not config.n_neighbors:
            judged = sample_rows(rng, len(samples), _EVIDENCE_ROWS)
            samples, views, present = samples[judged], views[judged], present[judged]
        n_neighbors = config.n_neighbors or vmccd.Config.n_neighbors
        wide = nearest_in_views(views, present, _JUDGING_FACTOR * n_neighbors)
        evidence = Evidence(_filled(views, present, wide[:, :n_neighbors]), wide[:, :n_neighbors])

        def read_out(state: vmccd.State, code_weight: float, input_weight: float) -> tuple[Encoder, np.ndarray]:
            network = {"params": state.params, "batch_stats": state.batch_stats}
            encoder = Encoder(config, reducers, [], network)
            codes = _codes(encoder, views, present)
            readout = Readout(used, code_weight, input_weight).fit(
                np.random.default_rng(0), codes, views, present, config.embedding_width
            )
            return encoder._replace(learned=network | {"readout": readout._asdict()}), readout(codes, views, present)

        def report(epoch: int, state: vmccd.State) -> None:
            if on_epoch:
                on_epoch(epoch, self._embed(read_out(to_host(state), 1, config.input_weight)[0], aligned).embedding)

        n_heads = _HEADS_FOR_AUTO if self.n_clusters == "auto" else self.n_clusters
        state, history = vmccd.train(rng, data, evidence.neighbors, n_heads, config, Monitor(self.verbose, report))

        candidates = [read_out(state, 1, config.input_weight)] + [read_out(state, 0, 1) for _ in range(config.fallback)]
        count, scores = self._count(rng, candidates[0][1], evidence)
        partitions = [fit_partition(rng, embedding, count, evidence, config) for _, embedding in candidates]
        kept_together = [
            neighbor_modularity(partition.probabilities(embedding).argmax(1), wide)
            for partition, (_, embedding) in zip(partitions, candidates, strict=True)
        ]
        best = -1 if kept_together[0] - kept_together[-1] < _MEMORISED_SAMPLES / len(wide) else 0
        encoder, names = candidates[best][0], dict(zip(reducers, informative.tolist(), strict=True))
        return Learned(
            encoder, self._embed(encoder, aligned), partitions[best], scores, history, samples, evidence, names
        )

    def _embed(self, encoder: Encoder, aligned: Aligned) -> Embedded:
        n_samples, readout = len(aligned.ids), Readout(**encoder.learned["readout"])

        def blocks() -> Iterator[Embedded]:
            for start in range(0, n_samples, _HOST_ROWS):
                views, present = _stack(encoder.reducers, aligned, np.arange(start, min(start + _HOST_ROWS, n_samples)))
                present &= readout.used
                codes = _codes(encoder, views, present) if readout.needs_codes(present) else views[..., :0]
                yield Embedded(readout(codes, views, present), present.sum(1) > 0)

        return Embedded(*map(np.concatenate, zip(*blocks(), strict=True)))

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


def _stack(reducers: Mapping[str, Reducer], aligned: Aligned, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reduced views padded to one width, [samples, views, width], and which samples have which."""
    width = max(reducer.width for reducer in reducers.values())
    views = np.zeros((len(samples), len(reducers), width + -width % _WIDTH_STEP), np.float32)
    present = np.zeros(views.shape[:2], bool)
    for index, (name, reducer) in enumerate(reducers.items()):
        if (view := aligned.views.get(name)) is not None:
            views[:, index, : reducer.width], present[:, index] = reducer(view, samples), view.row_of[samples] >= 0
    return views, present


def _gain(reducers: Mapping[str, Reducer]) -> np.ndarray:
    """Reduced rows have length 1, and the networks want entries of about that size."""
    return np.array([[8 if reducer.axes.size else 1] for reducer in reducers.values()], np.float32)


def _filled(views: np.ndarray, present: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """The joined views, each lacking one replaced by its mean over the sample's neighbours."""
    if not present.all():
        means = (
            sum(views[column] for column in neighbors.T)
            / present[neighbors].sum(1, dtype=np.float32).clip(1)[..., None]
        )
        views = np.where(present[..., None], views, means)
    return views.reshape(len(views), -1)


def _codes(encoder: Encoder, views: np.ndarray, present: np.ndarray) -> np.ndarray:
    params, batch_stats = encoder.learned["params"], encoder.learned["batch_stats"]
    return vmccd.encode_all(params, batch_stats, views * _gain(encoder.reducers), present, encoder.config)
