"""Communities from the graph itself, where there are more than an embedding can hold."""

import numpy as np
import scipy.sparse as sp

from mvjax.cluster.separation import renumbered
from mvjax.ops.louvain import fitted_resolution, links_between, louvain, move_nodes

_FIRST_RESOLUTION, _ROUNDS = 8, 2
_CLEAR_RIVAL = 0.05
"""A clear community has at most this share as many edges to any one other as it has within."""
_MOST_DOUBLINGS = 12


def find_communities(rng: np.random.Generator, graph: sp.csr_array, has_features: bool) -> np.ndarray | None:
    """[nodes]: the communities of the likeliest planted partition, with -1 for isolated nodes; None if they blur.

    The resolution is fitted to the graph, so that small communities are not joined for being small. A very sparse
    graph falls into pieces by chance, so where there are features, having no rival counts as one edge to it.
    """
    labels = move_nodes(rng, graph, np.arange(graph.shape[0]), _FIRST_RESOLUTION)
    for _ in range(_ROUNDS):
        resolution = fitted_resolution(graph, labels)
        joined = louvain(rng, links_between(graph, labels), resolution)
        labels = move_nodes(rng, graph, joined[labels], resolution)
    links = links_between(graph, labels)
    inside = links.diagonal()
    least = np.median(graph.data) if has_features else 0
    rivals = (links - sp.diags_array(inside)).max(1).toarray().clip(least) / inside.clip(1e-12)
    linked = np.diff(graph.indptr) > 0
    return _numbered(labels, linked) if np.median(rivals[labels[linked]]) < _CLEAR_RIVAL else None


def with_count(rng: np.random.Generator, graph: sp.csr_array, communities: np.ndarray, count: int) -> np.ndarray:
    """The `communities`, divided at ever higher resolutions until there are at least `count`."""
    linked, resolution = communities >= 0, fitted_resolution(graph, communities + 1)
    for doubling in range(1, _MOST_DOUBLINGS):
        if communities.max() + 1 >= count:
            return communities
        finer = louvain(rng, graph, resolution * 2**doubling)
        communities = _numbered(communities * (finer.max() + 1) + finer, linked)
    return _numbered(np.arange(len(linked)), linked)


def join_communities(graph: sp.csr_array, communities: np.ndarray, count: int) -> np.ndarray:
    """For each community its group among `count`, by joining pairs that share the most edges for their sizes."""
    links = links_between(graph, communities + 1)[1:, 1:]
    groups = np.arange(links.shape[0])
    while (n_groups := links.shape[0]) > count:
        # A faint chain, so that separate components can be joined too.
        pairs, volumes = sp.triu(links + 1e-6 * sp.eye_array(n_groups, k=1), 1), links.sum(1).clip(1e-6)
        order = np.argsort(-pairs.data / volumes[pairs.row] / volumes[pairs.col], stable=True)[: n_groups // 2]
        target, taken = np.arange(n_groups), set[int]()
        for first, second in zip(pairs.row[order].tolist(), pairs.col[order].tolist(), strict=True):
            if len(taken) < 2 * (n_groups - count) and not {first, second} & taken:
                target[second] = first
                taken |= {first, second}
        target = renumbered(target)
        links, groups = links_between(links, target), target[groups]
    return groups


def _numbered(labels: np.ndarray, linked: np.ndarray) -> np.ndarray:
    numbers = np.full(len(labels), -1)
    numbers[linked] = renumbered(labels[linked])
    return numbers
