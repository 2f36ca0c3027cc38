"""LMGEC on graphs, and COMPLETER and MFLVC on feature views, from the polyclustx package at its own defaults.

None of them is given the true labels: each result is that of the last epoch.
"""

from functools import partial

import numpy as np
from harness import Methods, compare
from polyclustx.models import get_model

from mvjax.datasets import Dataset

LMGEC_WIDTH = 16  # The package's registered default, which its constructor does not fill in.


def methods(data: Dataset, seed: int) -> Methods:
    def fit(name: str, *inputs: list, **settings: int) -> np.ndarray:
        return get_model(name)(n_clusters=data.n_clusters, random_state=seed, **settings).fit(*inputs).labels_

    if not data.graphs:
        return {name: partial(fit, name, list(data.views.values())) for name in ("completer", "mflvc")}
    features = np.eye(len(data.labels), dtype=np.float32) if data.features is None else data.features
    graphs = list(data.graphs.values())
    return {"lmgec": partial(fit, "lmgec", [features] * len(graphs), graphs, embedding_dim=LMGEC_WIDTH)}


if __name__ == "__main__":
    compare(__doc__, methods)
