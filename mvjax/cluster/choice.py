"""Choosing between two embeddings of the same samples, without labels."""

import numpy as np

from mvjax.cluster.separation import kept_together
from mvjax.cluster.stage import fit_partition
from mvjax.options import Options

_COUNT_FOR_AUTO = 8
# A network can memorise about this many samples' worth of neighbours, which matters only in small data.
_MEMORISED_SAMPLES = 5


def keeps_more_neighbors(
    rng: np.random.Generator, learned: np.ndarray, plain: np.ndarray, neighbors: np.ndarray, options: Options
) -> bool:
    """Whether clusters in the `learned` embedding cut clearly fewer links to `neighbors` than in the `plain` one."""
    count = _COUNT_FOR_AUTO if options.n_clusters == "auto" else options.n_clusters

    def share_kept(embedding: np.ndarray) -> float:
        partition = fit_partition(rng, embedding, count, None, options.mixture)
        return kept_together(partition.probabilities(embedding).argmax(1), neighbors)

    return share_kept(learned) - share_kept(plain) >= _MEMORISED_SAMPLES / len(neighbors)
