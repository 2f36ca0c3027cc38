"""The estimator for graph views."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from mvjax.clustering.separation import Evidence
from mvjax.clustering.stages import fit_partition
from mvjax.data import Table
from mvjax.estimators.base import Clusterer, Embedded, Learned, OnEpoch, with_options
from mvjax.estimators.filtered_nodes import FilteredNodes
from mvjax.estimators.model import Encoder, Model, is_named, match_names, match_tables
from mvjax.estimators.node_features import Structure, fingerprints, given_features, with_structure
from mvjax.io.objects import as_graphs, as_tables
from mvjax.methods import lgmgc
from mvjax.methods.loop import Monitor
from mvjax.ops.devices import require_memory, to_host
from mvjax.ops.graphs import random_neighbors
from mvjax.ops.linalg import sample_rows, unit_rows
from mvjax.ops.neighbors import nearest_neighbors
from mvjax.preprocessing.align import Aligned, align
from mvjax.preprocessing.reduction import fit_reducers
from mvjax.preprocessing.signal import judge_layers, structural_features

_LEAST_RANK = 32
_NEIGHBOR_DRAWS = 16
_LEAST_AUTO_COUNT = 4


@with_options(lgmgc.Config)
class LGMGC(Clusterer):
    """Cluster the nodes of one or more graphs, with or without features. Further keywords: `lgmgc.Config`."""

    paper_config = lgmgc.PAPER

    view_weights: Sequence[float] | Mapping[str, float] | None = None
    """One per graph, to fix the weights instead of learning them."""

    def fit(self, features: Any = None, y: None = None, *, graphs: Any, on_epoch: OnEpoch | None = None) -> Self:
        """Fit on node features (a table, several, or None) and n x n matrices or NetworkX graphs, in a list or dict.

        `y` is ignored. `on_epoch` receives each epoch's number and the embedding of all nodes.
        """
        if not (layers := as_graphs(graphs)):
            raise ValueError("LGMGC needs at least one graph, got none. For feature tables alone use VMCCD.")
        return self._fit(_feature_tables(features), layers, on_epoch)

    def _match(self, features: Any = None, *, graphs: Any) -> Aligned:
        encoder = self.model_.encoder
        tables = match_tables(_feature_tables(features), encoder, by_order=not is_named(features))
        layers = match_names(as_graphs(graphs), encoder.layer_names, by_order=not is_named(graphs))
        if lacking := [name for name in (*encoder.reducers, *encoder.layer_names) if name not in tables | layers]:
            raise ValueError(f"The model was fitted with {lacking[0]!r}, which is lacking here.")
        return align(tables, layers)

    def _adopt(self, model: Model) -> Self:
        self.view_weights_ = model.encoder.learned["weights"]
        return super()._adopt(model)

    def _learn(
        self, rng: np.random.Generator, aligned: Aligned, config: lgmgc.Config, on_epoch: OnEpoch | None
    ) -> Learned:
        encoder, features, informative = self._prepare(rng, aligned, config)
        config, weights, layers = encoder.config, encoder.learned["weights"], list(aligned.layers.values())
        everywhere = FilteredNodes(encoder, aligned, features)
        nodes, rows, linked = _draw_nodes(rng, aligned, everywhere.blank, config.max_samples)
        filtered = everywhere.take(rows)
        params = lgmgc.starting_params(rng, filtered, weights, config)
        start = lgmgc.fuse(weights, lgmgc.encode(params, filtered[:, : len(nodes)]))
        evidence = Evidence(start, nearest_neighbors(unit_rows(start), unit_rows(start), config.n_neighbors))

        def trained(state: lgmgc.State) -> Encoder:
            return encoder._replace(learned=encoder.learned | {"params": state.params, "weights": state.weights})

        def report(epoch: int, state: lgmgc.State) -> None:
            if on_epoch:
                on_epoch(epoch, everywhere.embed(trained(to_host(state))).embedding)

        around = lgmgc.Neighborhoods(nodes, layers, evidence.neighbors, linked)
        n_groups, monitor = self._count_for_weights(rng, weights, evidence), Monitor(self.verbose, report)
        state, history = lgmgc.train(rng, params, weights, filtered, around, n_groups, config, monitor)

        embedded = everywhere.embed(trained(state))
        count, scores = self._count(rng, embedded.embedding[nodes], evidence)
        partition = fit_partition(rng, embedded.embedding[nodes], count, evidence, config)
        return Learned(trained(state), embedded, partition, scores, history, nodes, evidence, informative)

    def _count_for_weights(self, rng: np.random.Generator, weights: np.ndarray, evidence: Evidence) -> int | None:
        """The number of clusters on which the layers are compared; None if their weights are not learned."""
        if self.view_weights is not None or np.count_nonzero(weights) < 2:
            return None
        count = self._count(rng, evidence.points, evidence)[0]
        # Any layer that splits in two would match a provisional count of 2, and take all the weight.
        return max(count, _LEAST_AUTO_COUNT) if self.n_clusters == "auto" else count

    def _prepare(
        self, rng: np.random.Generator, aligned: Aligned, config: lgmgc.Config
    ) -> tuple[Encoder, np.ndarray, dict[str, bool]]:
        """The untrained encoder with its starting weights, the features to filter, and which inputs are informative."""
        layers, weights = list(aligned.layers.values()), _given_weights(self.view_weights, list(aligned.layers))
        _check_memory(aligned, config, raw=self.preprocessing == "none")
        rank = max(config.n_components // max(len(aligned.views), 1), min(config.n_components, _LEAST_RANK))
        reducers, correlated = fit_reducers(rng, aligned.views, self.preprocessing, rank, whiten=False)
        features = given_features(reducers, aligned)

        has_categories = any(reducer.indicators for reducer in reducers.values())
        informative, unexplained = judge_layers(rng, layers, features, has_categories)
        if config.drop_noise and self.view_weights is None and informative.any():
            weights = informative / informative.sum(dtype=np.float32)
        elif config.drop_noise and reducers and not informative.any():
            config = dataclasses.replace(config, order=0, edge_share=0.0)
        learned: dict[str, Any] = {"weights": weights}
        if not reducers or (config.drop_noise and (unexplained * weights).any()):
            rank = max(_LEAST_RANK, 0 if self.n_clusters == "auto" else self.n_clusters + 8)
            nodes = fingerprints(aligned.ids) if aligned.has_ids else None
            learned["structure"] = Structure(structural_features(rng, layers, weights, rank), nodes)._asdict()

        helps = [flag or bool((informative & ~unexplained).any()) for flag in correlated]
        names = dict(zip([*reducers, *aligned.layers], [*helps, *informative.tolist()], strict=True))
        encoder = Encoder(config, reducers, list(aligned.layers), learned)
        return encoder, with_structure(features, aligned, learned), names

    def _embed(self, encoder: Encoder, aligned: Aligned) -> Embedded:
        features = with_structure(given_features(encoder.reducers, aligned), aligned, encoder.learned)
        return FilteredNodes(encoder, aligned, features).embed(encoder)


def _feature_tables(features: Any) -> dict[str, Table]:
    tables = as_tables(features, categories=True)
    return {"features": tables["view0"]} if len(tables) == 1 and not is_named(features) else tables


def _given_weights(given: Sequence[float] | Mapping[str, float] | None, names: list[str]) -> np.ndarray:
    if isinstance(given, Mapping):
        given = [given[name] for name in names] if set(given) == set(names) else []
    weights = np.ones(len(names)) if given is None else np.asarray(given, float)
    if weights.shape != (len(names),) or not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError(f"view_weights needs a weight of 0 or more for each of {names}, not all 0; got {given}.")
    return (weights / weights.sum()).astype(np.float32)


def _check_memory(aligned: Aligned, config: lgmgc.Config, raw: bool) -> None:
    n_nodes, n_layers = len(aligned.ids), len(aligned.layers)
    n_trained = min(n_nodes, config.max_samples or n_nodes)
    width = sum(view.table.values.shape[1] for view in aligned.views.values()) if raw else config.n_components
    require_memory(
        (config.n_anchors is None) * (n_layers + 9) * n_trained**2 + (4 * n_nodes + 2 * n_layers * n_trained) * width,
        f"With these settings, a graph of {n_nodes:,} nodes",
        "the default settings, LGMGC(n_clusters), which sample the node pairs",
    )


def _draw_nodes(
    rng: np.random.Generator, aligned: Aligned, blank: np.ndarray, limit: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training nodes, those followed by graph neighbours drawn for them, and the draws as places in that list."""
    candidates = np.flatnonzero(~blank)
    if len(candidates) < 2:
        raise ValueError(f"Fewer than 2 nodes have features or edges that count, in {aligned.sources()}.")
    nodes = candidates[sample_rows(rng, len(candidates), limit)]
    sources = np.repeat(nodes[:, None], _NEIGHBOR_DRAWS if len(nodes) == len(candidates) else 1, axis=1)
    drawn = np.stack([random_neighbors(edges, sources, rng) for edges in aligned.layers.values()])
    rows = np.concatenate([nodes, np.setdiff1d(drawn[drawn >= 0], nodes)])
    position = np.full(len(blank) + 1, -1)
    position[rows] = np.arange(len(rows))
    return nodes, rows, position[drawn]
