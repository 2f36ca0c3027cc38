"""The last line of either algorithm: k-means, with the additions that the options ask for."""

from typing import NamedTuple

import numpy as np

from mvjax.cluster.count import score_counts
from mvjax.cluster.mixture import as_mixture, rescue_rare
from mvjax.cluster.partition import Partition, find_centres, nearest_centre
from mvjax.cluster.separation import Evidence
from mvjax.ops.linalg import sample_rows
from mvjax.options import Options

_REFINING_ROWS = 100_000


class Clusters(NamedTuple):
    """The rule that was found, and what it gives for the fitted samples."""

    partition: Partition
    labels: np.ndarray
    confidence: np.ndarray
    count_scores: dict[int, float]
    """The score of each count that was tried, the chosen one first; empty if the count was given."""


def cluster(
    rng: np.random.Generator, embedding: np.ndarray, informed: np.ndarray, evidence: Evidence, options: Options
) -> Clusters:
    """Cluster an `embedding`, [samples, width]. Samples that are not `informed`, [samples], do not count."""
    trained = embedding[evidence.rows]
    scores = score_counts(rng, trained, evidence) if options.n_clusters == "auto" else {}
    count = next(iter(scores)) if options.n_clusters == "auto" else options.n_clusters
    partition = fit_partition(rng, trained, count, evidence if options.merge else None, options.mixture)
    if informed.sum() > len(trained):
        more = embedding[np.flatnonzero(informed)[sample_rows(rng, informed.sum(), _REFINING_ROWS)]]
        partition = as_mixture(more, partition) if options.mixture else partition
        partition = rescue_rare(more, partition) if options.merge else partition
    partition = partition.tempered(trained, evidence.neighbors)
    labels, confidence = partition.decide(embedding, informed)
    return Clusters(*partition.largest_first(labels, informed), confidence, scores)


def fit_partition(
    rng: np.random.Generator, embedding: np.ndarray, count: int, evidence: Evidence | None, mixture: bool
) -> Partition:
    """`count` clusters of the training samples. With `evidence`, centres may be merged."""
    partition = nearest_centre(embedding, *find_centres(rng, embedding, count, evidence))
    return as_mixture(embedding, partition) if mixture else partition
