"""LGMGC's encoder, and how it is learned from prepared nodes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from mvjax.cluster.count import Search
from mvjax.cluster.inputs import Embedded, Evidence
from mvjax.methods.interface import Learned, OnEpoch
from mvjax.methods.lgmgc.config import Config
from mvjax.methods.lgmgc.core import Params, State, encode, fuse, starting_params
from mvjax.methods.lgmgc.memory import check_memory
from mvjax.methods.lgmgc.training import NOT_DRAWN, Neighborhoods, train
from mvjax.methods.loop import Array, Monitor
from mvjax.ops.devices import compile_quickly, map_rows, replicate, to_host
from mvjax.ops.graphs import random_neighbors
from mvjax.ops.linalg import row_blocks, sample_rows, unit_rows
from mvjax.ops.neighbors import nearest_neighbors
from mvjax.ops.norms import unit
from mvjax.ops.precision import full_precision
from mvjax.prepare import Prepared

_BLOCK_ROWS = 8192
_NEIGHBOR_DRAWS = 16
_MOST_DRAWN_LAYERS = 4
_MAPPED_NODES = 2000
_TISSUE_DEPTH = 5
# Any layer that splits in two would match a provisional count of 2, and take all the weight.
_LEAST_AUTO_COUNT = 4


class GraphEncoder(NamedTuple):
    """Filters the features over each layer, encodes them, and fuses the layers. See `Encoder`."""

    config: Config
    params: Params
    layer_weights: np.ndarray

    @property
    def uses_codes(self) -> bool:
        return True

    @property
    def description(self) -> str:
        name = "LGMGC" if self.config.epochs else "LGMGC without training"
        return name if self.config.order else f"{name} on the features alone"

    def embed(self, prepared: Prepared) -> Embedded:
        """Eq. 7, each node over the layers that bring it any signal."""
        config = self.config
        fused = np.zeros((len(prepared.samples), config.width), np.float32)
        total = np.zeros((len(fused), 1), np.float32)
        for layer, smooth in prepared.filtered(config.order, lazy=config.encoder == "filter"):
            params = replicate(jax.tree.map(partial(np.take, indices=[layer], axis=0), self.params))
            encode_block = partial(compile_quickly(_encode_block), params, config=config.unit_rows)
            for rows in row_blocks(*smooth.shape):
                weight = self.layer_weights[layer] * (row_norms(smooth[rows]) > 0)[:, None]
                fused[rows] += weight * map_rows(encode_block, smooth[rows], _BLOCK_ROWS)
                total[rows] += weight
            del smooth  # Before the next is computed.
        fused /= total.clip(1e-12)
        keeps_lengths = config.unit_rows or prepared.preparation.spatial
        embedded = Embedded(fused if keeps_lengths else unit_rows(fused), (total[:, 0] > 0) & ~prepared.blank)
        structure = prepared.preparation.structure
        if structure is None or not structure.by_communities:
            return embedded
        graph, fitted_rows = prepared.graph, structure.rows_of(prepared.samples)
        has_known_neighbor = graph @ (fitted_rows >= 0).astype(np.float32) > 0
        return Embedded(embedded.embedding, has_known_neighbor, graph, fitted_rows)


def learn(rng: np.random.Generator, prepared: Prepared, config: Config, on_epoch: OnEpoch | None = None) -> Learned:
    """Train on a sample of the `prepared` nodes, and return the encoder with its history."""
    check_memory(prepared.samples, config, prepared.features.shape[1])
    weights = prepared.layer_weights
    if prepared.preparation.spatial:
        # Domains are many cells wide. Training would reward any smooth patch, so the encoders stay at their start.
        config = replace(config, order=min(_TISSUE_DEPTH * config.order, 100), unit_rows=False, epochs=0)
    if prepared.blurring:
        config = replace(config, order=0, edge_share=0.0, reconstruction_weight=0.0)
    if prepared.communities is not None:  # The embedding then serves only the map.
        config = replace(config, epochs=0, max_samples=_MAPPED_NODES)
    nodes, rows, linked = _draw_nodes(rng, prepared, config.max_samples)
    filtered = np.zeros((len(weights), len(rows), prepared.features.shape[1]), np.float32)
    for layer, smooth in prepared.filtered(config.order, lazy=config.encoder == "filter"):
        filtered[layer] = unit_rows(smooth[rows]) if config.unit_rows else smooth[rows]
        del smooth  # Before the next is computed.

    params = starting_params(rng, filtered, weights, config)
    start = np.asarray(fuse(weights, encode(params, filtered[:, : len(nodes)])))
    neighbors = nearest_neighbors(unit_rows(start), unit_rows(start), config.n_neighbors)
    evidence = Evidence(nodes, start, neighbors, neighbors, _votes_among(nodes, prepared), prepared.communities)

    def encoder_at(state: State) -> GraphEncoder:
        return GraphEncoder(config, *to_host((state.params, state.weights)))

    def report(epoch: int, state: State) -> None:
        if on_epoch:
            on_epoch(epoch, encoder_at(state).embed(prepared).embedding)

    around = Neighborhoods(nodes, prepared.layers, evidence.neighbors, linked)
    count = _count_for_weights(rng, prepared, evidence, config)
    state, history = train(rng, params, weights, filtered, around, count, config, Monitor(config.verbose, report))
    return Learned(encoder_at(state), history, evidence)


@full_precision()
def _encode_block(params: Params, filtered: jax.Array, config: bool) -> Array:
    """Z_m of one layer's rows. `config` says whether they are first scaled to length 1."""
    return encode(params, (unit(filtered) if config else filtered)[None])[0]


