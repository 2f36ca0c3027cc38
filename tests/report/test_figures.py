import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from mvjax.data import Table
from mvjax.prepare.survey import surveyed
from mvjax.report import maps
from mvjax.report.annotations import as_annotation
from mvjax.report.heat_map import heat_map
from mvjax.report.markers import compare_clusters, write_markers
from mvjax.report.tissue import tissue_of

LABELS = np.arange(120) % 3
TEXT = "<b>R&D\x0b"


@pytest.fixture
def study(made_up):
    rng = np.random.default_rng(0)
    annotations = {TEXT: [f"{TEXT}{label}" for label in LABELS], "t": rng.random(120), "e": rng.random(120) < 0.7}
    return made_up(LABELS, annotations, rng.random((120, 2)), {"slide": np.repeat([TEXT, "right"], 60)})


def test_each_figure_is_one_svg_in_the_page_and_in_its_file(study, publish, tmp_path):
    summary = publish(*study, survival=("t", "e"), figures=True)
    names = ["map", "map-k2", "map-batch-1", "map-annotation-1", "tissue", "markers", "survival"]
    assert list(summary["figures"]) == [f"figures/{name}.svg" for name in names]
    page, texts = (tmp_path / "report.html").read_text("utf-8"), {}
    for path in (tmp_path / "figures").iterdir():
        assert page.count(path.read_text("utf-8").strip()) == 1
        texts[path.stem] = [text.text for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]
    assert texts["map-annotation-1"] == ["<b>R&D ", "<b>R&D 0", "<b>R&D 1", "<b>R&D 2"]
    assert texts["tissue"] == ["<b>R&D ", "right", "Cluster 0", "Cluster 1", "Cluster 2"]
    publish(*study)
    assert not (tmp_path / "figures").exists()


def test_the_buttons_switch_the_map_in_a_browser(study, publish, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    publish(*study, survival=("t", "e"))
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("#maps svg:visible").get_attribute("aria-label") == "3 clusters"
        page.locator("label", has_text="slide").click()
        assert page.locator("#maps svg:visible").get_attribute("aria-label") == "slide"
        assert "<b>R&D" in page.locator("#annotations").inner_text()
        page.set_viewport_size({"width": 700, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("column", [[1.0, 2.0, None, 2.0], ["1", "2", None, "2"]])
def test_each_dot_has_the_colour_of_its_value(column):
    scatter = maps.by_annotation(np.arange(8).reshape(4, 2), as_annotation("a", pd.Series(column)))
    assert {x: dots.name for dots in scatter.dots for x, _ in dots.points} == {0: "1", 2: "2", 4: "unknown", 6: "2"}
    assert len({color for _, color in scatter.legend}) == 3


@pytest.mark.parametrize(
    ("depths", "titles"),
    [
        (np.zeros(120), [""]),
        (np.repeat([0, 500], 60), ["z = 0", "z = 500"]),
        (np.arange(120) / 10, ["z from 0 to 2.9", "z from 3 to 5.9", "z from 6 to 8.9", "z from 9 to 11.9"]),
    ],
)
def test_a_volume_is_drawn_in_slices(depths, titles):
    places = np.column_stack([100 * np.random.default_rng(0).random((120, 2)), depths])
    tissue = tissue_of(places, pd.DataFrame(index=range(120)), LABELS)
    assert ([panel.title for panel in tissue.panels], tissue.n_shown) == (titles, 120)


def test_sections_are_combinations_and_keep_their_proportions():
    batch = pd.DataFrame({"donor": list("aaabbb"), "slide": list("112222")}, dtype="category")
    places = np.array([[0, 0], [4, 1], [7, 7], [10, 10], [11, 12], [np.nan, 0]])
    panels = tissue_of(places, batch, np.array([0, 1, 0, 1, -1, 0])).panels
    assert [(p.title, p.width, p.height) for p in panels] == [("a, 1", 1000, 250), ("a, 2", 0, 0), ("b, 2", 500, 1000)]
    assert {dots.name: dots.points for dots in panels[2].dots} == {"Cluster 1": [[0, 0]], "No cluster": [[500, 1000]]}


def test_the_heat_map_is_diagonal_in_every_view_and_blank_where_a_cluster_lacks_one(tmp_path):
    values, rows = np.random.default_rng(0).normal(size=(120, 3)) + 5 * np.eye(3)[2 - LABELS], np.arange(120)
    views = surveyed({"rna": (Table(values), rows), "adt": (Table(values), np.where(LABELS == 1, -1, rows))})
    markers = write_markers(tmp_path / "markers.csv", compare_clusters(views, LABELS), False, np.arange(3))
    rna, adt = heat_map(markers, np.arange(3))
    assert (rna.features, adt.features) == (["2", "1", "0"], ["2", "0"])
    assert np.argmax(rna.effects, axis=1).tolist() == [0, 1, 2]
    assert np.isnan(adt.effects).tolist() == [[False, True, False]] * 2


def test_the_page_stays_small_with_20000_clusters_and_100_sections(made_up, publish, tmp_path):
    rng, n = np.random.default_rng(0), 60_000
    annotations = pd.DataFrame(rng.random((n, 50))).add_prefix("score").assign(event=rng.random(n) < 0.5)
    result, samples = made_up(np.arange(n) % 20_000, annotations, rng.random((n, 2)), {"slide": np.arange(n) % 100})
    summary = publish(result, samples, truth=np.arange(n) % 7)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert len(summary["annotations"]) == 51
    assert len(page) < 5e6
    assert all(said in page for said in ("first 12 of 100 sections", "300 largest clusters", "500 largest clusters"))
