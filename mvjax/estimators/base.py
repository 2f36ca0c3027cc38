"""What the estimators share: checking, choosing the count, clustering the embedding, and saving."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import jax
import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from mvjax.clustering.count import score_counts
from mvjax.clustering.partition import Partition
from mvjax.clustering.separation import Evidence, explained_share
from mvjax.clustering.stages import refine_partition
from mvjax.clustering.strength import are_distinct
from mvjax.data import Graph, Table
from mvjax.estimators.model import Encoder, Model
from mvjax.estimators.model_file import write_model
from mvjax.methods.loop import History
from mvjax.ops.devices import shared_seed
from mvjax.ops.graphs import modularity
from mvjax.preprocessing.align import Aligned, align, check_overlap, count_distinct

OnEpoch = Callable[[int, np.ndarray], None]
Subclass = TypeVar("Subclass", bound=type)


class Embedded(NamedTuple):
    embedding: np.ndarray
    informed: np.ndarray
    """False for a sample of which nothing useful is known."""


class Learned(NamedTuple):
    encoder: Encoder
    embedded: Embedded
    partition: Partition
    count_scores: dict[int, float]
    history: History
    trained_on: np.ndarray
    """The samples that `evidence` describes."""
    evidence: Evidence
    informative: dict[str, bool]


class Assignment(NamedTuple):
    """One row per sample, in the order of `ids`."""

    ids: np.ndarray
    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray


def with_options(config: type) -> Callable[[Subclass], Subclass]:
    """Make each field of a method's `Config` a keyword of its estimator, as scikit-learn's conventions ask."""

    def add_options(estimator: Subclass) -> Subclass:
        estimator.__annotations__ |= {option.name: option.type for option in dataclasses.fields(config)}
        for option in dataclasses.fields(config):
            setattr(estimator, option.name, option.default)
        dataclass(kw_only=True, eq=False, repr=False)(estimator)
        return estimator

    return add_options


@dataclass(kw_only=True, eq=False, repr=False)
class Clusterer(ClusterMixin, BaseEstimator, ABC):
    paper_config: ClassVar[Any]

    n_clusters: int | Literal["auto"] = field(default="auto", kw_only=False)
    random_state: int | np.random.RandomState | None = None
    preprocessing: str | Mapping[str, str] | None = None
    """A kind of preprocessing, or one per view by name. The rest are chosen from the data."""
    verbose: bool = False
    """Show a progress bar on a terminal."""

    @classmethod
    def paper(cls, n_clusters: int | Literal["auto"] = "auto", **overrides: Any) -> Self:
        """The estimator with the published settings, which keywords override."""
        settings: dict[str, Any] = dataclasses.asdict(cls.paper_config) | {"preprocessing": "none"}
        return cls(n_clusters, **settings | overrides)

    def fit_predict(self, *inputs: Any, **keywords: Any) -> np.ndarray:
        return self.fit(*inputs, **keywords).labels_

    def fit_transform(self, *inputs: Any, **keywords: Any) -> np.ndarray:
        return self.fit(*inputs, **keywords).embedding_

    def assign(self, *inputs: Any, **keywords: Any) -> Assignment:
        """Ids, labels, confidence and embedding of old or new samples. Arguments are as for `fit`."""
        aligned, embedded = self._embed_new(*inputs, **keywords)
        return Assignment(aligned.ids.to_numpy(), *self.model_.partition.decide(*embedded), embedded.embedding)

    def predict(self, *inputs: Any, **keywords: Any) -> np.ndarray:
        return self.assign(*inputs, **keywords).labels

    def predict_proba(self, *inputs: Any, **keywords: Any) -> np.ndarray:
        embedded = self._embed_new(*inputs, **keywords)[1]
        return self.model_.partition.probabilities(*embedded)

    def transform(self, *inputs: Any, **keywords: Any) -> np.ndarray:
        return self._embed_new(*inputs, **keywords)[1].embedding

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file, atomically. Of several processes, only the first writes."""
        check_is_fitted(self)
        seed = self.random_state if isinstance(self.random_state, Integral) else None
        if jax.process_index() == 0:
            write_model(path, type(self).__name__, self.get_params() | {"random_state": seed}, self.model_)

    @abstractmethod
    def _learn(self, rng: np.random.Generator, aligned: Aligned, config: Any, on_epoch: OnEpoch | None) -> Learned:
        """Preprocess and train."""

    @abstractmethod
    def _match(self, *inputs: Any, **keywords: Any) -> Aligned:
        """New input under the fitted names."""

    @abstractmethod
    def _embed(self, encoder: Encoder, aligned: Aligned) -> Embedded: ...

    def _fit(self, tables: Mapping[str, Table], graphs: Mapping[str, Graph], on_epoch: OnEpoch | None) -> Self:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        config, aligned = self._config(), align(tables, graphs)
        check_overlap(aligned, graphs)
        self._check_count(aligned, config.max_samples)
        rng = np.random.default_rng(shared_seed(check_random_state(self.random_state).randint(2**31)))

        learned = self._learn(rng, aligned, config, on_epoch)
        (embedding, informed), partition = learned.embedded, learned.partition
        if informed.sum() > len(learned.trained_on):
            partition = refine_partition(rng, embedding, np.flatnonzero(informed), partition, config)
        partition = partition.tempered(embedding[learned.trained_on], learned.evidence.neighbors)
        labels, self.confidence_ = partition.decide(embedding, informed)
        partition, self.labels_ = partition.largest_first(labels, informed)

        self.embedding_, self.sample_ids_ = embedding, aligned.ids.to_numpy(copy=True)
        self.history_, self.count_scores_ = learned.history, learned.count_scores
        self._diagnose(rng, aligned, learned)
        return self._adopt(Model(learned.encoder, partition))

    def _config(self) -> Any:
        options = {option.name: getattr(self, option.name) for option in dataclasses.fields(self.paper_config)}
        return type(self.paper_config)(**options)

    def _adopt(self, model: Model) -> Self:
        reducers = model.encoder.reducers
        self.model_, self.n_clusters_ = model, model.partition.n_clusters
        self.view_names_ = model.encoder.layer_names or list(reducers)
        self.preprocessing_ = {name: reducer.scaler.kind for name, reducer in reducers.items()}
        self.columns_ = {name: reducer.columns for name, reducer in reducers.items()}
        return self

    def _diagnose(self, rng: np.random.Generator, aligned: Aligned, learned: Learned) -> None:
        self.view_agreement_ = {name: modularity(edges, self.labels_) for name, edges in aligned.layers.items()}
        for name, view in aligned.views.items():
            samples = learned.trained_on[view.row_of[learned.trained_on] >= 0]
            reduced = learned.encoder.reducers[name](view, samples)
            self.view_agreement_[name] = explained_share(reduced, self.labels_[samples])
        self.n_uninformed_ = int((~learned.embedded.informed).sum())
        self.uninformative_views_ = [name for name, informative in learned.informative.items() if not informative]
        has_signal = any(learned.informative.values())
        self.weak_ = not (has_signal and are_distinct(rng, learned.evidence.points, self.labels_[learned.trained_on]))

    def _embed_new(self, *inputs: Any, **keywords: Any) -> tuple[Aligned, Embedded]:
        check_is_fitted(self)
        aligned = self._match(*inputs, **keywords)
        return aligned, self._embed(self.model_.encoder, aligned)

    def _count(
        self, rng: np.random.Generator, embedding: np.ndarray, evidence: Evidence
    ) -> tuple[int, dict[int, float]]:
        if self.n_clusters != "auto":
            return int(self.n_clusters), {}
        scores = score_counts(rng, embedding, evidence)
        return next(iter(scores)), scores

    def _check_count(self, aligned: Aligned, max_samples: int | None) -> None:
        if self.n_clusters != "auto" and not (isinstance(self.n_clusters, Integral) and self.n_clusters >= 1):
            raise ValueError(f'n_clusters must be "auto" or a whole number of at least 1, got {self.n_clusters!r}.')
        if len(aligned.ids) < 2:
            raise ValueError("Clustering needs at least 2 samples, got 1 sample.")
        needed = 2 if self.n_clusters == "auto" else self.n_clusters
        if max_samples and needed > max_samples:
            raise ValueError(f"n_clusters is {needed}, so max_samples must be above {max_samples}.")
        if (found := count_distinct(aligned, needed)) < needed:
            raise ValueError(f"Cannot make {needed} clusters of {found} distinct sample(s) in {aligned.sources()}.")
