import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from mvjax.io import Metadata, read_inputs

TABLE = "id,a,b\ns1,1.5,2\ns2,3,4\ns3,5,6\n"
WITHOUT_IDS = "1.5,2\n3.5,4\n5.5,6\n"
CLINICAL = "id,age,stage,site\ns3,61.5,II,01\ns1,,I,02\ns2,47,NA,01\ns9,50,I,01\n"


@pytest.fixture
def read(write):
    def read(table=TABLE, labels=None, **metadata):
        return read_inputs([write("t.csv", table)], labels=labels, metadata=Metadata(**metadata))

    return read


@pytest.mark.parametrize(
    "text", [CLINICAL, CLINICAL.replace(",", ";").replace(".", ","), CLINICAL.replace("id", "who")]
)
def test_text_numbers_and_gaps_by_id(read, write, text):
    inputs = read(annotations=write("c.csv", text))
    expected = {"age": [np.nan, 47, 61.5], "stage": ["I", np.nan, "II"], "site": ["02", "01", "01"]}
    pd.testing.assert_frame_equal(inputs.annotations, pd.DataFrame(expected, ["s1", "s2", "s3"]))
    assert (inputs.notes, inputs.labels, inputs.batch, inputs.coordinates) == ([], None, None, None)


def test_units_and_the_gaps_of_clinical_tables_leave_numbers_numbers(read, write):
    inputs = read(annotations=write("c.csv", "id,age,days\n,years,d\ns1,30,--\ns2,[Not Available],5\ns3,40,6\n"))
    assert_array_equal(inputs.annotations, [[30, np.nan], [np.nan, 5], [40, 6]])


def test_booleans_stay_booleans(read, write):
    inputs = read(annotations=write("c.csv", "id,dead\ns1,TRUE\ns2,NA\ns3,false\n"))
    assert inputs.annotations["dead"].tolist() == [True, pd.NA, False]
    assert inputs.annotations["dead"].dtype == "boolean"


def test_ids_further_right(read, write):
    inputs = read(annotations=write("c.csv", "patient,biopsy\np1,s2\np1,s1\np2,s3\n"))
    assert inputs.annotations["patient"].to_dict() == {"s1": "p1", "s2": "p1", "s3": "p2"}


def test_by_position_without_ids(read, write):
    inputs = read(WITHOUT_IDS, annotations=write("c.csv", "days,dead\n310,1\n25,0\n77,1\n"))
    assert inputs.annotations.to_dict("list") == {"days": [310, 25, 77], "dead": [1, 0, 1]}


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("id,age\ns1,30\ns3,40\n", "lacks 1 of the 3 samples, such as 's2'"),
        ("sex,stage\nf,I\nf,II\nm,I\n", "by position"),
        ("id,age\ns1,30\ns2,>89\ns3,40\n", "'age' holds '>89' among numbers"),
        ('id,days\ns1,30\ns2,"1,520"\ns3,"2,750"\n', "'days' holds '1,520' among numbers"),
    ],
)
def test_notes(read, write, text, note):
    (found,) = read(annotations=write("c.csv", text)).notes
    assert note in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,age\nq1,30\nq2,40\nq3,50\n", "none of the samples.*'q1'"),
        ("id,age,sex\ns1,30,f\ns1,40,m\n", "'s1' more than once"),
        ("sex,stage\nf,I\nf,II\nm,I\nm,II\nm,I\n", "rows for 3 samples"),
        ("id,age\n", "holds no"),
        ("id,age,sex\n", "holds no"),
    ],
)
def test_refusals(read, write, text, message):
    with pytest.raises(ValueError, match=f"c.csv.*{message}"):
        read(annotations=write("c.csv", text))


def test_the_true_classes_are_no_annotation(read, write):
    path = write("c.csv", CLINICAL)
    assert list(read(labels=f"{path}:stage", annotations=path).annotations) == ["age", "site"]


def test_a_batch_column_leaves_every_table(write):
    one = write("one.csv", "id,a,run\ns1,1.5,7\ns2,3,8\n")
    turned = write("two.csv", "gene,s2,s3\nrun,8,7\ng,1,2\n")
    inputs = read_inputs([one, turned], metadata=Metadata(batch=["run"]))
    assert [list(table.columns) for table in inputs.tables.values()] == [["a"], ["g"]]
    assert inputs.batch["run"].to_dict() == {"s1": "7", "s2": "8", "s3": "7"}


