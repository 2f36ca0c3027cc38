import numpy as np
import pytest

from mvjax.io import ReadOptions, read_inputs

TABLE = "id,a,b\ns1,1.5,2\ns2,3,4\ns3,5,6\n"


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("id,label\ns3,x\ns1,y\ns2,x\n", ""),
        ("who,what\ns3,x\ns1,y\ns2,x\n", ""),
        ("s1,y\ns3,x\ns2,x\n", ""),
        ("what\ns1,y\ns3,x\ns2,x\n", ""),
        ("id,age,stage\ns3,1,x\ns1,2,y\ns2,3,x\n", ":stage"),
        ("id,age,Class\ns3,1,x\ns1,2,y\ns2,3,x\n", ""),
    ],
)
def test_label_file_by_id(write, text, column):
    labels = read_inputs([write("t.csv", TABLE)], labels=f"{write('l.csv', text)}{column}").labels
    assert labels.to_dict() == {"s1": "y", "s2": "x", "s3": "x"}


@pytest.mark.parametrize("text", ["y\nx\nx\n", "label\ny\nx\nx\n", "kind\ny\nx\nx\n", "y,x,x\n"])
def test_label_file_by_position(write, text):
    labels = read_inputs([write("t.csv", TABLE)], labels=str(write("l.txt", text))).labels
    assert labels.to_dict() == {0: "y", 1: "x", 2: "x"}


def test_labels_may_hold_spaces(write):
    labels = read_inputs([write("t.csv", TABLE)], labels=str(write("l.txt", "T cell\nB cell\nT cell\n"))).labels
    assert list(labels) == ["T cell", "B cell", "T cell"]


def test_label_array(write, tmp_path):
    np.save(tmp_path / "l.npy", [2, 0, 2])
    assert list(read_inputs([write("t.csv", TABLE)], labels=str(tmp_path / "l.npy")).labels) == [2, 0, 2]


@pytest.mark.parametrize(("name", "argument"), [("label", None), ("Cell type", None), ("stage", "{}:stage")])
def test_label_column_is_no_feature(write, name, argument):
    path = write("t.csv", f"id,a,{name},b\ns1,1.5,x,2\ns2,3,y,4\ns3,5,x,6\n")
    inputs = read_inputs([path], labels=argument and argument.format(path))
    assert inputs.tables["t"].values.tolist() == [[1.5, 2], [3, 4], [5, 6]]
    assert inputs.labels.to_dict() == {"s1": "x", "s2": "y", "s3": "x"}
    assert name in inputs.notes[0]


def test_label_row_of_a_transposed_table(write):
    turned = write("u.csv", "gene,s1,s2,s3\nsubtype,x,y,x\ng1,1,2,3\ng2,4,5,6\n")
    inputs = read_inputs([write("t.csv", TABLE), turned])
    assert (inputs.tables["u"].values.tolist(), list(inputs.labels)) == ([[1, 4], [2, 5], [3, 6]], ["x", "y", "x"])


def test_coordinates_are_no_labels(write):
    inputs = read_inputs([write("t.csv", "id,x,y\ns1,1,1\ns2,2,1\ns3,1,2\n")])
    assert (inputs.labels, list(inputs.tables["t"].columns)) == (None, ["x", "y"])


@pytest.mark.parametrize(
    ("text", "argument"),
    [
        ("id,label\ns1,x\ns2,y\ns3,x\n", None),
        ("x\ny\nx\n", "{}"),
        ("id,sex,stage\ns1,f,x\ns2,m,y\ns3,f,x\n", "{}:stage"),
    ],
)
def test_label_file_in_the_folder_is_no_view(write, tmp_path, text, argument):
    write("t.csv", TABLE)
    path = write("truth.csv", text)
    inputs = read_inputs([tmp_path], labels=argument and argument.format(path))
    assert (list(inputs.tables), list(inputs.labels)) == (["t"], ["x", "y", "x"])


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("x\nx\n", "", "2 labels for 3 samples"),
        ("id,label\n", "", "no labels"),
        ("id,label\nq1,x\nq2,y\n", "", "none of the samples"),
        ("id,label\ns1,x\ns1,y\n", "", "'s1' more than once"),
        ("id,sex,stage\ns1,f,x\n", "", "sex, stage"),
        ("id,sex,stage\ns1,f,x\n", ":grade", "no column or key 'grade'"),
    ],
)
def test_refusals(write, text, column, message):
    with pytest.raises(ValueError, match=message):
        read_inputs([write("t.csv", TABLE)], labels=f"{write('l.csv', text)}{column}")


def test_one_class_in_several_spellings(write):
    path = write("l.csv", "id,kind\ns1,T cell\ns2,t\N{NO-BREAK SPACE}cell\ns3,T cell\n")
    assert list(read_inputs([write("t.csv", TABLE)], labels=str(path)).labels) == ["T cell"] * 3


def test_an_id_pattern_for_the_label_file_alone(write):
    path = write("l.csv", "id,kind\ns3-T,x\ns1-T,y\ns2-T,x\n")
    options = ReadOptions(per_file={"l.csv": ReadOptions(id_pattern="(.*)-T")})
    labels = read_inputs([write("t.csv", TABLE)], labels=str(path), options=options).labels
    assert labels.to_dict() == {"s1": "y", "s2": "x", "s3": "x"}
