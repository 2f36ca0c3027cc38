"""Writes every result but the model."""

import json
from dataclasses import asdict
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from mvjax.data import Samples
from mvjax.report import charts
from mvjax.report.extras import Extras
from mvjax.report.folder import CLUSTERS, EMBEDDING, LEVELS, MARKERS, PAGE, SUMMARY
from mvjax.report.markers import find_markers
from mvjax.report.spreadsheet import write_csv
from mvjax.report.summary import Input, Summary, summarize
from mvjax.result import Result


def write_results(
    folder: Path,
    result: Result,
    samples: Samples,
    inputs: list[Input],
    truth: np.ndarray | None,
    extras: Extras,
    *,
    command: str,
    notes: list[str],
    seconds: dict[str, float],
) -> Summary:
    """Write every result but the model into `folder`, and return the summary."""
    summary = summarize(result, inputs, truth, command=command, notes=notes, seconds=seconds)
    counts = [view.name for view in summary.views if view.preprocessing == "counts"]
    write_outputs(folder, result, summary, find_markers(samples.views, result.labels, counts), truth)
    return summary


def write_outputs(
    folder: Path, result: Result, summary: Summary, markers: pd.DataFrame, truth: np.ndarray | None
) -> None:
    """`truth` holds each sample's known class, or NaN."""
    confidence = result.clusters.confidence.astype(float).round(6)
    clusters = pd.DataFrame({"id": result.ids, "cluster": result.labels, "confidence": confidence})
    write_csv(folder / CLUSTERS, clusters)
    write_csv(
        folder / LEVELS,
        pd.DataFrame({"id": result.ids} | {f"k{count}": labels for count, labels in result.levels.items()}),
    )
    write_csv(folder / MARKERS, markers, float_format="%.6g")
    np.save(folder / EMBEDDING, result.embedded.embedding)
    (folder / PAGE).write_text(_page(result, summary, markers, truth), encoding="utf-8")
    text = json.dumps(asdict(summary), indent=2, ensure_ascii=False, default=lambda value: value.tolist())
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def _page(result: Result, summary: Summary, markers: pd.DataFrame, truth: np.ndarray | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mvjax.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"color": charts.color, "thousands": "{:,}".format}
    total_confidence = np.bincount(result.labels + 1, result.clusters.confidence, summary.n_clusters + 1)[1:]
    markers_by_cluster: dict[int, dict[str, list]] = {cluster: {} for cluster in range(summary.n_clusters)}
    for marker in markers.itertuples():
        markers_by_cluster[marker.cluster].setdefault(marker.view, []).append(marker)
    return environment.get_template("report.html").render(
        summary=summary,
        map_size=charts.MAP_SIZE,
        islands=charts.islands(result.embedded.embedding, result.labels),
        confidence=total_confidence / np.maximum(result.sizes, 1),
        tree=charts.tree(result.levels, summary.n_clusters),
        markers=markers_by_cluster,
        curves=charts.curves(result.history) if summary.uses_codes else [],
        confusion=None if truth is None else charts.confusion(truth, result.labels, summary.n_clusters),
        max_classes=charts.MAX_CLASSES,
    )
