"""Node features that are made from the graph, where the given ones cannot show its communities."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd

from mvjax.data import Samples

# Beside structural features, the given ones are known to explain the graph poorly.
_GIVEN_WEIGHT = 0.5


class Structure(NamedTuple):
    """The only per-node data that a model holds."""

    features: np.ndarray
    nodes: np.ndarray | None
    """The `fingerprints` of their ids; None if they had none."""

    def beside(self, given: np.ndarray, samples: Samples) -> np.ndarray:
        """`given` and the fitted nodes' structural features. New nodes get zeros, which the filter then fills in."""
        n_fitted = len(self.features)
        if samples.has_ids:
            fitted = fingerprints(range(n_fitted)) if self.nodes is None else self.nodes
            rows = pd.Index(fitted).get_indexer(fingerprints(samples.ids))
        else:
            rows = np.where(samples.ids < n_fitted, samples.ids, -1)
        if (rows < 0).all() or (not samples.has_ids and len(rows) < n_fitted):
            raise ValueError(
                f"This model knows nodes by their place in the fitted graph, so the graphs must hold its {n_fitted} "
                "nodes: under the same ids, or before the new ones."
            )
        return np.hstack([_GIVEN_WEIGHT * given, self.features[rows] * (rows >= 0)[:, None]])


def fingerprints(ids: Iterable[object]) -> np.ndarray:
    """A 64-bit hash of each id's text, by which a saved model knows a node again without holding its name."""
    return np.frombuffer(b"".join(blake2b(str(id_).encode(), digest_size=8).digest() for id_ in ids), "<i8")
