"""Tables on disk give the labels that they give in memory, in a few passes."""

import io
import json
import socket
import subprocess
import sys
from collections import Counter

import anndata
import dask.array
import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

from mvjax import VMCCD, data, stored
from mvjax.cli import app
from mvjax.datasets import planted_counts
from mvjax.io import ReadOptions, on_disk, read_inputs
from mvjax.metrics import score
from mvjax.prepare import projection
from mvjax.prepare.scaling import fit_scaler

N = 600
PLANTED = planted_counts(N, 3, n_genes=400, density=0.2, n_dense=12, noise=1.0, sizes=[0.5, 0.3, 0.2])
CELLS = pd.Index([f"c{i}" for i in range(N)])
COUNTS, DENSE = PLANTED.views["counts"], PLANTED.views["dense"].copy()
DENSE[5], DENSE[9, 2] = np.nan, np.nan


def cells(values, prefix, names=CELLS):
    features = pd.DataFrame(index=[f"{prefix}{i}" for i in range(values.shape[1])])
    return anndata.AnnData(
        sp.csr_matrix(values) if sp.issparse(values) else values, pd.DataFrame(index=names), features
    )


@pytest.fixture(autouse=True)
def everything_is_large(monkeypatch, tmp_path):
    monkeypatch.setattr(on_disk, "LARGE_BYTES", 0)
    monkeypatch.setattr(stored, "VALUES_PER_PIECE", 2000)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def reads(monkeypatch):
    """How often each piece of each file is read."""
    counts, check = Counter(), on_disk.checked

    def counted(piece, path):
        counts[path.name, (piece.data if sp.issparse(piece) else piece).tobytes()] += 1
        return check(piece, path)

    monkeypatch.setattr(on_disk, "checked", counted)
    return counts


@pytest.fixture(scope="module")
def in_memory():
    model = VMCCD(3, random_state=0, epochs=1, fallback=False).fit([COUNTS, DENSE])
    assert score(PLANTED.labels, model.labels_)["ari"] > 0.95
    return model


def backed():
    cells(COUNTS, "g").write_h5ad("g.h5ad", compression="gzip")
    cells(DENSE, "p").write_h5ad("p.h5ad")
    return [anndata.read_h5ad(name, backed="r") for name in ("g.h5ad", "p.h5ad")]


def backed_in_another_order():
    order = np.random.default_rng(0).permutation(N)
    mudata.MuData({"g": cells(COUNTS, "g"), "p": cells(DENSE[order], "p", CELLS[order])}).write("m.h5mu")
    return mudata.read_h5mu("m.h5mu", backed=True)


def lazy():
    return [
        dask.array.from_array(sp.csr_matrix(COUNTS), (170, -1), asarray=False),
        dask.array.from_array(DENSE, (250, 5)),
    ]


def zarr_and_parquet():
    cells(COUNTS, "g").write_zarr("g.zarr")
    pd.DataFrame(DENSE, CELLS).add_prefix("p").to_parquet("p.parquet", row_group_size=400)
    return read_inputs(["g.zarr", "p.parquet"]).tables


def two_files_and_npy():
    for name, rows in (("a", slice(250)), ("b", slice(250, N))):
        cells(COUNTS[rows], "g", CELLS[rows]).write_h5ad(f"{name}.h5ad")
    np.save("p.npy", DENSE)
    return read_inputs(["a.h5ad", "b.h5ad"], options=ReadOptions(stack=True)).tables | read_inputs(["p.npy"]).tables


@pytest.mark.parametrize("opened", [backed, backed_in_another_order, lazy, zarr_and_parquet, two_files_and_npy])
def test_fit_and_predict_equal_those_in_memory(opened, in_memory, reads):
    views = opened()
    model = VMCCD(3, random_state=0, epochs=1, fallback=False).fit(views)
    assert len(reads) > 5
    assert_array_equal(model.labels_, in_memory.labels_)
    assert_allclose(model.confidence_, in_memory.confidence_, atol=1e-3)
    assert_array_equal(model.predict(views), in_memory.labels_)


