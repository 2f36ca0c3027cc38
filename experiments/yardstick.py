"""Score the defaults on every labelled set, with the count given and chosen, and print the change from a stored run.

Each seed also shuffles the rows. Sets whose files are not in MVJAX_DATA are named and passed over.
"""

import argparse
import json
import time
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from labelled import GROUPS
from measure import print_header, print_row
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix
from trial import Trial, apply, parse_option, percent, take

from mvjax.datasets import Dataset

STORED = Path(__file__).with_suffix(".json")
RARE_SHARE, RARE_LEAST, RIGHT_F1 = 0.02, 5, 0.8
Scores = dict[str, Any]
"""One list per figure, with a value for each seed."""


def rare_classes_found(truth: np.ndarray, labels: np.ndarray) -> int:
    """The number of rare classes with which some cluster has an F1 of at least a half."""
    known = ~np.isnan(truth)
    sizes = np.unique(truth[known], return_counts=True)[1]
    best_f1 = _f1_table(truth[known], labels[known]).max(1)
    return int((best_f1[(sizes < RARE_SHARE * known.sum()) & (sizes >= RARE_LEAST)] >= 0.5).sum())


def batch_nmi(truth: np.ndarray, batch: np.ndarray | None, labels: np.ndarray) -> float:
    """The NMI of clusters and batches within each class that several batches have, by size: 0 is well mixed."""
    classes = [truth == label for label in np.unique(truth)]
    if batch is None or not (shared := [rows for rows in classes if len(set(batch[rows])) > 1]):
        return 0.0
    mixing = [normalized_mutual_info_score(batch[rows], labels[rows]) for rows in shared]
    return float(np.average(mixing, weights=[rows.sum() for rows in shared]))


def stability_auc(truth: np.ndarray, labels: np.ndarray, stability: np.ndarray) -> float:
    """How often a right cluster, of F1 0.8 with a class, is stabler than a wrong one; -1 unless there are both."""
    known = ~np.isnan(truth) & (labels >= 0)
    is_right = _f1_table(truth[known], labels[known]).max(0) >= RIGHT_F1
    return float(roc_auc_score(is_right, stability[np.unique(labels[known])])) if 0 < is_right.mean() < 1 else -1.0


