from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from mvjax.io import ReadOptions, read_inputs
from mvjax.ops.graphs import undirected

PAIRS = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
FEATURES = "0.5,1\n1.5,2\n2.5,3\n3.5,4\n"


def lines(pattern):
    return "".join(pattern.format(*pair) + "\n" for pair in PAIRS)


@pytest.mark.parametrize(
    "text",
    [
        lines("{} {}"),
        lines("{}\t{}"),
        lines("{} {} {{}}"),
        lines("{},{},{{'color': 'red, dark', 'weight': np.float64(1.0)}}"),
        lines("{} {} 1200000001"),
        lines("{},{},1,2024-03-10"),
        '"from" "to"\n' + lines('"7" "{}" "{}"'),
        "My network,,\n,,\n" + lines("{},{},1.0"),
        "from,to\na,b\nb,c\nfrom,to\nc,d\nd,a\n",
        "0,1\n" + lines("{},{}"),
        ",0,1\n" + lines("7,{},{}"),
        "protein1 protein2 fusion combined_score\n" + lines("{} {} 0 1"),
        "person,friend,time\n" + lines("{},{},20"),
        lines("{},{},1"),
        lines("{};{};1,0"),
        "source,target\n" + lines("{},{}"),
        "Weight,To,From\n" + lines("1.0,{1},{0}"),
        "person,friend,strength\n" + lines("{},{},1"),
        "# Directed graph\n# FromNodeId\tToNodeId\n" + lines("{}\t{}"),
        "% two words\n" + lines("{}  {} "),
        "My network\n" + lines("{},{}"),
        "My network\nsource,target,weight\n" + lines("{},{},1"),
    ],
)
def test_forms_give_the_same_graph(write, edges_of, text):
    graphs = read_inputs([], [write("g.txt", text)]).graphs
    assert {name: edges_of(graph) for name, graph in graphs.items()} == {"g": dict.fromkeys(PAIRS, 1)}


@pytest.mark.parametrize("pattern", ["{l},{a},{b}", "{a},{b},{l}", "{l},{a},{b},1", "{a},{b},{l},1.0", "{a},{b},1,{l}"])
@pytest.mark.parametrize("nodes", ["abcd", "1234"])
def test_layer_column(write, edges_of, pattern, nodes):
    a, b, c, d = nodes
    edges = [("work", a, b), ("work", b, c), ("play", c, d), ("play", d, a)]
    text = "\n".join(pattern.format(l=layer, a=source, b=target) for layer, source, target in edges)
    graphs = read_inputs([], [write("g.csv", text)]).graphs
    assert edges_of(graphs["work"]) == {(a, b): 1, (b, c): 1}
    assert edges_of(graphs["play"]) == {(c, d): 1, (d, a): 1}


def test_repeated_edges_keep_the_largest_weight(write, edges_of):
    graph = read_inputs([], [write("g.txt", "a b 0.5\na b 2.5\na b 1\nb c 0\n")]).graphs["g"]
    assert (edges_of(graph), list(graph.ids)) == ({("a", "b"): 2.5}, ["a", "b", "c"])


