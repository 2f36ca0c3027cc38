"""The two rules that put old and new samples into the finest groups, the leaves of a hierarchy."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.utils.extmath import row_norms

from mvjax.cluster.inputs import Embedded
from mvjax.cluster.partition import Partition, group_maxima
from mvjax.ops.linalg import group_means, row_blocks
from mvjax.ops.louvain import membership
from mvjax.ops.processes import by_shares

_USUAL_SHARE = 0.99


class Centres(NamedTuple):
    """A sample goes to a cluster of `main`, and then to one of that cluster's leaves."""

    main: Partition
    parents: np.ndarray
    """[leaves]: the cluster of each."""
    finer: Partition | None = None
    """With one cluster per leaf; None if the leaves are the main clusters."""
    means: np.ndarray | None = None
    """[main clusters, width]."""
    reach: np.ndarray | None = None
    """[main clusters]: the squared distance from its mean within which nearly all of a cluster lies."""

    def with_reach(self, embedding: np.ndarray) -> Self:
        """The rule, knowing how far the fitted samples, `embedding`, lie from their clusters' means."""
        labels, count = self.main.labels(embedding), self.main.cluster_of.max() + 1
        means = np.zeros((count, embedding.shape[1]), np.float32)
        means[: labels.max() + 1] = group_means(embedding, labels)
        distances = row_norms(embedding - means[labels], squared=True)
        # A small cluster borrows the others' spread, since its own mean was fitted to its few samples.
        spreads = (np.bincount(labels, distances, count) + 2 * distances.mean()) / np.bincount(
            labels, minlength=count
        ).clip(1)
        spreads = spreads.clip(1e-6)
        return self._replace(
            means=means, reach=spreads * max(1, np.quantile(distances / spreads[labels], _USUAL_SHARE))
        )

    def remoteness(self, embedding: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """[samples]: the squared distance from the mean of the main cluster in `labels`, over its reach."""
        if self.means is None or self.reach is None:
            return np.zeros(len(embedding))
        return row_norms(embedding - self.means[labels], squared=True) / self.reach[labels]

    def decide(self, embedded: Embedded, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's leaf, and the probability of its cluster at a `level`, which gives the cluster of each leaf."""
        return by_shares(partial(self._decide, level=level), embedded.embedding, embedded.informed)

    def _decide(self, embedding: np.ndarray, informed: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n_samples, width = embedding.shape
        leaves, confidence = np.empty(n_samples, int), np.empty(n_samples)
        for rows in row_blocks(n_samples, len(self.parents) + width):
            leaves[rows], probabilities = self._judge(embedding[rows], informed[rows], level)
            confidence[rows] = probabilities.max(1)
        return leaves, confidence

    def probabilities(self, embedded: Embedded, level: np.ndarray) -> np.ndarray:
        """[samples, clusters] at a `level`. They even out for a sample that is unlike all fitted ones."""
        return by_shares(lambda *own: self._judge(own[0], own[1], level)[1], embedded.embedding, embedded.informed)

    def _judge(self, embedding: np.ndarray, informed: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self.main.scores(embedding)[:, self.parents]
        if self.finer is not None:
            finer = self.finer.scores(embedding)
            scores += finer - group_maxima(finer, self.parents)[:, self.parents]
        leaves, probabilities = scores.argmax(1), softmax(group_maxima(scores, level), axis=1)
        excess = (self.remoteness(embedding, self.parents[leaves]) - 1).clip(0)
        trust = (informed * np.exp(-excess))[:, None]
        return leaves, trust * probabilities + (1 - trust) / probabilities.shape[1]


class Communities(NamedTuple):
    """A fitted node keeps its community, and a new one goes to the one that holds most of its edges."""

    leaves: np.ndarray
    """[fitted nodes]: the community of each, or -1."""

    def decide(self, embedded: Embedded, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each node's leaf, and the share of its edges in its cluster at a `level`."""
        votes = self._votes(embedded)
        own = self._own(embedded)
        leaves = np.where(own >= 0, own, votes.argmax(1))
        shares = (votes @ membership(level, level.max() + 1))[np.arange(len(leaves)), level[leaves]]
        return leaves, np.maximum(shares.astype(float), 1 / (level.max() + 1)).clip(max=1)

    def probabilities(self, embedded: Embedded, level: np.ndarray) -> np.ndarray:
        """[nodes, clusters] at a `level`: the shares of each node's edges."""
        shares = (self._votes(embedded) @ membership(level, level.max() + 1)).toarray().astype(float)
        return np.where(shares.any(1, keepdims=True), shares, 1 / shares.shape[1])

    def _votes(self, embedded: Embedded) -> sp.csr_array:
        members = membership(self._own(embedded) + 1, self.leaves.max() + 2)[:, 1:]
        votes = embedded.graph @ members + members
        return sp.diags_array(1 / votes.sum(1).clip(1e-12)) @ votes

    def _own(self, embedded: Embedded) -> np.ndarray:
        assert embedded.fitted_rows is not None
        return np.where(embedded.fitted_rows >= 0, self.leaves[embedded.fitted_rows], -1)
