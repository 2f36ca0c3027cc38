import dataclasses

import numpy as np
import pandas as pd
import pytest

from mvjax import datasets, pipeline, report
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
        inputs = report.describe_inputs(samples)
        summary = report.summarize(result, inputs, truth, command="cluster", notes=[text], seconds={})
        report.write_outputs(tmp_path, result, summary, report.find_markers(samples.views, result.labels), truth)
        return tmp_path

    return write
