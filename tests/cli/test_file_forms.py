"""However the files were saved, the command gives the result of the clean ones."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

TABLES = "cluster rna.csv protein.csv -k 3"

# Each run takes two forms, one for each table, since the fit is what costs time.
FORMS = {
    "tabs; semicolons": (lambda t: t.to_csv(sep="\t"), lambda t: t.to_csv(sep=";")),
    "decimal commas; byte-order mark and CRLF": (
        lambda t: t.to_csv(sep=";", decimal=","),
        lambda t: "\ufeff" + t.to_csv(lineterminator="\r\n"),
    ),
    "blank rows; trailing separator": (
        lambda t: t.to_csv(lineterminator="\n\n"),
        lambda t: t.to_csv(lineterminator="\n").replace("\n", ",\n"),
    ),
    "title; comments": (lambda t: "Expression, by sample\n\n" + t.to_csv(), lambda t: "# one\n# two, 3\n" + t.to_csv()),
    "samples as columns; R's short header": (lambda t: t.T.to_csv(), lambda t: t.to_csv(index_label=False)),
    "both as columns": (lambda t: t.T.to_csv(sep="\t", index_label=False), lambda t: t.T.to_csv(index_label="marker")),
    "a label column; another order": (lambda t: t.assign(label=["a", "b"] * 30).to_csv(), lambda t: t[::-1].to_csv()),
}


@pytest.fixture
def assert_same(mvjax):
    def check(clean, ids=None):
        found, expected = mvjax.clusters(), mvjax.clusters(clean)
        pd.testing.assert_frame_equal(found, expected if ids is None else expected.set_axis(pd.Index(ids, name="id")))

    return check


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_text(mvjax, samples, table_results, assert_same, form):
    for name, save in zip(("rna", "protein"), FORMS[form], strict=True):
        Path(f"{name}.csv").write_text(save(getattr(samples, name)), encoding="utf-8", newline="")
    mvjax.succeeds(TABLES)
    assert_same(table_results)
    pd.testing.assert_frame_equal(
        pd.read_csv("mvjax-out/markers.csv"), pd.read_csv(table_results / "markers.csv"), atol=1e-4
    )


def test_a_folder_of_gzip_and_parquet(mvjax, samples, table_results, assert_same):
    Path("tables").mkdir()
    Path("tables/a.csv.gz").write_bytes(gzip.compress(samples.rna.to_csv().encode()))
    samples.protein.to_parquet("tables/b.parquet")
    mvjax.succeeds("cluster tables -k 3")
    assert_same(table_results)


def test_an_ambiguous_orientation_names_the_option_that_settles_it(mvjax, samples, table_results, assert_same):
    for name in ("rna", "protein"):
        table = getattr(samples, name)
        table.set_axis([f"m{i}" for i in range(table.shape[1])], axis=1).T.to_csv(f"{name}.csv")
    mvjax.refuses(TABLES, "--samples")
    assert "samples as columns" in mvjax.succeeds(f"{TABLES} --samples columns")
    assert_same(table_results)


def test_missing_samples_and_values_are_counted(mvjax, samples):
    samples.protein.sample(50, random_state=0).to_csv("protein.csv")
    rna = samples.rna.astype(object)
    rna.iloc[0, 0], rna.iloc[5, 2], rna.iloc[9, 11] = "", "NA", "NaN"
    rna.to_csv("rna.csv")
    printed = mvjax.succeeds(f"{TABLES} --labels truth.csv")
    assert "missing values: 3" in printed
    assert "samples that lack it: 10" in printed
    summary = mvjax.summary()
    assert [(view["n_missing_values"], view["n_lacking"]) for view in summary["views"]] == [(3, 0), (0, 10)]
    assert (summary["n_samples"], summary["scores"]["acc"]) == (60, 1)


def test_without_header_and_ids_rows_are_matched_by_position(mvjax, samples, table_results, assert_same):
    for name in ("rna", "protein", "truth"):
        getattr(samples, name).to_csv(f"{name}.csv", header=False, index=False)
    mvjax.succeeds(f"{TABLES} --labels truth.csv")
    assert_same(table_results, map(str, range(60)))
    assert mvjax.summary()["scores"]["acc"] == 1


def test_numeric_ids_and_names_ask_for_their_options(mvjax, samples, table_results, assert_same):
    ids = [str(100 + i) for i in range(60)]
    for name, first in {"rna": 400, "protein": 700}.items():
        table = getattr(samples, name).set_axis(ids)
        table.set_axis(first + np.arange(table.shape[1]), axis=1).to_csv(f"{name}.csv", index_label=first - 1)
    mvjax.refuses(TABLES, "rna.csv", "--header")
    mvjax.refuses(f"{TABLES} --header", "rna.csv", "--ids")
    mvjax.succeeds(f"{TABLES} --header --ids")
    assert_same(table_results, ids)


def test_ids_stay_text(mvjax, samples, table_results, assert_same):
    odd = ["007", "7", "1e5", "100000", "NA", "Zoë", "<b>", "=A1"]
    for name in ("rna", "protein", "truth"):
        getattr(samples, name).rename(dict(zip(samples.rna.index, odd, strict=False))).to_csv(f"{name}.csv")
    mvjax.succeeds(f"{TABLES} --labels truth.csv")
    assert_same(table_results, [*odd[:-1], "'=A1", *samples.rna.index[len(odd) :]])
    assert mvjax.summary()["scores"]["acc"] == 1


def test_a_node_with_features_and_no_edges_stays_in(mvjax, samples, graph_results):
    assert "s7" not in samples.edges.to_numpy()
    assert mvjax.clusters(graph_results).index.equals(samples.rna.index)


def test_weighted_edges_without_a_header(mvjax, samples, graph_results, assert_same):
    samples.edges.assign(weight=1.0).to_csv("edges.txt", sep=" ", header=False, index=False)
    mvjax.succeeds("cluster rna.csv --graph edges.txt -k 3")
    assert_same(graph_results)


def test_one_file_per_layer_with_nodes_from_0(mvjax, samples, graph_results, assert_same):
    np.save("rna.npy", samples.rna)
    for name, layer in samples.numbered_edges.groupby("layer"):
        layer[["target", "source"]].to_csv(f"{name}.tsv", sep="\t", header=False, index=False)
    mvjax.succeeds("cluster rna.npy --graph work.tsv --graph lunch.tsv -k 3")
    assert_same(graph_results, map(str, range(60)))


def test_three_integer_columns_with_nodes_from_1(mvjax, samples, graph_results, assert_same):
    np.save("rna.npy", samples.rna)
    edges = samples.numbered_edges
    np.savetxt("edges.txt", edges.assign(layer=pd.factorize(edges.layer)[0]) + 1, fmt="%d")
    line = "cluster rna.npy --graph edges.txt -k 3"
    mvjax.refuses(line, "edges.txt", "--edge-columns")
    line += " --edge-columns layer,source,target"
    mvjax.refuses(f"{line} --first-node 0", "edges.txt", "60")
    mvjax.succeeds(line)
    assert_same(graph_results, map(str, range(1, 61)))


def test_options_for_one_file(mvjax, samples, table_results, assert_same):
    samples.rna.rename(index="{}-tumour".format).assign(tube=range(60)).to_csv("rna.csv")
    samples.protein.to_csv("protein.csv", sep=";", decimal=",")
    mvjax.refuses(TABLES, "--id-pattern")
    mvjax.refuses(f"{TABLES} --for rna.csv:id-pattern", "FILE:OPTION")
    mvjax.succeeds(f"{TABLES} --for rna.csv:id-pattern=[^-]+ --for protein.csv:decimal=, --for rna.csv:header")
    assert_same(table_results)
