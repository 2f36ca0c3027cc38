"""Data that needs no download: digits seen in several ways, and planted clusters of any size."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from mvjax.datasets.arrays import dense
from mvjax.datasets.dataset import Dataset

_VALUES_PER_BLOCK = 1 << 22


def digit_views() -> Dataset:
    """scikit-learn's 1,797 digits as pixels, as ink per row and column, and as the steps between adjacent pixels."""
    from sklearn.datasets import load_digits  # Slow to import; nothing else here needs it.

    digits = load_digits()
    images = digits.images
    views = {
        "pixels": digits.data,
        "profiles": np.hstack([images.sum(1), images.sum(2)]),
        "edges": np.hstack([np.diff(images, axis=axis).reshape(len(images), -1) for axis in (1, 2)]),
    }
    return Dataset(digits.target, views={name: dense(values) for name, values in views.items()})


def planted_views(
    n_samples: int,
    n_clusters: int,
    *,
    widths: Sequence[int] = (100, 50),
    noise: float = 3.0,
    sizes: Sequence[float] | None = None,
    seed: int = 0,
) -> Dataset:
    """Views of Gaussian clusters with standard normal centres and deviation `noise`.

    `sizes` are the clusters' relative sizes, equal by default. Rows are in shuffled order.
    """
    rng = np.random.default_rng(seed)
    labels = _labels(rng, n_samples, n_clusters, sizes)
    views = {f"view{index}": _gaussian(rng, labels, width, noise) for index, width in enumerate(widths)}
    return Dataset(labels, views=views)


def planted_graph(
    n_nodes: int,
    n_clusters: int,
    *,
    n_features: int = 128,
    noise: float = 5.0,
    degree: float = 10,
    inside: Sequence[float] = (0.6, 0.4),
    sizes: Sequence[float] | None = None,
    power_law: bool = False,
    seed: int = 0,
) -> Dataset:
    """Node features as in `planted_views` (None for 0), and one symmetric 0/1 layer for each value of `inside`.

    A layer has about `n_nodes * degree` non-zeros. The share `inside` of its edges is drawn inside a cluster, and
    the rest between any two nodes. With `power_law`, expected degrees have a Pareto tail of exponent 2.5.
    """
    rng = np.random.default_rng(seed)
    labels = _labels(rng, n_nodes, n_clusters, sizes)
    popularity = 1 + rng.pareto(1.5, n_nodes) if power_law else np.ones(n_nodes)
    graphs = {f"layer{index}": _layer(rng, labels, popularity, degree, share) for index, share in enumerate(inside)}
    return Dataset(labels, _gaussian(rng, labels, n_features, noise) if n_features else None, graphs)


def planted_counts(
    n_cells: int = 100_000,
    n_clusters: int = 10,
    *,
    n_genes: int = 20_000,
    density: float = 0.05,
    n_dense: int = 100,
    noise: float = 3.0,
    sizes: Sequence[float] | None = None,
    seed: int = 0,
) -> Dataset:
    """A sparse view "counts" with about `density` of it non-zero, and a view "dense" as in `planted_views`.

    Genes differ in abundance and cells in depth, and each cluster triples the rate of a twentieth of the genes.
    """
    rng = np.random.default_rng(seed)
    labels = _labels(rng, n_cells, n_clusters, sizes)
    rates = rng.lognormal(size=n_genes) * np.where(rng.random((n_clusters, n_genes)) < 0.05, 3, 1)
    rates = (rates / rates.mean()).astype(np.float32)
    depths = (density * rng.lognormal(-0.045, 0.3, (n_cells, 1))).astype(np.float32)

    def block(rows: slice) -> sp.csr_array:
        chance = rates[labels[rows]] * depths[rows]
        detected = np.flatnonzero(rng.random(chance.shape, np.float32) < chance)
        counts = 1 + rng.poisson(chance.ravel()[detected]).astype(np.float32)
        return sp.csr_array((counts, np.divmod(detected.astype(np.int32), n_genes)), shape=chance.shape)

    counts = sp.vstack([block(rows) for rows in _blocks(n_cells, n_genes)], format="csr")
    return Dataset(labels, views={"counts": counts, "dense": _gaussian(rng, labels, n_dense, noise)})


def _labels(rng: np.random.Generator, n_samples: int, n_clusters: int, sizes: Sequence[float] | None) -> np.ndarray:
    shares = np.ones(n_clusters) if sizes is None else np.asarray(sizes, float)
    if shares.shape != (n_clusters,):
        raise ValueError(f"Expected a size for each of the {n_clusters} clusters, got {sizes}.")
    counts = np.diff(np.rint(n_samples * shares.cumsum() / shares.sum()), prepend=0).astype(int)
    if counts.min() < 1:
        raise ValueError(f"Expected at least one of the {n_samples} samples in each cluster, got {counts.tolist()}.")
    return rng.permutation(np.repeat(np.arange(n_clusters, dtype=np.int32), counts))


def _blocks(n_rows: int, width: int) -> list[slice]:
    step = max(1, _VALUES_PER_BLOCK // width)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def _gaussian(rng: np.random.Generator, labels: np.ndarray, width: int, noise: float) -> np.ndarray:
    centres = rng.standard_normal((labels.max() + 1, width), np.float32)
    values = rng.standard_normal((len(labels), width), np.float32)
    values *= noise
    for rows in _blocks(*values.shape):
        values[rows] += centres[labels[rows]]
    return values


def _layer(
    rng: np.random.Generator, labels: np.ndarray, popularity: np.ndarray, degree: float, inside: float
) -> sp.csr_array:
    def endpoints(nodes: np.ndarray, share: float) -> np.ndarray:
        weights = popularity[nodes]
        n_edges = round(share * len(labels) * degree / 2 * weights.sum() / popularity.sum())
        ends = np.repeat(nodes.astype(np.int32), rng.multinomial(2 * n_edges, weights / weights.sum()))
        return rng.permutation(ends).reshape(2, -1)

    within = [endpoints(np.flatnonzero(labels == cluster), inside) for cluster in range(labels.max() + 1)]
    pairs = np.hstack([*within, endpoints(np.arange(len(labels)), 1 - inside)])
    pairs = pairs[:, pairs[0] != pairs[1]]
    one_way = sp.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(len(labels),) * 2)
    return (one_way + one_way.T).astype(np.float32)
