from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from mvjax.io import ReadOptions, read_inputs
from mvjax.io.contents import Contents
from mvjax.io.sheet import Sheet
from mvjax.io.stacking import stacked

X = np.arange(12.0).reshape(3, 4)


def sheet(values, rows, columns, oriented=True):
    return Sheet(values, "file", pd.Index(list(rows)), pd.Index(list(columns)), oriented=oriented)


def test_features_are_matched_by_name_and_repeated_ids_told_apart():
    obs = pd.DataFrame({"age": [1, 2, 3]}, list("abc"))
    places = [pd.DataFrame(X[:, :2], list("cde"))]
    files = {
        Path("s1/outs"): Contents({"rna": sheet(sp.csr_array(X), "abc", "ghij")}, {}, dict(obs.items()), {"": obs}),
        Path("s2/outs"): Contents({"": sheet(X, "cde", "ihgk"), "adt": sheet(X, "cde", "pqrs")}, coordinates=places),
    }
    contents = stacked(files, notes := [])
    rna, adt = contents.sheets["rna"], contents.sheets["adt"]
    assert (list(rna.rows), list(rna.columns)) == (["a-s1", "b-s1", "c-s1", "c-s2", "d-s2", "e-s2"], list("ghi"))
    assert_array_equal(rna.values.toarray(), np.vstack([X[:, :3], X[:, 2::-1]]))
    assert list(adt.rows) == list(contents.coordinates[0].index) == ["c-s2", "d-s2", "e-s2"]
    assert contents.batches == ["sample"] and list(contents.annotations["sample"]) == ["s1"] * 3 + ["s2"] * 3
    assert contents.obs[""]["age"]["c-s1"] == 3
    assert any("2 feature(s) that not all have" in note for note in notes)


def test_tables_are_turned_by_the_names_that_they_share():
    files = {
        Path("GSM1_a.csv.gz"): Contents({"": sheet(X, "ghi", "abcd", oriented=False)}),
        Path("GSM2_b.csv.gz"): Contents({"": sheet(X.T + 20, "efkl", "ghi", oriented=False)}),
    }
    contents = stacked(files, [])
    (result,) = contents.sheets.values()
    assert (list(result.rows), result.values.tolist()) == (list("abcdefkl"), np.vstack([X.T, X.T + 20]).tolist())
    assert list(contents.annotations["sample"].unique()) == ["GSM1_a", "GSM2_b"]


@pytest.mark.parametrize(
    ("rows", "columns", "message"), [("def", "pqrs", "shares few with a"), ("abc", "ghij", "--samples rows")]
)
def test_what_cannot_be_stacked_is_refused(rows, columns, message):
    first, second = sheet(X, "abc", "ghij", oriented=False), sheet(X, rows, columns, oriented=False)
    with pytest.raises(ValueError, match=message):
        stacked({Path("a.csv"): Contents({"": first}), Path("b.csv"): Contents({"": second})}, [])


def test_text_tables_keep_their_words_and_labels(write):
    first = write("day1.csv", "id,g,h,diet,label\na,1.5,2.5,fat,x\nb,3.5,4.5,lean,x\n")
    second = write("day2.csv", "id,label,diet,h,g\nc,y,lean,6.5,5.5\nd,y,lean,8.5,7.5\n")
    inputs = read_inputs([first, second], options=ReadOptions(stack=True))
    (table,) = inputs.tables.values()
    assert (list(table.ids), list(table.columns[:2])) == (list("abcd"), ["g", "h"])
    assert table.values[:, :2].tolist() == [[1.5, 2.5], [3.5, 4.5], [5.5, 6.5], [7.5, 8.5]]
    assert list(inputs.labels) == list("xxyy") and list(inputs.batch["sample"]) == ["day1", "day1", "day2", "day2"]
