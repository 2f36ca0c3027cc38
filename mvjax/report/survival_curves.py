"""The geometry of the Kaplan-Meier plot, in a box with y pointing down."""

from dataclasses import dataclass

import numpy as np

from mvjax.report.survival import FollowUp

WIDTH, HEIGHT = 600, 320
MOST_CURVES = 12
_MOST_INTERVALS = 7


@dataclass(frozen=True)
class Steps:
    """The curve of one cluster."""

    cluster: int
    corners: list[list[int]]
    """Where it falls to, and last where it ends."""
    censored: list[list[int]]
    at_risk: list[int]
    """At each tick."""


@dataclass(frozen=True)
class SurvivalPlot:
    """The curves of the largest clusters."""

    ticks: list[tuple[float, float]]
    """Times and their places."""
    curves: list[Steps]


def survival_plot(follow_up: FollowUp) -> SurvivalPlot:
    """Points that fall on one pixel are drawn once, so the size does not grow with the cohort."""
    end = float(follow_up.times.max()) or 1.0
    steps = 10 ** np.floor(np.log10(end / _MOST_INTERVALS)) * np.array([1, 2, 5, 10])
    step = steps[end / steps <= _MOST_INTERVALS][0]
    ticks = step * np.arange(end // step + 1)
    clusters, sizes = np.unique(follow_up.labels, return_counts=True)
    curves = []
    for cluster in np.sort(clusters[np.argsort(-sizes, kind="stable")[:MOST_CURVES]]).tolist():
        own = follow_up.where(follow_up.labels == cluster)
        times, surviving = own.kaplan_meier()
        points = np.rint(np.column_stack([WIDTH * times / end, HEIGHT * (1 - surviving)])).astype(int)
        corners = points[np.diff(points[:, 1], prepend=0) > 0].tolist()
        censored = np.unique(points[np.isin(times, own.times[~own.events])], axis=0)
        at_risk = [int((own.times >= tick).sum()) for tick in ticks]
        curves.append(Steps(cluster, [*corners, points[-1].tolist()], censored.tolist(), at_risk))
    return SurvivalPlot([(tick, WIDTH * tick / end) for tick in ticks.tolist()], curves)
