import gzip
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from mvjax import LGMGC
from mvjax.data import Table
from mvjax.io import as_graphs, read_inputs
from mvjax.io.positions import nodes_as_rows

nx = pytest.importorskip("networkx")
igraph = pytest.importorskip("igraph")

WRITERS = {"gml": nx.write_gml, "graphml": nx.write_graphml, "gexf": nx.write_gexf, "net": nx.write_pajek}
EDGES = {("a b", "é"): 2.5, ("é", "c"): 1}
GML = """graph [ directed 1
node [ id 7 label "x&#38;y" value 1 age 30 ]
node [ id 5 label "z" value 0 age 40 ]
node [ id 6 label "alone" value 0 age 50 ]
edge [ source 7 target 5 ] edge [ source 7 target 5 ] edge [ source 5 target 7 ] ]
"""


def rows_linked(graph, n_rows):
    layer = nodes_as_rows({"x": Table(np.ones((n_rows, 2)))}, as_graphs(graph))["graph0"].adjacency
    assert layer.shape == (n_rows, n_rows)
    return np.argwhere(layer.toarray()).tolist()


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", WRITERS)
def test_graph_files_with_node_attributes(tmp_path, write, edges_of, suffix, compressed):
    graph = nx.DiGraph([("a b", "é", {"weight": 2.5}), ("é", "c")])
    nx.set_node_attributes(graph, {"a b": "x", "é": "y", "c": "x"}, "team")
    WRITERS[suffix](graph, path := tmp_path / f"g.{suffix}")
    path = write(f"g.{suffix}.GZ", gzip.compress(path.read_bytes())) if compressed else path
    inputs = read_inputs([path])
    assert edges_of(inputs.graphs["g"]) == EDGES
    table = inputs.tables["attributes"]
    assert (list(table.ids), list(table.columns)) == (["a b", "é", "c"], ["team=x", "team=y"])
    assert table.values.tolist() == [[1, 0], [0, 1], [1, 0]]


def test_gml_attribute_as_labels_and_repeated_edges(write, edges_of):
    path = write("g.gml", GML)
    inputs = read_inputs([], [path], f"{path}:value")
    assert edges_of(inputs.graphs["g"]) == {("x&y", "z"): 2, ("z", "x&y"): 1}
    assert inputs.labels.to_dict() == {"x&y": 1, "z": 0, "alone": 0}
    assert list(inputs.tables["attributes"].columns) == ["age"]


def test_nodes_are_named_by_the_attribute_that_the_features_share(write, edges_of):
    inputs = read_inputs([write("x.csv", "id,size\n5,0.5\n6,1.5\n7,2.5\n")], [write("g.gml", GML)])
    assert (edges_of(inputs.graphs["g"]), inputs.n_samples) == ({("7", "5"): 2, ("5", "7"): 1}, 3)


def test_numbered_nodes_of_a_file_are_in_the_order_of_rows(tmp_path):
    graph = nx.DiGraph([(2, 0), (0, 1)])
    nx.set_node_attributes(graph, {0: 0.5, 1: 1.5, 2: 2.5}, "age")
    nx.write_graphml(graph, tmp_path / "g.graphml")
    inputs = read_inputs([], [tmp_path / "g.graphml"])
    assert inputs.tables["attributes"].values.ravel().tolist() == [0.5, 1.5, 2.5]
    assert np.argwhere(inputs.graphs["g"].adjacency.toarray()).tolist() == [[0, 1], [2, 0]]


def test_pajek_lists_after_a_blank_line(write, edges_of):
    path = write("g.net", "*Vertices 4\r\n\r\n*Arcs\r\n\r\n*Edgeslist\r\n1 2 3")
    graph = read_inputs([], [path]).graphs["g"]
    assert (edges_of(graph), len(graph.ids)) == ({("1", "2"): 1, ("1", "3"): 1}, 4)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        *((f"g.{suffix}", GML[:60], f"g.{suffix} is damaged") for suffix in WRITERS),
        ("g.net", "*Vertices 2000000000\n*Edges\n1 2\n", "declares"),
        ("g.net", '*Vertices 2\n*Arcs :1 "likes"\n1 2\n', "several relations"),
    ],
)
def test_refused_graph_files(write, name, text, message):
    with pytest.raises(ValueError, match=message):
        read_inputs([], [write(name, text)])


def test_mpx_digits_as_categories_and_the_order_of_attributes(write, edges_of):
    text = (
        "#ACTOR ATTRIBUTES\nroom,STRING\n#EDGE ATTRIBUTES\nsince,NUMERIC\nwork,weight,NUMERIC\n"
        "#ACTORS\na,101\nb,202\nc,101\n#EDGES\na,b,work,2.5,1999\n"
    )
    inputs = read_inputs([], [write("g.mpx", text)])
    assert edges_of(inputs.graphs["work"]) == {("a", "b"): 2.5}
    assert list(inputs.tables["g"].columns) == ["room=101", "room=202"]


