"""VMC-CD on a benchmark, beside the published scores, or one of its studies."""

from typing import Any

import published
import runner
from studies import SHARED, Study, grid, missing_views, variants

LOSSES: dict[str, dict[str, Any]] = {
    "all": {},
    "no reconstruction": {"reconstruction_weight": 0},
    "no feature-level contrast": {"feature_weight": 0},
    "no cluster-level contrast": {"cluster_weight": 0},
}
ADDITIONS: dict[str, dict[str, Any]] = {
    "no training": {"epochs": 0},
    "no gate": {"gate_width": 0},
    "no instance contrast": {"instance_weight": 0},
    "no neighbours": {"n_neighbors": 0},
    "no input noise": {"noise": 0},
    "codes alone": {"input_weight": 0, "fallback": False},
    "no merging": {"merge": False},
    "no mixture": {"mixture": False},
}
WEIGHTS = (0.05, 0.1, 0.2, 0.5, 1)

STUDIES: dict[str, Study] = SHARED | {
    "losses": variants(LOSSES),
    "grid": grid(("feature_weight", WEIGHTS), ("reconstruction_weight", WEIGHTS)),
    "additions": variants({"all": {}} | ADDITIONS),
    "missing": missing_views,
}

if __name__ == "__main__":
    runner.main(__doc__, published.VIEW_SETS, STUDIES)
