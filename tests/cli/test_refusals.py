"""Each mistake gives one message that names the view, the file and the cell or id."""

from pathlib import Path

import numpy as np
import pytest

TABLES = "cluster rna.csv protein.csv -k 3"


@pytest.fixture(autouse=True)
def nothing_is_written(samples):
    yield
    assert not Path("mvjax-out").exists()


@pytest.mark.parametrize(("cell", "word"), [(np.inf, "inf"), ("high", "high")])
def test_a_cell_that_is_no_finite_number(mvjax, samples, cell, word):
    table = samples.protein.astype(object)
    table.loc["s17", "cd4"] = cell
    table.to_csv("protein.csv")
    mvjax.refuses(TABLES, "'protein'", "protein.csv", "s17", "cd4", word)


def test_a_negative_edge_weight(mvjax, samples):
    samples.edges.assign(weight=1).to_csv("edges.csv", index=False)
    with Path("edges.csv").open("a") as file:
        file.write("lunch,s7,s41,-2\n")
    mvjax.refuses("cluster rna.csv --graph edges.csv -k 3", "lunch", "edges.csv", "s7", "s41", "-2")


def test_a_graph_that_is_not_square(mvjax):
    np.save("links.npy", np.ones((60, 59)))
    mvjax.refuses("cluster rna.csv --graph links.npy -k 3", "links.npy", "60", "59")


def test_row_counts_that_differ_without_ids(mvjax, samples):
    np.savetxt("rna.csv", samples.rna, delimiter=",")
    np.savetxt("protein.csv", samples.protein[:55], delimiter=",")
    mvjax.refuses(TABLES, "rna.csv", "protein.csv", "60", "55")


def test_a_repeated_id(mvjax, samples):
    samples.rna.rename({"s9": "s23"}).to_csv("rna.csv")
    mvjax.refuses(TABLES, "'rna'", "rna.csv", "s23")


def test_a_sample_absent_from_every_view(mvjax, samples):
    samples.rna.loc["s31"] = samples.protein.loc["s31"] = np.nan
    samples.save()
    mvjax.refuses(TABLES, "s31")


def test_views_that_share_no_sample(mvjax, samples):
    samples.protein.rename("other-{}".format).to_csv("protein.csv")
    mvjax.refuses(TABLES, "rna.csv", "protein.csv")


def test_more_clusters_than_distinct_samples(mvjax, samples):
    for table in (samples.rna, samples.protein):
        table.iloc[:] = table.to_numpy()[np.arange(60) % 4]
    samples.save()
    mvjax.refuses("cluster rna.csv protein.csv -k 5", "5", "4", "distinct")


def test_labels_of_other_samples(mvjax, samples):
    samples.truth.rename("other-{}".format).to_csv("truth.csv")
    mvjax.refuses(f"{TABLES} --labels truth.csv", "truth.csv", "other-s0")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cluster", ["--graph"]),
        (f"{TABLES} --batch donor", ["--batch donor", "FILE:COLUMN"]),
        (f"{TABLES} --batch donor --annotations truth.csv", ["--batch donor", "group"]),
        (f"{TABLES} --batch truth.csv:donor", ["truth.csv", "donor", "group"]),
        (f"{TABLES} --spatial", ["--coordinates"]),
        (f"{TABLES} --coordinates protein.csv", ["protein.csv", "2 or 3", "cd0"]),
        (f"{TABLES} --annotations absent.csv", ["absent.csv", "No such file"]),
        (f"{TABLES} --survival months", ["--survival", "TIME,EVENT"]),
        (f"{TABLES} --survival months,dead", ["months", "--annotations"]),
        ("cluster rna.csv absent.csv", ["absent.csv", "No such file"]),
        (f"{TABLES} -k three", ["-k", "three"]),
        (f"{TABLES} -k 0", ["0"]),
        (f"{TABLES} --labels truth.csv:kind", ["truth.csv", "kind", "group"]),
        (f"{TABLES} --preprocess rna", ["VIEW=KIND"]),
        (f"{TABLES} --preprocess dna=none", ["dna", "rna"]),
        (f"{TABLES} --preprocess rna=magic", ["magic", "none"]),
        (f"{TABLES} --weight rna=much", ["VIEW=W"]),
        (f"{TABLES} --weight dna=1", ["dna", "rna"]),
        (f"{TABLES} --processes 2", ["--distributed"]),
        (f"{TABLES} --out rna.csv", ["rna.csv", "--out"]),
    ],
)
def test_a_wrong_command_line(mvjax, line, words):
    mvjax.refuses(line, *words)
