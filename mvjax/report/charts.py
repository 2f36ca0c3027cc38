"""The geometry of the page's plots, as plain values for its template."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mvjax.report.layout import lay_out, shown_rows

MAP_SIZE = 1000
MAX_CLASSES = 120
_MAX_CURVE_POINTS = 400


@dataclass(frozen=True)
class Island:
    """One cluster's samples on the map, and where its number goes."""

    cluster: int
    points: list[list[int]]
    centre: list[int]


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
    """By count, each level's clusters, placed under the coarser ones that hold them."""
    frame = pd.DataFrame(levels)
    paths = frame[frame[default] >= 0].value_counts().sort_index().reset_index(name="size")
    paths["start"], total = paths["size"].cumsum() - paths["size"], paths["size"].sum()
    found = {}
    for count in levels:
        bands = paths.groupby(count, sort=False).agg(size=("size", "sum"), start=("start", "min"))
        holders = dict(zip(paths[count], paths[default], strict=True))
        found[count] = [
            Branch(cluster, size, start / total, size / total, holders[cluster] if count >= default else None)
            for cluster, size, start in bands.itertuples()
        ]
    return found


def color(cluster: int) -> str:
    # The golden angle keeps any number of hues apart.
    return f"hsl({(210 + 137.5 * cluster) % 360:.0f} 68% {(44, 56, 34)[cluster % 3]}%)"


def islands(embedding: np.ndarray, labels: np.ndarray) -> list[Island]:
    if not len(clustered := np.flatnonzero(labels >= 0)):
        return []
    rows = clustered[shown_rows(labels[clustered])]
    labels, plane = labels[rows], np.rint(MAP_SIZE * lay_out(embedding[rows])).astype(int)
    found = []
    for cluster in np.unique(labels).tolist():
        points = plane[labels == cluster]
        # A member rather than the median itself, which may fall between two parts of a cluster.
        centre = points[np.abs(points - np.median(points, axis=0)).sum(1).argmin()]
        found.append(Island(cluster, points.tolist(), centre.tolist()))
    return found


def curves(history: Mapping[str, np.ndarray]) -> list[Curve]:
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


def confusion(truth: np.ndarray, labels: np.ndarray, n_clusters: int) -> pd.DataFrame:
    """Samples by class and cluster for the `MAX_CLASSES` largest classes, ordered so that matches form a diagonal."""
    classes, names = pd.factorize(truth)
    known = (classes >= 0) & (labels >= 0)
    cells = classes[known] * n_clusters + labels[known]
    counts = np.bincount(cells, minlength=len(names) * n_clusters).reshape(len(names), -1)
    largest = np.argsort(-counts.sum(1), kind="stable")[:MAX_CLASSES]
    order = largest[np.argsort(counts[largest].argmax(1), kind="stable")]
    return pd.DataFrame(counts[order], index=names[order])