def test_three_integer_columns_need_the_option(write, edges_of):
    path = write("g.txt", "1 2 3\n1 3 4\n2 2 4\n")
    with pytest.raises(ValueError, match="--edge-columns"):
        read_inputs([], [path])
    graphs = read_inputs([], [path], options=ReadOptions(edge_columns="layer,source,target")).graphs
    assert edges_of(graphs["layer2"]) == {("2", "4"): 1}
    graphs = read_inputs([], [path], options=ReadOptions(edge_columns="source,skip,target")).graphs
    assert edges_of(graphs["g"]) == {("1", "3"): 1, ("1", "4"): 1, ("2", "4"): 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b 2\nb c -1\nb c 3\n", r"g.txt: the edge from b to c has the weight -1"),
        ("a b 2.5\nb c inf\n", "from b to c"),
        ("source,target,weight\na,b,heavy\n", "edge 1 has the text 'heavy'"),
        ("a,b\nb,\nb,c\n", "edge 2 has no target"),
        ("person,friend\n" + lines("{},{}"), "--header or --no-header"),
        ("source,target,kind\n" + lines("{},{},x") + lines("{},{},y"), "'kind' may name layers"),
        ("12 12\n" + "".join(f"{i} {(i + 1) % 12}\n" for i in range(12)), "--header or --no-header"),
        ("".join(f"a b{i} {20 * i}\n" for i in range(12)), "--edge-columns"),
        ("source,target\n" + lines("{},{}") + "Total,4\n", "'Total' is no edge"),
        ("1 2\n2 3\n#Edges 2\n3 4\n", "'#Edges' is no edge"),
        ("0.5,1,0,0,1,0\n" * 3, "3 x 6, not n x n"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_inputs([], [write("g.txt", text)])


@pytest.mark.parametrize(("text", "first_node"), [("0 1\n1 3\n", None), ("1 2\n2 4\n", None), ("1 2\n2 4\n", 1)])
def test_numbers_are_rows_of_features_without_ids(write, text, first_node):
    options = ReadOptions(first_node=first_node)
    inputs = read_inputs([write("x.csv", FEATURES)], [write("g.txt", text)], options=options)
    assert np.argwhere(inputs.graphs["g"].adjacency.toarray()).tolist() == [[0, 1], [1, 3]]
    assert inputs.graphs["g"].adjacency.shape == (4, 4)
    assert inputs.graphs["g"].ids is inputs.tables["x"].ids


@pytest.mark.parametrize(
    ("text", "message"),
    [("1 2\n2 3\n", "--first-node"), ("0 1000000000000\n", "node 1000000000000"), (lines("{} {}"), "has no ids")],
)
def test_nodes_that_are_no_rows(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_inputs([write("x.csv", FEATURES)], [write("g.txt", text)])


def test_huge_numbers_are_fine_as_ids(write):
    assert list(read_inputs([], [write("g.txt", "1000000000000 7\n7 007\n")]).graphs["g"].ids) == [
        "7",
        "007",
        "1000000000000",
    ]


@pytest.mark.parametrize("nodes", ["abc", "abcdefg"])
def test_adjacency_matrix_as_text(tmp_path, edges_of, nodes):
    matrix = pd.DataFrame(np.eye(len(nodes), k=1, dtype=int), list(nodes), list(nodes))
    matrix.iloc[:, ::-1].to_csv(tmp_path / "g.csv")
    assert set(edges_of(read_inputs([], [tmp_path / "g.csv"]).graphs["g"])) == set(pairwise(nodes))


@pytest.mark.parametrize("name", ["g.csv", "g.parquet"])
def test_edges_saved_by_pandas(tmp_path, edges_of, name):
    frame = pd.DataFrame(PAIRS, columns=["source", "target"])
    getattr(frame, f"to_{name[2:]}")(tmp_path / name)
    assert set(edges_of(read_inputs([], [tmp_path / name]).graphs["g"])) == set(PAIRS)


def test_text_attributes_are_categories(write):
    rows = "".join(f"n{i},Person {i},{20 + i},{'xy'[i % 2]}\n" for i in range(12))
    table = read_inputs([write("x.csv", "id,name,age,team\n" + rows)], [write("g.txt", "n0 n1\n")]).tables["x"]
    assert (list(table.columns), table.indicators.tolist()) == (["age", "team=x", "team=y"], [False, True, True])
    assert table.values[:2].tolist() == [[20, 1, 0], [21, 0, 1]]


MPX = """-- a comment
#TYPE
multiplex
#LAYERS
work,UNDIRECTED
empty,DIRECTED
#ACTOR ATTRIBUTES
role,STRING
age,NUMERIC
#EDGE ATTRIBUTES
work,weight,NUMERIC
#ACTORS
007,boss,50
b,clerk,30
alone,clerk,NA
#EDGES
007,b,work,2.5
b,c,play
"""


def test_mpx(write, edges_of):
    inputs = read_inputs([], [write("firm.mpx", MPX)])
    assert {name: edges_of(graph) for name, graph in inputs.graphs.items()} == {
        "work": {("007", "b"): 2.5},
        "empty": {},
        "play": {("b", "c"): 1},
    }
    assert list(inputs.graphs["work"].ids) == ["007", "b", "alone", "c"]
    np.testing.assert_array_equal(inputs.tables["firm"].values, [[50, 1, 0], [30, 0, 1], [np.nan, 0, 1]])


def test_published_multiplex_files(sample_file):
    aucs = read_inputs([], [sample_file("multiplex/aucs.mpx")])
    assert [len(graph.ids) for graph in aucs.graphs.values()] == [61] * 5
    nodes, edges = (sample_file(f"multiplex/Lazega-Law-Firm_{end}") for end in ("nodes.txt", "multiplex.edges"))
    lazega = read_inputs([nodes], [edges], f"{nodes}:nodeOffice")
    assert lazega.tables["Lazega-Law-Firm_nodes"].values.shape == (71, 6)
    assert (list(lazega.graphs), lazega.labels["3"]) == (["layer1", "layer2", "layer3"], 2)
    listed = np.unique(np.loadtxt(edges), axis=0)
    assert sum(graph.adjacency.nnz for graph in lazega.graphs.values()) == len(listed)


@pytest.mark.parametrize("header", [None, True])
def test_nodes_named_like_a_header_keep_their_edge(write, header):
    path = write("g.csv", "node1,node2\nnode3,node4\nnode4,node2\n")
    assert read_inputs([], [path], options=ReadOptions(header=header)).graphs["g"].adjacency.nnz == 3


def test_runs_of_integers_after_names_may_be_layers(write):
    with pytest.raises(ValueError, match="--edge-columns"):
        read_inputs([], [write("g.txt", lines("{} {} 1") * 2 + lines("{} {} 2"))])


def test_repeated_contacts_add_up_in_either_listing(write):
    once, both = "a b\na b\nb c\n", "a b 1\nb a 1\na b 1\nb c 1\nb a 1\nc b 1\n"
    for text in (once, both):
        edges = undirected(read_inputs([], [write("g.txt", text)]).graphs["g"].adjacency)
        np.testing.assert_allclose(edges.toarray() * 1.5, [[0, 2, 0], [2, 0, 1], [0, 1, 0]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("% sym posweighted\n% 2 3 3\n1 2\t4\t10\n2 3\t5\t20\n", {("1", "2"): 4, ("2", "3"): 5}),
        ("% bip unweighted\n1 1\n2 1\n", {("left1", "right1"): 1, ("left2", "right1"): 1}),
        ("1 2 1082040961\n1 2 1082155839\n2 3 1082414391\n", {("1", "2"): 2, ("2", "3"): 1}),
        ("0\t1\t{'weight': 3}\n1\t2\t{}\n", {("0", "1"): 3, ("1", "2"): 1}),
        ("protein1 protein2 combined_score\nx y 150\ny z 999\n", {("x", "y"): 150, ("y", "z"): 999}),
        ("#Nodes\t3\n#Edges\t2\n0\t1\n1\t2\n", {("0", "1"): 1, ("1", "2"): 1}),
        ("1.0e+00 2.0e+00\n2.0e+00 3.0e+00\n", {("1", "2"): 1, ("2", "3"): 1}),
        ("1.1 1.10\n1.10 2.5\n", {("1.1", "1.10"): 1, ("1.10", "2.5"): 1}),
        ("1 2\n" * 3000 + "1 002\n", {("1", "2"): 3000, ("1", "002"): 1}),
        ("1 2\n" * 3000 + "1 x\n", {("1", "2"): 3000, ("1", "x"): 1}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_published_forms(write, edges_of, text, expected):
    assert edges_of(read_inputs([], [write("g.txt", text)]).graphs["g"]) == expected


def test_a_layer_in_another_case_is_the_same_layer(write):
    inputs = read_inputs([], [write("g.csv", "source,target,layer\na,b,EMAIL\nb,c,email\nc,d,email\na,d,phone\n")])
    assert {name: graph.adjacency.nnz for name, graph in inputs.graphs.items()} == {"email": 3, "phone": 1}
    assert any("'EMAIL' is read as 'email'" in note for note in inputs.notes)