def test_parquet_with_the_layer_in_its_index(tmp_path, edges_of):
    frame = pd.DataFrame({"layer": ["work", "play"], "source": [1, 2], "target": [2, 3]})
    frame.set_index("layer").to_parquet(tmp_path / "g.parquet")
    graphs = read_inputs([], [tmp_path / "g.parquet"]).graphs
    assert {k: edges_of(graph) for k, graph in graphs.items()} == {"work": {("1", "2"): 1}, "play": {("2", "3"): 1}}


def test_array_of_two_rows_lists_edges(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(10.0).reshape(5, 2))
    np.save(tmp_path / "g.npy", np.array([[0, 1, 2], [1, 2, 0]]))
    adjacency = read_inputs([tmp_path / "x.npy"], [tmp_path / "g.npy"]).graphs["g"].adjacency
    assert (adjacency.shape, np.argwhere(adjacency.toarray()).tolist()) == ((5, 5), [[0, 1], [1, 2], [2, 0]])


ENDS = np.array([[3, 0, 1], [0, 1, 2]])
OBJECTS = {
    "NetworkX": nx.DiGraph(ENDS.T.tolist()),
    "NetworkX with text": nx.DiGraph(ENDS.T.astype(str).tolist()),
    "igraph": igraph.Graph(5, ENDS.T.tolist(), directed=True),
    "edge_index": ENDS,
    "pairs": ENDS.T,
    "PyG": SimpleNamespace(edge_index=ENDS, edge_weight=None, num_nodes=5),
    "frame": pd.DataFrame({"to": ENDS[1], "from": ENDS[0]}),
    "frame without names": pd.DataFrame(ENDS.T),
}


@pytest.mark.parametrize("form", OBJECTS)
def test_node_i_is_row_i(form):
    assert rows_linked(OBJECTS[form], 5) == [[0, 1], [1, 2], [3, 0]]


def test_nodes_from_one_and_named_nodes_beside_rows():
    assert rows_linked(nx.DiGraph([(3, 1), (1, 2)]), 3) == [[0, 1], [2, 0]]
    assert rows_linked(nx.DiGraph(["ca", "ab"]), 3) == [[0, 1], [1, 2]]
    with pytest.raises(ValueError, match="has no ids"):
        rows_linked(pd.DataFrame({"source": ["c", "a"], "target": ["a", "b"]}), 3)


def test_a_graph_alone_keeps_the_order_of_its_nodes():
    assert list(nodes_as_rows({}, as_graphs(OBJECTS["NetworkX"]))["graph0"].ids) == [3, 0, 1, 2]


def test_names_weights_and_layers_of_objects(edges_of):
    edges = [(*pair, weight) for pair, weight in EDGES.items()]
    frame = pd.DataFrame(edges, columns=["source", "target", "weight"]).assign(layer=["work", "play"])
    layers = as_graphs({"i": igraph.Graph.TupleList(edges, directed=True, weights=True), "f": frame})
    assert {name: edges_of(layer) for name, layer in layers.items()} == {
        "i": EDGES,
        "f.work": {("a b", "é"): 2.5},
        "f.play": {("é", "c"): 1},
    }


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    matrix = torch.sparse_coo_tensor(ENDS, torch.ones(3, requires_grad=True), (5, 5), check_invariants=True)
    for graph in (torch.tensor(ENDS), matrix, matrix.to_dense().bfloat16(), matrix.detach().to_sparse_csr()):
        assert rows_linked(graph, 5) == [[0, 1], [1, 2], [3, 0]]


def test_lgmgc_pairs_shuffled_nodes_with_their_rows():
    rng = np.random.default_rng(0)
    ordered = nx.planted_partition_graph(2, 30, 0.3, 0.02, seed=0)
    features = rng.normal(size=(60, 4)) + 2 * (np.arange(60) // 30)[:, None]
    shuffled = nx.empty_graph(rng.permutation(60).tolist())
    shuffled.add_edges_from(ordered.edges)
    model = LGMGC(n_clusters=2, epochs=2, random_state=0).fit(features, graphs=shuffled)
    assert adjusted_rand_score(np.arange(60) // 30, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(features, graphs=np.array(ordered.edges).T), model.labels_)


@pytest.mark.parametrize("suffix", WRITERS)
def test_graph_files_without_attributes(tmp_path, edges_of, suffix):
    WRITERS[suffix](nx.DiGraph(["ab", "bc"]), tmp_path / f"g.{suffix}")
    inputs = read_inputs([], [tmp_path / f"g.{suffix}"])
    assert (edges_of(inputs.graphs["g"]), inputs.tables) == ({("a", "b"): 1, ("b", "c"): 1}, {})