def _f1_table(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    table = contingency_matrix(truth, labels)
    return 2 * table / np.add.outer(table.sum(1), table.sum(0))


def score_fits(trial: Trial, count: int | str) -> Scores:
    runs, partitions = [], []
    for seed in range(trial.n_seeds):
        order = np.random.default_rng(seed).permutation(len(trial.data.labels))
        data, model = take(trial.data, order), trial.estimator(seed, n_clusters=count, verbose=False)
        start = time.perf_counter()
        apply(model.fit, data)
        runs.append({"seconds": time.perf_counter() - start} | _figures(data, model))
        partitions.append(model.labels_[order.argsort()])
    agreement = [100 * adjusted_rand_score(*pair) for pair in combinations(partitions, 2)]
    columns = {name: [run[name] for run in runs] for name in runs[0]} | {"agreement": agreement}
    return {name: np.round(values, 2).tolist() for name, values in columns.items()}


def _figures(data: Dataset, model: Any) -> dict[str, float]:
    return dict(zip(("acc", "nmi", "ari", "f1"), percent(data.labels, model.labels_), strict=True)) | {
        "count": model.n_clusters_,
        "weak": int(model.weak_),
        "rare": rare_classes_found(data.labels, model.labels_),
        "rare_finest": rare_classes_found(data.labels, list(model.levels_.values())[-1]),
        "best_level_ari": max(percent(data.labels, labels)[2] for labels in model.levels_.values()),
        "uses_codes": int(model.uses_codes_),
        "batch_nmi": batch_nmi(data.labels, getattr(data, "batch", None), model.labels_),
        "stability_auc": stability_auc(data.labels, model.labels_, model.stability_),
    }


def _cells(now: list[Scores], before: list[Scores | None], figure: str) -> tuple[str, str]:
    """The mean over sets and seeds, and its change on the seeds that both runs have."""
    mean = np.mean([np.mean(scores[figure]) for scores in now])
    spread = f" ± {np.std(now[0][figure]):.1f}" if len(now) == 1 and len(now[0][figure]) > 1 else ""
    changes = [
        np.mean([new - old for new, old in zip(scores[figure], stored[figure], strict=False)])
        for scores, stored in zip(now, before, strict=True)
        if stored
    ]
    return f"{mean:.1f}{spread}", f"{np.mean(changes):+.1f}" if changes else ""


def print_scores(title: str, names: list[str], run: dict[str, Any], stored: dict[str, Any]) -> None:
    """One row, for a set or for the mean of several."""
    given, auto = ([run[name][mode] for name in names] for mode in ("given", "auto"))
    given_before, auto_before = ([stored.get(name, {}).get(mode) for name in names] for mode in ("given", "auto"))
    single = len(names) == 1
    agreements = [np.mean(scores["agreement"]) for scores in given + auto if scores["agreement"]]
    print_row(
        title,
        run[names[0]]["classes"] if single else "",
        *_cells(given, given_before, "nmi"),
        min(given[0]["nmi"]) if single else "",
        _cells(given, given_before, "ari")[0],
        ", ".join(map(str, sorted(set(auto[0]["count"])))) + " (weak)" * any(auto[0]["weak"]) if single else "",
        _cells(auto, auto_before, "nmi")[0],
        *_cells(auto, auto_before, "ari"),
        _cells(auto, [None] * len(auto), "best_level_ari")[0],
        f"{np.mean(agreements):.0f}" if agreements else "",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"sets, or groups of them: {', '.join(GROUPS)}; default: all but the last"
    )
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--quick", action="store_const", dest="seeds", const=1, help="one seed")
    parser.add_argument("--set", nargs="+", default=[], metavar="OPTION=VALUE", help="options of the estimators")
    parser.add_argument("--against", type=Path, default=STORED, help="the stored run")
    parser.add_argument("--store", type=Path, help="write this run into that file, beside the other sets in it")
    parser.add_argument("--show", action="store_true", help="print the stored run, without fitting")
    args = parser.parse_args()
    chosen = set(args.names) or set(GROUPS) - {"held-out"}
    if unknown := chosen.difference(GROUPS, *GROUPS.values()):
        parser.error(f"no set or group is named {', '.join(unknown)}")
    stored, run, options = _read(args.against), {}, dict(map(parse_option, args.set))

    columns = ("NMI, count given", "Change", "Worst seed", "ARI", "Counts chosen", "NMI", "ARI", "Change")
    print_header("Data", "Classes", *columns, "Best level", "ARI between seeds")
    for group, loaders in GROUPS.items():
        for name in [name for name in loaders if {name, group} & chosen]:
            try:
                run[name] = stored[name] if args.show else _score_set(name, loaders[name](), args.seeds, options)
            except (OSError, KeyError) as error:
                print_row(name, f"not run: {error}")
                continue
            print_scores(name, [name], run, stored)
            if args.store:
                _write(args.store, _read(args.store) | {name: run[name]})
        if len(done := [name for name in loaders if name in run]) > 1:
            print_scores(f"**Mean of {len(done)}: {group}**", done, run, stored)


def _score_set(name: str, data: Dataset, n_seeds: int, options: dict[str, Any]) -> dict[str, Any]:
    trial = Trial(name, data, paper=False, n_seeds=n_seeds, options=options)
    return {"classes": data.n_clusters, "given": score_fits(trial, data.n_clusters), "auto": score_fits(trial, "auto")}


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def _write(path: Path, run: dict[str, Any]) -> None:
    lines = [f"{json.dumps(name)}: {json.dumps(scores)}" for name, scores in sorted(run.items())]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
