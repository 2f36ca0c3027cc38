"""Choosing between two embeddings of the same samples, without labels."""

import numpy as np
import scipy.sparse as sp
from sklearn.cluster import KMeans

from mvjax.cluster.kmeans import WardTree, kmeans
from mvjax.cluster.main_clusters import MainClusters
from mvjax.cluster.partition import Partition
from mvjax.cluster.separation import kept_together, silhouette
from mvjax.ops.graphs import row_of_entries
from mvjax.ops.linalg import pairwise_distances
from mvjax.options import Options

_COUNT_FOR_AUTO = 8
_SOME_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32)
_COHERENT_SHARE = 0.7
_FAR_HIGHER = 1.5
_NO_STRUCTURE = 0.25
"""Up to this silhouette, Kaufman and Rousseeuw (1990) see no substantial structure."""
# A network can memorise about this many samples' worth of neighbours, which matters only in small data.
_MEMORISED_SAMPLES = 5
_MENDABLE_SHARE = 1 / 8
"""Where few links are cut, codes mend at most about this share of them."""


def leaves_room(plain: MainClusters) -> bool:
    """Whether a learned embedding could do better than the `plain` one.

    It cannot where the clusters cut hardly any links between neighbours. Nor where they are plain Gaussians, for which
    a linear rule is the best there is: codes would keep more neighbours together only by merging some.
    """
    partition, _ = plain.fitted
    cut = len(plain.search.embedding) * (1 - _share_kept(plain, partition))
    if _MENDABLE_SHARE * cut < _MEMORISED_SAMPLES:
        return False
    return plain.search.gain_among_gaussians(len(partition.offsets)) is None


def keeps_more_neighbors(rng: np.random.Generator, learned: MainClusters, plain: MainClusters) -> bool:
    """Whether the `learned` embedding's clusters cut clearly fewer links between neighbours than the `plain` one's."""

    def share_kept(main: MainClusters) -> float:
        # Fewer clusters always cut fewer links, so both get the same count.
        partition = main.search.fit(_COUNT_FOR_AUTO, rng) if main.n_clusters == "auto" else main.fitted[0]
        return _share_kept(main, partition)

    return share_kept(learned) - share_kept(plain) >= _MEMORISED_SAMPLES / len(plain.search.embedding)


def separates_better(rng: np.random.Generator, first: np.ndarray, second: np.ndarray, options: Options) -> bool:
    """Whether the `first` embedding has clusters with a far higher silhouette than any of the `second`."""
    return _clearest(rng, first, options)[0] > _FAR_HIGHER * max(_clearest(rng, second, options)[0], _NO_STRUCTURE)


def are_domains(rng: np.random.Generator, features: np.ndarray, edges: sp.csr_array, options: Options) -> bool:
    """Whether the `features` alone have clear clusters, within which most of the tissue's `edges` stay."""
    clarity, clusters = _clearest(rng, features, options)
    labels = clusters.predict(features)
    kept = (labels[row_of_entries(edges)] == labels[edges.indices]).sum()
    return bool(clarity > _FAR_HIGHER * _NO_STRUCTURE and kept > _COHERENT_SHARE * edges.nnz)


def _share_kept(main: MainClusters, partition: Partition) -> float:
    return kept_together(partition.labels(main.search.embedding), main.search.evidence.surroundings)


def _clearest(rng: np.random.Generator, embedding: np.ndarray, options: Options) -> tuple[float, KMeans]:
    """The best silhouette of k-means, at the given count or at any of a few."""
    tree = WardTree(rng, embedding)
    distances = pairwise_distances(tree.points)
    counts = _SOME_COUNTS if options.n_clusters == "auto" else (options.n_clusters,)
    fits = [kmeans(rng, tree.points, tree.centres(count)) for count in counts]
    return max(((silhouette(distances, fit.labels_), fit) for fit in fits), key=lambda pair: pair[0])
