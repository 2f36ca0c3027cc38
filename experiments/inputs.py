"""Two checks on real data: do all inputs together do as well as the best alone, and can a new batch be mapped?"""

import argparse
import dataclasses
from typing import Any

import numpy as np
from labelled import LOADERS
from measure import print_header, print_row
from trial import Trial, apply, take

from mvjax.datasets import Dataset


def single_inputs(data: Dataset) -> dict[str, Dataset]:
    """Each table alone, with the samples that have it; or the features alone and the graphs alone."""
    if data.graphs:
        if data.features is None:
            return {name: dataclasses.replace(data, graphs={name: edges}) for name, edges in data.graphs.items()}
        features = dataclasses.replace(data, features=None, graphs={}, views={"features": data.features})
        return {"features": features, "graphs": dataclasses.replace(data, features=None)}
    return {name: _having(dataclasses.replace(data, views={name: view})) for name, view in data.views.items()}


def _having(data: Dataset) -> Dataset:
    (view,) = data.views.values()
    return take(data, np.flatnonzero(~np.isnan(view).all(1))) if isinstance(view, np.ndarray) else data


def together(names: list[str], n_seeds: int) -> None:
    print_header("Data", "NMI of all inputs", "Best alone", "Its NMI", "Difference")
    for name in names:
        data = LOADERS[name]()
        parts = {"all": data} | single_inputs(data)
        scores = {key: Trial(name, part, False, n_seeds, {}).scores()[:, 1].mean() for key, part in parts.items()}
        joint = scores.pop("all")
        best = max(scores, key=scores.__getitem__)
        print_row(name, joint, best, scores[best], joint - scores[best])


def new_batch(names: list[str], n_seeds: int) -> None:
    """Each cluster stands for its commonest class among the other batches, so that both fits are scored alike."""
    print_header("Data", "Batch", "Accuracy, predicted", "In the joint fit")
    for name in names:
        data: Any = LOADERS[name]()
        trial = Trial(name, data, False, n_seeds, {})
        for batch in np.unique(data.batch):
            old, new = np.flatnonzero(data.batch != batch), np.flatnonzero(data.batch == batch)
            scores = []
            for seed in range(n_seeds):
                model, joint = apply(trial.estimator(seed).fit, take(data, old)), apply(trial.estimator(seed).fit, data)
                pairs = (model.labels_, apply(model.predict, take(data, new))), (joint.labels_[old], joint.labels_[new])
                scores.append([_accuracy(data.labels[old], data.labels[new], *pair) for pair in pairs])
            print_row(name, batch, *np.mean(scores, axis=0))


def _accuracy(old_truth: np.ndarray, truth: np.ndarray, old_labels: np.ndarray, labels: np.ndarray) -> float:
    class_of = {cluster: np.bincount(old_truth[old_labels == cluster]).argmax() for cluster in np.unique(old_labels)}
    return 100 * float(np.mean([class_of.get(cluster) == known for cluster, known in zip(labels, truth, strict=True)]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["together", "new-batch"])
    parser.add_argument("names", nargs="+", choices=LOADERS, metavar="DATA")
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    (together if args.check == "together" else new_batch)(args.names, args.seeds)
