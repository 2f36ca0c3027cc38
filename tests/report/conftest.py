import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

from mvjax import datasets, pipeline, report
from mvjax.cluster.hierarchy import Hierarchy
from mvjax.cluster.inputs import Embedded
from mvjax.cluster.stage import Clusters
from mvjax.data import Table
from mvjax.methods import vmccd
from mvjax.prepare import align


@pytest.fixture
def write_report(tmp_path):
    """Write the outputs for planted clusters, with `text` in every place that takes a user's words."""

    def write(n_samples, n_clusters, text="gene", cautions=(), **fields):
        data = datasets.planted_views(n_samples, n_clusters, widths=(20,), noise=0.3)
        ids, columns = (pd.Index([f"{text}{i}" for i in range(count)]) for count in (n_samples, 20))
        samples = align({text: Table(data.views["view0"], ids, columns, source=text)}, {})
        config = vmccd.Config(n_clusters=n_clusters, epochs=0, fallback=False, preprocessing={text: "none"})
        result = pipeline.fit(samples, vmccd.METHOD, dataclasses.replace(config, random_state=0))
        result.diagnostics.notes.extend(cautions)
        history = {"loss": np.linspace(3, 1, 1000), "constant": np.ones(1), "weights": np.eye(2), "unused": np.ones(0)}
        result = dataclasses.replace(result, history=history, clusters=result.clusters._replace(**fields))
        truth = np.array([f"{text}{label}" for label in data.labels], object)
        inputs, extras = report.describe_inputs(samples), report.Extras()
        report.write_results(
            tmp_path, result, samples, inputs, truth, extras, command="cluster", notes=[text], seconds={}
        )
        return tmp_path

    return write


@pytest.fixture(scope="session")
def fitted():
    """One real fit, of the table "rna" with 6 features."""
    samples = align({"rna": Table(datasets.planted_views(60, 3, widths=(6,)).views["view0"])}, {})
    config = vmccd.Config(n_clusters=3, epochs=0, fallback=False, preprocessing="scaled", random_state=7)
    return pipeline.fit(samples, vmccd.METHOD, config)


@pytest.fixture
def made_up(fitted):
    """A result with these `labels` and a level of two clusters, and its samples. Feature c marks cluster c."""

    def make(labels, annotations=None, coordinates=None, batch=None):
        count = labels.max() + 1
        values = np.random.default_rng(0).normal(size=(len(labels), 6)).astype(np.float32) + 4 * np.eye(6)[labels % 6]
        frames = [None if part is None else pd.DataFrame(part) for part in (annotations, coordinates, batch)]
        samples = align({"rna": Table(values, columns=pd.Index([f"gene{i}" for i in range(6)]))}, {}, *frames)
        hierarchy = Hierarchy(fitted.model.hierarchy.rule, [np.arange(count) % 2, np.arange(count)], default=1)
        result = dataclasses.replace(
            fitted,
            model=fitted.model._replace(hierarchy=hierarchy),
            ids=samples.ids,
            embedded=Embedded(values, labels >= 0),
            clusters=Clusters(hierarchy, labels, np.ones(len(labels)), np.ones(count), {}),
        )
        return result, samples

    return make


@pytest.fixture
def publish(tmp_path):
    """Write the results to `tmp_path`, and return summary.json."""

    def write(result, samples, command="cluster", truth=None, **extras):
        inputs, run = report.describe_inputs(samples), {"command": command, "notes": [], "seconds": {}}
        with report.replacing_results(tmp_path, overwrite=True) as folder:
            (folder / report.MODEL).touch()
            report.write_results(folder, result, samples, inputs, truth, report.Extras(**extras), **run)
        return json.loads((tmp_path / "summary.json").read_text("utf-8"), parse_constant=pytest.fail)

    return write
