"""From samples to a result. The estimators, the command and the experiments all come through here."""

from dataclasses import replace
from numbers import Integral

import numpy as np
from sklearn.utils import check_random_state

from mvjax.cluster.stage import cluster
from mvjax.data import Samples
from mvjax.diagnose import diagnose, uninformed_cautions
from mvjax.methods.interface import Method, OnEpoch
from mvjax.model import Model
from mvjax.ops.devices import shared_seed
from mvjax.options import Options
from mvjax.prepare import Prepared, prepare
from mvjax.result import Diagnostics, Result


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
    seed = shared_seed(check_random_state(config.random_state).randint(2**31))
    preparing, learning, clustering = np.random.default_rng(seed).spawn(3)
    if not isinstance(config.random_state, Integral):  # A generator's state cannot be saved.
        config = replace(config, random_state=None)

    prepared = prepare(preparing, samples, config)
    learned = method.learn(learning, prepared, config, on_epoch)
    embedding, informed = learned.encoder.embed(prepared)
    partition, labels, confidence, count_scores = cluster(clustering, embedding, informed, learned.evidence, config)
    diagnostics = diagnose(prepared, learned, labels, informed)

    model = Model(method.name, config, prepared.preparation, learned.encoder, partition)
    return Result(
        model, samples.ids, embedding, informed, labels, confidence, diagnostics, count_scores, learned.history
    )


def assign(model: Model, prepared: Prepared) -> Result:
    """Put old or new samples, from `mvjax.prepare.match`, into the clusters of a `model`."""
    embedding, informed = model.encoder.embed(prepared)
    labels, confidence = model.partition.decide(embedding, informed)
    diagnostics = Diagnostics([*prepared.cautions, *uninformed_cautions(informed)])
    return Result(model, prepared.samples.ids, embedding, informed, labels, confidence, diagnostics)
