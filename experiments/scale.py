"""Time, memory and quality on large planted data, each case in a fresh process, beside the classical baseline."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from measure import print_header, print_row, run_python, run_script
from reading import write_csv
from sklearn.metrics.cluster import contingency_matrix
from trial import apply

import mvjax
from mvjax.datasets import Dataset, planted_counts, planted_graph, planted_views

METHODS = ("mvjax", "auto", "batches", "command", "classical")
WITH_RARE = [0.0995] * 10 + [0.005]
CASES: dict[str, Callable[[int], Dataset]] = {
    "graph": lambda n: planted_graph(n, 10),
    "graph-rare": lambda n: planted_graph(n, 11, sizes=WITH_RARE),
    "graph-power-law": lambda n: planted_graph(n, 10, power_law=True),
    "graph-no-features": lambda n: planted_graph(n, 10, n_features=0),
    "graph-12-views": lambda n: planted_graph(n, 10, inside=(0.6, 0.4) * 6),
    "views": lambda n: planted_views(n, 10),
    "views-rare": lambda n: planted_views(n, 11, sizes=WITH_RARE),
    "views-12-views": lambda n: planted_views(n, 10, widths=(30, 20) * 6),
    "views-3-views": lambda n: planted_views(n, 10, widths=(50,) * 3),
    "views-30-views": lambda n: planted_views(n, 10, widths=(50,) * 30),
    "counts": planted_counts,
    "wide": lambda n: planted_views(300, 3, widths=(n, 50)),  # Here the size is the number of columns.
}


def cluster(case: str, n_samples: int, method: str) -> dict[str, float]:
    data = CASES[case](n_samples)
    if method == "classical":
        sys.path.insert(0, str(Path(__file__).parent / "baselines"))
        from classical import methods

        start = time.perf_counter()
        baseline = "kmeans" if data.views else "spectral" if data.features is None else "filtered_svd"
        labels = methods(data, 0)[baseline]()
    else:
        batch = add_batches(data) if method == "batches" else None
        start, count = time.perf_counter(), "auto" if method == "auto" else data.n_clusters
        model = (mvjax.LGMGC if data.graphs else mvjax.VMCCD)(count, random_state=0)
        labels = apply(model.fit_predict, data, batch=batch)
    return {"seconds": time.perf_counter() - start} | quality(data.labels, labels)


def add_batches(data: Dataset) -> np.ndarray:
    """Shift the dense tables of `data`, in place, by 100 batches that differ as much as its clusters do."""
    rng = np.random.default_rng(1)
    batch = rng.integers(100, size=len(data.labels))
    for values in (*data.views.values(), data.features):
        if isinstance(values, np.ndarray):
            values += rng.standard_normal((100, values.shape[1]), np.float32)[batch]
    return batch


def cluster_files(case: str, n_samples: int) -> dict[str, float]:
    """The whole command, from CSV files to the report."""
    # Another process makes the data, since the command's peak memory would start from this one's.
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:
            arguments, truth = pool.submit(write_files, case, n_samples, Path(folder)).result()
        out = Path(folder) / "out"
        run = run_python("-m", "mvjax", "cluster", *arguments, "-k", truth.max() + 1, "--out", out)[1]
        found = pd.read_csv(out / "clusters.csv")
    return run | {"seconds": run["process_seconds"]} | quality(truth[found["id"]], found["cluster"].to_numpy())


def write_files(case: str, n_samples: int, folder: Path) -> tuple[list[object], np.ndarray]:
    """The command's arguments for the case's files, and the true labels."""
    data, arguments = CASES[case](n_samples), list[object]()
    for name, values in (data.views or ({} if data.features is None else {"features": data.features})).items():
        if sp.issparse(values):
            arguments.append(folder / f"{name}.npz")
            sp.save_npz(arguments[-1], values, compressed=False)
        else:
            columns = {f"{name}_{index}": column.round(3) for index, column in enumerate(values.T)}
            arguments.append(write_csv(folder / f"{name}.csv", {"id": np.arange(n_samples)} | columns))
    for name, layer in data.graphs.items():
        edges = sp.triu(layer)
        arguments += ["--graph", write_csv(folder / f"{name}.csv", {"source": edges.row, "target": edges.col})]
    return arguments, data.labels


def quality(truth: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    table = contingency_matrix(truth, labels)
    last_f1 = np.max(2 * table[-1] / (table[-1].sum() + table.sum(0)))
    return {"ari": 100 * mvjax.metrics.score(truth, labels)["ari"], "last_f1": last_f1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["graph", "views"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["mvjax", "classical"])
    parser.add_argument("--here", action="store_true", help="run the first of each in this process, and print JSON")
    args = parser.parse_args()
    if args.here:
        print(json.dumps(cluster(args.cases[0], args.sizes[0], args.methods[0])))
        return
    print_header("Case", "Samples", "Method", "Seconds", "Peak GB", "ARI", "F1 of the last cluster")
    for case in args.cases:
        for size in args.sizes:
            for method in args.methods:
                if method == "command":
                    run = cluster_files(case, size)
                else:
                    run = run_script("scale.py", "--here", "--cases", case, "--sizes", size, "--methods", method)
                print_row(
                    case, f"{size:,}", method, run["seconds"], run["peak_gb"], run["ari"], f"{run['last_f1']:.2f}"
                )


if __name__ == "__main__":
    main()
