"""Populations that are too rare to fill a neighbourhood of the training sample, found among the outliers of all."""

import numpy as np
from sklearn.utils.extmath import row_norms

from mvjax.cluster.inputs import Embedded
from mvjax.cluster.partition import Partition
from mvjax.cluster.populations import neighborhoods
from mvjax.cluster.rules import Centres
from mvjax.ops.linalg import group_means, row_blocks, unit_rows
from mvjax.ops.neighbors import nearest_points
from mvjax.ops.processes import by_shares

_NEIGHBORS, _MOST_STRAYS = 7, 2000
_FAR = 4.5
"""Deviations. The outermost 1% of a Gaussian lies at under 4 along any line."""


def find_strays(
    rng: np.random.Generator, embedded: Embedded, trained: np.ndarray, main: Partition
) -> tuple[np.ndarray, np.ndarray]:
    """The samples in groups that lie further from their cluster than any Gaussian's tail, and the group of each.

    `trained` is the embedding of the training samples, [samples, width].
    """
    embedding, rule = embedded.embedding, Centres(main, main.cluster_of).with_reach(trained)

    def remoteness_of(points: np.ndarray) -> np.ndarray:
        blocks = (points[rows] for rows in row_blocks(*points.shape))
        return np.concatenate([np.zeros(0), *(rule.remoteness(block, main.labels(block)) for block in blocks)])

    remoteness = embedded.informed * by_shares(remoteness_of, embedding)
    strays = np.flatnonzero(remoteness > 1)
    strays = strays[np.argsort(-remoteness[strays], stable=True)[:_MOST_STRAYS]]
    if len(strays) <= _NEIGHBORS or rule.means is None:
        return strays[:0], strays[:0]
    groups = neighborhoods(rng, nearest_points(embedding[strays], _NEIGHBORS), resolution=1)
    offsets = group_means(embedding[strays] - rule.means[main.labels(embedding[strays])], groups)
    residuals = trained - rule.means[main.labels(trained)]
    excess = row_norms(offsets, squared=True) - row_norms(residuals, squared=True).mean() / np.bincount(groups)
    is_far = (excess > _FAR**2 * (residuals @ unit_rows(offsets).T).var(0))[groups]
    return strays[is_far], groups[is_far]
