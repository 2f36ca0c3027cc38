"""Samples as coloured dots: by cluster, or by an annotation."""

from dataclasses import dataclass, field

import numpy as np

from mvjax.report.annotations import Annotation
from mvjax.report.colors import GREY, color, rising

MAP_SIZE = 1000
MOST_NUMBERED, MOST_CATEGORIES = 120, 18
_N_SHADES = 9
_TRIMMED_PERCENT = 2
# Groups take turns, since one that was drawn last would hide how well they mix.
_N_TURNS = 6


@dataclass(frozen=True)
class Dots:
    """Samples of one colour."""

    name: str
    color: str
    points: list[list[int]]


@dataclass(frozen=True)
class Scatter:
    """Dots, and what explains their colours."""

    dots: list[Dots]
    numbers: dict[int, list[int]] = field(default_factory=dict)
    """Where each cluster's number goes."""
    legend: list[tuple[str, str]] = field(default_factory=list)
    """Names and their colours."""

    @property
    def n_points(self) -> int:
        return sum(len(dots.points) for dots in self.dots)


def by_cluster(plane: np.ndarray, labels: np.ndarray) -> Scatter:
    """The points of `plane`, [samples, 2], with a number on each of the first `MOST_NUMBERED` clusters."""
    dots, numbers = [], {}
    for cluster in np.unique(labels).tolist():
        points = plane[labels == cluster]
        if cluster < 0:
            dots.append(Dots("No cluster", GREY, points.tolist()))
            continue
        dots.append(Dots(f"Cluster {cluster}", color(cluster), points.tolist()))
        if cluster < MOST_NUMBERED:
            # A member rather than the median itself, which may fall between two parts of a cluster.
            numbers[cluster] = points[np.abs(points - np.median(points, axis=0)).sum(1).argmin()].tolist()
    return Scatter(dots, numbers)


def by_annotation(plane: np.ndarray, annotation: Annotation) -> Scatter:
    """The points of `plane`, [samples, 2], coloured by category or shaded by value."""
    _, values, categories = annotation
    groups, legend = _shades(values) if categories is None else _categories(values, categories)
    if (groups < 0).any():
        legend.append(("other or unknown" if len(categories or ()) > MOST_CATEGORIES else "unknown", GREY))
    # Group -1 is the legend's last entry, and lies beneath the others.
    dots, turns = [], np.where(groups < 0, 0, np.arange(len(plane)) % _N_TURNS)
    for turn, group in np.unique(np.column_stack([turns, groups]), axis=0):
        name, shade = legend[group]
        dots.append(Dots(name, shade, plane[(turns == turn) & (groups == group)].tolist()))
    return Scatter(dots, legend=legend)


def _categories(values: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[tuple[str, str]]]:
    """Each sample's place in the legend or -1, and the legend of the most common categories."""
    codes = np.nan_to_num(values, nan=-1).astype(int)
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    common = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CATEGORIES])
    groups = np.where(np.isin(codes, common), common.searchsorted(codes), -1)
    return groups, [(names[code], color(place)) for place, code in enumerate(common)]


def _shades(values: np.ndarray) -> tuple[np.ndarray, list[tuple[str, str]]]:
    """Each sample's nearest step or -1, and the legend of the steps. Outliers get the shades at the ends."""
    known = values[~np.isnan(values)]
    steps = np.unique(known)
    names = [f"{step:.6g}" for step in steps[:_N_SHADES]]
    if len(steps) > _N_SHADES:
        low, high = np.percentile(known, [_TRIMMED_PERCENT, 100 - _TRIMMED_PERCENT])
        steps = np.unique(np.linspace(low, high, _N_SHADES))
        names = [f"{step:,.0f}" if np.ptp(steps) >= _N_SHADES else f"{step:.4g}" for step in steps]
        names[0] += " or less"
        names[-1] += " or more"
    groups = np.where(np.isnan(values), -1, np.searchsorted((steps[1:] + steps[:-1]) / 2, values))
    return groups, [(name, rising(place / max(len(steps) - 1, 1))) for place, name in enumerate(names)]
