"""Populations inside the main clusters, which k-means passes over because they are small."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.metrics.cluster import contingency_matrix

from mvjax.cluster.kmeans import kmeans
from mvjax.cluster.separation import CONTINUUM, renumbered, separations, spread_ratios
from mvjax.ops.evidence import soft_step
from mvjax.ops.linalg import group_means
from mvjax.ops.louvain import louvain

CLEAR = 6.0
"""Two groups of this separation overlap in about one sample of a thousand."""
_RARE_SHARE = 0.02
_RESOLUTION = 4
_CHOSEN_BY_CHANCE = 8
"""Some few samples always lie apart: a group of this size needs one deviation more."""
_LEAST_HALF = 8
_SWAP_GAIN = 1.0
_DUPLICATES = 0.05
"""A group whose variance is this share of its neighbour's is copies of one sample."""

Demand = Callable[[np.ndarray, np.ndarray], np.ndarray | float]
"""From points and their groups, the separation that each pair of groups needs to stay apart."""


def neighborhoods(rng: np.random.Generator, neighbors: np.ndarray, resolution: float = _RESOLUTION) -> np.ndarray:
    """Small communities of the graph of shared nearest `neighbors`, [samples, K], from which populations are built."""
    n_samples, width = neighbors.shape
    starts = np.arange(0, neighbors.size + 1, width)
    nearest = sp.csr_array((np.ones(neighbors.size, np.float32), neighbors.ravel(), starts), (n_samples, n_samples))
    linked = (nearest + nearest.T).sign()
    shared = sp.csr_array((linked @ linked) * linked + linked)
    return louvain(rng, shared, resolution)


def divide(embedding: np.ndarray, parents: np.ndarray, pieces: np.ndarray, demand: Demand) -> np.ndarray:
    """Within each parent, join its `pieces` until all that are left stand apart. The result divides `parents`."""
    labels, n_found = np.empty(len(parents), int), 0
    for parent in np.unique(parents):
        rows = np.flatnonzero(parents == parent)
        points, groups = embedding[rows], renumbered(pieces[rows])
        while groups.any():
            margins = separations(points, groups) / demand(points, groups)
            if margins.min() >= 1:
                break
            groups = joined(points, groups, margins)
        labels[rows] = n_found + groups
        n_found += groups.max() + 1
    return labels


def joined(points: np.ndarray, groups: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """`groups` with the pair of the least margin made one. Of pairs with no margin at all, the nearest."""
    centres = group_means(points, groups)
    distances = cdist(centres, centres)
    ranks = margins + 1e-3 * distances / (distances.max() or 1)
    kept, dropped = sorted(np.unravel_index(ranks.argmin(), ranks.shape))
    return renumbered(np.where(groups == dropped, kept, groups))


def split_off(
    embedding: np.ndarray, main: np.ndarray, pieces: np.ndarray, is_filtered: bool, clear: float = CLEAR
) -> np.ndarray:
    """`main`, with a new label for each population that stands apart from the bulk of its cluster.

    A piece goes whole to the cluster that holds most of it, since k-means may cut straight through a rare type. Pieces
    with negative numbers are already known to lie far from their host.
    """

    def demand(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
        # The score of the counts has already judged large groups, and is blind to rare ones.
        shares = np.bincount(groups) / len(main)
        needed = CONTINUUM + (clear - CONTINUUM) * soft_step(np.minimum.outer(shares, shares), _RARE_SHARE)
        needed += _CHOSEN_BY_CHANCE / (np.minimum.outer(shares, shares) * len(main))
        # A filter draws every clique of a graph together, so there being rare is no excuse.
        return (clear if is_filtered else needed) / soft_step(spread_ratios(points, groups), _DUPLICATES)

    hosts = contingency_matrix(renumbered(pieces), main).argmax(1)[renumbered(pieces)]
    within = pieces >= 0
    groups = pieces.copy()
    groups[within] = divide(embedding[within], hosts[within], pieces[within], demand)
    is_bulk = np.isin(groups, contingency_matrix(hosts[within], groups[within]).argmax(1))
    groups = renumbered(groups)
    labels = renumbered(np.where(is_bulk, main, main.max() + 1 + groups))

    # What stands apart from its host may be a stray part of another cluster.
    n_main = len(np.unique(main[is_bulk]))
    while labels.max() >= n_main:
        margins = separations(embedding, labels) / demand(embedding, labels)
        margins[:n_main, :n_main] = np.inf
        if margins.min() >= 1:
            break
        labels = joined(embedding, labels, margins)
    return labels


def without_copies(embedding: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`labels`, with each cluster of near-duplicates given to the nearest one that has a real spread."""
    sizes, centres = np.bincount(labels), group_means(embedding, labels)
    are_copies = (spread_ratios(embedding, labels)[sizes.argmax()] < _DUPLICATES) & (
        sizes < _RARE_SHARE * 2 * len(labels)
    )
    hosts = np.where(are_copies, np.inf, cdist(centres, centres)).argmin(1)
    return renumbered(hosts[labels])


def overlap(embedding: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the median pair of clusters is distinct but not clear, as topics in text are."""
    pairs = separations(embedding, labels)[np.triu_indices(labels.max() + 1, 1)]
    return bool(pairs.size) and CONTINUUM < float(np.median(pairs)) < CLEAR


def reduce_to(embedding: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """For each group, its cluster among `count`. The groups from `count` on are populations that were split off.

    Such a population takes the place of two main clusters only if those are slices of one continuum.
    """
    labels, cluster_of = groups, np.arange(groups.max() + 1)
    while labels.max() + 1 > count:
        margins = separations(embedding, labels)
        are_main = np.isin(np.arange(len(margins)), cluster_of[:count])
        both_main = np.outer(are_main, are_main)
        margins = np.where(
            both_main, np.where(margins < CONTINUUM, margins + _SWAP_GAIN, np.inf), margins.clip(max=1e9)
        )
        merged = joined(embedding, labels, margins)
        cluster_of = merged[np.unique(groups, return_index=True)[1]]
        labels = merged
    return cluster_of


def halve(rng: np.random.Generator, embedding: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`labels`, with each cluster halved by k-means for as long as the halves stand clearly apart."""
    labels, pending = labels.copy(), list(range(labels.max() + 1))
    while pending:
        rows = np.flatnonzero(labels == (cluster := pending.pop()))
        halves = kmeans(rng, embedding[rows], 2, n_starts=3).labels_
        if (
            np.bincount(halves, minlength=2).min() >= _LEAST_HALF
            and separations(embedding[rows], halves).min() >= CLEAR
        ):
            pending += [cluster, labels.max() + 1]
            labels[rows[halves > 0]] = pending[-1]
    return labels
