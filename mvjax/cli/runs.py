"""The work of each command: read, fit or assign, write."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mvjax import datasets, pipeline, report
from mvjax.cli import runtime, terminal
from mvjax.data import Samples
from mvjax.io import Inputs, ReadOptions, as_graphs, as_tables, read_inputs
from mvjax.methods import lgmgc, vmccd
from mvjax.prepare import align, match
from mvjax.prepare.screening import screened
from mvjax.result import Result
from mvjax.storage.model_file import read_model, write_model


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

    def begin(self, samples: Samples, inputs: Inputs) -> None:
        """Say what was read, before any work on it."""
        self.samples, self.inputs, self.described = samples, inputs, report.describe_inputs(samples)
        terminal.show_inputs(len(samples), self.described, inputs.notes)
        self.lap("read")

    def lap(self, stage: str) -> None:
        """Note the time since the last lap."""
        start, self._clock = self._clock, time.perf_counter()
        self.seconds[stage] = round(self._clock - start, 2)

    def publish(self, command: str, result: Result, save_model: Callable[[Path], object]) -> None:
        """Write all files, and print the result."""
        if not runtime.is_first_process():
            return
        truth = _true_classes(self.inputs.labels, result.ids)
        summary = report.summarize(
            result, self.described, truth, command=command, notes=self.inputs.notes, seconds=self.seconds
        )
        counts = [view.name for view in summary.views if view.preprocessing == "counts"]
        markers = report.find_markers(self.samples.views, result.labels, counts)
        with report.replacing_results(self.out, self.overwrite) as folder:
            save_model(folder / report.MODEL)
            report.write_outputs(folder, result, summary, markers, truth)
        terminal.show_result(summary, self.out)


def cluster(inputs: Inputs, run: Run, **settings: Any) -> None:
    if not inputs.graphs and len(inputs.tables) == 1:
        raise ValueError(
            f"{next(iter(inputs.tables.values())).source} is one table, and multi-view clustering needs more: add a "
            "second table of the same samples, or a --graph. For one table alone, use scikit-learn's KMeans."
        )
    core = lgmgc if inputs.graphs else vmccd
    config = core.Config(verbose=runtime.is_first_process(), **settings)
    run.begin(align(inputs.tables, inputs.graphs), inputs)
    with terminal.showing_log():
        result = pipeline.fit(run.samples, core.METHOD, config)
    run.lap("fit")
    run.samples, _ = screened(run.samples, result.model.preparation.screens)
    run.publish("cluster", result, partial(write_model, model=result.model))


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
        cluster(inputs, Run(folder, overwrite), n_clusters=data.n_clusters, random_state=0)


def predict(path: Path, files: Files, run: Run) -> None:
    model = read_model(path)
    if files.graphs and not model.preparation.layer_weights:
        raise ValueError(f"{path} was fitted on tables alone, and takes no --graph.")
    reducers = model.preparation.reducers
    inputs = files.read({view: reducer.columns for view, reducer in reducers.items() if reducer.columns is not None})
    prepared = match(model.preparation, inputs.tables, inputs.graphs)
    run.begin(prepared.samples, inputs)
    result = pipeline.assign(model, prepared)
    run.lap("predict")
    # With a copy of the model the folder is complete, and --overwrite keeps a model that was read from there.
    run.publish("predict", result, partial(shutil.copyfile, path))


def _true_classes(labels: pd.Series | None, ids: pd.Index) -> np.ndarray | None:
    """Each sample's class or NaN; None if no sample has one, as when new samples come with an empty label column."""
    if labels is None:
        return None
    aligned = labels if isinstance(labels.index, pd.RangeIndex) else labels.astype(object).reindex(ids)
    return aligned.to_numpy() if aligned.notna().any() else None
