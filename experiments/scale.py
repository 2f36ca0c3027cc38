"""Time, memory and quality on large planted data, each case in a fresh process, beside the classical baseline."""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import print_header, print_row, run_script
from sklearn.metrics.cluster import contingency_matrix

import mvjax
from mvjax.datasets import Dataset, planted_counts, planted_graph, planted_views

WITH_RARE = [0.0995] * 10 + [0.005]
CASES: dict[str, Callable[[int], Dataset]] = {
    "graph": lambda n: planted_graph(n, 10),
    "graph-rare": lambda n: planted_graph(n, 11, sizes=WITH_RARE),
    "graph-power-law": lambda n: planted_graph(n, 10, power_law=True),
    "graph-12-views": lambda n: planted_graph(n, 10, inside=(0.6, 0.4) * 6),
    "views": lambda n: planted_views(n, 10),
    "views-rare": lambda n: planted_views(n, 11, sizes=WITH_RARE),
    "views-12-views": lambda n: planted_views(n, 10, widths=(30, 20) * 6),
    "counts": planted_counts,
}


def cluster(case: str, n_samples: int, method: str) -> dict[str, float]:
    data = CASES[case](n_samples)
    if method == "classical":
        sys.path.insert(0, str(Path(__file__).parent / "baselines"))
        from classical import methods

        start = time.perf_counter()
        labels = methods(data, 0)["filtered_svd" if data.graphs else "kmeans"]()
    else:
        start, count = time.perf_counter(), "auto" if method == "auto" else data.n_clusters
        model = (mvjax.LGMGC if data.graphs else mvjax.VMCCD)(count, random_state=0)
        labels = model.fit_predict(data.features, graphs=data.graphs) if data.graphs else model.fit_predict(data.views)
    seconds = time.perf_counter() - start
    table = contingency_matrix(data.labels, labels)
    last_f1 = np.max(2 * table[-1] / (table[-1].sum() + table.sum(0)))
    return {"seconds": seconds, "ari": 100 * mvjax.metrics.score(data.labels, labels)["ari"], "last_f1": last_f1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["graph", "views"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--methods", nargs="+", choices=["mvjax", "auto", "classical"], default=["mvjax", "classical"])
    parser.add_argument("--here", action="store_true", help="run the first of each in this process, and print JSON")
    args = parser.parse_args()
    if args.here:
        print(json.dumps(cluster(args.cases[0], args.sizes[0], args.methods[0])))
        return
    print_header("Case", "Samples", "Method", "Seconds", "Peak GB", "ARI", "F1 of the last cluster")
    for case in args.cases:
        for size in args.sizes:
            for method in args.methods:
                run = run_script("scale.py", "--here", "--cases", case, "--sizes", size, "--methods", method)
                print_row(
                    case, f"{size:,}", method, run["seconds"], run["peak_gb"], run["ari"], f"{run['last_f1']:.2f}"
                )


if __name__ == "__main__":
    main()
