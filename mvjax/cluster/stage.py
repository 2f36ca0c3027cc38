"""From an embedding to a hierarchy of clusters: k-means, and the additions that the options ask for."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mvjax.cluster.communities import join_communities, with_count
from mvjax.cluster.hierarchy import Hierarchy, hierarchy_of, lineages
from mvjax.cluster.inputs import Embedded, Evidence
from mvjax.cluster.main_clusters import MainClusters
from mvjax.cluster.mixture import Mixture
from mvjax.cluster.partition import Partition
from mvjax.cluster.populations import divide, halve, neighborhoods, overlap, reduce_to, split_off, without_copies
from mvjax.cluster.rules import Centres, Communities
from mvjax.cluster.separation import CONTINUUM, HALVES_OF_ONE
from mvjax.cluster.stability import stability_in_embedding, stability_in_graph
from mvjax.cluster.strays import find_strays
from mvjax.cluster.structure_test import has_groups
from mvjax.ops.linalg import sample_rows
from mvjax.options import Options

_REFINING_ROWS = 100_000
_SETTLING_STEPS = 2
"""With more steps of EM, a small population beside a continuum would grow into it."""
_CLEAR_FOR_A_SWAP = 4.5
"""Less than for a further cluster, since a population here only competes with slices."""
_CLIQUES, _BEYOND_DOUBT = 32, 9
"""A filter alone leaves a random graph slightly lumpy."""
_COMMUNITY_LEVEL_RATIO = 4


class Clusters(NamedTuple):
    """A hierarchy, and what it gives for the fitted samples."""

    hierarchy: Hierarchy
    leaves: np.ndarray
    """[samples]: the finest group of each, or -1."""
    confidence: np.ndarray
    stability: np.ndarray
    """[clusters] at the default level, from 0 to 1; empty for new samples."""
    count_scores: dict[int, float]
    """The score of each count that was tried, the chosen one first; empty if the count was given."""

    @property
    def labels(self) -> np.ndarray:
        """[samples]: the cluster of each at the default level, or -1."""
        return self.hierarchy.labels(self.leaves)[self.hierarchy.n_clusters]


def cluster(
    rng: np.random.Generator, embedded: Embedded, evidence: Evidence, options: Options, main: MainClusters | None = None
) -> Clusters:
    """Find nested clusters of the `embedded` samples, judged by `evidence`, from the `main` ones if those are known."""
    if evidence.communities is None or embedded.graph is None:
        main = main or MainClusters(embedded.embedding[evidence.rows], evidence, options)
        hierarchy, count_scores = _in_embedding(embedded, main, options)
    else:
        hierarchy, count_scores = _in_graph(rng, embedded.graph, evidence.communities, options.n_clusters), {}
    leaves, confidence = hierarchy.decide(embedded)
    return with_stability(
        rng, embedded, Clusters(hierarchy.largest_first(leaves), leaves, confidence, np.zeros(0), count_scores)
    )


def with_stability(rng: np.random.Generator, embedded: Embedded, clusters: Clusters) -> Clusters:
    """`clusters` of the `embedded` samples, with the stability of those at the default level."""
    labels, count = clusters.labels, clusters.hierarchy.n_clusters
    if isinstance(clusters.hierarchy.rule, Communities):
        return clusters._replace(stability=stability_in_graph(rng, embedded.graph, labels, count))
    return clusters._replace(stability=stability_in_embedding(rng, embedded.embedding, labels, count))


def _in_graph(rng: np.random.Generator, graph: sp.csr_array, leaves: np.ndarray, count: int | str) -> Hierarchy:
    if isinstance(count, str):
        count = int(leaves.max()) + 1
    leaves = with_count(rng, graph, leaves, count)
    levels = [np.arange(leaves.max() + 1), join_communities(graph, leaves, count)]
    for _ in range(2):
        if (count := count // _COMMUNITY_LEVEL_RATIO) > 1:
            levels.append(join_communities(graph, np.append(levels[-1], -1)[leaves], count)[levels[-1]])
    return hierarchy_of(Communities(leaves), levels, default=levels[1])


def _in_embedding(embedded: Embedded, start: MainClusters, options: Options) -> tuple[Hierarchy, dict[int, float]]:
    search, (main, scores) = start.search, start.fitted
    rng, points, evidence = search.rng, search.embedding, search.evidence
    pieces, strays = neighborhoods(rng, evidence.surroundings), np.zeros(0, int)
    if options.merge:
        strays, stray_pieces = find_strays(rng, embedded, points, main)
        pool = np.vstack([points, embedded.embedding[strays]])
        pool_pieces = np.append(pieces, -1 - stray_pieces)
        main = _with_populations(rng, pool, pool_pieces, main, evidence.edges is not None, options)
    if options.mixture and evidence.edges is None and embedded.informed.sum() > len(points):
        more = np.flatnonzero(embedded.informed)[sample_rows(rng, embedded.informed.sum(), _REFINING_ROWS)]
        main = Mixture(embedded.embedding[np.union1d(more, strays)]).refined(main, _SETTLING_STEPS)

    labels, count = main.labels(points), int(main.cluster_of.max()) + 1
    if scores:  # Populations may have changed the count.
        scores = {count: search.score(labels)} | {other: score for other, score in scores.items() if other != count}
    rule, finer_levels = _with_leaves(main.tempered(points, evidence.neighbors), points, pieces, search.mixture)
    coarser = [
        np.pad(groups, (0, count - len(groups)))[rule.parents] for groups in lineages(points, labels, search.score)
    ]
    rule = rule.with_reach(np.vstack([points, embedded.embedding[strays]]))
    return hierarchy_of(rule, coarser + finer_levels, default=rule.parents), scores


def _with_populations(
    rng: np.random.Generator,
    points: np.ndarray,
    pieces: np.ndarray,
    main: Partition,
    is_filtered: bool,
    options: Options,
) -> Partition:
    """`main`, with a centre more for each population that stands apart. A given count stays as it is."""
    labels, count = main.labels(points), len(main.cluster_of)
    if len(np.unique(labels)) < count:
        return main
    if options.n_clusters == "auto":
        groups = split_off(points, without_copies(points, halve(rng, points, labels)), pieces, is_filtered)
        cluster_of = np.arange(groups.max() + 1)
    else:
        groups = split_off(points, labels, pieces, is_filtered, _CLEAR_FOR_A_SWAP)
        # Among more populations than clusters, or several in clusters that overlap, any choice would be arbitrary.
        if not count <= groups.max() < count + (1 if overlap(points, labels) else count):
            return main
        cluster_of = reduce_to(points, groups, count)
        # Nor may one clique of many displace a cluster: what is joined for it must be without groups.
        is_joined = np.bincount(cluster_of[:count], minlength=count)[cluster_of[groups]] > 1
        if is_filtered and is_joined.any() and has_groups(points[is_joined], _CLIQUES, _BEYOND_DOUBT):
            return main
    if np.array_equal(groups, labels) or len(set(cluster_of[:count])) == options.n_clusters:
        return main
    mixture = Mixture(points, spherical=not options.mixture)
    found = mixture.refined(mixture.of_labels(groups)._replace(cluster_of=cluster_of), _SETTLING_STEPS)
    used = np.isin(found.cluster_of, found.labels(points))
    if options.n_clusters == "auto":
        return found.only(used)
    return found if used.all() else main


def _with_leaves(
    main: Partition, points: np.ndarray, pieces: np.ndarray, mixture: Mixture
) -> tuple[Centres, list[np.ndarray]]:
    """The rule for the finest groups, and two levels: groups that are more than slices, and any that differ at all."""
    labels, count = main.labels(points), main.cluster_of.max() + 1
    finest = divide(points, labels, pieces, lambda *_: HALVES_OF_ONE)
    if finest.max() + 1 == len(np.unique(labels)) or len(np.unique(labels)) < count:
        return Centres(main, np.arange(count)), []
    finer = divide(points, labels, finest, lambda *_: CONTINUUM)
    examples = np.unique(finest, return_index=True)[1]
    leaves = mixture.of_labels(finest)
    rule = Centres(main, labels[examples], leaves)
    used = np.unique(rule.decide(Embedded(points, np.ones(len(points), bool)), rule.parents)[0])
    return Centres(main, rule.parents[used], leaves.only(used)), [finer[examples][used], np.arange(len(used))]
