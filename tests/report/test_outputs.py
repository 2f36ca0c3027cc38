import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from mvjax.data import Graph, Table
from mvjax.prepare import align
from mvjax.report import charts, describe_inputs
from mvjax.report.spreadsheet import write_csv


def test_only_formulas_get_an_apostrophe_and_no_two_cells_merge(tmp_path):
    formulas = ["=A1", "+A1", "-1+2", "@SUM(A1)", "\tx", " =A1"]
    exact = ["007", "1e5", "-5", "+3.2", "NA", "Zoë", "<b>", "a,b", 'a"b', "a\r=A1", "a\n=A1", "'=B1"]
    write_csv(tmp_path / "out.csv", pd.DataFrame({"id": [*formulas, *exact, "=B1"], "value": -1}))
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    assert rows == [[cell, "-1"] for cell in [*(f"'{cell}" for cell in formulas), *exact, "''=B1"]]


def test_names_of_views_and_features_are_guarded_too(write_report):
    markers = pd.read_csv(write_report(60, 3, text="=cmd") / "markers.csv")
    assert set(markers.view) == {"'=cmd"}
    assert markers.feature.str.startswith("'=cmd").all()


def test_the_summary_takes_numpy_values(write_report):
    folder = write_report(60, 3, count_scores={3: np.float32(0.5), 2: 0.25})
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["format_version"], summary["weak"], summary["count_scores"]) == (1, False, {"3": 0.5, "2": 0.25})


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_views_count_what_is_missing(form):
    table = Table(form(np.array([[0, np.nan], [np.nan, np.nan], [0, 0], [1, 2]])), pd.Index(range(4)))
    edges = sp.csr_array(([1, 1, 1, 1, 0], ([0, 1, 1, 3, 0], [1, 0, 2, 3, 4])), shape=(5, 5))
    features, layer = describe_inputs(align({"a": table}, {"g": Graph(edges, pd.Index(range(5)))}))
    assert (features.n_samples, features.n_lacking, features.n_missing_values) == (3, 2, 1)
    assert (layer.n_samples, layer.n_lacking, layer.n_edges) == (3, 2, 2)


def test_the_confusion_table_is_diagonal_and_skips_unknown_classes():
    table = charts.confusion(np.array(["b", "b", "b", None, "a"], object), np.array([1, 1, 0, 1, 0]), np.arange(2))
    assert table.index.tolist() == ["a", "b"]
    assert table.to_numpy().tolist() == [[1, 0], [1, 2]]


def test_the_page_of_100_clusters_in_a_browser(write_report):
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    text = '"><img src=x onerror=alert(1)>'
    address = (write_report(2000, 100, text, cautions=["These clusters are weak."]) / "report.html").as_uri()
    requests, messages = [], []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(address)
        assert (requests, messages) == ([address], [])
        assert page.locator("img, script").count() == 0
        for section in ("views", "markers", "scores", "run"):
            assert text in page.locator(f"#{section}").inner_text()
        assert "weak" in page.locator(".caution").inner_text()
        assert page.locator("#map text").all_text_contents() == [str(cluster) for cluster in range(100)]
        assert [page.locator(f"#{table} tbody tr").count() for table in ("sizes", "scores")] == [100, 100]
        assert page.locator("#training polyline").count() == 4
        assert page.locator("#map svg").bounding_box()["width"] > 500
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.evaluate("document.documentElement.scrollHeight") < 4000
