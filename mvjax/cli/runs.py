"""The work of each command: read, fit or assign, write."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from mvjax import datasets, pipeline, progress, report
from mvjax.cli import options, runtime, terminal
from mvjax.data import Samples
from mvjax.io import Inputs, Metadata, ReadOptions, as_graphs, as_tables, read_inputs
from mvjax.methods import lgmgc, vmccd
from mvjax.prepare import align, match, with_spatial_graph
from mvjax.prepare.screening import screened
from mvjax.result import Result
from mvjax.storage.model_file import read_model, write_model


def read(
    files: options.Files,
    reading: options.Reading,
    output: options.Output,
    known_columns: Mapping[str, Sequence[str]] | None = None,
) -> Inputs:
    metadata = Metadata(
        annotations=files.annotations,
        batch=files.batch or (),
        coordinates=files.coordinates,
        survival=output.time_and_event or (),
    )
    per_file = {file: ReadOptions(**fields) for file, fields in reading.by_file().items()}
    how = replace(ReadOptions(**vars(reading)), per_file=per_file)
    return read_inputs(files.tables or [], files.graph or [], files.labels, how, known_columns, metadata)


class Run:
    """One result on its way to a folder, which is checked before any work is done."""

    def __init__(self, output: options.Output) -> None:
        report.check_folder(output.out, output.overwrite, output.figures)
        self.output = output
        self.extras = report.Extras(output.time_and_event, output.all_markers, output.figures)
        self.seconds: dict[str, float] = {}
        self._clock = time.perf_counter()

    def begin(self, samples: Samples, inputs: Inputs) -> None:
        """Say what was read, before any work on it."""
        self.samples, self.inputs, self.described = samples, inputs, report.describe_inputs(samples)
        terminal.show_inputs(samples, self.described, inputs.notes)
        report.check_extras(samples, self.extras)
        self.lap("read")

    def lap(self, stage: str) -> None:
        """Note the time since the last lap."""
        start, self._clock = self._clock, time.perf_counter()
        self.seconds[stage] = round(self._clock - start, 2)

    def publish(self, command: str, result: Result, save_model: Callable[[Path], object]) -> None:
        """Write all files, and print the result."""
        truth, is_first = _true_classes(self.inputs.labels, result.ids), runtime.is_first_process()
        # The other processes take part in the passes over the rows, and their files are thrown away.
        place = report.replacing_results(self.output.out, self.output.overwrite) if is_first else TemporaryDirectory()
        with place as name:
            folder = Path(name)
            save_model(folder / report.MODEL)
            summary = report.write_results(
                folder,
                result,
                self.samples,
                self.described,
                truth,
                self.extras,
                command=command,
                notes=self.inputs.notes,
                seconds=self.seconds,
            )
        terminal.show_result(summary, self.output.out)


@progress.shown(True)
def cluster(inputs: Inputs, run: Run, *, spatial: bool = False, **settings: Any) -> None:
    core = lgmgc if inputs.graphs or spatial else vmccd
    config = core.Config(verbose=True, **settings)
    samples = align(inputs.tables, inputs.graphs, inputs.annotations, inputs.coordinates, inputs.batch)
    run.begin(with_spatial_graph(samples) if spatial else samples, inputs)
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
        run = Run(options.Output(out=folder, overwrite=overwrite))
        cluster(inputs, run, n_clusters=data.n_clusters, random_state=0)


@progress.shown(True)
def predict(path: Path, files: options.Files, reading: options.Reading, run: Run) -> None:
    model = read_model(path)
    preparation = model.preparation
    if files.graph and not preparation.layer_weights:
        raise ValueError(f"{path} was fitted on tables alone, and takes no --graph.")
    if files.is_tissue and not preparation.spatial:
        raise ValueError(f"{path} was not fitted on a tissue, and takes neither --spatial nor --coordinates.")
    if preparation.correction and not files.batch:
        # Before reading, which would refuse a column of batches as text among the features.
        needed = " ".join(f"--batch {factor}" for factor in preparation.correction)
        raise ValueError(f"{path} was fitted with batches. Name those of the new samples too: {needed}.")
    columns = {view: reducer.columns for view, reducer in preparation.reducers.items() if reducer.columns is not None}
    inputs = read(files, reading, run.output, columns)
    prepared = match(preparation, inputs.tables, inputs.graphs, inputs.annotations, inputs.coordinates, inputs.batch)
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
