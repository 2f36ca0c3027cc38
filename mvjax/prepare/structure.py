"""What LGMGC filters: the reduced node features, and features made from the graph where those cannot serve."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mvjax.preprocessing.align import Aligned
from mvjax.preprocessing.reduction import Reducer

# Beside structural features, the given ones are known to explain the graph poorly.
_GIVEN_WEIGHT = 0.5


class Structure(NamedTuple):
    """The only per-node data that a model holds."""

    features: np.ndarray
    nodes: np.ndarray | None
    """The `fingerprints` of their ids; None if they had none."""

    def beside(self, given: np.ndarray, aligned: Aligned) -> np.ndarray:
        """`given` and the fitted nodes' structural features. New nodes get zeros, which the filter then fills in."""
        n_fitted = len(self.features)
        if aligned.has_ids:
            fitted = fingerprints(range(n_fitted)) if self.nodes is None else self.nodes
            rows = pd.Index(fitted).get_indexer(fingerprints(aligned.ids))
        else:
            rows = np.where(aligned.ids < n_fitted, aligned.ids, -1)
        if (rows < 0).all() or (not aligned.has_ids and len(rows) < n_fitted):
            raise ValueError(
                f"This model knows nodes by their place in the fitted graph, so the graphs must hold its {n_fitted} "
                "nodes: under the same ids, or before the new ones."
            )
        return np.hstack([_GIVEN_WEIGHT * given, self.features[rows] * (rows >= 0)[:, None]])


def fingerprints(ids: Iterable[object]) -> np.ndarray:
    """A 64-bit hash of each id's text, by which a saved model knows a node again without holding its name."""
    return np.frombuffer(b"".join(blake2b(str(id_).encode(), digest_size=8).digest() for id_ in ids), "<i8")


def given_features(reducers: Mapping[str, Reducer], aligned: Aligned) -> np.ndarray:
    """The reduced tables side by side; no columns if there are none."""
    nodes = np.arange(len(aligned.ids))
    tables = [reducer(aligned.views[name], nodes) for name, reducer in reducers.items()]
    return tables[0] if len(tables) == 1 else np.hstack([np.zeros((len(nodes), 0), np.float32), *tables])


def with_structure(given: np.ndarray, aligned: Aligned, learned: Mapping[str, Any]) -> np.ndarray:
    return Structure(**learned["structure"]).beside(given, aligned) if "structure" in learned else given
