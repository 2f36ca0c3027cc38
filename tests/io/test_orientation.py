from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mvjax.io import Metadata, ReadOptions, read_inputs

SAMPLES = [f"s{i}" for i in range(8)]


def frame(rows, columns):
    return pd.DataFrame(np.random.default_rng(len(columns)).normal(size=(len(rows), len(columns))), rows, columns)


def saved(folder, frames, transposed=(), **keywords):
    for i, view in enumerate(frames):
        (view.T if i in transposed else view).to_csv(folder / f"v{i}.csv", **keywords)
    return [folder / f"v{i}.csv" for i in range(len(frames))]


@pytest.mark.parametrize("flips", list(product([False, True], repeat=3)))
@pytest.mark.parametrize(
    "features",
    [
        [list("abc"), list("defg"), list("hi")],
        [["f0", "f1", "f2"], ["f0", "f1", "f2"], ["f0", "f1"]],
    ],
)
def test_oriented_by_shared_ids(tmp_path, flips, features):
    frames = [frame(rows, names) for rows, names in zip([SAMPLES, SAMPLES[::-1], SAMPLES[2:]], features, strict=True)]
    inputs = read_inputs(saved(tmp_path, frames, np.flatnonzero(flips)))
    for table, expected in zip(inputs.tables.values(), frames, strict=True):
        assert list(table.ids) == list(expected.index)
        assert_allclose(table.values, expected)
    assert len(inputs.notes) == sum(flips)


def test_frames_saved_with_default_names(tmp_path):
    tables = read_inputs(saved(tmp_path, [frame(range(8), range(3)), frame(range(8), range(5))])).tables
    assert [table.values.shape for table in tables.values()] == [(8, 3), (8, 5)]


def test_shared_rows_and_columns_need_the_option(tmp_path):
    paths = saved(tmp_path, [frame(SAMPLES, ["up", "down"])] * 2, transposed=[0, 1])
    with pytest.raises(ValueError, match="--samples"):
        read_inputs(paths)
    assert list(read_inputs(paths, options=ReadOptions(samples="columns")).tables["v1"].ids) == SAMPLES


def test_views_without_shared_samples_are_not_turned(tmp_path):
    paths = saved(tmp_path, [frame(SAMPLES[:4], ["f0", "f1"]), frame(SAMPLES[4:], ["f0", "f1"])])
    assert list(read_inputs(paths).tables["v1"].ids) == SAMPLES[4:]


def test_differing_row_counts_without_ids_are_not_turned(tmp_path):
    paths = saved(tmp_path, [frame(range(5), range(3)), frame(range(6), range(3))], header=False, index=False)
    with pytest.raises(ValueError, match=r"row counts differ.*--samples columns"):
        read_inputs(paths)


def test_oriented_by_the_nodes_of_a_graph(tmp_path, write):
    paths = saved(tmp_path, [frame(SAMPLES, list("abc"))], transposed=[0])
    assert list(read_inputs(paths, [write("g.txt", "s1 s2\ns2 s3\n")]).tables["v0"].ids) == SAMPLES


@pytest.mark.parametrize("text", ["id,a,b\n17,1,2\n", "n,a,b\n17,1,2\n", "x,17\na,1\nb,2\n", "17\na,1\nb,2\n"])
def test_fitted_columns_settle_a_single_sample(write, text):
    table = read_inputs([write("new.csv", text)], known_columns={"rna": ["a", "b"]}).tables["new"]
    assert (list(table.ids), list(table.columns), table.values.tolist()) == (["17"], ["a", "b"], [[1, 2]])


def test_fitted_width_settles_a_bare_row(write):
    table = read_inputs([write("rna.csv", "0,1,2,3\n")], known_columns={"rna": list("0123")}).tables["rna"]
    assert table.values.tolist() == [[0, 1, 2, 3]]


def test_empty_rows_without_ids(write):
    full, gap = write("a.csv", "1.5,2\n3.5,4\n5.5,6\n"), write("b.csv", "1.5,2,3\n,,\n5.5,6,7\n")
    assert_array_equal(read_inputs([full, gap]).tables["b"].values[:, 0], [1.5, np.nan, 5.5])
    short = write("c.csv", "1.5,2\n5.5,6\n")
    assert_array_equal(read_inputs([short, gap]).tables["b"].values[:, 0], [1.5, 5.5])
    with pytest.raises(ValueError, match="row 2 of its data is empty"):
        read_inputs([gap], [write("g.txt", "0 1\n")])


def test_sample_numbers_above_counts(write):
    paths = [write("a.csv", "what,17,5,40,9\nTP53,0,3,1,1\n"), write("b.csv", "Mir,5,17,9,40\nlet7,2,0,0,8\n")]
    with pytest.raises(ValueError, match="--header or --no-header"):
        read_inputs(paths)
    assert list(read_inputs(paths, options=ReadOptions(header=True)).tables["a"].ids) == ["17", "5", "40", "9"]


@pytest.mark.parametrize(
    ("corner", "features", "samples"),
    [
        ("gene_id", list("abc"), SAMPLES),
        ("Hugo_Symbol", list("abc"), SAMPLES),
        ("", ["A1BG", "Gapdh", "ZNF3"], SAMPLES),
        ("id", ["ENSG00000141510.4", "ENSG00000146648.2"], SAMPLES),
        ("", list("abc"), ["AAACCTGAGCGTCTAT-1", "TTTGGTTCATTACGAC-1"]),
        ("", list("abc"), ["TCGA-A1-A0SB", "TCGA-A2-A04N"]),
    ],
)
def test_a_lone_table_is_oriented_by_its_names(tmp_path, corner, features, samples):
    table = frame(samples, features)
    turned = saved(tmp_path, [table], transposed=[0], index_label=corner)
    inputs = read_inputs(turned)
    assert (list(inputs.tables["v0"].ids), inputs.notes) == (samples, [f"{turned[0]} holds its samples as columns."])
    assert list(read_inputs(turned, options=ReadOptions(samples="rows")).tables["v0"].ids) == features
    assert list(read_inputs(saved(tmp_path, [table])).tables["v0"].ids) == samples


def test_a_lone_table_is_oriented_by_a_sample_sheet(tmp_path, write):
    paths = saved(tmp_path, [frame(SAMPLES, list("abc"))], transposed=[0])
    sheet = write("sheet.csv", "who,age\ns1,30\ns5,40\n")
    assert list(read_inputs(paths, metadata=Metadata(annotations=sheet)).tables["v0"].ids) == SAMPLES
