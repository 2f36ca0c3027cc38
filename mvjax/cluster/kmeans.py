"""k-means, with starts that find good optima also for many or small clusters."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.cluster import KMeans

from mvjax.ops.linalg import draw_seed, few_threads, group_means, sample_rows

_TREE_ROWS = 2000
_CENTRES_TO_TRY, _MOST_STARTS = 80, 12


class WardTree:
    """Ward's hierarchy of a sample of the rows, whose cuts are starts for k-means."""

    def __init__(self, rng: np.random.Generator, x: np.ndarray) -> None:
        self.points = x[sample_rows(rng, len(x), _TREE_ROWS)]
        self.tree = ward(self.points)

    def centres(self, count: int) -> np.ndarray:
        """At most `count`: fewer if there are not that many distinct rows."""
        return group_means(self.points, fcluster(self.tree, count, "maxclust") - 1)


def kmeans(rng: np.random.Generator, x: np.ndarray, start: int | np.ndarray, n_starts: int = 1) -> KMeans:
    """Fit from given centres, or a given number of clusters from k-means++."""
    count, init = (len(start), start) if isinstance(start, np.ndarray) else (min(start, len(x)), "k-means++")
    # The sums of more than two threads depend on which finishes first, and so would the labels.
    with few_threads(2 if x.size > 500_000 else 1):
        return KMeans(count, init=init, n_init=n_starts, random_state=draw_seed(rng)).fit(x)


def best_kmeans(rng: np.random.Generator, x: np.ndarray, count: int, tree: WardTree) -> np.ndarray:
    """The tightest centres that k-means reaches from Ward's cut and from random starts."""
    fits = [kmeans(rng, x, count, n_starts=int(np.clip(_CENTRES_TO_TRY // count, 1, _MOST_STARTS)))]
    if len(centres := tree.centres(count)) == count:
        fits.append(kmeans(rng, x, centres))
    return min(fits, key=lambda fit: fit.inertia_).cluster_centers_
