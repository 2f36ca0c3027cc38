"""Fitting either method on one data set. True labels are only used afterwards, to score."""

import ast
import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import published

import mvjax
from mvjax.datasets import Dataset


@dataclass(frozen=True)
class Trial:
    name: str
    data: Dataset
    paper: bool
    n_seeds: int
    options: dict[str, Any]

    def estimator(self, seed: int = 0, **options: Any) -> Any:
        method: Any = mvjax.LGMGC if self.data.graphs else mvjax.VMCCD
        per_set = {"epochs": published.EPOCHS.get(self.name, 200)} if self.paper else {}
        shared = {"n_clusters": self.data.n_clusters, "random_state": seed, "verbose": True}
        return (method.paper if self.paper else method)(**shared | per_set | self.options | options)

    def fit(self, seed: int = 0, **options: Any) -> tuple[Any, Dataset]:
        """The fitted model and its data. Of several seeds, each also shuffles the rows."""
        data = self.data
        if self.n_seeds > 1:
            data = take(data, np.random.default_rng(seed).permutation(len(data.labels)))
        return apply(self.estimator(seed, **options).fit, data), data

    def scores(self, **options: Any) -> np.ndarray:
        """[seeds, 4]: ACC, NMI, ARI and F1 in percent."""
        fits = (self.fit(seed, **options) for seed in range(self.n_seeds))
        return np.array([percent(data.labels, model.labels_) for model, data in fits])


def parse_option(setting: str) -> tuple[str, object]:
    """The name and value of an estimator's option, from NAME=VALUE."""
    name, _, text = setting.partition("=")
    return name, text if text.isalpha() and text.islower() else ast.literal_eval(text)


def apply(method: Any, data: Dataset, **keywords: Any) -> Any:
    """Call `fit` or `predict` of either estimator."""
    keywords.setdefault("batch", getattr(data, "batch", None))
    return method(data.features, graphs=data.graphs, **keywords) if data.graphs else method(data.views, **keywords)


def take(data: Dataset, rows: np.ndarray) -> Dataset:
    batch: Any = getattr(data, "batch", None)
    return dataclasses.replace(
        data,
        **({} if batch is None else {"batch": batch[rows]}),
        labels=data.labels[rows],
        features=None if data.features is None else data.features[rows],
        graphs={name: type(edges)(edges[rows][:, rows]) for name, edges in data.graphs.items()},
        views={name: values[rows] for name, values in data.views.items()},
    )


def percent(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return 100 * np.array(list(mvjax.metrics.score(truth, labels).values()))


def with_spread(scores: np.ndarray) -> list[str]:
    """Mean ± standard deviation over seeds."""
    return [f"{column.mean():.2f}" + f" ± {column.std():.2f}" * (len(column) > 1) for column in scores.T]
