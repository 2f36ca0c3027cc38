"""The geometry of the tree of levels, the loss curves and the confusion table, as plain values for templates."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

MAX_CLASSES, MOST_BRANCHES = 120, 500
_MAX_CURVE_POINTS = 400


@dataclass(frozen=True)
class Curve:
    """One term of the history, scaled to a box of 100 by 100 with y pointing down."""

    name: str
    lines: list[list[tuple[float, float]]]
    low: float
    high: float
    n_epochs: int


@dataclass(frozen=True)
class Branch:
    """One cluster of one level in the tree, as a band whose width is its share of the samples."""

    cluster: int
    size: int
    start: float
    share: float
    shade_of: int | None
    """The default cluster that holds it; None at the coarser levels."""


def tree(levels: Mapping[int, np.ndarray], default: int) -> dict[int, list[Branch]]:
    """By count, each level's `MOST_BRANCHES` largest clusters, placed under the coarser ones that hold them."""
    frame = pd.DataFrame(levels)
    paths = frame[frame[default] >= 0].value_counts().sort_index().reset_index(name="size")
    paths["start"], total = paths["size"].cumsum() - paths["size"], paths["size"].sum()
    found = {}
    for count in levels:
        bands = paths.groupby(count, sort=False).agg(size=("size", "sum"), start=("start", "min"))
        bands = bands.iloc[largest(bands["size"].to_numpy(), MOST_BRANCHES)]
        holders = dict(zip(paths[count], paths[default], strict=True))
        found[count] = [
            Branch(cluster, size, start / total, size / total, holders[cluster] if count >= default else None)
            for cluster, size, start in bands.itertuples()
        ]
    return found


def largest(sizes: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` clusters that have the most samples, in the order of their numbers."""
    chosen = np.sort(np.argsort(-sizes, kind="stable")[:count])
    return chosen[sizes[chosen] > 0]


def curves(history: Mapping[str, np.ndarray]) -> list[Curve]:
    """The terms of the `history` that have any values."""
    found = []
    for name, values in history.items():
        if len(values) == 0:
            continue
        low, high = float(np.min(values)), float(np.max(values))
        across = np.linspace(0, 100, min(max(len(values), 2), _MAX_CURVE_POINTS))
        shown = np.reshape(values, (len(values), -1))[np.rint(across / 100 * (len(values) - 1)).astype(int)]
        down = 100 * (high - shown) / (high - low) if high > low else np.full(shown.shape, 50)
        lines = [list(zip(across.tolist(), line, strict=True)) for line in down.T.tolist()]
        found.append(Curve(name, lines, low, high, len(values)))
    return found


def confusion(truth: np.ndarray, labels: np.ndarray, clusters: np.ndarray) -> pd.DataFrame:
    """Samples of the `MAX_CLASSES` largest classes in each of the sorted `clusters`, with matches on a diagonal."""
    classes, names = pd.factorize(truth)
    shown = largest(np.bincount(classes[classes >= 0]), MAX_CLASSES)
    known = np.isin(classes, shown) & np.isin(labels, clusters)
    cells = shown.searchsorted(classes[known]) * len(clusters) + clusters.searchsorted(labels[known])
    counts = np.bincount(cells, minlength=len(shown) * len(clusters)).reshape(len(shown), len(clusters))
    order = np.lexsort((-counts.sum(1), counts.argmax(1)))
    return pd.DataFrame(counts[order], index=names[shown[order]], columns=clusters)
