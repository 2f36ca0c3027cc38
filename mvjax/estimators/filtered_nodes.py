"""LGMGC's passes over all nodes: the filter before training, and the embedding after it."""

from collections.abc import Iterable

import numpy as np
from sklearn.utils.extmath import row_norms

from mvjax.estimators.base import Embedded
from mvjax.estimators.model import Encoder
from mvjax.methods import lgmgc
from mvjax.ops.graphs import filter_layers
from mvjax.ops.linalg import row_blocks, unit_rows
from mvjax.preprocessing.align import Aligned

# Beyond this size, filtered features are not kept but computed again, one layer at a time.
_KEPT_VALUES = 1 << 28


class FilteredNodes:
    """H_m of all nodes, for each layer that has any weight."""

    def __init__(self, encoder: Encoder, aligned: Aligned, features: np.ndarray) -> None:
        weights = encoder.learned["weights"]
        self.config, self.features, self.n_layers = encoder.config, features, len(weights)
        self.layers = {view: aligned.layers[name] for view, name in enumerate(encoder.layer_names) if weights[view]}
        self.blank = aligned.blank_nodes(self.layers.values())
        self._kept: dict[int, np.ndarray] = {}

    def take(self, rows: np.ndarray) -> np.ndarray:
        """[views, rows, features], to train on."""
        taken = np.zeros((self.n_layers, len(rows), self.features.shape[1]), np.float32)
        for view, smooth in self._each_layer():
            taken[view] = unit_rows(smooth[rows]) if self.config.unit_rows else smooth[rows]
            if len(self.layers) * smooth.size <= _KEPT_VALUES:
                self._kept[view] = smooth
        return taken

    def embed(self, encoder: Encoder) -> Embedded:
        """Eq. 7, each node over the layers that bring it any signal."""
        params, weights = encoder.learned["params"], encoder.learned["weights"]
        fused = np.zeros((len(self.features), self.config.width), np.float32)
        total = np.zeros((len(self.features), 1), np.float32)
        for view, smooth in self._each_layer():
            for rows in row_blocks(*smooth.shape):
                weight = weights[view] * (row_norms(smooth[rows]) > 0)[:, None]
                fused[rows] += weight * lgmgc.encode_all(params, view, smooth[rows], self.config)
                total[rows] += weight
        fused /= total.clip(1e-12)
        return Embedded(fused if self.config.unit_rows else unit_rows(fused), (total[:, 0] > 0) & ~self.blank)

    def _each_layer(self) -> Iterable[tuple[int, np.ndarray]]:
        if self._kept:
            return self._kept.items()
        lazy = self.config.encoder == "filter"
        smooth = filter_layers(list(self.layers.values()), self.features, self.config.order, lazy)
        return zip(self.layers, smooth, strict=True)
