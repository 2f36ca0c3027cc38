"""Planted inputs on which simpler defaults go wrong, each with its right result."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph


class Case(NamedTuple):
    truth: np.ndarray | None
    """-1 for a sample that is not scored."""
    counts: tuple[int | str, ...]
    tables: Any = None
    """The views or, beside graphs, the node features."""
    graphs: list | None = None
    least: float = 0.9


def classes(rng, n, count):
    return rng.permutation(np.arange(n) % count)


def blobs(rng, truth, width, noise):
    return rng.normal(size=(truth.max() + 1, width))[truth] + rng.normal(0, noise, (len(truth), width))


def reads(rng, truth, width, level, share, fold, depth=None):
    """Poisson counts, in which each class raises its own `share` of the features `fold` times."""
    depth = rng.lognormal(0, 0.3, len(truth)) if depth is None else depth
    rates = level * rng.lognormal(-0.5, 1, width) * np.where(rng.random((truth.max() + 1, width)) < share, fold, 1)
    return rng.poisson(rates[truth] * depth[:, None])


def antibodies(rng, positive, stickiness):
    level = rng.lognormal(2.5, 0.5, positive.shape[1]) * np.where(positive, 8, 1)
    return rng.poisson(level * stickiness[:, None] * rng.lognormal(0, 0.25, positive.shape))


def planted(rng, truth, degree, inside):
    """A graph in which the share `inside` of the edges is drawn within a class, and the rest at random."""
    n, order, sizes = len(truth), np.argsort(truth, kind="stable"), np.bincount(truth)
    source, anywhere = rng.integers(n, size=(2, int(n * degree / 2)))
    own = truth[source]
    within = order[(sizes.cumsum() - sizes)[own] + rng.integers(sizes[own])]
    half = sp.csr_array(
        (np.ones(len(source)), (source, np.where(rng.random(len(source)) < inside, within, anywhere))), (n, n)
    )
    return (half + half.T).sign()


# Signal that is thrown away or drowned.


def narrow_view(rng):
    """One column alone shows three groups, 20 deviations apart."""
    side, group = classes(rng, 600, 2), rng.choice(3, 600, p=[0.2, 0.6, 0.2])
    dose = (20.0 * group + rng.normal(size=600))[:, None]
    return Case(3 * side + group, (6,), [blobs(rng, side, 30, 1), blobs(rng, side, 20, 1), dose])


def faint_views(rng):
    """Each view is faint alone. k-means on the joined tables sets the mark."""
    truth = classes(rng, 90, 3)
    return Case(
        truth, (3,), [blobs(rng, truth, width, noise) for width, noise in ((8, 1.8), (12, 1.8), (60, 3))], least=0.75
    )


def thin_layers(rng):
    """Time slices that are each too sparse to show anything, and clear together."""
    truth = classes(rng, 3000, 60)
    return Case(truth, (60,), None, [planted(rng, truth, degree, 0.5) for degree in (8, 2, 2, 2, 2, 2, 2)])


def sparse_components(rng):
    """Four separate graphs of degree 4, beside features of noise."""
    truth, ring = np.arange(400) // 100, np.roll(np.eye(100), 1, 0)

    def two_rings() -> np.ndarray:
        return sum(ring[order][:, order] for order in (rng.permutation(100), rng.permutation(100)))

    return Case(
        truth, (4,), rng.normal(size=(400, 20)), [sp.block_diag([sp.csr_array(two_rings()) for _ in range(4)], "csr")]
    )


def similarity_layer(rng):
    """A complete weighted layer shows four groups; a sparse layer beside it shows two."""
    truth = classes(rng, 600, 4)
    upper = np.triu((0.5 + 0.05 * (truth[:, None] == truth) + rng.normal(0, 0.1, (600, 600))).clip(0.01, 1), 1)
    return Case(truth, (4,), None, [upper + upper.T, planted(rng, truth // 2, 12, 0.8)])


def coarse_attributes(rng):
    """The graph alone gives all 30 communities. The attributes show only two halves."""
    truth = classes(rng, 1500, 30)
    return Case(
        truth,
        (30, "auto"),
        np.c_[blobs(rng, truth % 2, 10, 1), rng.normal(size=(1500, 10))],
        [planted(rng, truth, 20, 0.7)],
    )


def mingled_types(rng):
    """Two regions with two cell types each. The table alone gives the types, which the spatial graph must not blur."""
    place = rng.random((600, 2))
    truth = 2 * (place[:, 0] > 0.5) + rng.integers(2, size=600)
    return Case(truth, (4,), reads(rng, truth, 500, 0.5, 0.1, 4), [kneighbors_graph(place, 6)])


# Nuisance that takes over.


def fractional_counts(rng):
    """Estimated counts, as from RSEM or Salmon, at varying depth. Rounded, they give the classes."""
    truth, depth = classes(rng, 300, 3), rng.lognormal(0, 0.7, (300, 1))
    rates = [depth * (rng.lognormal(3, 1.2, width) * rng.lognormal(0, 0.25, (3, width)))[truth] for width in (500, 100)]
    return Case(
        truth,
        (3, "auto"),
        [rng.poisson(r * rng.gamma(5, 0.2, r.shape)) * rng.uniform(0.99, 1.01, r.shape) for r in rates],
    )


def peak_depth(rng):
    """Open or closed peaks from two libraries, one six times as deep."""
    truth = classes(rng, 600, 4)
    depth = rng.lognormal(0, 0.4, 600) * rng.choice([1, 6], 600)
    rna, peaks = (
        reads(rng, truth // 2, 500, 0.5, 0.1, 4, depth),
        reads(rng, truth, 5000, 0.06, 0.1, 3, depth).clip(0, 1),
    )
    return Case(truth, (4,), [sp.csr_array(rna), sp.csr_array(peaks)])


def sample_loading(rng):
    """Log intensities in which each sample has its own overall level."""
    truth = classes(rng, 200, 4)

    def logs(kind: np.ndarray, width: int) -> np.ndarray:
        effect = (rng.random((4, width)) < 0.1) * rng.normal(0, 0.7, (4, width))
        return rng.normal(15, 2, width) + effect[kind] + rng.normal(0, 0.5, (200, width))

    return Case(truth, (4,), [logs(truth // 2, 1000), logs(truth, 300) + rng.normal(0, 0.6, (200, 1))])


def date_column(rng):
    """Both tables hold the day of measuring as a number."""
    truth, date = classes(rng, 300, 3), rng.choice([20230105, 20240310], 300)
    return Case(
        truth,
        (3, "auto"),
        [pd.DataFrame(blobs(rng, truth, w, 1.5)).add_prefix("f").assign(date=date) for w in (40, 20)],
    )


def unmeasured_rows(rng):
    """Samples that lack a view have a row of -999 in it, or of zeros."""
    truth = classes(rng, 300, 3)
    views = [blobs(rng, truth, 40, 1.5), 20 + blobs(rng, truth, 30, 1.5)]
    views[0][:15], views[1][15:75] = -999, 0
    return Case(truth, (3,), views)


# Clusters of very different sizes, and very many.


def long_tail_graph(rng):
    truth = rng.permutation(np.repeat(range(5), [480, 60, 30, 18, 12]))
    return Case(truth, (5,), blobs(rng, truth, 20, 1), [planted(rng, truth, 10, 0.93) for _ in range(2)])


def many_communities(rng, count=400):
    truth = rng.permutation(np.repeat(range(count), rng.integers(20, 80, count)))
    return Case(truth, ("auto",), None, [planted(rng, truth, 20, 0.7)], least=0.95)


def ring_of_cliques(rng):
    truth, first = np.arange(600) // 10, np.arange(0, 600, 10)
    ring = sp.csr_array((np.ones(60), (first + 1, np.roll(first, 1))), (600, 600))
    return Case(truth, ("auto",), None, [planted(rng, truth, 14, 1) + ring for _ in range(2)])


# No clusters at all.


def one_population(rng):
    """Cells of one kind, which differ in depth, in antibody background and along Gaussian factors."""
    factors = rng.normal(size=(600, 5)) * [1, 0.7, 0.5, 0.4, 0.3]
    rates = (
        0.5
        * rng.lognormal(0, 0.5, (600, 1))
        * rng.lognormal(-0.5, 1, 500)
        * np.exp(factors @ rng.normal(0, 0.2, (5, 500)))
    )
    return Case(
        None, ("auto",), [rng.poisson(rates), antibodies(rng, np.zeros((600, 30), bool), rng.lognormal(0, 0.5, 600))]
    )


def gradient(rng):
    place = rng.uniform(-2, 2, (300, 1))
    return Case(None, ("auto",), [place * rng.normal(size=width) + rng.normal(size=(300, width)) for width in (40, 20)])


def tiny_noise(rng):
    return Case(None, ("auto", 3), [rng.normal(size=(20, width)) for width in (2000, 500)])


def heavy_random_graph(rng):
    half = sp.triu(planted(rng, np.zeros(1000, int), 12, 0)).tocsr()
    half.data = rng.lognormal(0, 2, half.nnz)
    return Case(None, ("auto",), None, [half + half.T])


# Neighbours of the cases above.


def shift_of_all_features(rng):
    """The groups differ only in their overall level, which must then not be taken for loading."""
    truth = classes(rng, 150, 3)
    return Case(truth, (3,), [2.0 * truth[:, None] + rng.normal(size=(150, width)) for width in (200, 100)])


def sticky_antibodies(rng):
    """A small panel, in which the background of a cell varies more than its markers do."""
    truth = classes(rng, 450, 3)
    panel = antibodies(rng, (rng.random((3, 16)) < 0.3)[truth], rng.lognormal(0, 1, 450))
    return Case(truth, (3, "auto"), [reads(rng, 0 * truth, 300, 0.5, 0, 1), panel])


def raw_intensities(rng):
    """Unlogged intensities, each sample loaded by its own factor."""
    case = sample_loading(rng)
    return case._replace(tables=[2**logs for logs in case.tables])


def record_numbers(rng):
    truth = classes(rng, 300, 3)
    frames = [pd.DataFrame(blobs(rng, truth, width, 0.5)).add_prefix("f") for width in (6, 4)]
    day = pd.to_datetime(rng.choice(["2023-01-05", "2024-03-10"], 300))
    return Case(truth, (3,), [frame.assign(number=5000 + np.arange(300), measured=day) for frame in frames])


def scattered_missing_codes(rng):
    truth = classes(rng, 300, 3)
    views = [blobs(rng, truth, width, 1) for width in (30, 20)]
    return Case(truth, (3,), [np.where(rng.random(view.shape) < 0.1, -999, view) for view in views])


def principal_components(rng):
    """Tables that are already reduced, whose columns are uncorrelated by design."""
    truth = classes(rng, 300, 4)
    return Case(truth, (4,), [PCA(30).fit_transform(blobs(rng, half, 200, 3)) for half in (truth % 2, truth // 2)])


def weak_attributes(rng):
    """A dozen attributes each follow the communities a little."""
    truth = classes(rng, 1200, 24)
    return Case(truth, (24,), blobs(rng, truth, 12, 4), [planted(rng, truth, 20, 0.7)])


def heavy_edges(rng):
    """Clear communities, under weights that span five powers of ten."""
    truth = classes(rng, 900, 3)
    half = sp.triu(planted(rng, truth, 20, 0.85)).tocsr()
    half.data = rng.lognormal(0, 2, half.nnz)
    return Case(truth, (3,), None, [half + half.T])


def large_cloud(rng):
    factors = rng.normal(size=(30_000, 3))
    return Case(None, (4,), [factors @ rng.normal(size=(3, w)) + rng.normal(size=(30_000, w)) for w in (20, 30)])


def random_graph_with_hubs(rng):
    popularity = 1 + rng.pareto(1.5, 1000)
    ends = rng.choice(1000, (2, 5000), p=popularity / popularity.sum())
    return Case(None, (4,), None, [sp.csr_array((np.ones(5000), tuple(ends)), (1000, 1000)).sign()])
