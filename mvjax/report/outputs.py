"""Writes every result but the model."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from mvjax.report import charts
from mvjax.report.clustering import Clustering
from mvjax.report.folder import CLUSTERS, EMBEDDING, MARKERS, PAGE, SUMMARY
from mvjax.report.spreadsheet import write_csv
from mvjax.report.summary import Summary


def write_outputs(
    folder: Path,
    clustering: Clustering,
    summary: Summary,
    markers: pd.DataFrame,
    history: Mapping[str, np.ndarray],
    truth: np.ndarray | None = None,
) -> None:
    """`truth` holds each sample's known class, or NaN."""
    confidence = clustering.confidence.astype(float).round(6)
    clusters = pd.DataFrame({"id": clustering.ids, "cluster": clustering.labels, "confidence": confidence})
    write_csv(folder / CLUSTERS, clusters)
    write_csv(folder / MARKERS, markers, float_format="%.6g")
    np.save(folder / EMBEDDING, clustering.embedding)
    (folder / PAGE).write_text(_page(clustering, summary, markers, history, truth), encoding="utf-8")
    text = json.dumps(asdict(summary), indent=2, ensure_ascii=False, default=lambda value: value.tolist())
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")


def _page(
    clustering: Clustering,
    summary: Summary,
    markers: pd.DataFrame,
    history: Mapping[str, np.ndarray],
    truth: np.ndarray | None,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mvjax.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"color": charts.color, "thousands": "{:,}".format}
    total_confidence = np.bincount(clustering.labels, clustering.confidence, clustering.n_clusters)
    markers_by_cluster: dict[int, dict[str, list]] = {cluster: {} for cluster in range(clustering.n_clusters)}
    for marker in markers.itertuples():
        markers_by_cluster[marker.cluster].setdefault(marker.view, []).append(marker)
    return environment.get_template("report.html").render(
        summary=summary,
        map_size=charts.MAP_SIZE,
        islands=charts.islands(clustering),
        confidence=total_confidence / np.maximum(clustering.sizes, 1),
        markers=markers_by_cluster,
        curves=charts.curves(history),
        confusion=None if truth is None else charts.confusion(truth, clustering),
        max_classes=charts.MAX_CLASSES,
    )
