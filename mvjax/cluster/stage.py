"""The last line of either algorithm: k-means, with the additions that the config asks for."""

from typing import Protocol

import numpy as np

from mvjax.clustering.mixture import as_mixture, rescue_rare
from mvjax.clustering.partition import Partition, find_centres, nearest_centre
from mvjax.clustering.separation import Evidence
from mvjax.ops.linalg import sample_rows

_REFINING_ROWS = 100_000


class Additions(Protocol):
    @property
    def merge(self) -> bool: ...

    @property
    def mixture(self) -> bool: ...


def fit_partition(
    rng: np.random.Generator, embedding: np.ndarray, count: int, evidence: Evidence, config: Additions
) -> Partition:
    """Cluster the training samples."""
    partition = nearest_centre(embedding, *find_centres(rng, embedding, count, evidence if config.merge else None))
    return as_mixture(embedding, partition) if config.mixture else partition


def refine_partition(
    rng: np.random.Generator, embedding: np.ndarray, samples: np.ndarray, partition: Partition, config: Additions
) -> Partition:
    """Improve `partition` on many of the `samples`, where there are more than it was fitted on."""
    more = embedding[samples[sample_rows(rng, len(samples), _REFINING_ROWS)]]
    partition = as_mixture(more, partition) if config.mixture else partition
    return rescue_rare(more, partition) if config.merge else partition
