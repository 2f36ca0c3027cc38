"""Choosing between two embeddings of the same samples, without labels."""

import numpy as np
from sklearn.metrics import euclidean_distances

from mvjax.cluster.count import Search
from mvjax.cluster.inputs import Evidence
from mvjax.cluster.kmeans import WardTree, kmeans
from mvjax.cluster.separation import kept_together, silhouette
from mvjax.options import Options

_COUNT_FOR_AUTO = 8
_FAR_HIGHER = 1.5
_NO_STRUCTURE = 0.25
"""Up to this silhouette, Kaufman and Rousseeuw (1990) see no substantial structure."""
# A network can memorise about this many samples' worth of neighbours, which matters only in small data.
_MEMORISED_SAMPLES = 5


def keeps_more_neighbors(
    rng: np.random.Generator, learned: np.ndarray, plain: np.ndarray, evidence: Evidence, options: Options
) -> bool:
    """Whether clusters in the `learned` embedding cut clearly fewer links of the `evidence` than in the `plain` one."""
    count = _COUNT_FOR_AUTO if options.n_clusters == "auto" else options.n_clusters

    def share_kept(embedding: np.ndarray) -> float:
        partition = Search(rng, embedding, evidence, options.mixture).fit(count)
        return kept_together(partition.labels(embedding), evidence.surroundings)

    return share_kept(learned) - share_kept(plain) >= _MEMORISED_SAMPLES / len(plain)


def separates_better(rng: np.random.Generator, first: np.ndarray, second: np.ndarray, options: Options) -> bool:
    """Whether the `first` embedding has clusters with a far higher silhouette than any of the `second`."""

    def best_silhouette(embedding: np.ndarray) -> float:
        tree = WardTree(rng, embedding)
        distances = euclidean_distances(tree.points)
        counts = (2, 3, 4, 6, 8, 12, 16, 24, 32) if options.n_clusters == "auto" else (options.n_clusters,)
        return max(silhouette(distances, kmeans(rng, tree.points, tree.centres(count)).labels_) for count in counts)

    return best_silhouette(first) > _FAR_HIGHER * max(best_silhouette(second), _NO_STRUCTURE)
