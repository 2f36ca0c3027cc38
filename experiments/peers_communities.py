"""Many small planted communities, found by LGMGC and by Infomap, each in a fresh process. Needs the `leiden` extra.

Neither is told the count. "Seconds" are those of the whole process, which also imports, plants the graph and scores;
"Fit" leaves those out.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
from measure import print_header, print_row, run_script

import mvjax
from mvjax.datasets import Dataset, planted_graph

METHODS = ("mvjax", "infomap")


def planted_communities(count: int, seed: int) -> Dataset:
    """Communities of 20 to 79 nodes. A node has about 20 edges, of which 70% stay in its community."""
    sizes = np.random.default_rng(seed).integers(20, 80, count).tolist()
    return planted_graph(sum(sizes), count, n_features=0, degree=20, inside=(0.7,), sizes=sizes, seed=seed)


def cluster(method: str, count: int, seed: int) -> dict[str, float]:
    data = planted_communities(count, seed)
    if method == "infomap":
        sys.path.insert(0, str(Path(__file__).parent / "baselines"))
        from map_equation import infomap

        start = time.perf_counter()
        labels = infomap(list(data.graphs.values()), seed)
    else:
        model = mvjax.LGMGC(random_state=seed)
        start = time.perf_counter()
        labels = model.fit_predict(graphs=data.graphs)
    seconds = time.perf_counter() - start
    ari = 100 * mvjax.metrics.score(data.labels, labels)["ari"]
    return {"nodes": len(labels), "ari": ari, "count": len(np.unique(labels)), "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1200, help="the number of planted communities")
    parser.add_argument("--seeds", type=int, default=1, help="each plants another graph")
    parser.add_argument("--here", nargs=2, metavar=("METHOD", "SEED"), help="run one in this process, and print JSON")
    args = parser.parse_args()
    if args.here:
        print(json.dumps(cluster(args.here[0], args.count, int(args.here[1]))))
        return
    print_header("Method", "Seed", "Nodes", "ARI", "Clusters", "Seconds", "Fit", "Peak GB")
    for seed in range(args.seeds):
        for method in METHODS:
            run = run_script(Path(__file__).name, "--count", args.count, "--here", method, seed)
            figures = [run[name] for name in ("ari", "count", "process_seconds", "seconds")]
            print_row(method, seed, f"{run['nodes']:,}", *figures, f"{run['peak_gb']:.2f}")


if __name__ == "__main__":
    main()
