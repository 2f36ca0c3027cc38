import bz2
import gzip
import lzma
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from mvjax.io import ReadOptions, read_inputs, sheets

CLEAN = "id,a,b,c\ns1,1.5,2,-3\ns2,4,5.25,6\ns3,7,8,9.5\n"
VALUES = [[1.5, 2, -3], [4, 5.25, 6], [7, 8, 9.5]]
BODY = CLEAN.partition("\n")[2]
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas with tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "rows of separators": ",,,\n" + CLEAN.replace("\n", "\n,,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": "id,a,b,c\n" + BODY.replace("\n", ",\n"),
    "trailing separator on one row": CLEAN.replace("6\n", "6,\n"),
    "title": "Results, second run\n\n" + CLEAN,
    "long title": "One\nTwo\nThree\nFour\nFive\n" + CLEAN,
    "title that is a number": "2024\n" + CLEAN,
    "padded title": "Results,,,\nYear,2024,,\n" + CLEAN,
    "title over spaces": "Results of the run\n" + CLEAN.replace(",", "\t"),
    "comments": "# one, two, three, four\n#five\n" + CLEAN + "# the end\n",
    "commented header": "# " + CLEAN,
    "marked header": "#" + CLEAN,
    "R": CLEAN.removeprefix("id,"),
    "R with a title": "Results\n" + CLEAN.removeprefix("id,"),
    "R write.table": '"a" "b" "c"\n"s1" 1.5 2 -3\n"s2" 4 5.25 6\n"s3" 7 8 9.5\n',
    "empty corner": CLEAN.removeprefix("id"),
    "ids last": "a,b,c,id\n1.5,2,-3,s1\n4,5.25,6,s2\n7,8,9.5,s3\n",
    "row numbers before the ids": ",id,a,b,c\n0,s1,1.5,2,-3\n1,s2,4,5.25,6\n2,s3,7,8,9.5\n",
    "spacer column": "id,a,,b,c\ns1,1.5,,2,-3\ns2,4,,5.25,6\ns3,7,,8,9.5\n",
    "totals": CLEAN + "Total,12.5,15.25,12.5\n",
    "a column of totals": "id,a,b,c,Sum\ns1,1.5,2,-3,0.5\ns2,4,5.25,6,15.25\ns3,7,8,9.5,24.5\n",
    "units": CLEAN.replace("c\n", "c\n,mg,cm,s\n"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Excel's hint of commas": "sep=,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spacer column first": "".join(f",{line}\n" for line in CLEAN.split()),
}


def read_one(path, **options):
    (table,) = read_inputs([path], options=ReadOptions(**options)).tables.values()
    return table


def assert_clean(table):
    assert (list(table.ids), list(table.columns)) == (["s1", "s2", "s3"], ["a", "b", "c"])
    assert_array_equal(table.values, VALUES)


@pytest.mark.parametrize("form", FORMS)
def test_forms_equal_the_clean_file(write, form):
    assert_clean(read_one(write("t.csv", FORMS[form])))


@pytest.mark.parametrize(("name", "module"), [("rna.csv.gz", gzip), ("rna.CSV.BZ2", bz2), ("rna.Txt.Xz", lzma)])
def test_compressed(write, name, module):
    assert_clean(read_inputs([write(name, module.compress(CLEAN.encode()))]).tables["rna"])


def test_zstandard(tmp_path):
    with pa.output_stream(str(tmp_path / "t.csv.zst")) as file:
        file.write(CLEAN.encode())
    assert_clean(read_one(tmp_path / "t.csv.zst"))


def test_an_archive_is_one_table_or_says_so(tmp_path):
    for name in ("t.csv", "u.csv"):
        with zipfile.ZipFile(tmp_path / "t.csv.zip", "a") as archive:
            archive.writestr(name, CLEAN)
        if name == "t.csv":
            assert_clean(read_one(tmp_path / "t.csv.zip"))
    with pytest.raises(ValueError, match=r"2 entries \(t.csv, u.csv\)"):
        read_one(tmp_path / "t.csv.zip")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Größe µm", "é", "°C ± 2 × ½", "€", "Ñandú’s"])  # noqa: RUF001
def test_encodings(write, encoding, name):
    table = read_one(write("t.csv", f"id,a,b\ns,1,2\n{name},3,4\n".encode(encoding)))
    assert list(table.ids) == ["s", name]


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_a_pipe():
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write(CLEAN)
    with os.fdopen(reading):
        assert_clean(read_one(Path(f"/dev/fd/{reading}")))


@pytest.mark.parametrize("header", ["% CD4,% CD8", "%CD4,%CD8", "# cells,# genes"])
def test_names_that_look_like_comments(write, header):
    assert list(read_one(write("t.csv", f"{header}\n1.5,2\n3.5,4\n")).columns) == header.split(",")


@pytest.mark.parametrize(("decimal", "first"), [(".", [1.234, 5]), (",", [1234, 5])])
def test_the_decimal_option_settles_thousands(write, decimal, first):
    table = read_one(write("t.csv", "id;a;b\ns1;1.234;12\ns2;5;7.500\n"), decimal=decimal)
    assert_array_equal(table.values[:, 0], first)


def test_three_decimals_beside_whole_numbers(write):
    table = read_one(write("t.csv", "id;a;age\ns1;9.459;59\ns2;11.389;40\n"))
    assert_array_equal(table.values, [[9.459, 59], [11.389, 40]])


def test_open_document(write, tmp_path):
    pd.read_csv(write("t.csv", CLEAN), index_col=0).to_excel(tmp_path / "t.ods")
    assert_clean(read_one(tmp_path / "t.ods"))


def test_a_workbook_gives_what_it_shows(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["id", "a", "b"], [7, 1.5, "#DIV/0!"], [12, 2.5, 3]):
        book.active.append(row)
    book.active["A2"].number_format = book.active["A3"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    table = read_one(tmp_path / "t.xlsx")
    assert list(table.ids) == ["007", "012"]
    assert_array_equal(table.values, [[1.5, np.nan], [2.5, 3]])
    book.active["B3"] = "=B2+1"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="formula in cell B3"):
        read_one(tmp_path / "t.xlsx")


def test_parquet_parts_are_one_table_and_keep_their_categories(tmp_path):
    frame = pd.DataFrame({"id": list("pqrs"), "x": [0.5, 1.5, 2.5, 3.5], "site": pd.Categorical(list("1212"))})
    (tmp_path / "out").mkdir()
    for part in range(2):
        frame[2 * part : 2 * part + 2].to_parquet(tmp_path / f"out/part-0000{part}.parquet", index=False)
    table = read_one(tmp_path / "out")
    assert (list(table.ids), list(table.columns)) == (list("pqrs"), ["x", "site=1", "site=2"])


@pytest.mark.parametrize("with_index", [True, False])
def test_parquet(write, tmp_path, with_index):
    frame = pd.read_csv(write("t.csv", CLEAN))
    (frame.set_index("id") if with_index else frame).to_parquet(tmp_path / "t.parquet")
    assert_clean(read_one(tmp_path / "t.parquet"))


def test_each_worksheet_is_a_view(write, tmp_path):
    pytest.importorskip("openpyxl")
    frame = pd.read_csv(write("t.csv", CLEAN), index_col=0)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Measured in May"]}).to_excel(book, sheet_name="about", index=False)
        frame.to_excel(book, sheet_name="rna", startrow=2, startcol=1)
        frame.rename(columns=str.upper).T.to_excel(book, sheet_name="protein")
    tables = read_inputs([tmp_path / "book.xlsx"]).tables
    assert list(tables) == ["rna", "protein"]
    assert_clean(tables["rna"])
    assert_array_equal(tables["protein"].values, VALUES)


@pytest.mark.parametrize("samples", ["rows", "columns"])
def test_ids_stay_text(tmp_path, samples):
    ids = ["007", "7", "1e5", "100000", "NA", "Zoë", "=A1", "<b>", "#3", "# 4", "a,b", "two\nlines", "7"]
    frame = pd.DataFrame({"u": np.arange(13) + 0.5, "w": 0.25}, pd.Index(ids))
    (frame if samples == "rows" else frame.T).to_csv(tmp_path / "t.csv")
    assert list(read_one(tmp_path / "t.csv", samples=samples).ids) == ids


def test_missing_values(write):
    table = read_one(write("t.csv", "id,a,b\ns1,,NA\ns2,NaN,1\ns3,inf, NA\n"))
    assert_array_equal(table.values, [[np.nan, np.nan], [np.nan, 1], [np.inf, np.nan]])


@pytest.mark.parametrize(
    ("text", "ids", "values"),
    [
        ("1.5,2\n3,4\n", None, [[1.5, 2], [3, 4]]),
        ("1,5;2\n3;4,5\n", None, [[1.5, 2], [3, 4.5]]),
        ("0.5\n1.5\n", None, [[0.5], [1.5]]),
        ("0,1,0\n0,0,1\n1,1,0\n", None, [[0, 1, 0], [0, 0, 1], [1, 1, 0]]),
        (",2.5\n3.5,4\n", None, [[np.nan, 2.5], [3.5, 4]]),
        ("1.5,\n3.5,4\n", None, [[1.5, np.nan], [3.5, 4]]),
        ("NA,NA\n3.5,4\n", None, [[np.nan, np.nan], [3.5, 4]]),
        ("s1,1,2\ns2,3,4\n", ["s1", "s2"], [[1, 2], [3, 4]]),
        ("s1,,\ns2,3,4\n", ["s1", "s2"], [[np.nan, np.nan], [3, 4]]),
        ("a b,1,2\nP1;P2,3,4\n", ["a b", "P1;P2"], [[1, 2], [3, 4]]),
        ("007,1.5\n008,2.5\n", ["007", "008"], [[1.5], [2.5]]),
    ],
)
def test_no_row_is_lost_without_a_header(write, text, ids, values):
    table = read_one(write("t.csv", text))
    assert table.columns is None
    assert (table.ids if ids is None else list(table.ids)) == ids
    assert_array_equal(table.values, values)


@pytest.mark.parametrize(
    ("text", "option", "shapes"),
    [
        ("1,0.5\n2,0.7\n3,0.1\n", "ids", [(3, 1), (3, 2)]),
        ("n,a\n1,0.5\n2,0.7\n3,0.1\n", "ids", [(3, 1), (3, 2)]),
        ("0,1,2\n0.5,0.1,0.2\n0.7,0.3,0.4\n", "header", [(2, 3), (3, 3)]),
        ("x,101,205\np,0.1,0.2\nq,0.3,0.4\n", "header", [(2, 2), (3, 2)]),
    ],
)
def test_two_readings_name_the_option(write, text, option, shapes):
    path = write("t.csv", text)
    with pytest.raises(ValueError, match=f"--{option} or --no-{option}"):
        read_one(path)
    assert [read_one(path, **{option: value}).values.shape for value in (True, False)] == shapes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("5.25", "high"), r"view 't' \(.*t.csv\): column 'b' holds the text 'high' at sample 's2'"),
        (CLEAN.replace(",6", ""), "line 3.*3 cells"),
        (CLEAN.replace(",6", ",6,1"), "line 3.*5 cells"),
        ("1.5,2\n3.5,4,5\n6.5,7,8\n", "one cell fewer"),
        (CLEAN.replace("s2", ""), "row 2 .* no id"),
        (CLEAN.replace("6\n", '"6\n'), "t.csv"),
        ("id\ta\tb\ns1\t1,234\t12\ns2\t5\t7,500\n", "thousands"),
        ("id;a;b\ns1;1.234;12\ns2;5;7.500\n", "thousands"),
        ("id;a;b\ns1;1.234;0,5\ns2;5.100;7.500\n", "thousands"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        ("id,a,b\n" + "".join(f"s{i},{i}.5%,1\n" for i in range(20)), "0.5%"),
        ("id,a,b\n" + "".join(f"s{i},{i}.5 mg,1\n" for i in range(20)), "0.5 mg"),
        ("id,a,b\ns1,high,low\ns2,1,2\ns3,3,4\ns4,5,6\n", "'high'"),
        ("", "empty"),
        ("id,a,b\n", "no rows"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_one(write("t.csv", text))


@pytest.mark.parametrize(("offset", "dtype"), [(0, np.float32), (1e9, np.float64)])
def test_large_tables_are_float32_unless_that_loses_differences(tmp_path, monkeypatch, offset, dtype):
    monkeypatch.setattr(sheets, "MOST_FLOAT64_CELLS", 10)
    values = np.random.default_rng(0).normal(size=(20, 4)) + np.array([0, 0, offset, 0])
    np.savetxt(tmp_path / "t.txt", values)
    table = read_one(tmp_path / "t.txt")
    assert_array_equal(table.values, values.astype(dtype), strict=True)


def test_folder_and_names(write, tmp_path):
    for name in ("a/rna.csv", "a/protein.tsv", "a/README.txt", "a/.hidden.csv", "a/plot.png", "b/rna.csv"):
        write(name, CLEAN)
    rows = ReadOptions(samples="rows")
    assert list(read_inputs([tmp_path / "a"], options=rows).tables) == ["protein", "rna"]
    assert list(read_inputs([tmp_path / "a", tmp_path / "b"], options=rows).tables) == ["protein", "a/rna", "b/rna"]
    with pytest.raises(FileNotFoundError):
        read_inputs([tmp_path / "none.csv"])


def test_a_part_that_a_table_lacks_is_refused(write):
    with pytest.raises(ValueError, match="no part 'b'"):
        read_inputs([f"{write('t.csv', CLEAN)}:b"])
