"""LGMGC's view weights t_m."""

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from mvjax.cluster.kmeans import kmeans
from mvjax.ops.linalg import unit_rows

_MAX_AGREEMENT = 0.9


def weigh_views(
    rng: np.random.Generator, local: np.ndarray, prior: np.ndarray, n_clusters: int, power: float
) -> np.ndarray:
    """Weights for `local`, [views, nodes, width], by how well each view's clusters match those of Eq. 4."""
    agreement, used = np.zeros(len(local)), prior > 0
    if used.sum() > 1:
        n_starts = 3 if local[0].size < 100_000 else 1

        def cluster(z: np.ndarray) -> np.ndarray:
            return kmeans(rng, unit_rows(z), n_clusters, n_starts).labels_

        consensus = cluster(np.tensordot(prior.astype(np.float32), local, 1))
        agreement[used] = [
            normalized_mutual_info_score(consensus, cluster(local[view])) for view in np.flatnonzero(used)
        ]
    return weights_from_agreement(agreement, prior, power)


def weights_from_agreement(agreement: np.ndarray, prior: np.ndarray, power: float = 1.0) -> np.ndarray:
    """Eqs. 5-6, with a floor under the denominator so that no view takes all the weight by matching itself."""
    weights = prior / (1 - agreement.clip(max=_MAX_AGREEMENT)) ** power
    return (weights / weights.sum()).astype(np.float32)
