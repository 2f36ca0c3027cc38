"""The fitted transforms, and samples as the methods see them through those."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from mvjax.data import Samples
from mvjax.ops.devices import aligned
from mvjax.ops.graphs import filter_layers
from mvjax.ops.processes import own_share
from mvjax.prepare.attributes import has_categories
from mvjax.prepare.batches import Correction
from mvjax.prepare.reduction import Reducer
from mvjax.prepare.screening import Screen
from mvjax.prepare.stack import Stack
from mvjax.prepare.structure import Structure
from mvjax.stored import Stored

# Widths are rounded up to a multiple of this, so that other data reuses the compiled code.
_WIDTH_STEP = 32
_BLOCK_ROWS, _FEW_JUMPS = 16_384, 8
# Beyond this size, filtered features are not kept but computed again, one layer at a time.
_KEPT_VALUES = 1 << 28


class Preparation(NamedTuple):
    """What is done to any samples before a method sees them. An input of weight 0 is left out."""

    reducers: dict[str, Reducer]
    screens: dict[str, Screen]
    table_weights: dict[str, float]
    layer_weights: dict[str, float]
    structure: Structure | None = None
    correction: dict[str, dict[str, Correction]] | None = None
    """By batch factor and by table."""
    spatial: bool = False
    """Whether a layer links neighbours in a tissue."""


@dataclass(eq=False)
class Prepared:
    """Samples and their preparation, which is applied on demand, so that large data is never held twice."""

    samples: Samples
    """Already screened."""
    preparation: Preparation
    cautions: list[str] = field(default_factory=list)
    """What was left out or filled in."""
    communities: np.ndarray | None = None
    """[nodes]: found in the graph itself, where it has more than an embedding can hold."""
    blurring: bool = False
    """Whether the graphs would only blur what the features show."""
    noise_tables: list[str] = field(default_factory=list)
    """The tables that the fit could not tell from noise."""
    noise_layers: list[str] = field(default_factory=list)
    _remembered: dict[str, list[tuple[np.ndarray, np.ndarray]]] = field(default_factory=dict, init=False)
    _filtered: dict[tuple[int, bool], list[tuple[int, np.ndarray]]] = field(default_factory=dict, init=False)

    @property
    def layers(self) -> list[sp.csr_array]:
        """The edges of each layer, in the fitted order."""
        return [self.samples.layers[name].edges for name in self.preparation.layer_weights]

    @property
    def layer_weights(self) -> np.ndarray:
        """[layers], with a sum of 1."""
        return np.array(list(self.preparation.layer_weights.values()), np.float32)

    @property
    def has_categories(self) -> bool:
        """Whether a table that counts has any."""
        weights = self.preparation.table_weights
        return any(weights[name] and has_categories(view) for name, view in self.samples.views.items())

    def reduced(self, name: str, rows: np.ndarray, even_rows: bool = True) -> np.ndarray:
        """[rows, width]: one table's components without batch effects, with zeros where it is missing."""
        view, reducer = self.samples.views[name], self.preparation.reducers[name]
        reduced = self._recalled(name, rows)
        reduced = reducer(view, rows) if reduced is None else reduced
        for factor, corrections in (self.preparation.correction or {}).items():
            reduced = corrections[name](reduced, self.samples.batch[factor].array[rows])
            reduced[~view.present[rows]] = 0
        if even_rows and reducer.even_rows:
            reduced /= np.sqrt((1 + row_norms(reduced, squared=True)) / 2)[:, None]
        return reduced

    def remember(self, name: str, rows: np.ndarray) -> None:
        """Project one table once for the samples at these ascending `rows`, which will be asked for again."""
        if len(rows):
            projected = self.preparation.reducers[name](self.samples.views[name], rows)
            self._remembered.setdefault(name, []).append((rows, projected))

    def blocks(self) -> list[np.ndarray]:
        """This process's share of the samples, in blocks that read each table on disk once."""
        rows, step = np.arange(len(self.samples))[own_share(len(self.samples))], _BLOCK_ROWS
        for name, view in self.samples.views.items():
            if isinstance(values := view.table.values, Stored) and self.preparation.table_weights[name]:
                step = min(step, int(np.diff(values.bounds).max()))
                in_file = view.row_of[rows][view.present[rows]]
                if np.count_nonzero(np.diff(in_file) < 0) > _FEW_JUMPS and self._recalled(name, rows) is None:
                    self.remember(name, rows)  # In another order than the samples, each block would read all of it.
        return np.split(rows, range(step, len(rows), step))

    def _recalled(self, name: str, rows: np.ndarray) -> np.ndarray | None:
        for known, components in self._remembered.get(name, ()):
            places = known.searchsorted(rows).clip(max=len(known) - 1)
            if (known[places] == rows).all():
                return components[places]
        return None

    def stack(self, rows: np.ndarray, even_rows: bool = True) -> Stack:
        """The reduced views of the samples at `rows`. A view that is left out is missing for all."""
        reducers = self.preparation.reducers
        width = max(reducer.width for reducer in reducers.values())
        padded_width = width + -width % _WIDTH_STEP
        views = np.zeros((len(rows), len(reducers), padded_width), np.float32)
        present = np.zeros(views.shape[:2], bool)
        for index, (name, reducer) in enumerate(reducers.items()):
            if name in self.samples.views and (weight := self.preparation.table_weights[name]):
                views[:, index, : reducer.width] = weight * self.reduced(name, rows, even_rows)
                present[:, index] = self.samples.views[name].present[rows]
        return Stack(views, present)

    @cached_property
    def features(self) -> np.ndarray:
        """[nodes, width]: the reduced tables side by side, and any structural features."""
        nodes, preparation, parts = np.arange(len(self.samples)), self.preparation, []
        for name in preparation.reducers:
            parts.append(self.reduced(name, nodes))
            parts[-1] *= preparation.table_weights[name]
        if preparation.structure is not None:
            parts.append(preparation.structure.of(self.samples))
        return parts[0] if len(parts) == 1 else np.hstack([np.zeros((len(nodes), 0), np.float32), *parts])

    @cached_property
    def graph(self) -> sp.csr_array:
        """The layers as one, in which an edge of the heaviest weighs about 1."""
        weights = self.layer_weights / self.layer_weights.max()
        return reduce(add, (weight * edges for weight, edges in zip(weights, self.layers, strict=True) if weight))

    @cached_property
    def blank(self) -> np.ndarray:
        """[nodes]: which have no edges in a layer that counts, and no features but zeros and gaps."""
        degrees = [np.diff(self.layers[index].indptr) for index in np.flatnonzero(self.layer_weights)]
        blank = ~np.any(degrees, axis=0)
        for view in self.samples.views.values():
            suspects = np.flatnonzero(blank & view.present)
            magnitudes = abs(view.table.values[view.row_of[suspects]].astype(np.float32))
            blank[suspects] = (magnitudes > 0).sum(1) == 0
        return blank

    def filtered(self, order: int, lazy: bool) -> Iterator[tuple[int, np.ndarray]]:
        """The index of each layer that counts, and the `features` after its low-pass filter."""
        used = np.flatnonzero(self.layer_weights).tolist()
        self.features = aligned(self.features)
        smooth = filter_layers([self.layers[i] for i in used], self.features, order, lazy)
        results = ((index, next(smooth)) for index in used)  # `zip` would hold each while the next is computed.
        if len(used) * self.features.size > _KEPT_VALUES:
            return results
        if (order, lazy) not in self._filtered:
            self._filtered[order, lazy] = list(results)
        return iter(self._filtered[order, lazy])