def test_the_command_makes_three_passes_and_finds_the_same_markers(monkeypatch, reads):
    # So that most rows are not among those that the fit draws and keeps.
    for name in ("survey.PILOT_ROWS", "screening.PILOT_ROWS", "stage._JUDGED_ROWS"):
        monkeypatch.setattr(f"mvjax.prepare.{name}", 300)
    for name in ("survey", "reduction"):
        monkeypatch.setattr(f"mvjax.prepare.{name}.fitted_rows", lambda *_: 300)
    monkeypatch.setattr(data.Samples, "drawn", lambda self, limit: data.drawn(np.ones(N, bool), min(limit, 300)))
    monkeypatch.setattr("mvjax.report.markers._SAMPLED_ROWS", 300)
    # Pieces of 25 rows, with no short last one that the kept rows might cover.
    monkeypatch.setattr(stored, "VALUES_PER_PIECE", 25 * COUNTS.nnz // N + 1)
    cells(COUNTS, "g").write_h5ad("g.h5ad")
    for out, least_bytes in (("disk", 0), ("memory", 1 << 30)):
        monkeypatch.setattr(on_disk, "LARGE_BYTES", least_bytes)
        assert CliRunner().invoke(app, f"cluster g.h5ad -k 3 --no-cache --out {out}").exit_code == 0
    assert set(reads.values()) == {3}
    for name in ("clusters.csv", "markers.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(f"disk/{name}"), pd.read_csv(f"memory/{name}"), atol=1e-4)


def test_faults_on_disk_are_found_before_training():
    np.save("p.npy", np.where(np.arange(N)[:, None] == 417, np.inf, DENSE))
    with pytest.raises(ValueError, match="infinite value for sample 417 in column 0"):
        VMCCD(3).fit(read_inputs(["p.npy"]).tables)
    cells(COUNTS, "g").write_h5ad("g.h5ad")
    opened = anndata.read_h5ad("g.h5ad", backed="r+")
    opened.file["X/indices"][-1] = 10**6
    with pytest.raises(ValueError, match=r"g\.h5ad is damaged"):
        VMCCD(3).fit(opened)


def test_one_bar_runs_through_all_stages(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    VMCCD(3, random_state=0, epochs=1, fallback=False, verbose=True).fit(backed())
    frames = [frame.split("%")[0].split() for frame in sys.stderr.getvalue().split("\r") if "%" in frame]
    stages, percents = zip(*frames, strict=True)
    assert list(dict.fromkeys(stages)) == ["Reading", "Preparing", "Training", "Embedding", "Clustering"]
    assert list(map(int, percents)) == sorted(map(int, percents))


@pytest.mark.parametrize("kind", ["counts", "logged", "positive", "scaled"])
@pytest.mark.parametrize("is_sparse", [True, False])
def test_the_device_and_the_tiles_project_as_the_scaler_does(monkeypatch, kind, is_sparse):
    monkeypatch.setattr(projection, "_VALUES_PER_TILE", 128 * 150)
    values = COUNTS.toarray()
    values[3], values[7, 5] = 0, np.nan
    values = sp.csr_array(values) if is_sparse else values
    scaler = fit_scaler(np.random.default_rng(0), values, kind)
    axes = np.random.default_rng(1).standard_normal((400, 4), np.float32)
    for on_device in (True, False):
        assert_allclose(projection.project(values, scaler, axes, on_device), scaler(values) @ axes, atol=1e-3)


SHARED = """
import json, sys, jax
jax.distributed.initialize(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), coordinator_bind_address=sys.argv[1])
import anndata, mvjax
from mvjax import stored
from mvjax.cli import app
from mvjax.io import on_disk
on_disk.LARGE_BYTES, stored.VALUES_PER_PIECE, check, rows = 0, 500, on_disk.checked, []
on_disk.checked = lambda piece, path: rows.append(piece.shape[0] * (path.name == "g.h5ad")) or check(piece, path)
views = [anndata.read_h5ad(name, backed="r") for name in ("g.h5ad", "p.h5ad")]
model = mvjax.VMCCD(3, random_state=0, epochs=1, fallback=False).fit(views)
found = {"labels": model.labels_.tolist(), "embedded": len(model.embedding_), "read": sum(rows)}
app(["cluster", "g.h5ad", "-k", "3", "--no-cache", "--out", "shared"], standalone_mode=False)
print(json.dumps(found))
"""


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 4])
def test_each_process_reads_and_embeds_its_share(in_memory, count, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # Each process would need a GPU of its own.
    backed()
    with socket.create_server(("127.0.0.1", 0)) as free:
        launch = [sys.executable, "-c", SHARED, f"127.0.0.1:{free.getsockname()[1]}", str(count)]
    processes = [subprocess.Popen([*launch, str(rank)], stdout=subprocess.PIPE, text=True) for rank in range(count)]
    try:
        results = [json.loads(process.communicate(timeout=400)[0].splitlines()[-1]) for process in processes]
    finally:
        for process in processes:
            process.kill()
    for found in results:
        assert_array_equal(found["labels"], in_memory.labels_)
        assert found["embedded"] == N // count
        assert found["read"] < 1.1 * N / count
    assert CliRunner().invoke(app, "cluster g.h5ad -k 3 --no-cache --out alone").exit_code == 0
    assert_allclose(np.load("shared/embedding.npy"), np.load("alone/embedding.npy"), atol=1e-4)
    for name in ("clusters.csv", "markers.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(f"shared/{name}"), pd.read_csv(f"alone/{name}"), atol=1e-4)
