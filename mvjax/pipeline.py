"""From samples to a result. The estimators, the command and the experiments all come through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral

import numpy as np
from sklearn.utils import check_random_state

from mvjax.cluster.stage import Clusters, cluster, with_stability
from mvjax.data import Samples
from mvjax.diagnose import diagnose, uninformed_cautions, with_agreement
from mvjax.methods.interface import Method, OnEpoch
from mvjax.model import Model
from mvjax.ops.devices import on_chosen_devices, shared_seed
from mvjax.ops.threads import settings_restored
from mvjax.options import Options
from mvjax.prepare import Prepared, prepare
from mvjax.progress import reach
from mvjax.result import Diagnostics, Result


@contextmanager
def within_callers_settings() -> Iterator[None]:
    """Work on the devices that the caller chose, and leave BLAS threads and warning filters as they were."""
    with settings_restored, on_chosen_devices():
        yield


@within_callers_settings()
def fit(samples: Samples, method: Method, config: Options, on_epoch: OnEpoch | None = None) -> Result:
    """Find clusters.

    Args:
        samples: From `mvjax.prepare.align`.
        method: One of `mvjax.methods.METHODS`.
        config: An instance of that method's `Config`.
        on_epoch: Called after each epoch with its number and the embedding of all samples.

    Raises:
        ValueError: Before training, if the samples cannot be clustered.
        FloatingPointError: If a loss turns NaN.
    """
    preparing, learning, clustering = _streams(config)
    if not isinstance(config.random_state, Integral):  # A generator's state cannot be saved.
        config = replace(config, random_state=None)

    if method.check:
        method.check(samples, config)
    prepared = prepare(preparing, samples, config)
    if not samples.layers and prepared.has_categories:
        config = replace(config, merge=False)  # A category cuts any cluster into pieces that stand apart.
    learned = method.learn(learning, prepared, config, on_epoch)
    embedded = learned.encoder.embed(prepared)
    reach("Clustering")
    clusters = cluster(clustering, embedded, learned.evidence, config, learned.main)
    diagnostics, witnesses = diagnose(prepared, learned, clusters)

    model = Model(method.name, config, prepared.preparation, learned.encoder, clusters.hierarchy)
    return Result(model, samples.ids, embedded, clusters, diagnostics, learned.history, witnesses)


@within_callers_settings()
def assign(model: Model, prepared: Prepared) -> Result:
    """Put old or new samples, from `mvjax.prepare.match`, into the clusters of a `model`."""
    embedded = model.encoder.embed(prepared)
    clusters = Clusters(model.hierarchy, *model.hierarchy.decide(embedded), np.zeros(0), {})
    diagnostics = Diagnostics([*prepared.cautions, *uninformed_cautions(embedded.informed)])
    return Result(model, prepared.samples.ids, embedded, clusters, diagnostics)


@within_callers_settings()
def cut(result: Result, count: int) -> Result:
    """The `result` of a fit with `count` clusters: that level if it has one, and else new clusters of its embedding."""
    model, embedded, witnesses = result.model, result.embedded, result.witnesses
    config = replace(model.config, n_clusters=count)
    if witnesses is None or count == "auto" or count > embedded.informed.sum():
        raise ValueError(f"cut needs a fit, and a count from 1 to its {embedded.informed.sum()} samples; got {count}.")
    rng = _streams(config)[-1]
    if count in model.hierarchy.counts:
        model = model.at_level(count)
        clusters = with_stability(
            rng, embedded, Clusters(model.hierarchy, *model.hierarchy.decide(embedded), np.zeros(0), {})
        )
    else:
        clusters = cluster(rng, embedded, witnesses.evidence, config)
        model = model._replace(config=config, hierarchy=clusters.hierarchy)
    diagnostics = with_agreement(result.diagnostics, witnesses, clusters.labels)
    return replace(result, model=model, clusters=clusters, diagnostics=diagnostics)


def _streams(config: Options) -> list[np.random.Generator]:
    """One for preparing, one for learning and one for clustering."""
    seed = shared_seed(check_random_state(config.random_state).randint(2**31))
    return np.random.default_rng(seed).spawn(3)
