"""Nested partitions, from lineages to rare types."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from mvjax.cluster.inputs import Embedded
from mvjax.cluster.rules import Centres, Communities
from mvjax.cluster.separation import renumbered
from mvjax.ops.linalg import group_means

_COARSE_LEVELS, _MOST_LINEAGES = 2, 30
_LEVEL_RATIO = 1.3
"""Coarse levels differ in their counts by at least this factor."""


class Hierarchy(NamedTuple):
    """A rule that puts samples into leaves, and up to five levels that each join those into clusters."""

    rule: Centres | Communities
    levels: list[np.ndarray]
    """From coarse to fine, each [leaves]: the cluster of each leaf."""
    default: int
    """The index of the level that gives the labels."""

    @property
    def counts(self) -> list[int]:
        """The number of clusters at each level."""
        return [int(level.max()) + 1 for level in self.levels]

    @property
    def n_clusters(self) -> int:
        """At the default level."""
        return self.counts[self.default]

    def decide(self, embedded: Embedded) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's leaf, or -1 if nothing is known of it, and the probability of its cluster."""
        leaves, confidence = self.rule.decide(embedded, self.levels[self.default])
        return np.where(embedded.informed, leaves, -1), confidence

    def probabilities(self, embedded: Embedded) -> np.ndarray:
        """[samples, clusters] at the default level."""
        return self.rule.probabilities(embedded, self.levels[self.default])

    def labels(self, leaves: np.ndarray) -> dict[int, np.ndarray]:
        """By count, from coarse to fine: the clusters of samples in these `leaves`."""
        return {count: np.append(level, -1)[leaves] for count, level in zip(self.counts, self.levels, strict=True)}

    def largest_first(self, leaves: np.ndarray) -> Self:
        """With each level's clusters numbered by how many of the samples in `leaves` they hold."""

        def by_size(level: np.ndarray) -> np.ndarray:
            sizes = np.bincount(level[leaves[leaves >= 0]], minlength=level.max() + 1)
            return np.argsort(np.argsort(-sizes, stable=True))[level]

        return self._replace(levels=[by_size(level) for level in self.levels])


def hierarchy_of(rule: Centres | Communities, levels: list[np.ndarray], default: np.ndarray) -> Hierarchy:
    """The hierarchy of nested `levels` in any order, among them `default`, without those that repeat a count."""
    by_count = {int(level.max()) + 1: level for level in (*map(renumbered, levels), default)}
    counts = sorted(by_count)
    return Hierarchy(rule, [by_count[count] for count in counts], counts.index(default.max() + 1))


def lineages(embedding: np.ndarray, labels: np.ndarray, score: Callable[[np.ndarray], float]) -> list[np.ndarray]:
    """Coarser levels, each as the group of each cluster.

    They are cuts of Ward's hierarchy of the clusters: at its widest gap, and where they `score` best.
    """
    sizes, centres = np.bincount(labels).astype(float), group_means(embedding, labels)
    groups, cuts, heights = np.arange(len(sizes)), [], []
    while len(sizes) > 1:
        costs = cdist(centres, centres, "sqeuclidean") * np.outer(sizes, sizes) / np.add.outer(sizes, sizes).clip(1)
        np.fill_diagonal(costs, np.inf)
        kept, dropped = sorted(np.unravel_index(costs.argmin(), costs.shape))
        centres[kept] = sizes[[kept, dropped]] @ centres[[kept, dropped]] / max(sizes[[kept, dropped]].sum(), 1)
        sizes[kept] += sizes[dropped]
        sizes, centres = np.delete(sizes, dropped), np.delete(centres, dropped, axis=0)
        groups = renumbered(np.where(groups == dropped, kept, groups))
        cuts.append(groups)
        heights.append(costs.min() + 1e-12)
    cuts, gaps = cuts[-_MOST_LINEAGES:-1], np.diff(np.log(heights[-_MOST_LINEAGES:]))
    by_gap = [cuts[gaps.argmax()]] if cuts else []
    chosen: list[np.ndarray] = []
    counts = [len(groups)]
    for cut in by_gap + sorted(cuts, key=lambda cut: -score(cut[labels])):
        if (
            len(chosen) < _COARSE_LEVELS
            and (abs(np.log((cut.max() + 1) / np.array(counts))) > np.log(_LEVEL_RATIO)).all()
        ):
            chosen.append(cut)
            counts.append(int(cut.max()) + 1)
    return chosen
