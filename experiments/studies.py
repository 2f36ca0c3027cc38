"""The papers' tables and figures, and ours. Each study prints a table; some also draw a plot."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from trial import Trial, apply, percent, take, with_spread

Rows = Iterator[Sequence[object]]
Study = Callable[[Trial, Path], Rows]
"""Yields the header and then the rows. The path is where a plot goes."""

SCORES = ("ACC", "NMI", "ARI", "F1")


def variants(settings: dict[str, dict[str, Any]]) -> Study:
    """The scores under each of several settings."""

    def study(trial: Trial, _: Path) -> Rows:
        yield "Variant", *SCORES
        for name, options in settings.items():
            yield name, *with_spread(trial.scores(**options))

    return study


def grid(rows: tuple[str, Sequence[Any]], columns: tuple[str, Sequence[Any]]) -> Study:
    """NMI over two options, as a table and a heat map."""

    def study(trial: Trial, plot: Path) -> Rows:
        yield f"NMI: {rows[0]} by {columns[0]}", *map(str, columns[1])
        table = []
        for row in rows[1]:
            table.append([trial.scores(**{rows[0]: row, columns[0]: column})[:, 1].mean() for column in columns[1]])
            yield str(row), *table[-1]
        figure, (axes,) = _figure(1, height=0.5 * len(table) + 1.3, width=4.5)
        axes.imshow(table, cmap="Blues", aspect="auto", alpha=0.6)
        for (row, column), value in np.ndenumerate(table):
            axes.text(column, row, f"{value:.1f}", ha="center", va="center")
        axes.set(title=f"NMI on {trial.name}", ylabel=rows[0], xlabel=columns[0])
        axes.set_yticks(range(len(rows[1])), rows[1])
        axes.set_xticks(range(len(columns[1])), columns[1])
        figure.savefig(plot)

    return study


def single_views(trial: Trial, plot: Path) -> Rows:
    names = list(trial.data.graphs)
    alone = {name: {"view_weights": [other == name for other in names]} for name in names}
    return variants(alone | {"all": {}})(trial, plot)


def longer(trial: Trial, plot: Path) -> Rows:
    return variants({"five times the epochs": {"epochs": 5 * trial.estimator().epochs}})(trial, plot)


def curves(trial: Trial, plot: Path) -> Rows:
    """Losses, and the scores of plain k-means on the embedding, over epochs."""
    from sklearn.cluster import KMeans  # Not at the top, where it would load before the collector is calmed.

    model, embeddings = _snapshots(trial, 20)
    kmeans = KMeans(trial.data.n_clusters, n_init=3, random_state=0)
    scores = np.array([percent(trial.data.labels, kmeans.fit_predict(z)) for z in embeddings.values()])
    yield "Epoch", *SCORES
    yield from ((epoch, *row) for epoch, row in zip(embeddings, scores, strict=True))
    figure, (left, right) = _figure(2, width=4)
    left.plot(list(embeddings), scores, label=SCORES)
    for name, values in model.history_.items():
        right.plot(range(1, len(values) + 1), (values - values.min()) / (np.ptp(values) or 1), label=name)
    for axes, title in ((left, f"k-means on {trial.name}, %"), (right, "Losses, each from least to most")):
        axes.set(title=title, xlabel="epoch")
        axes.legend()
    figure.savefig(plot)


def tsne(trial: Trial, plot: Path) -> Rows:
    """t-SNE of up to 1,000 samples at four epochs, coloured by class."""
    from sklearn.manifold import TSNE

    embeddings = _snapshots(trial, 4)[1]
    shown = np.random.default_rng(0).permutation(len(trial.data.labels))[:1000]
    figure, panels = _figure(len(embeddings))
    yield "Epoch", "KL divergence"
    for axes, (epoch, embedding) in zip(panels, embeddings.items(), strict=True):
        layout = TSNE(random_state=0, max_iter=500)
        axes.scatter(*layout.fit_transform(embedding[shown]).T, c=trial.data.labels[shown], s=4, cmap="tab20")
        axes.set(title=f"{trial.name}, epoch {epoch}", xticks=[], yticks=[])
        yield epoch, f"{layout.kl_divergence_:.2f}"
    figure.savefig(plot)


def count(trial: Trial, _: Path) -> Rows:
    yield "Classes", "Chosen", "Runners-up", "NMI"
    for seed in range(trial.n_seeds):
        model, data = trial.fit(seed, n_clusters="auto")
        yield data.n_clusters, model.n_clusters_, list(model.count_scores_)[1:4], percent(data.labels, model.labels_)[1]


def confidence(trial: Trial, _: Path) -> Rows:
    yield "Error of the confident half, %", "Of the rest, %"
    model, data = trial.fit()
    halves = np.array_split(np.argsort(-model.confidence_), 2)
    yield [f"{100 - percent(data.labels[half], model.labels_[half])[0]:.2f}" for half in halves]


def new_samples(trial: Trial, _: Path) -> Rows:
    """ACC on a fifth of the samples, by a model that has not seen them and by one that has."""
    scores = []
    for seed in range(trial.n_seeds):
        data = take(trial.data, np.random.default_rng(seed).permutation(len(trial.data.labels)))
        n_seen = len(data.labels) * 4 // 5
        models = [apply(trial.estimator(seed).fit, part) for part in (take(data, np.arange(n_seen)), data)]
        scores.append([percent(data.labels[n_seen:], apply(model.predict, data)[n_seen:])[0] for model in models])
    yield "Fitted on the other 80%", "Fitted on all"
    yield with_spread(np.array(scores))


def missing_views(trial: Trial, plot: Path) -> Rows:
    """Half of the samples lack one view, chosen at random."""
    rng, views = np.random.default_rng(0), trial.data.views
    n_samples = len(trial.data.labels)
    lacks = np.where(rng.permutation(n_samples) < n_samples / 2, rng.integers(len(views), size=n_samples), -1)
    gappy = {name: np.where(lacks[:, None] == index, np.nan, views[name]) for index, name in enumerate(views)}
    trial = dataclasses.replace(trial, data=dataclasses.replace(trial.data, views=gappy))
    return variants({"half lack a view": {}})(trial, plot)


def _snapshots(trial: Trial, limit: int) -> tuple[Any, dict[int, np.ndarray]]:
    model, embeddings = trial.estimator(), {}
    epochs = set(np.linspace(1, model.epochs, limit).round())

    def keep(epoch: int, embedding: np.ndarray) -> None:
        if epoch in epochs:
            embeddings[epoch] = embedding

    return apply(model.fit, trial.data, on_epoch=keep), embeddings


def _figure(n_panels: int, width: float = 2.6, height: float = 2.8) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure((width * n_panels, height), dpi=90, layout="constrained")
    return figure, figure.subplots(1, n_panels, squeeze=False)[0]


SHARED: dict[str, Study] = {
    "curves": curves,
    "tsne": tsne,
    "longer": longer,
    "count": count,
    "confidence": confidence,
    "new-samples": new_samples,
}
