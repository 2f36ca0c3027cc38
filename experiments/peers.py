"""Score the methods that users of each field would otherwise run, on the yardstick's sets in MVJAX_DATA.

snfpy needs an older scikit-learn than mvjax does, so the peers get an environment of their own:

    python -m venv peers
    peers/bin/pip install -e ".[leiden]"
    peers/bin/pip install scanpy muon harmonypy snfpy mofapy2 "scikit-learn<1.6"
    peers/bin/python experiments/peers.py --store experiments/peers.json

Scores are means over the seeds, in percent but for `batch_nmi`. "given" has the true count, and "auto" leaves it to
the method, which for cells is Leiden at resolution 1. For cohorts and networks each seed also shuffles the rows; for
cells it is Leiden's seed, on one graph.
"""

import argparse
import json
import sys
import warnings
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from labelled import LOADERS
from measure import print_header, print_row
from sklearn.metrics import adjusted_rand_score
from trial import take
from yardstick import batch_nmi, rare_classes_found

from mvjax import metrics
from mvjax.datasets.files import locate

STORED = Path(__file__).with_suffix(".json")
CELL_FILES = ("cite_hao.h5mu", "snare_cortex.h5mu", "pbmc_3chem.h5ad", "dlpfc_151510.h5ad", "starmap_mpfc.h5ad")
CELLS = {Path(file).stem: file for file in CELL_FILES}
COHORTS = ("acc", "brca348", "kirc124", "cptac_brca", "nci60")
NETWORKS = ("amazon_photo",)
FIGURES = {
    "count": "Clusters",
    "ari": "ARI",
    "nmi": "NMI",
    "agreement": "ARI between seeds",
    "rare": "Rare types",
    "batch_nmi": "Batch NMI",
}

Rows = Iterator[tuple[str, str, dict[str, float]]]
"""The method, "given" or "auto", and the scores."""


def mean_scores(truth: np.ndarray, partitions: list[np.ndarray]) -> dict[str, float]:
    """The scores of one partition per seed."""
    scores = [metrics.score(truth, labels) for labels in partitions]
    values: dict[str, list[float]] = {
        "count": [len(np.unique(labels)) for labels in partitions],
        "ari": [100 * score["ari"] for score in scores],
        "nmi": [100 * score["nmi"] for score in scores],
        "agreement": [100 * adjusted_rand_score(*pair) for pair in combinations(partitions, 2)],
    }
    return {name: round(float(np.mean(per_seed)), 1) for name, per_seed in values.items() if per_seed}


def score_cells(name: str, seeds: range) -> Rows:
    import cells
    import muon

    data = muon.read(str(locate(f"cells/{CELLS[name]}")))
    truth, classes = pd.factorize(data.obs["label"])
    batch = pd.factorize(data.obs["batch"])[0] if "batch" in data.obs else np.zeros(data.n_obs)
    for method, build in cells.graphs(data).items():
        graph = build()
        by_mode = {
            "given": [cells.leiden_for(graph, len(classes), seed) for seed in seeds],
            "auto": [cells.leiden(graph, 1, seed) for seed in seeds],
        }
        for mode, partitions in by_mode.items():
            scores = mean_scores(truth, partitions)
            scores["rare"] = round(float(np.mean([rare_classes_found(truth, labels) for labels in partitions])), 1)
            if batch.any():
                mixing = [batch_nmi(truth, batch, labels) for labels in partitions]
                scores["batch_nmi"] = round(float(np.mean(mixing)), 3)
            yield method, mode, scores


def score_cohort(name: str, seeds: range) -> Rows:
    import cohorts

    data = LOADERS[name]()
    views = [cohorts.prepare(view) for view in data.views.values()]
    orders = [np.random.default_rng(seed).permutation(len(data.labels)) for seed in seeds]
    for method, fit in cohorts.METHODS.items():
        fitted = [fit([view[orders[seed]] for view in views], seed) for seed in seeds]
        for mode, count in {"given": data.n_clusters, "auto": None}.items():
            partitions = [fitted[seed](count)[orders[seed].argsort()] for seed in seeds]
            yield method, mode, mean_scores(data.labels, partitions)


def score_network(name: str, seeds: range) -> Rows:
    """Both methods ignore the features of the nodes."""
    from leiden import leiden
    from map_equation import infomap

    data = LOADERS[name]()
    orders = [np.random.default_rng(seed).permutation(len(data.labels)) for seed in seeds]
    layers = [list(take(data, order).graphs.values()) for order in orders]
    for method in leiden, infomap:
        partitions = [method(layers[seed], seed)[orders[seed].argsort()] for seed in seeds]
        yield method.__name__, "auto", mean_scores(data.labels, partitions)


SCORERS = (
    dict.fromkeys(CELLS, score_cells) | dict.fromkeys(COHORTS, score_cohort) | dict.fromkeys(NETWORKS, score_network)
)


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def _write(path: Path, run: dict[str, Any]) -> None:
    lines = [f"{json.dumps(name)}: {json.dumps(scores)}" for name, scores in sorted(run.items())]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dataset", nargs="+", choices=SCORERS, default=list(SCORERS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--store", type=Path, help="write this run into that file, beside the other sets in it")
    parser.add_argument("--show", action="store_true", help="print the stored run, which needs none of the peers")
    args = parser.parse_args()
    sys.path.insert(0, str(Path(__file__).parent / "baselines"))
    warnings.simplefilter("ignore")

    print_header("Data", "Method", "Count", *FIGURES.values())
    for name in args.dataset:
        methods: dict[str, Any] = _read(STORED)[name] if args.show else {}
        if not args.show:
            for method, mode, scores in SCORERS[name](name, range(args.seeds)):
                methods.setdefault(method, {})[mode] = scores
        for method, modes in methods.items():
            for mode, scores in modes.items():
                print_row(name, method, mode, *(str(scores.get(figure, "")) for figure in FIGURES))
        if args.store:
            _write(args.store, _read(args.store) | {name: methods})


if __name__ == "__main__":
    main()
