import importlib
import json
import sys
from pathlib import Path

import pytest

import mvjax
from mvjax.datasets import planted_graph, planted_views

STUDIES = {
    "lgmgc": ["views", "losses", "depth", "curves", "tsne", "count", "confidence", "new-samples"],
    "vmccd": ["missing", "losses", "grid"],
}


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")

    def run(method, *arguments):
        script = importlib.import_module(method)
        monkeypatch.setattr(sys, "argv", [method, "--out", str(tmp_path), *arguments])
        script.runner.main("", [*script.published.SCORES], script.STUDIES)
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(("method", "name", "least_nmi"), [("lgmgc", "imdb", 7), ("vmccd", "scene15", 48)])
def test_a_benchmark_prints_its_scores_beside_the_published_ones(run, benchmark_data, method, name, least_nmi):
    output = run(method, "--dataset", name, "--json")
    assert "| published |" in output
    assert json.loads(output.splitlines()[-1])["nmi"] > least_nmi


@pytest.mark.parametrize("method", STUDIES)
@pytest.mark.slow
def test_studies_write_their_tables_and_plots(run, monkeypatch, tmp_path, method):
    data = planted_graph(90, 3, noise=1) if method == "lgmgc" else planted_views(90, 3, noise=1)
    monkeypatch.setattr(mvjax.datasets, "load", lambda _: data)
    epochs = "epochs=2" if method == "lgmgc" else "epochs=0"
    studies = STUDIES[method]
    run(method, "--dataset", "acm", "--study", *studies, "--set", epochs, "steps_per_epoch=2")
    assert sorted(path.stem for path in tmp_path.glob("*.md")) == sorted(f"acm-{study}" for study in studies)
    assert "| 100.00 | 100.00 |" in (tmp_path / "acm-losses.md").read_text(encoding="utf-8")
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in tmp_path.glob("*.png"))
    assert len(list(tmp_path.glob("*.png"))) == (3 if method == "lgmgc" else 1)
