"""The ids are what the files share, and what describes the samples or the features is set aside."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mvjax.io import ReadOptions, read_inputs
from mvjax.prepare.align import align, check_clusterable

IDS = [f"TCGA-A1-{i:04}" for i in range(12)]
GENES = [f"G{i}" for i in range(15)]
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(30, (15, 12)), GENES, IDS)
PROTEIN = pd.DataFrame(
    np.random.default_rng(1).normal(size=(12, 3)).round(3), pd.Index(IDS, name="sample"), list("abc")
)
NUMBERS = np.random.default_rng(2).choice(np.arange(10_000, 99_999), 15, replace=False)


def described(corner, **columns):
    return pd.concat([pd.DataFrame(columns, GENES), COUNTS], axis=1).to_csv(sep="\t", index_label=corner)


def under(rows, text):
    header, body = text.split("\n", 1)
    return "\n".join([header, *("\t".join(map(str, row)) for row in rows), body])


PLAIN = COUNTS.to_csv(sep="\t", index_label="ID_REF")
GEO = "\t".join(["!Sample_characteristics_ch1", *["tissue: liver", "tissue: lung"] * 6])
FILES = {
    "cBioPortal": described("Hugo_Symbol", Entrez_Gene_Id=NUMBERS),
    "cBioPortal without a symbol": described("Hugo_Symbol", Entrez_Gene_Id=NUMBERS).replace("G3\t", "\t"),
    "featureCounts": "# Program:featureCounts\n"
    + described("Geneid", Chr="chr1;chr1", Start=NUMBERS, End=NUMBERS + 30, Strand="+", Length=NUMBERS % 40),
    "unknown descriptions": described("", band="p11", mass=NUMBERS),
    "GCT 1.2": "#1.2\n15\t12\n" + described("Name", Description="na"),
    "GCT 1.3": "#1.3\n15\t12\t1\t1\n" + under([["age", "na", *range(40, 52)]], described("id", gc=NUMBERS % 40)),
    "GEO": f'!Series_title\t"A, b"\n\n{GEO}\n!series_matrix_table_begin\n{PLAIN}!series_matrix_table_end\n',
    "HTSeq": PLAIN + "\t".join(["__no_feature", *["1000000"] * 12]) + "\n",
    "totals": COUNTS.assign(Total=COUNTS.sum(axis=1)).to_csv(),
    "a second header": under([["Composite Element REF", *["count"] * 12]], PLAIN),
    "groups above the ids": "\t".join(["group", *"xy" * 6]) + "\n" + PLAIN,
    "R's dots": PLAIN.replace("-", "."),
}


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("form", FILES)
def test_descriptions_are_neither_samples_nor_features(write, form, alone):
    paths = [write("protein.csv", PROTEIN.to_csv()), write("rna.txt", FILES[form])][alone:]
    inputs = read_inputs(paths)
    assert inputs.n_samples == 12
    assert_array_equal(inputs.tables["rna"].values, COUNTS.T)


@pytest.mark.parametrize(
    ("form", "name", "first"),
    [("GEO", "tissue", "liver"), ("GCT 1.3", "age", 40), ("groups above the ids", "group", "x")],
)
def test_descriptions_of_samples_become_annotations(write, form, name, first):
    assert read_inputs([write("rna.txt", FILES[form])]).annotations.loc[IDS[0], name] == first


def test_a_sample_with_an_odd_name_stays(write):
    path = write("rna.csv", COUNTS.rename(columns={IDS[0]: "control"}).to_csv())
    assert list(read_inputs([path]).tables["rna"].ids) == ["control", *IDS[1:]]


def test_tables_that_share_genes_and_patients(write):
    paths = [write(name, FILES["cBioPortal"]) for name in ("mrna.txt", "cna.txt")]
    assert [list(table.ids) for table in read_inputs(paths).tables.values()] == [IDS, IDS]


@pytest.mark.parametrize("lower", [list("aba"), [0, 1, 0]])
def test_two_rows_of_names(write, lower):
    frame = PROTEIN.set_axis(pd.MultiIndex.from_arrays([["blood", "blood", "urine"], lower]), axis=1)
    table = read_inputs([write("t.csv", frame.to_csv())]).tables["t"]
    assert (list(table.ids), list(table.columns)) == (IDS, [f"{a} {b}" for a, b in frame.columns])


@pytest.mark.parametrize(
    ("name", "ids"), [("case_id", IDS), ("who", IDS), ("participant_id", NUMBERS), ("eid", NUMBERS)]
)
def test_row_numbers_pair_no_samples(write, name, ids):
    frame = PROTEIN.set_axis(pd.Index(ids[:12], name=name))
    parts = frame[["a", "b"]].reset_index(), frame[["c"]][::-1].reset_index()
    tables = read_inputs([write(f"t{i}.csv", part.to_csv()) for i, part in enumerate(parts)]).tables
    assert list(tables["t0"].ids) == list(tables["t1"].ids[::-1]) == list(map(str, ids[:12]))
    assert [table.values.shape[1] for table in tables.values()] == [2, 1]


def test_the_ids_are_the_column_that_the_files_share(write):
    own = PROTEIN.rename(columns=str.upper).add_prefix("x").assign(tube=[f"T{i}" for i in range(12)], who=IDS[::-1])
    inputs = read_inputs([write("a.csv", PROTEIN.to_csv()), write("b.csv", own.set_index("tube").to_csv())])
    assert list(inputs.tables["b"].ids) == IDS[::-1]
    assert inputs.annotations.loc[IDS[0], "tube"] == "T11"


def test_a_count_of_cells_and_the_gene_ids_are_features(write):
    cells = read_inputs([write("t.csv", PROTEIN.assign(cells=NUMBERS[:12]).to_csv(index_label="donor"))]).tables["t"]
    counts = pd.DataFrame(np.random.default_rng(0).permutation(5000)[:60].reshape(15, 4), None, ["A", "IDS", "B", "C"])
    genes = read_inputs([write("t.csv", counts.to_csv(index=False))]).tables["t"]
    assert (list(cells.ids), cells.values.shape, genes.ids, genes.values.shape) == (IDS, (12, 4), None, (15, 4))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["Ab-1", "Ab-2"], ["ab-1", "Ab-2"]),
        (["Zoë", "Léa"], [unicodedata.normalize("NFD", name) for name in ("Zoë", "Léa")]),
        (["007", "010"], ["7", "10"]),
        (["1-a", "2-b"], ["X1.a", "X2.b"]),
    ],
)
def test_other_spellings_are_matched_everywhere(write, first, second):
    one, other = write("a.csv", "id,a\n{},1.5\n{},2\n".format(*first)), "id,{}\n{},3.5\n{},4\n"
    labels = write("l.csv", other.format("kind", *second))
    inputs = read_inputs(
        [one, write("b.csv", other.format("b", *second))],
        [write("e.txt", "source,target\n" + ",".join(second))],
        str(labels),
    )
    assert list(inputs.tables["b"].ids) == list(inputs.labels.index) == first
    assert inputs.n_samples == 2


def test_spellings_stay_apart_unless_they_are_one_to_one(write):
    inputs = read_inputs([write("a.csv", "id,a\ns,0.5\nab,1.5\nAB,2\n"), write("b.csv", "id,b\ns,0.5\nAb,3.5\n")])
    assert inputs.n_samples == 4


def test_barcodes_that_differ_after_the_patient(write):
    paths = [write(f"{kind}.csv", COUNTS.add_suffix(f"-01A-11{kind}").to_csv()) for kind in "RD"]
    with pytest.raises(ValueError, match=r"-01A-11R.*-01A-11D.*--id-pattern"):
        read_inputs(paths)
    tables = read_inputs(paths, options=ReadOptions(id_pattern="^.{12}")).tables
    assert list(tables["R"].ids) == list(tables["D"].ids) == IDS
    with pytest.raises(ValueError, match="are both 'TCGA-A1-000'"):
        read_inputs(paths, options=ReadOptions(id_pattern="^.{11}"))


@pytest.mark.parametrize(("start", "features", "cause"), [(297, "cd", "only 3 of 300"), (100, "ab", "two runs")])
def test_chance_overlaps_are_refused(write, start, features, cause):
    rng = np.random.default_rng(0)
    barcodes = ["".join(letters) for letters in rng.choice(list("ACGT"), (600, 16))]
    frames = [
        pd.DataFrame(rng.random((300, 2)), barcodes[i : i + 300], list(n)) for i, n in ((0, "ab"), (start, features))
    ]
    inputs = read_inputs(
        [write(f"t{i}.csv", f.to_csv()) for i, f in enumerate(frames)], options=ReadOptions(samples="rows")
    )
    with pytest.raises(ValueError, match=f"{cause}.*--stack"):
        check_clusterable(align(inputs.tables, {}), 2)


def test_options_for_one_file(write):
    named, bare = write("a.csv", "10,20,30\n1.5,2,3\n4.5,5,6\n"), write("b.csv", "0.5,1\n1.5,2\n")
    options = ReadOptions(header=False, per_file={"a.csv": ReadOptions(header=True)})
    assert [table.values.shape for table in read_inputs([named, bare], options=options).tables.values()] == [
        (2, 3),
        (2, 2),
    ]
    with pytest.raises(ValueError, match=r"options for a\.csv"):
        read_inputs([bare], options=options)


def test_the_id_column_option(write):
    path = write("t.csv", "id,a,code\ns1,1.5,17\ns2,2.5,5\n")
    table = read_inputs([path], options=ReadOptions(id_column="code")).tables["t"]
    assert (list(table.ids), list(table.columns)) == (["17", "5"], ["a"])
    with pytest.raises(ValueError, match="--id-column case"):
        read_inputs([path], options=ReadOptions(id_column="case"))


def test_a_feature_that_is_named_as_classes_can_be_kept(write):
    path = write("t.csv", "id,a,target\ns1,1.5,1\ns2,2.5,0\ns3,3.5,1\n")
    assert "--keep target" in read_inputs([path]).notes[0]
    inputs = read_inputs([path], options=ReadOptions(keep=["target"]))
    assert (list(inputs.tables["t"].columns), inputs.labels) == (["a", "target"], None)


@pytest.mark.parametrize("column", ["", ":stage"])
def test_the_labels_leave_every_table(write, column):
    table, labels = write("t.csv", "id,a,stage\ns1,1.5,x\ns2,2.5,y\n"), write("l.csv", "id,stage\ns1,x\ns2,y\n")
    assert list(read_inputs([table], labels=f"{labels}{column}").tables["t"].columns) == ["a"]


def test_files_of_one_sample_each_are_stacked(write):
    counts = COUNTS.set_axis([f"ENSG{i:011}" for i in range(15)])
    paths = [write(f"{name}.txt", counts[name].to_csv(sep="\t", header=False) + "__ambiguous\t9\n") for name in IDS]
    with pytest.raises(ValueError, match="--stack"):
        read_inputs(paths)
    inputs = read_inputs(paths, options=ReadOptions(stack=True))
    (table,) = inputs.tables.values()
    assert_array_equal(table.values, COUNTS.T)
    assert (list(table.ids), inputs.batch) == (IDS, None)
