"""The command on planted cells, from files to the report, beside scanpy and brisc. Each run is a fresh process.

python experiments/cells_on_disk.py --case cite batches million two-million [--peers PYTHON] [--processes 2]
"""

import argparse
import socket
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from measure import print_header, print_row, run_python

N_TYPES, N_BATCHES = 10, 8
_CELLS_PER_BLOCK = 5000


class Case(NamedTuple):
    n_cells: int
    n_genes: int
    n_detected: int
    """Genes with a count, per cell."""
    n_proteins: int = 0
    has_batches: bool = False


CASES = {
    "cite": Case(100_000, 2000, 200, 50),
    "batches": Case(100_000, 2000, 200, 50, has_batches=True),
    "million": Case(1_000_000, 20_000, 500),
    "two-million": Case(2_000_000, 20_000, 500),
}


def write_cells(case: Case, path: Path) -> None:
    """An .h5ad with the columns "type" and "batch", written block by block. Any proteins are in obsm."""
    import anndata
    import h5py

    rng = np.random.default_rng(0)
    types, batch = rng.integers(N_TYPES, size=case.n_cells), rng.integers(N_BATCHES, size=case.n_cells)
    effects = np.where(rng.random((N_TYPES, 1, case.n_genes)) < 0.05, 3, 1)
    shifts = rng.lognormal(0, 0.3 * case.has_batches, (N_BATCHES, case.n_genes))
    rates = (rng.lognormal(size=case.n_genes) * effects * shifts).reshape(-1, case.n_genes)
    # A table of genes in the shares of their rates makes each read one look-up.
    genes = np.stack(
        [rate.cumsum().searchsorted(np.linspace(0, rate.sum(), 1 << 18, endpoint=False)) for rate in rates]
    )
    names = pd.Index([f"cell{i}" for i in range(case.n_cells)])
    obs = pd.DataFrame({"type": pd.Categorical(types.astype(str)), "batch": pd.Categorical(batch.astype(str))}, names)
    data = anndata.AnnData(obs=obs, var=pd.DataFrame(index=[f"gene{i}" for i in range(case.n_genes)]))
    if case.n_proteins:
        levels = rng.lognormal(2, 0.5, (N_TYPES, case.n_proteins))[types] * shifts[batch, : case.n_proteins]
        counts = rng.poisson(levels * rng.lognormal(0, 0.7, levels.shape)).astype(np.float32)
        data.obsm["protein"] = pd.DataFrame(counts, names, [f"protein{i}" for i in range(case.n_proteins)])
    data.write_h5ad(path)
    with h5py.File(path, "a") as file:
        for start in range(0, case.n_cells, _CELLS_PER_BLOCK):
            kinds = (types * N_BATCHES + batch)[start : start + _CELLS_PER_BLOCK]
            depths = (1.05 * case.n_detected * rng.lognormal(-0.045, 0.3, len(kinds))).astype(int)
            reads = genes[kinds.repeat(depths), rng.integers(genes.shape[1], size=depths.sum())]
            starts = np.append(0, depths.cumsum())
            block = sp.csr_matrix((np.ones(len(reads), np.float32), reads, starts), (len(kinds), case.n_genes))
            block.sum_duplicates()
            if start:
                anndata.io.sparse_dataset(file["X"]).append(block)
            else:
                file.pop("X", None)
                anndata.io.write_elem(file, "X", block, dataset_kwargs={"chunks": (1 << 16,)})


def run_mvjax(path: Path, case: Case, n_processes: int, out: Path) -> tuple[dict[str, float], np.ndarray]:
    """The seconds and the memory of the process that took most, and the labels."""
    command = ["-m", "mvjax", "cluster", path, "--no-cache", "--overwrite", "--out", out]
    command += ["--batch", "batch"] * case.has_batches
    if n_processes > 1:
        with socket.create_server(("127.0.0.1", 0)) as free:
            command += ["--distributed", f"--coordinator=127.0.0.1:{free.getsockname()[1]}"]
    ranks = [[f"--processes={n_processes}", f"--process-id={i}"] * (n_processes > 1) for i in range(n_processes)]
    with ThreadPoolExecutor(n_processes) as pool:
        runs = list(pool.map(lambda rank: run_python(*command, *rank)[1], ranks))
    return {key: max(run[key] for run in runs) for key in runs[0]}, pd.read_csv(out / "clusters.csv")["cluster"]


def run_peer(peer: str, python: str, path: Path, case: Case, out: Path) -> tuple[dict[str, float], np.ndarray]:
    """The second of two runs, so that numba's cache is warm."""
    script = Path(__file__).parent / "baselines" / "fastest_cells.py"
    for _ in range(2):
        run = run_python(script, peer, path, out / "peer.npy", *["batch"] * case.has_batches, python=python)[1]
    return run, np.load(out / "peer.npy")


def score(path: Path, labels: np.ndarray) -> float:
    import anndata
    from sklearn.metrics import adjusted_rand_score

    return 100 * adjusted_rand_score(anndata.read_h5ad(path, backed="r").obs["type"], labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", nargs="+", choices=CASES, default=["cite"])
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has scanpy, harmonypy and brisc")
    parser.add_argument("--processes", nargs="+", type=int, default=[1], help="on loopback")
    parser.add_argument("--folder", type=Path, help="keep the files here, for the next run")
    args = parser.parse_args()
    print_header("Case", "File, GB", "Tool", "Seconds", "Peak GB", "Clusters", "ARI")
    # Another process makes and scores the data, since a run's peak memory would start from this one's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        for name in args.case:
            case, path, out = CASES[name], (args.folder or Path(folder)) / f"{name}.h5ad", Path(folder)
            if not path.exists():
                pool.submit(write_cells, case, path).result()
            runs = {f"mvjax, {n} process(es)": run_mvjax(path, case, n, out / "out") for n in args.processes}
            runs |= {peer: run_peer(peer, args.peers, path, case, out) for peer in ("scanpy", "brisc") if args.peers}
            for tool, (run, labels) in runs.items():
                quality = len(set(labels)), pool.submit(score, path, labels).result()
                print_row(name, path.stat().st_size / 1e9, tool, run["process_seconds"], run["peak_gb"], *quality)


if __name__ == "__main__":
    main()
