"""The work of each command: read, fit or assign, write."""

import platform
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

import mvjax
from mvjax import datasets, metrics, report
from mvjax.cli import runtime, terminal
from mvjax.estimators import LGMGC, VMCCD, load
from mvjax.estimators.model import name_tables
from mvjax.io import Inputs, ReadOptions, as_graphs, as_tables, read_inputs

Estimator: TypeAlias = LGMGC | VMCCD


@dataclass(frozen=True)
class Files:
    tables: Sequence[Path]
    graphs: Sequence[Path]
    labels: str | None
    options: ReadOptions

    def read(self, known_columns: Mapping[str, Sequence[str]] | None = None) -> Inputs:
        return read_inputs(self.tables, self.graphs, self.labels, self.options, known_columns)


class Run:
    """One result on its way to a folder, which is checked before any work is done."""

    def __init__(self, out: Path, overwrite: bool) -> None:
        report.check_folder(out, overwrite)
        self.out, self.overwrite = out, overwrite
        self.seconds: dict[str, float] = {}
        self._clock = time.perf_counter()

    def lap(self, stage: str) -> None:
        start, self._clock = self._clock, time.perf_counter()
        self.seconds[stage] = round(self._clock - start, 2)


def cluster(files: Files, run: Run, *, n_clusters: int | str, seed: int, preprocessing: dict[str, str]) -> None:
    inputs = files.read()
    if not inputs.graphs and len(inputs.tables) == 1:
        raise ValueError(
            f"{next(iter(inputs.tables.values())).source} is one table, and multi-view clustering needs more: add a "
            "second table of the same samples, or a --graph. For one table alone, use scikit-learn's KMeans."
        )
    _fit(inputs, run, n_clusters=n_clusters, random_state=seed, preprocessing=preprocessing or None)


def demo(out: Path, overwrite: bool) -> None:
    examples = {
        out / "vmccd": ("Handwritten digits in three views", datasets.digit_views()),
        out / "lgmgc": ("A planted network of two layers", datasets.planted_graph(2000, 5)),
    }
    for folder in examples:
        report.check_folder(folder, overwrite)
    for folder, (title, data) in examples.items():
        terminal.say(f"\n{title}")
        tables = as_tables(data.views or {"features": data.features})
        inputs = Inputs(tables, as_graphs(data.graphs), len(data.labels), pd.Series(data.labels), notes=[])
        _fit(inputs, Run(folder, overwrite), n_clusters=data.n_clusters, random_state=0)


def predict(path: Path, files: Files, run: Run) -> None:
    model = load(path)
    if isinstance(model, VMCCD) and files.graphs:
        raise ValueError(f"{path} is a VMC-CD model, which takes tables and no --graph.")
    inputs = files.read({view: columns for view, columns in model.columns_.items() if columns is not None})
    inputs = replace(inputs, tables=name_tables(inputs.tables, model.model_.encoder))
    views = _understand(inputs, run)
    found = _apply(model.assign, model, inputs)
    run.lap("predict")
    clustering = report.Clustering(
        pd.Index(found.ids), found.labels, found.confidence, found.embedding, model.n_clusters_
    )
    # With a copy of the model the folder is complete, and --overwrite keeps a model that was read from there.
    _publish(run, model, inputs, clustering, partial(shutil.copyfile, path), {}, command="predict", views=views)


def _fit(inputs: Inputs, run: Run, **settings: Any) -> None:
    views = _understand(inputs, run)
    model = (LGMGC if inputs.graphs else VMCCD)(verbose=runtime.is_first_process(), **settings)
    _apply(model.fit, model, inputs)
    run.lap("fit")
    weights = dict(zip(inputs.graphs, model.view_weights_.tolist(), strict=True)) if isinstance(model, LGMGC) else {}
    for view in views:
        view.agreement, view.weight = model.view_agreement_.get(view.name), weights.get(view.name)
        view.uninformative = view.name in model.uninformative_views_
    clustering = report.Clustering(
        pd.Index(model.sample_ids_), model.labels_, model.confidence_, model.embedding_, model.n_clusters_
    )
    findings = {"weak": model.weak_, "n_uninformed": model.n_uninformed_, "count_scores": model.count_scores_}
    _publish(run, model, inputs, clustering, model.save, model.history_, command="cluster", views=views, **findings)


def _understand(inputs: Inputs, run: Run) -> list[report.View]:
    views = report.describe_views(inputs.tables, inputs.graphs, inputs.n_samples)
    terminal.show_inputs(inputs.n_samples, views, inputs.notes)
    run.lap("read")
    return views


def _apply(method: Callable[..., Any], model: Estimator, inputs: Inputs) -> Any:
    with terminal.showing_log():
        return (
            method(inputs.tables or None, graphs=inputs.graphs) if isinstance(model, LGMGC) else method(inputs.tables)
        )


def _publish(
    run: Run,
    model: Estimator,
    inputs: Inputs,
    clustering: report.Clustering,
    save_model: Callable[[Path], object],
    history: Mapping[str, np.ndarray],
    **findings: Any,
) -> None:
    if not runtime.is_first_process():
        return
    truth = _true_classes(inputs.labels, clustering.ids)
    settings = model.get_params()
    summary = report.Summary(
        method="LGMGC" if isinstance(model, LGMGC) else "VMC-CD",
        n_samples=len(clustering.ids),
        n_clusters=clustering.n_clusters,
        cluster_sizes=clustering.sizes.tolist(),
        notes=inputs.notes,
        scores=None if truth is None else metrics.score(truth, clustering.labels),
        settings=settings,
        seed=settings["random_state"],
        versions={"mvjax": mvjax.__version__, "python": platform.python_version()}
        | {name: version(name) for name in ("jax", "numpy", "scipy", "scikit-learn")},
        device=runtime.describe_devices(),
        seconds=run.seconds,
        **findings,
    )
    for view in summary.views:
        view.preprocessing = model.preprocessing_.get(view.name)
    counts = [view.name for view in summary.views if view.preprocessing == "counts"]
    markers = report.find_markers(inputs.tables, clustering, counts)
    with report.replacing_results(run.out, run.overwrite) as folder:
        save_model(folder / report.MODEL)
        report.write_outputs(folder, clustering, summary, markers, history, truth)
    terminal.show_result(summary, run.out)


def _true_classes(labels: pd.Series | None, ids: pd.Index) -> np.ndarray | None:
    """Each sample's class or NaN; None if no sample has one, as when new samples come with an empty label column."""
    if labels is None:
        return None
    aligned = labels if isinstance(labels.index, pd.RangeIndex) else labels.astype(object).reindex(ids)
    return aligned.to_numpy() if aligned.notna().any() else None
