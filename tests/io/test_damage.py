"""Damaged files and absurd sizes end in a ValueError, and whatever is written is read back."""

import csv
import gzip
import io
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from mvjax.io import read_inputs

fuzz = settings(max_examples=60, derandomize=True, deadline=None, database=None)

UNDER_CAPS = """
import resource, sys
from pathlib import Path
from mvjax.io import read_inputs
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (2 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        read_inputs([path])
    except ValueError as error:
        print(path.name, path.name in str(error))
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt * resource.getpagesize() < 1 << 30)
"""


def npy_declaring(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return file.getvalue() + bytes(64)


def mat_bytes(variables):
    file = io.BytesIO()
    scipy.io.savemat(file, variables)
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on memory")
def test_files_that_lie_are_refused_under_caps(write, tmp_path, monkeypatch):
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")  # The cap counts the 64 MB of addresses that each thread reserves.
    h5py = pytest.importorskip("h5py")
    huge, banner = 10**12, "%%MatrixMarket matrix {} real general\n"
    write("shape.npy", npy_declaring((10**6, 10**6)))
    write("axis.npy", npy_declaring((huge, 0)))
    write("shape.mtx", banner.format("coordinate") + f"{huge} {huge} 1\n1 1 1\n")
    write("entries.mtx", banner.format("coordinate") + f"5 5 {huge}\n1 1 1\n")
    write("dense.mtx", banner.format("array") + "1000000 1000000\n1\n")
    write("index.mtx", banner.format("coordinate") + "5 5 1\n9 9 1\n")
    with zipfile.ZipFile(tmp_path / "shape.npz", "w") as archive:
        archive.writestr("X.npy", npy_declaring((10**6, 10**6)))
    np.savez(tmp_path / "sparse.npz", format="coo", shape=[huge, huge], data=[1], row=[0], col=[0])
    np.savez(tmp_path / "index.npz", format="csr", shape=[1, 2], data=[1], indices=[10**8], indptr=[0, 1])
    np.savez(tmp_path / "pickle.npz", X=np.array([{}], dtype=object))
    np.save(tmp_path / "pickle.npy", np.array([{}], dtype=object))
    small, big = struct.pack("<2i", 3, 7), struct.pack("<2i", 30_000, 30_000)
    dense, cells = mat_bytes({"X": np.ones((3, 7))}), mat_bytes({"X": np.ones((3, 7), dtype=object)})
    write("shape.mat", dense.replace(small, big))
    write("cells.mat", cells.replace(small, big))
    write("cut.mat", dense[:-20])
    write("type.mat", dense.replace(struct.pack("<2i", 9, 168), struct.pack("<2i", 200, 168)))
    write("nested.mat", mat_bytes({"s": {"X": np.ones((3, 7), dtype=object)}}).replace(small, big))
    with h5py.File(tmp_path / "shape.h5ad", "w") as file:
        file.create_dataset("X", (10**6, 10**6), "f4", chunks=(10, 10))
    write("cut.csv.gz", gzip.compress(b"1.5,2\n" * 1000)[:-12])
    for suffix in ("mat", "npy", "npz", "mtx", "parquet", "xlsx", "h5mu", "pkl"):
        write(f"foreign.{suffix}", b"\x80\x04foreign" * 30)

    run = subprocess.run([sys.executable, "-c", UNDER_CAPS, tmp_path], capture_output=True, text=True, timeout=120)
    expected = [f"{path.name} True" for path in sorted(tmp_path.iterdir())]
    assert run.stdout.splitlines() == [*expected, "True"], run.stderr


PIECES = ["a", "b", "id", "label", "source", "target", "0", "1", "2", "1.5", "-1", "NA", "#", '"', "é", ""]
SECTIONS = ["#EDGES", "#ACTORS", "#LAYERS", "#ACTOR ATTRIBUTES", "#EDGE ATTRIBUTES", "#TYPE multilayer", "weight"]


@st.composite
def texts(draw, pieces):
    width, separator = draw(st.integers(1, 4)), draw(st.sampled_from(",,;\t "))
    cells = st.sampled_from(pieces)
    rows = st.lists(cells, min_size=width, max_size=width)
    return "\n".join(map(separator.join, draw(st.lists(rows | rows | st.lists(cells, max_size=5), max_size=7))))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@fuzz
@given(text=texts(PIECES), mpx=texts(PIECES[:10] + SECTIONS))
def test_any_text_is_read_or_refused_by_name(folder, text, mpx):
    path, network, plain = folder / "any.csv", folder / "any.mpx", folder / "plain.csv"
    path.write_text(text, encoding="utf-8")
    network.write_text(mpx, encoding="utf-8")
    plain.write_text("id,x\na,0.5\nb,1.5\n")
    for arguments in ([[path]], [[], [path]], [[plain, path]], [[plain], [], str(path)], [[], [network]]):
        try:
            read_inputs(*arguments)
        except ValueError as error:
            assert "any." in str(error) or "nothing to cluster" in str(error)


@fuzz
@given(
    ids=st.lists(st.text('ab07#%,;" é\n', min_size=1).filter(lambda s: s == s.strip()), min_size=2, max_size=5),
    width=st.integers(2, 4),
    separator=st.sampled_from(",;\t"),
)
def test_written_tables_are_read_back(folder, ids, width, separator):
    values = np.random.default_rng(width).normal(size=(len(ids), width))
    rows = [["id", *"wxyz"[:width]], *([name, *row] for name, row in zip(ids, values.tolist(), strict=True))]
    with (folder / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    table = read_inputs([folder / "t.csv"]).tables["t"]
    assert (list(table.ids), table.values.tolist()) == (ids, values.tolist())
