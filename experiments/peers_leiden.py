"""A large planted graph without features, clustered by LGMGC and by igraph's Leiden, each in a fresh process.

Needs the `leiden` extra. Neither is told the count. "Seconds" are those of the whole process, which also imports,
plants the graph and scores; "Fit" leaves those out.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
from measure import print_header, print_row, run_script

import mvjax
from mvjax.datasets import planted_graph

METHODS = ("mvjax", "leiden")


def cluster(method: str, n_nodes: int) -> dict[str, float]:
    data = planted_graph(n_nodes, 10, n_features=0)
    if method == "leiden":
        sys.path.insert(0, str(Path(__file__).parent / "baselines"))
        from leiden import summed_leiden

        start = time.perf_counter()
        labels = summed_leiden(list(data.graphs.values()), seed=0)
    else:
        model = mvjax.LGMGC(random_state=0)
        start = time.perf_counter()
        labels = model.fit_predict(graphs=data.graphs)
    seconds = time.perf_counter() - start
    ari = 100 * mvjax.metrics.score(data.labels, labels)["ari"]
    return {"ari": ari, "count": len(np.unique(labels)), "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--here", choices=METHODS, help="run one in this process, and print JSON")
    args = parser.parse_args()
    if args.here:
        print(json.dumps(cluster(args.here, args.nodes)))
        return
    print_header("Method", "ARI", "Clusters", "Seconds", "Fit", "Peak GB")
    for method in METHODS:
        run = run_script(Path(__file__).name, "--nodes", args.nodes, "--here", method)
        print_row(method, *(run[name] for name in ("ari", "count", "process_seconds", "seconds", "peak_gb")))


if __name__ == "__main__":
    main()
