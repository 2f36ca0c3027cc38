"""scikit-learn estimators: they store the options, call the pipeline, and show its result as attributes."""

import dataclasses
import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from typing import Any, ClassVar, Literal, NamedTuple, Self

import jax
import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin, clone
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from mvjax import pipeline, progress
from mvjax.data import Graph, Samples, Table
from mvjax.io.graph_objects import as_graphs
from mvjax.io.objects import annotations_of, as_factors, as_tables, is_named, order_of, with_batches
from mvjax.io.positions import nodes_as_rows
from mvjax.methods import lgmgc, vmccd
from mvjax.methods.interface import Method, OnEpoch
from mvjax.model import Model
from mvjax.ops.processes import own_rows
from mvjax.prepare import align, match
from mvjax.prepare.matching import by_order
from mvjax.result import Result
from mvjax.storage.model_file import read_model, write_model


class Assignment(NamedTuple):
    """What `assign` returns: arrays with one row per sample, in the order of `ids`."""

    ids: np.ndarray
    labels: np.ndarray
    confidence: np.ndarray
    embedding: np.ndarray


@dataclass(eq=False, repr=False)
class Clusterer(ClusterMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """What both estimators share.

    Attributes:
        labels_: [samples]: the clusters, numbered from 0, largest first; -1 where nothing useful is known.
        confidence_: [samples]: the probability of each sample's cluster.
        levels_: Up to five nested partitions, as {count: labels}, from coarse to fine. One of them is `labels_`.
        stability_: [clusters], from 0 to 1: how well each recurs when the samples are resampled.
        embedding_: [samples, width]: what was clustered. If several processes read from disk, each has its share.
        sample_ids_: [samples]: the union of the inputs' ids, in first-seen order; positions if they have none.
        n_clusters_: The number of clusters.
        count_scores_: With "auto", the score of each count that was tried, the chosen one first.
        found_by_: What made the clusters, in words.
        uses_codes_: False if the principal components, or the graph itself, were clustered in place of learned codes.
        cautions_: Sentences on what was left out, and why the result may mislead.
        weak_: True if the data shows no clear structure.
        view_names_: The names of the graphs or, without any, of the tables.
        view_weights_: Their weights, in that order.
        view_agreement_: By name, the share of a table's variance that the clusters explain, or a graph's
            modularity. A table that has the name of a graph is listed as "NAME (table)".
        uninformative_views_: The tables and graphs that could not be told from noise.
        n_uninformed_: The number of samples of which nothing useful is known.
        preprocessing_: By table, the kind of preprocessing that was used.
        columns_: By table, the fitted column names, or None.
        history_: By loss term, its mean in each epoch.
        result_: All of this as one `mvjax.result.Result`.
    """

    method: ClassVar[Method]

    n_clusters: int | Literal["auto"] = "auto"

    @classmethod
    def paper(cls, n_clusters: int | Literal["auto"] = "auto", **overrides: Any) -> Self:
        """The estimator for `n_clusters` with the published settings, which the keywords `overrides` change."""
        return cls(**vars(cls.method.paper) | {"n_clusters": n_clusters} | overrides)

    def fit_predict(self, *inputs: Any, **keywords: Any) -> np.ndarray:
        """`fit` on these arguments, and return `labels_`, [samples]."""
        return self.fit(*inputs, **keywords).labels_

    def fit_transform(self, *inputs: Any, **keywords: Any) -> Any:
        """`fit` on these arguments, and return `embedding_`, [samples, width], in the form chosen by `set_output`."""
        return self._embedding_as_output(self.fit(*inputs, **keywords).result_, inputs)

    def assign(self, *inputs: Any, **keywords: Any) -> Assignment:
        """The ids, labels, confidence and embedding of old or new samples, which are given as to `fit`.

        Inputs are matched with the fitted ones by name and by column name; lists go by order. A dict for VMC-CD may
        lack some views. LGMGC filters the graphs that it is given, so pass new nodes with their old neighbours.
        Further columns, and a few absent ones, give a warning. Values in other units raise `ValueError`.
        A model that was fitted with `batch` needs it here too. A new batch is mapped by its own samples, so give them
        together.
        """
        result = self._assign(*inputs, **keywords)
        return Assignment(
            result.ids.to_numpy(), result.labels, result.clusters.confidence, own_rows(result.embedded.embedding)
        )

    def predict(self, *inputs: Any, **keywords: Any) -> np.ndarray:
        """The cluster of each sample, [samples]. Arguments are as for `assign`."""
        return self._assign(*inputs, **keywords).labels

    def predict_levels(self, *inputs: Any, **keywords: Any) -> dict[int, np.ndarray]:
        """The cluster of each sample at every level, as in `levels_`. Arguments are as for `assign`."""
        return self._assign(*inputs, **keywords).levels

    def cut(self, n_clusters: int) -> Self:
        """A fitted copy with `n_clusters` clusters, without training again.

        A count in `levels_` gives that level. Any other clusters the embedding anew, which a loaded model lacks.
        """
        check_is_fitted(self)
        copy, counts = clone(self).set_params(n_clusters=n_clusters), self.model_.hierarchy.counts
        if hasattr(self, "result_"):
            return copy._adopt_result(pipeline.cut(self.result_, n_clusters))
        if n_clusters not in counts:
            raise ValueError(f"A loaded model holds no samples, so it can be cut only at its levels, {counts}.")
        return copy._adopt_model(self.model_.at_level(n_clusters))

    def predict_proba(self, *inputs: Any, **keywords: Any) -> np.ndarray:
        """The probability of each cluster, [samples, clusters]. Arguments are as for `assign`."""
        result = self._assign(*inputs, **keywords)
        return self.model_.hierarchy.probabilities(result.embedded)

    def transform(self, *inputs: Any, **keywords: Any) -> Any:
        """The embedding, [samples, width], in the form chosen by `set_output`. Arguments are as for `assign`."""
        return self._embedding_as_output(self._assign(*inputs, **keywords), inputs)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the embedding's columns, such as "vmccd0". `input_features` is ignored."""
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{column}" for column in range(self.model_.embedding_width)], dtype=object)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to the file `path`, atomically, for `mvjax.load`. Of several processes, the first writes."""
        check_is_fitted(self)
        if jax.process_index() == 0:
            write_model(path, self.model_)

    def _embedding_as_output(self, result: Result, inputs: tuple[Any, ...]) -> Any:
        # scikit-learn's own wrapper needs one table as the first argument, and would take the index from that alone.
        form = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        embedding = own_rows(result.embedded.embedding)
        if form == "default":
            return embedding
        names = self.get_feature_names_out()
        if form == "pandas":
            return pd.DataFrame(embedding, _index(result.ids, inputs), names, copy=True)
        if form == "polars":
            return import_module("polars").DataFrame(embedding, schema=names.tolist(), orient="row")
        raise ValueError(f'The output must be "default", "pandas" or "polars", got {form!r}.')

    def _fit(self, samples: Samples, on_epoch: OnEpoch | None) -> Self:
        config = self.method.paper.taken_from(self)
        try:
            return self._adopt_result(pipeline.fit(samples, self.method, config, on_epoch))
        except FloatingPointError:  # Earlier labels must not pass for those of a run that diverged.
            self.__dict__ = {name: value for name, value in vars(self).items() if not name.endswith("_")}
            raise

    def _assign_tables(self, given: Any, tables: dict[str, Table], graphs: Mapping[str, Graph], batch: Any) -> Result:
        preparation = self.model_.preparation
        tables = tables if is_named(given) else by_order(tables, preparation.reducers)
        with progress.shown(bool(vars(self)["verbose"])):
            prepared = match(preparation, tables, graphs, batch=as_factors(batch), order=order_of(given))
            result = pipeline.assign(self.model_, prepared)
        for caution in result.diagnostics.cautions:
            warnings.warn(caution, stacklevel=5)
        return result

    def _adopt_model(self, model: Model) -> Self:
        preparation, encoder = model.preparation, model.encoder
        self.model_, self.n_clusters_ = model, model.hierarchy.n_clusters
        self.uses_codes_, self.found_by_ = model.uses_codes, model.found_by
        self.view_names_ = list(preparation.layer_weights or preparation.reducers)
        self.view_weights_ = encoder.layer_weights if preparation.layer_weights else _shares(preparation.table_weights)
        self.preprocessing_ = {name: reducer.scaler.kind for name, reducer in preparation.reducers.items()}
        self.columns_ = {name: reducer.columns for name, reducer in preparation.reducers.items()}
        return self

    def _adopt_result(self, result: Result) -> Self:
        diagnostics = result.diagnostics
        self.result_, self.sample_ids_ = result, result.ids.to_numpy(copy=True)
        self.labels_, self.levels_, self.embedding_ = result.labels, result.levels, own_rows(result.embedded.embedding)
        self.confidence_, self.stability_ = result.clusters.confidence, result.clusters.stability
        self.history_, self.count_scores_ = result.history, result.clusters.count_scores
        self.weak_, self.cautions_ = diagnostics.weak, diagnostics.cautions
        self.n_uninformed_ = int((result.labels < 0).sum())
        tables = {name + " (table)" * (name in diagnostics.layers): found for name, found in diagnostics.tables.items()}
        findings = tables | diagnostics.layers
        self.view_agreement_ = {name: finding.agreement for name, finding in findings.items()}
        self.uninformative_views_ = [name for name, finding in findings.items() if finding.uninformative]
        return self._adopt_model(result.model)


def _estimator_of[Subclass: type[Clusterer]](method: Method) -> Callable[[Subclass], Subclass]:
    """Make each option of the method's `Config` a keyword of its estimator, and add their descriptions to its own."""
    config = type(method.paper)

    def section(owner: type, title: str) -> str:
        return inspect.cleandoc(owner.__doc__ or "").partition(f"{title}:")[2]

    def with_options(estimator: Subclass) -> Subclass:
        options = [option for option in dataclasses.fields(config) if option.name != "n_clusters"]
        estimator.method, estimator.__annotations__ = method, {option.name: option.type for option in options}
        for option in options:
            setattr(estimator, option.name, option.default)
        arguments = "".join(section(owner, "Args") for owner in reversed(config.__mro__))
        summary = inspect.cleandoc(estimator.__doc__ or "")
        estimator.__doc__ = f"{summary}\n\nArgs:{arguments}\n\nAttributes:{section(Clusterer, 'Attributes')}"
        dataclass(kw_only=True, eq=False, repr=False)(estimator)
        return estimator

    return with_options


@_estimator_of(lgmgc.METHOD)
class LGMGC(Clusterer):
    """Cluster the nodes of one or more graphs, with or without features.

    Example:
        >>> labels = LGMGC(n_clusters=3).fit_predict(features, graphs=[coauthor, cosubject])
    """

    # For metadata routing. Nothing works without the graphs, so they are requested by default.
    __metadata_request__fit: ClassVar = {"features": UNUSED, "graphs": True}
    __metadata_request__predict: ClassVar = {"graphs": True, "batch": None}
    __metadata_request__predict_proba: ClassVar = __metadata_request__predict
    __metadata_request__transform: ClassVar = __metadata_request__predict

    @pipeline.within_callers_settings()
    def fit(
        self,
        features: Any = None,
        y: None = None,
        *,
        graphs: Any,
        batch: Any = None,
        annotations: pd.DataFrame | None = None,
        on_epoch: OnEpoch | None = None,
    ) -> Self:
        """Find the clusters, and return the estimator.

        Args:
            features: A table of [nodes, features], several in a list or a dict by name, or None. Tables are arrays,
                sparse matrices, DataFrames or AnnData. Text columns are categories.
            y: Ignored.
            graphs: [nodes, nodes] matrices, tensors or DataFrames, NetworkX or igraph graphs, an `edge_index` of
                [2, edges] or an object that has one, DataFrames of edges, or a `spatial_graph`, in a list or a dict
                by name. Nodes are matched by index or name where they have one, and else by position: beside an
                array, node i is row i.
            batch: What the clusters must not follow, such as the donor: a label per sample, or a DataFrame with a
                column for each factor. A Series or a DataFrame is matched by its index.
            annotations: What else is known of the samples, by default their `obs`. It never shapes the clusters:
                `cautions_` only says if they follow a column named like a donor, sample or site.
            on_epoch: Called after each epoch with its number and the embedding, [nodes, width].

        Raises:
            ValueError: Before training, for bad input or options. An earlier fit stays as it was.
            FloatingPointError: If a loss turns NaN. There are then no labels.
        """
        if not (layers := as_graphs(graphs)):
            raise ValueError("LGMGC needs at least one graph, got none. For feature tables alone use VMCCD.")
        tables = _node_tables(features)
        with progress.shown(bool(vars(self)["verbose"])):
            return self._fit(_samples(features, tables, nodes_as_rows(tables, layers), batch, annotations), on_epoch)

    @pipeline.within_callers_settings()
    def _assign(self, features: Any = None, *, graphs: Any, batch: Any = None) -> Result:
        check_is_fitted(self)
        layers = as_graphs(graphs) if is_named(graphs) else by_order(as_graphs(graphs), self.view_names_)
        tables = _node_tables(features)
        return self._assign_tables(features, tables, nodes_as_rows(tables, layers), batch)


@_estimator_of(vmccd.METHOD)
class VMCCD(Clusterer):
    """Cluster samples that are described by one or more tables of features.

    Example:
        >>> labels = VMCCD(n_clusters=5).fit_predict({"rna": rna, "protein": protein})
    """

    __metadata_request__fit: ClassVar = {"views": UNUSED}
    __metadata_request__predict: ClassVar = {"batch": None}
    __metadata_request__predict_proba: ClassVar = __metadata_request__predict
    __metadata_request__transform: ClassVar = __metadata_request__predict

    @pipeline.within_callers_settings()
    def fit(
        self,
        views: Any,
        y: None = None,
        *,
        batch: Any = None,
        annotations: pd.DataFrame | None = None,
        on_epoch: OnEpoch | None = None,
    ) -> Self:
        """Find the clusters, and return the estimator.

        Args:
            views: Tables of [samples, features], in a list, a dict by name or a MuData. Tables are arrays, sparse
                matrices, DataFrames or AnnData. Rows are matched by index where there is one, and else by position.
                A row of NaN, or an absent id, means that the view is missing for that sample.
            y: Ignored.
            batch: What the clusters must not follow, such as the donor: a label per sample, or a DataFrame with a
                column for each factor. A Series or a DataFrame is matched by its index.
            annotations: What else is known of the samples, by default their `obs`. It never shapes the clusters:
                `cautions_` only says if they follow a column named like a donor, sample or site.
            on_epoch: Called after each epoch with its number and the embedding, [samples, width].

        Raises:
            ValueError: Before training, for bad input or options. An earlier fit stays as it was.
            FloatingPointError: If a loss turns NaN. There are then no labels.
        """
        views, batch = with_batches(views, batch)
        if not (tables := as_tables(views)):
            raise ValueError("VMCCD needs at least one table, got none.")
        with progress.shown(bool(vars(self)["verbose"])):
            return self._fit(_samples(views, tables, {}, batch, annotations), on_epoch)

    @pipeline.within_callers_settings()
    def _assign(self, views: Any, *, batch: Any = None) -> Result:
        check_is_fitted(self)
        views, batch = with_batches(views, batch)
        return self._assign_tables(views, as_tables(views), {}, batch)


def load(path: str | PathLike[str]) -> LGMGC | VMCCD:
    """The estimator in the file `path`, which `save` or `mvjax cluster` wrote.

    It predicts, and has none of the attributes that describe the training samples.

    Raises:
        ValueError: If the file is truncated, damaged, foreign, or of a newer format.
    """
    model = read_model(path)
    estimator: Any = {kind.method.name: kind for kind in (LGMGC, VMCCD)}[model.method]
    return estimator(**vars(model.config))._adopt_model(model)


def _samples(
    given: Any, tables: Mapping[str, Table], graphs: Mapping[str, Graph], batch: Any, annotations: pd.DataFrame | None
) -> Samples:
    obs, coordinates = annotations_of(given)
    annotations = obs if annotations is None else annotations
    return align(tables, graphs, annotations, coordinates, as_factors(batch), order_of(given))


def _index(ids: pd.Index, inputs: tuple[Any, ...]) -> pd.Index:
    """The `ids`, as the very index of a DataFrame that was given with them, since pandas joins by it."""
    if inputs and isinstance(table := inputs[0], pd.DataFrame) and table.index.map(str).equals(ids.map(str)):
        return table.index
    return ids


def _shares(weights: Mapping[str, float]) -> np.ndarray:
    return np.array(list(weights.values())) / sum(weights.values())


def _node_tables(features: Any) -> dict[str, Table]:
    tables = as_tables(features)
    return {"features": tables["view0"]} if len(tables) == 1 and not is_named(features) else tables
