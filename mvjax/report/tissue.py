"""The clusters at their places in a tissue: one panel for each section, or for each slice of a volume."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from mvjax.report.colors import color
from mvjax.report.maps import MAP_SIZE, MOST_CATEGORIES, Dots, by_cluster

MOST_PANELS, MOST_DOTS = 12, 40_000
_N_SLICES = 4
# A dot reaches to this neighbour, which fills a lattice of spots and most gaps between scattered cells.
_TOUCHED_NEIGHBOR = 2
_DOT_WIDTHS = 3, 40


@dataclass(frozen=True)
class Panel:
    """One section or slice, in a box whose longer side is `MAP_SIZE`."""

    title: str
    dots: list[Dots]
    dot_width: float
    width: int
    height: int


@dataclass(frozen=True)
class Tissue:
    """The panels that are drawn, and how much there was to draw."""

    panels: list[Panel]
    legend: list[tuple[str, str]]
    n_panels: int
    n_shown: int
    n_placed: int


def tissue_of(coordinates: np.ndarray, batch: pd.DataFrame, labels: np.ndarray) -> Tissue:
    """The sections are the combinations of the columns of `batch`. Samples without `coordinates` are left out."""
    placed = np.flatnonzero(np.isfinite(coordinates).all(1))
    parts = []
    for name, rows in _sections(batch, placed):
        for depth, members, axes in _slices(coordinates[rows]):
            parts.append((", ".join(filter(None, (name, depth))), rows[members], axes))
    share = MOST_DOTS / max(sum(len(rows) for _, rows, _ in parts[:MOST_PANELS]), 1)
    rng, panels, shown = np.random.default_rng(0), [], [placed[:0]]
    for title, rows, axes in parts[:MOST_PANELS]:
        shown.append(rng.permutation(rows)[: max(int(share * len(rows)), 1)])
        panels.append(_panel(title, coordinates[shown[-1]][:, axes], labels[shown[-1]]))
    drawn = labels[np.concatenate(shown)]
    legend = [(f"Cluster {cluster}", color(cluster)) for cluster in np.unique(drawn[drawn >= 0])[:MOST_CATEGORIES]]
    return Tissue(panels, legend, len(parts), len(drawn), len(placed))


def _sections(batch: pd.DataFrame, rows: np.ndarray) -> list[tuple[str, np.ndarray]]:
    if not batch.shape[1]:
        return [("", rows)] if len(rows) else []
    groups = batch.iloc[rows].groupby(list(batch), observed=True, dropna=False).indices
    return [(", ".join(map(str, batch.iloc[rows[members[0]]])), rows[members]) for members in groups.values()]


def _slices(places: np.ndarray) -> list[tuple[str, np.ndarray, list[int]]]:
    """The name, the members and the two drawn axes of each slice. In one projection, the front would hide the rest."""
    everyone = np.arange(len(places))
    if places.shape[1] == 2:
        return [("", everyone, [0, 1])]
    # Stacked sections have few distinct depths. A true volume is cut across its thinnest side.
    n_distinct = [len(np.unique(values)) for values in places.T]
    across = 2 if n_distinct[2] <= MOST_PANELS else int(np.ptp(places, axis=0).argmin())
    axes, depths, name = [axis for axis in range(3) if axis != across], places[:, across], "xyz"[across]
    if n_distinct[across] == 1:
        return [("", everyone, axes)]
    if n_distinct[across] <= MOST_PANELS:
        return [(f"{name} = {depth:.4g}", everyone[depths == depth], axes) for depth in np.unique(depths)]
    slabs = np.array_split(np.argsort(depths, kind="stable"), _N_SLICES)
    return [(f"{name} from {depths[slab[0]]:.4g} to {depths[slab[-1]]:.4g}", slab, axes) for slab in slabs]


def _panel(title: str, places: np.ndarray, labels: np.ndarray) -> Panel:
    plane = MAP_SIZE * (places - places.min(0)) / (np.ptp(places, axis=0).max() or 1)
    spacing = np.median(KDTree(plane).query(plane, [_TOUCHED_NEIGHBOR + 1])[0])
    points = np.rint(plane).astype(int)
    return Panel(title, by_cluster(points, labels).dots, float(np.clip(spacing, *_DOT_WIDTHS)), *points.max(0).tolist())
