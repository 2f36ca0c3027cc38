"""The main clusters of an embedding, found once for both the choice of an embedding and the clustering stage."""

from functools import cached_property

import numpy as np
from sklearn.utils.extmath import row_norms

from mvjax.cluster.count import Search
from mvjax.cluster.inputs import Evidence
from mvjax.cluster.partition import Partition
from mvjax.options import Options


class MainClusters:
    """Those of `points`, the embedding of the samples of `evidence`. They are fitted when first asked for.

    In an order and with a seed of its own, the same embedding gives the same clusters, whatever its near ties.
    """

    def __init__(self, points: np.ndarray, evidence: Evidence, options: Options) -> None:
        order = np.argsort(row_norms(points), stable=True)
        self.search = Search(np.random.default_rng(0), points[order], evidence.reordered(order), options.mixture)
        self.n_clusters = options.n_clusters

    @cached_property
    def fitted(self) -> tuple[Partition, dict[int, float]]:
        """The partition, and the score of each count that was tried: none if the count was given."""
        return self.search.fit_best_count() if self.n_clusters == "auto" else (self.search.fit(self.n_clusters), {})