def test_several_factors_from_files(read, write):
    clinical, lanes = write("c.csv", CLINICAL), write("lane.txt", "1\n2\n1\n")
    inputs = read(batch=[f"{clinical}:site", str(lanes)])
    assert inputs.batch.to_dict("list") == {"site": ["02", "01", "01"], "lane": ["1", "2", "1"]}


def test_a_batch_among_named_arrays(tmp_path):
    np.savez(tmp_path / "d.npz", X=np.eye(4, 3), run=[5, 5, 6, 6])
    inputs = read_inputs([tmp_path / "d.npz"], metadata=Metadata(batch=["run"]))
    assert (inputs.batch["run"].tolist(), inputs.notes) == (["5", "5", "6", "6"], [])


def test_survival_leaves_the_features(read):
    inputs = read("id,a,days,dead\ns1,1.5,30,yes\ns2,3,40,no\n", survival=["days", "dead"])
    assert list(inputs.tables["t"].columns) == ["a"]
    assert inputs.annotations.to_dict("list") == {"days": [30, 40], "dead": ["yes", "no"]}


def test_sample_sheets_in_a_folder_are_no_views(write, tmp_path):
    write("t.csv", TABLE)
    runs = write("runs.csv", "id,run\ns1,a\ns2,b\ns3,a\n")
    metadata = Metadata(
        annotations=write("c.csv", "id,age,days,dead\ns1,30,1,0\n"),
        batch=[f"{runs}:run"],
        coordinates=write("xyz.csv", "id,x,y,z\ns1,1,2,3\n"),
    )
    assert list(read_inputs([tmp_path], metadata=metadata).tables) == ["t"]


@pytest.mark.parametrize(
    "text",
    [
        "id,u,v\ns3,50,60\ns1,10,20\ns2,30,40\n",
        "s3,50,60\ns1,10,20\ns2,30,40\n",
        "id,section,Y,X\ns3,1,60,50\ns1,1,20,10\ns2,2,40,30\n",
        "x,y\n10,20\n30,40\n50,60\n",
        "10.0 20.0\n30.0 40.0\n50.0 60.0\n",
        "s9,0,0,0,1,2\ns3,1,0,2,60,50\ns1,1,1,1,20,10\ns2,1,1,3,40,30\n",
        "barcode,in_tissue,array_row,array_col,pxl_row_in_fullres,pxl_col_in_fullres\n"
        "s3,1,0,2,60,50\ns1,1,1,1,20,10\ns2,1,1,3,40,30\n",
    ],
)
def test_coordinates(read, write, text):
    coordinates = read(coordinates=write("xy.csv", text)).coordinates
    assert list(coordinates.index) == ["s1", "s2", "s3"]
    assert_array_equal(coordinates, [[10, 20], [30, 40], [50, 60]])


def test_coordinates_in_a_table_leave_its_features(read, tmp_path):
    inputs = read("id,x,y,a\ns1,1,1,0.5\ns2,2,1,0.7\ns3,1,2,0.9\n", coordinates=tmp_path / "t.csv")
    assert (list(inputs.tables["t"].columns), inputs.labels) == (["a"], None)
    assert_array_equal(inputs.coordinates, [[1, 1], [2, 1], [1, 2]])


def test_three_whole_coordinates_without_ids(read, write):
    inputs = read(WITHOUT_IDS, coordinates=write("xyz.csv", "10,20,1\n30,40,1\n50,60,2\n"))
    assert_array_equal(inputs.coordinates, [[10, 20, 1], [30, 40, 1], [50, 60, 2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a,b,c,d\ns1,1,2,3,4\n", "2 or 3 columns.*a, b, c, d"),
        ("id,x,y\ns1,1,2\ns2,3 mm,4\n", "'x' holds the text '3 mm' at sample 's2'"),
        ("id,x,y\ns1,1,2\ns1,3,4\n", "'s1' more than once"),
    ],
)
def test_refused_coordinates(read, write, text, message):
    with pytest.raises(ValueError, match=message):
        read(coordinates=write("xy.csv", text))
