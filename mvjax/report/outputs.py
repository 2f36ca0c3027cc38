"""Writes every result but the model."""

import json
from dataclasses import asdict
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from mvjax.data import Samples
from mvjax.ops.linalg import row_blocks
from mvjax.report import charts, heat_map
from mvjax.report.annotations import usable_annotations
from mvjax.report.associations import associate
from mvjax.report.extras import Extras
from mvjax.report.figures import draw_figures
from mvjax.report.folder import CLUSTERS, EMBEDDING, FIGURES, LEVELS, MARKERS, PAGE, SUMMARY
from mvjax.report.markers import compare_clusters, write_markers
from mvjax.report.methods import describe_methods
from mvjax.report.page import render_page
from mvjax.report.spreadsheet import write_csv
from mvjax.report.summary import Input, Summary, summarize
from mvjax.report.survival import compare_survival, follow_up_of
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
    """Write every result but the model.

    Args:
        folder: An empty folder, from `replacing_results`.
        result: Of a fit or an assignment.
        samples: The screened samples of that result.
        inputs: From `describe_inputs`.
        truth: Each sample's known class, or NaN.
        extras: Further results, which have passed `check_extras`.
        command: "cluster" or "predict".
        notes: How the files were read.
        seconds: The time of each stage.

    Returns:
        What summary.json holds.
    """
    summary = summarize(result, inputs, truth, command=command, notes=notes, seconds=seconds)
    # A censored time is no measurement, so the survival columns get only their own test.
    summary.annotations = associate(usable_annotations(samples.annotations, extras.survival or ()), result.labels)
    follow_up = None
    if extras.survival:
        follow_up = follow_up_of(samples.annotations, extras.survival, result.labels)
        summary.survival = compare_survival(follow_up, extras.survival, len(samples))
    summary.methods, summary.references = describe_methods(result, samples, summary)

    _write_embedding(folder / EMBEDDING, result.embedded.embedding)
    if jax.process_index() == 0:
        _write_samples(folder, result)
    counts = [view.name for view in summary.views if view.preprocessing == "counts"]
    comparisons = compare_clusters(samples.views, result.labels, counts)
    drawn = charts.largest(result.sizes, heat_map.MOST_CLUSTERS)
    markers = write_markers(folder / MARKERS, comparisons, extras.all_markers, drawn)

    figures = draw_figures(result, samples, summary, markers, follow_up)
    if extras.figures:
        (folder / FIGURES).mkdir()
        for figure in figures.values():
            name = f"{FIGURES}/{figure.name}.svg"
            (folder / name).write_text(f"{figure.svg}\n", encoding="utf-8")
            summary.figures[name] = figure.title
    (folder / PAGE).write_text(render_page(result, summary, figures, markers.strongest, truth), encoding="utf-8")
    text = json.dumps(asdict(summary), indent=2, ensure_ascii=False, default=lambda value: value.tolist())
    (folder / SUMMARY).write_text(text + "\n", encoding="utf-8")
    return summary


def _write_samples(folder: Path, result: Result) -> None:
    """The files with one row per sample."""
    confidence = result.clusters.confidence.astype(float).round(6)
    write_csv(folder / CLUSTERS, pd.DataFrame({"id": result.ids, "cluster": result.labels, "confidence": confidence}))
    levels = {f"k{count}": labels for count, labels in result.levels.items()}
    write_csv(folder / LEVELS, pd.DataFrame({"id": result.ids} | levels))


def _write_embedding(path: Path, embedding: np.ndarray) -> None:
    """Block by block, since several processes may each hold a share. Only the first writes the rows."""
    header = {"descr": embedding.dtype.str, "fortran_order": False, "shape": embedding.shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for rows in row_blocks(*embedding.shape):
            block = np.ascontiguousarray(embedding[rows])
            file.write(block.data if jax.process_index() == 0 else b"")
