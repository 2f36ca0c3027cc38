"""Draws each figure once, as SVG that stands in the page and in a file of its own."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from mvjax.data import Samples
from mvjax.report import charts, heat_map, maps, survival_curves
from mvjax.report.annotations import as_annotation
from mvjax.report.layout import lay_out, shown_rows
from mvjax.report.markers import Markers
from mvjax.report.summary import Summary
from mvjax.report.survival import FollowUp
from mvjax.report.templating import template
from mvjax.report.tissue import tissue_of
from mvjax.result import Result

_MOST_BATCH_MAPS, _MOST_ANNOTATION_MAPS = 3, 10


class Figure(NamedTuple):
    """One figure."""

    name: str
    """Of its file, without the suffix. It holds none of the user's text."""
    title: str
    caption: str
    """What is left out of the drawing, if anything."""
    svg: Markup


def draw_figures(
    result: Result, samples: Samples, summary: Summary, markers: Markers, follow_up: FollowUp | None
) -> dict[str, Figure]:
    """By name, all figures for which there is anything to draw."""
    figures = _maps(result, samples, summary)
    if samples.coordinates is not None:
        figures += _tissue(samples.coordinates, samples.batch, result.labels)
    figures += _markers(markers, result.sizes)
    if follow_up is not None and len(follow_up.times):
        figures.append(_survival(follow_up, summary))
    if summary.uses_codes and (curves := charts.curves(result.history)):
        figures.append(_draw("training", "Each loss term by epoch", "", "training", curves=curves))
    return {figure.name: figure for figure in figures}


def _draw(name: str, title: str, caption: str, drawing: str, **values: Any) -> Figure:
    return Figure(name, title, caption, Markup(template(f"{drawing}.svg").render(title=title, **values).strip()))


def _maps(result: Result, samples: Samples, summary: Summary) -> list[Figure]:
    if not len(clustered := np.flatnonzero(result.labels >= 0)):
        return []
    rows = clustered[shown_rows(result.labels[clustered])]
    plane = np.rint(maps.MAP_SIZE * lay_out(result.embedded.embedding[rows])).astype(int)
    plane[:, 1] -= plane[:, 1].min()
    box = {"width": maps.MAP_SIZE, "height": int(plane[:, 1].max())}

    def draw(name: str, title: str, scatter: maps.Scatter, caption: str = "") -> Figure:
        sampled = f"It shows {len(rows):,} of the {len(samples):,} samples. " if len(rows) < len(samples) else ""
        return _draw(name, title, sampled + caption, "map", scatter=scatter, **box)

    figures = []
    for count in sorted(result.levels, key=lambda count: count != summary.n_clusters):
        name = "map" if count == summary.n_clusters else f"map-k{count}"
        caption = f"The first {maps.MOST_NUMBERED} clusters are numbered." if count > maps.MOST_NUMBERED else ""
        figures.append(draw(name, f"{count:,} clusters", maps.by_cluster(plane, result.levels[count][rows]), caption))

    factors = samples.batch.iloc[rows, :_MOST_BATCH_MAPS].rename(columns=str)
    annotations = samples.annotations.iloc[rows].rename(columns=str)
    ranked = sorted(summary.annotations, key=lambda association: -association.effect_size)
    names = [association.name for association in ranked if association.name not in factors][:_MOST_ANNOTATION_MAPS]
    for kind, frame in {"batch": factors, "annotation": annotations[names]}.items():
        for number, (title, column) in enumerate(frame.items(), 1):
            scatter = maps.by_annotation(plane, as_annotation(title, column))
            figures.append(draw(f"map-{kind}-{number}", title, scatter))
    return figures


def _tissue(coordinates: np.ndarray, batch: pd.DataFrame, labels: np.ndarray) -> list[Figure]:
    tissue = tissue_of(coordinates, batch, labels)
    if not tissue.panels:
        return []
    omitted = []
    if len(tissue.panels) < tissue.n_panels:
        omitted.append(f"These are the first {len(tissue.panels)} of {tissue.n_panels:,} sections or slices.")
    if tissue.n_shown < len(labels):
        omitted.append(f"It shows {tissue.n_shown:,} of the {len(labels):,} samples.")
    if labels.max() >= maps.MOST_CATEGORIES:
        omitted.append(f"The legend names up to {maps.MOST_CATEGORIES} clusters; point at any other for its number.")
    return [
        _draw("tissue", "The clusters on the tissue", " ".join(omitted), "tissue", tissue=tissue, size=maps.MAP_SIZE)
    ]


def _markers(markers: Markers, sizes: np.ndarray) -> list[Figure]:
    clusters = charts.largest(sizes, heat_map.MOST_CLUSTERS)
    if not (blocks := heat_map.heat_map(markers, clusters)):
        return []
    caption = f"It shows the {len(clusters)} largest clusters." if len(clusters) < np.count_nonzero(sizes) else ""
    values = {"blocks": blocks, "clusters": clusters.tolist(), "saturated": heat_map.SATURATED_EFFECT}
    return [_draw("markers", "Heat map of the markers", caption, "heat_map", **values)]


def _survival(follow_up: FollowUp, summary: Summary) -> Figure:
    plot = survival_curves.survival_plot(follow_up)
    is_cut = len(plot.curves) < len(np.unique(follow_up.labels))
    return _draw(
        "survival",
        "Kaplan-Meier curves by cluster",
        f"It shows the {len(plot.curves)} largest clusters." if is_cut else "",
        "survival",
        plot=plot,
        survival=summary.survival,
        width=survival_curves.WIDTH,
        height=survival_curves.HEIGHT,
    )
