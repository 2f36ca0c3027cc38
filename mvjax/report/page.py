"""Fills in report.html. Its tables hold the largest clusters, so that its size has a bound."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mvjax.report import charts
from mvjax.report.figures import Figure
from mvjax.report.summary import Summary
from mvjax.report.templating import template
from mvjax.result import Result

MOST_LISTED = 300


def render_page(
    result: Result, summary: Summary, figures: Mapping[str, Figure], markers: pd.DataFrame, truth: np.ndarray | None
) -> str:
    """The page, with the strongest `markers`. `truth` holds each sample's known class, or NaN."""
    few = summary.n_clusters <= MOST_LISTED
    listed = np.arange(summary.n_clusters) if few else charts.largest(result.sizes, MOST_LISTED)
    total_confidence = np.bincount(result.labels + 1, result.clusters.confidence, summary.n_clusters + 1)[1:]
    markers_by_cluster: dict[int, dict[str, list]] = {cluster: {} for cluster in listed.tolist()}
    for marker in markers[markers.cluster.isin(listed)].itertuples():
        markers_by_cluster[marker.cluster].setdefault(marker.view, []).append(marker)
    return template("report.html").render(
        summary=summary,
        figures=figures,
        maps=[figure for name, figure in figures.items() if name.startswith("map")],
        listed=listed.tolist(),
        most_listed=MOST_LISTED,
        confidence=total_confidence / np.maximum(result.sizes, 1),
        tree=charts.tree(result.levels, summary.n_clusters),
        most_branches=charts.MOST_BRANCHES,
        markers=markers_by_cluster,
        confusion=None if truth is None else charts.confusion(truth, result.labels, listed),
        max_classes=charts.MAX_CLASSES,
    )