def _count_for_weights(rng: np.random.Generator, prepared: Prepared, evidence: Evidence, config: Config) -> int | None:
    """The number of clusters on which the layers are compared; None if their weights are not learned."""
    fixed = config.view_weights
    are_fixed = fixed.keys() & prepared.samples.layers if isinstance(fixed, Mapping) else fixed is not None
    if are_fixed or not config.epochs or np.count_nonzero(prepared.layer_weights) < 2:
        return None
    if config.n_clusters != "auto":
        return config.n_clusters
    return max(next(iter(Search(rng, evidence.points, evidence, mixture=False).scan())), _LEAST_AUTO_COUNT)


def _votes_among(nodes: np.ndarray, prepared: Prepared) -> sp.csr_array:
    """The layers among `nodes`, as one in which each node of a layer has the same say, however many its edges."""
    layers = zip(prepared.layers, prepared.layer_weights, strict=True)
    votes = [weight * normalize(edges[nodes][:, nodes], "l1") for edges, weight in layers if weight]
    return sp.csr_array(sum(votes[1:], votes[0]))


def _draw_nodes(
    rng: np.random.Generator, prepared: Prepared, limit: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training nodes, those followed by graph neighbours drawn for them, and the draws as places in that list."""
    candidates = np.flatnonzero(~prepared.blank)
    if len(candidates) < 2:
        raise ValueError(f"Fewer than 2 nodes have features or edges that count, in {prepared.samples.sources}.")
    nodes = candidates[sample_rows(rng, len(candidates), limit)]
    sources = np.repeat(nodes[:, None], _NEIGHBOR_DRAWS if len(nodes) == len(candidates) else 1, axis=1)
    drawn = np.stack([random_neighbors(edges, sources, rng) for edges in prepared.layers])
    if len(nodes) < len(candidates) and len(drawn) > _MOST_DRAWN_LAYERS:
        # Each neighbour adds a row to every layer, so a draw in every layer would take memory by their square.
        waits = rng.exponential(size=drawn.shape) / prepared.layer_weights.clip(1e-12)[:, None, None]
        drawn[waits.argsort(0).argsort(0) >= _MOST_DRAWN_LAYERS] = NOT_DRAWN
    rows = np.concatenate([nodes, np.setdiff1d(drawn[drawn >= 0], nodes)])
    position = np.full(len(prepared.samples), -1)
    position[rows] = np.arange(len(rows))
    return nodes, rows, np.where(drawn >= 0, position[drawn], drawn)
