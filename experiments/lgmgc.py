"""LGMGC on a benchmark, beside the published scores, or one of its studies."""

from typing import Any

import published
import runner
from studies import SHARED, Study, grid, single_views, variants

ADDITIONS: dict[str, dict[str, Any]] = {
    "all": {},
    "no training": {"epochs": 0},
    "uniform view weights": {"weight_momentum": 1.0},
    "Eq. 5 unsquared": {"weight_power": 1.0},
    "random start": {"start": "random", "drift_weight": 0.0},
    "no drift penalty": {"drift_weight": 0.0},
    "current neighbours": {"positives": "current"},
    "no edge positives": {"edge_share": 0.0},
    "filtered rows unscaled": {"unit_rows": False},
}


STUDIES: dict[str, Study] = SHARED | {
    "views": single_views,
    "losses": variants({"both": {}, "no reconstruction": {"reconstruction_weight": 0}, "no contrast": {"alpha": 0}}),
    "depth": grid(("encoder", ("filter", "gcn")), ("order", (1, 2, 3, 4, 5))),
    "grid": grid(("order", (1, 2, 3, 4, 5)), ("alpha", (0.1, 1, 10, 100, 1000))),
    "additions": variants(ADDITIONS),
}

if __name__ == "__main__":
    runner.main(__doc__, published.GRAPH_SETS, STUDIES)
