import os
from pathlib import Path

import pytest


@pytest.fixture
def write(tmp_path):
    """Write text, exactly as given, to a file in the test's folder."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def edges_of():
    """A layer as {(source id, target id): weight}, with positions where it has no ids."""

    def edges_of(graph):
        edges = graph.adjacency.tocoo()
        ids = range(edges.shape[0]) if graph.ids is None else graph.ids
        return {(ids[i], ids[j]): weight for i, j, weight in zip(edges.row, edges.col, edges.data, strict=True)}

    return edges_of


@pytest.fixture
def sample_file():
    def sample_file(name):
        path = Path(os.environ.get("MVJAX_DATA", ""), name)
        if "MVJAX_DATA" not in os.environ or not path.exists():
            pytest.skip(f"needs {name} in the folder that MVJAX_DATA names")
        return path

    return sample_file
