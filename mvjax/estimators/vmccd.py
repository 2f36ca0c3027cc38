"""The estimator for feature views."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from sklearn.linear_model import ridge_regression

from mvjax.clustering.separation import Evidence
from mvjax.estimators.base import Clusterer, Embedded, Learned, OnEpoch, with_options
from mvjax.estimators.model import Encoder, is_named, match_tables
from mvjax.io.objects import as_tables
from mvjax.methods import vmccd
from mvjax.methods.loop import Monitor
from mvjax.ops.devices import require_memory, to_host
from mvjax.ops.linalg import principal_axes, sample_rows
from mvjax.ops.neighbors import nearest_in_views
from mvjax.preprocessing.align import Aligned, align
from mvjax.preprocessing.reduction import Reducer
from mvjax.preprocessing.signal import informative_views

_WIDTH_STEP = 32
_HOST_ROWS = 16_384
_EVIDENCE_ROWS = 10_000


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
        widths = [reducer.width for reducer in reducers.values()]
        samples = sample_rows(rng, len(aligned.ids), config.max_samples)
        require_memory(
            4 * len(samples) * len(widths) * (max(widths) + config.code_width) + 16 * len(widths) * max(widths) * 1024,
            f"Training on {len(samples):,} samples of up to {max(widths):,} columns",
            "the default settings, VMCCD(n_clusters), which reduce each view and train on a sample",
        )
        views, present = _stack(reducers, aligned, samples)
        informative = informative_views(views, present, correlated)
        used = informative if config.drop_noise and informative.any() else np.ones_like(informative)
        kept = (present & used).any(1)
        samples, views, present = samples[kept], views[kept] * used[:, None], present[kept] & used

        witnesses = np.arange(len(samples)) if config.n_neighbors else sample_rows(rng, len(samples), _EVIDENCE_ROWS)
        neighbors = nearest_in_views(
            views[witnesses], present[witnesses], config.n_neighbors or vmccd.Config.n_neighbors
        )
        evidence = Evidence(_filled(views[witnesses], present[witnesses], neighbors), neighbors)
        data = vmccd.make_data(rng, views * _gain(reducers), present, widths)
        readout_seed = rng.integers(2**31)

        def finish(state: vmccd.State) -> Encoder:
            network = {"params": state.params, "batch_stats": state.batch_stats, "used": used}
            encoder = Encoder(config, reducers, [], network)
            return _with_readout(np.random.default_rng(readout_seed), encoder, views[witnesses], present[witnesses])

        def report(epoch: int, state: vmccd.State) -> None:
            if on_epoch:
                on_epoch(epoch, self._embed(finish(to_host(state)), aligned).embedding)

        count = self._count(rng, evidence.points, evidence)[0]
        state, history = vmccd.train(rng, data, neighbors, count, config, Monitor(self.verbose, report))
        encoder, names = finish(state), dict(zip(reducers, informative.tolist(), strict=True))
        return Learned(encoder, self._embed(encoder, aligned), history, samples[witnesses], evidence, names)

    def _embed(self, encoder: Encoder, aligned: Aligned) -> Embedded:
        n_samples, learned = len(aligned.ids), encoder.learned

        def blocks() -> Iterator[Embedded]:
            for start in range(0, n_samples, _HOST_ROWS):
                views, present = _stack(encoder.reducers, aligned, np.arange(start, min(start + _HOST_ROWS, n_samples)))
                present &= learned["used"]
                joined = _join(encoder, _codes(encoder, views, present), views, present)
                yield Embedded(
                    joined @ learned["axes"] - learned["shift"] if "axes" in learned else joined, present.any(1)
                )

        return Embedded(*map(np.concatenate, zip(*blocks(), strict=True)))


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


def _join(encoder: Encoder, codes: np.ndarray, views: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Algorithm 1, line 6, and beside it the reduced views, the lacking ones estimated from the codes."""
    used, weight = encoder.learned["used"], encoder.config.input_weight
    parts = [codes[:, view] for view in np.flatnonzero(used)]
    for view in np.flatnonzero(used) if weight else ():
        lacking = ~present[:, view]
        parts.append(weight * views[:, view])
        parts[-1][lacking] = weight * codes[lacking].mean(1) @ encoder.learned["estimate"][view]
    return np.hstack(parts)


def _with_readout(rng: np.random.Generator, encoder: Encoder, views: np.ndarray, present: np.ndarray) -> Encoder:
    """`encoder` with the linear maps that estimate a lacking view and shorten the joined codes."""
    codes, config, learned = _codes(encoder, views, present), encoder.config, encoder.learned
    if config.input_weight:
        learned["estimate"] = np.zeros((views.shape[1], codes.shape[2], views.shape[2]), np.float32)
        for view in np.flatnonzero(present.any(0)):
            having = present[:, view]
            learned["estimate"][view] = ridge_regression(
                codes[having].mean(1), views[having, view], having.sum() / 200
            ).T.reshape(codes.shape[2], -1)
    if config.embedding_width:
        joined = _join(encoder, codes, views, present)
        learned["axes"] = principal_axes(joined, config.embedding_width, rng)[0]
        learned["shift"] = joined.mean(0) @ learned["axes"]
    return encoder
