"""All tests here share one small data set, so that JAX compiles each method once."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from typer.testing import CliRunner

from mvjax import datasets
from mvjax.cli import app

IDS = pd.Index([f"s{i}" for i in range(60)], name="id")


class Command:
    """Runs command lines in this process, in the current folder."""

    def run(self, line):
        # The compilation cache is a setting of the whole process, which other tests share.
        return CliRunner().invoke(app, [*shlex.split(line), "--no-cache"], catch_exceptions=False)

    def succeeds(self, line):
        result = self.run(line)
        assert (result.exit_code, result.stderr) == (0, "")
        return result.stdout

    def refuses(self, line, *words):
        result = self.run(line)
        assert result.exit_code != 0
        assert result.stderr.count("Error: ") == 1
        assert [word for word in words if word not in result.stderr] == [], result.stderr
        return result

    def clusters(self, out="mvjax-out"):
        return pd.read_csv(Path(out, "clusters.csv"), dtype={"id": str}, keep_default_na=False).set_index("id")

    def summary(self, out="mvjax-out"):
        return json.loads(Path(out, "summary.json").read_text(encoding="utf-8"))

    def files(self, out="mvjax-out"):
        return {path.name: path.read_bytes() for path in Path(out).iterdir()}


class Samples:
    """Two tables, two layers of edges and the true classes of 60 samples in 3 clusters."""

    def __init__(self):
        data = datasets.planted_views(60, 3, widths=(12, 8), noise=0.3, sizes=(3, 2, 1))
        self.truth = pd.Series(np.array(["big", "mid", "small"])[data.labels], IDS, name="group")
        self.rna, self.protein = (
            pd.DataFrame(values.astype(float).round(3), IDS, [f"{prefix}{i}" for i in range(values.shape[1])])
            for prefix, values in zip(("gene", "cd"), data.views.values(), strict=True)
        )
        # The same seed and sizes plant the same classes.
        graphs = datasets.planted_graph(60, 3, degree=8, inside=(0.9, 0.8), sizes=(3, 2, 1)).graphs.values()
        layers = [
            pd.DataFrame({"layer": name, "source": upper.row, "target": upper.col})
            for name, upper in zip(("work", "lunch"), map(sp.triu, graphs), strict=True)
        ]
        self.numbered_edges = pd.concat(layers).query("source != 7 and target != 7")
        self.edges = self.numbered_edges.assign(**{end: IDS[self.numbered_edges[end]] for end in ("source", "target")})

    def save(self):
        for name in ("rna", "protein", "truth"):
            getattr(self, name).to_csv(f"{name}.csv")
        self.edges.to_csv("edges.csv", index=False)


@pytest.fixture(scope="session")
def mvjax():
    return Command()


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def samples(empty_folder):
    """The data, saved in the current folder as rna.csv, protein.csv, edges.csv and truth.csv."""
    samples = Samples()
    samples.save()
    return samples


def results_of(line, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Samples().save()
        (folder / "stdout").write_text(Command().succeeds(line))
    return folder / "mvjax-out"


@pytest.fixture(scope="session")
def table_results(tmp_path_factory):
    return results_of("cluster rna.csv protein.csv -k 3 --labels truth.csv", tmp_path_factory)


@pytest.fixture(scope="session")
def graph_results(tmp_path_factory):
    return results_of("cluster rna.csv --graph edges.csv -k 3 --labels truth.csv:group", tmp_path_factory)
