"""k-means, with starts that find good optima also for many or small clusters."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import squareform
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.utils.extmath import row_norms

from mvjax.ops.linalg import draw_seed, few_threads, group_means, pairwise_distances, sample_rows

_TREE_ROWS = 2000
_CENTRES_TO_TRY, _MOST_STARTS = 80, 12


class WardTree:
    """Ward's hierarchy of a sample of the rows, whose cuts are starts for k-means."""

    def __init__(self, rng: np.random.Generator, x: np.ndarray) -> None:
        self.points = x[sample_rows(rng, len(x), _TREE_ROWS)]
        self.tree = ward(squareform(pairwise_distances(self.points), checks=False))

    def centres(self, count: int) -> np.ndarray:
        """At most `count`: fewer if there are not that many distinct rows."""
        return group_means(self.points, fcluster(self.tree, count, "maxclust") - 1)


def kmeans(rng: np.random.Generator, x: np.ndarray, start: int | np.ndarray, n_starts: int = 1) -> KMeans:
    """Fit from given centres, or a given number of clusters from k-means++."""
    seed = draw_seed(rng)
    # The sums of more than two threads depend on which finishes first, and so would the labels.
    with few_threads(2 if x.size > 500_000 else 1), config_context(assume_finite=True, skip_parameter_validation=True):
        if isinstance(start, np.ndarray):
            return KMeans(len(start), init=start, n_init=1, random_state=seed).fit(x)
        count = min(start, len(x))
        starts = iter(spread_starts(x, count, n_starts, seed))
        return KMeans(count, init=lambda x, *_, **__: x[next(starts)], n_init=n_starts, random_state=seed).fit(x)


def spread_starts(x: np.ndarray, count: int, n_starts: int, seed: int) -> np.ndarray:
    """[n_starts, count]: rows of `x` by greedy k-means++ (Arthur and Vassilvitskii 2007).

    scikit-learn draws alike, but passes over `x` once per centre of each start, which takes longer than its k-means.
    Here all starts share each pass.
    """
    n_trials, x = 2 + int(np.log(count)), x - x.mean(0)
    draws = np.random.RandomState(seed).random_sample((n_starts, 1 + (count - 1) * n_trials))
    lengths, each_start = row_norms(x, squared=True), np.arange(n_starts)

    def squared_distances(rows: np.ndarray) -> np.ndarray:
        squares = (-2 * x[rows.ravel()] @ x.T).reshape(*rows.shape, len(x))
        squares += lengths
        squares += lengths[rows][..., None]
        return squares

    chosen = [(draws[:, 0] * len(x)).astype(int)]
    nearest = squared_distances(chosen[0]).clip(0)
    for shares in draws[:, 1:].reshape(n_starts, count - 1, n_trials).swapaxes(0, 1):
        totals = nearest.cumsum(1, dtype=np.float64)
        trials = np.array([total.searchsorted(share * total[-1]) for total, share in zip(totals, shares, strict=True)])
        with_trial = np.minimum(squared_distances(trials), nearest[:, None])
        best = with_trial.sum(2).argmin(1)
        chosen.append(trials[each_start, best])
        nearest = with_trial[each_start, best].clip(0)
    return np.transpose(chosen)


def best_kmeans(rng: np.random.Generator, x: np.ndarray, count: int, tree: WardTree) -> np.ndarray:
    """The tightest centres that k-means reaches from Ward's cut and from random starts."""
    fits = [kmeans(rng, x, count, n_starts=int(np.clip(_CENTRES_TO_TRY // count, 1, _MOST_STARTS)))]
    if len(centres := tree.centres(count)) == count:
        fits.append(kmeans(rng, x, centres))
    return min(fits, key=lambda fit: fit.inertia_).cluster_centers_
