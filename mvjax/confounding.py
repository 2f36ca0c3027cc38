"""Cautions on clusters that follow a batch, declared or not."""

import re

import numpy as np
import pandas as pd
from sklearn.metrics.cluster import contingency_matrix

from mvjax.data import Samples
from mvjax.ops.linalg import sample_rows

_TECHNICAL = re.compile(
    r"(?i)(.*[ _.:-])?(batch|donor|sample|patient|subject|individual|site|cent(er|re)|hospital|run|lane|plate|library|"
    r"chemistry|platform|tech(nology)?|study|dataset|cohort|slide|section|orig[._]ident)([ _.-]?(id|name))?"
)
_JUDGED_ROWS = 100_000
_FOLLOWS, _CONFOUNDED = 0.3, 0.5
"""Shares of the error in guessing a sample's batch that knowing its cluster removes."""


def batch_cautions(samples: Samples, labels: np.ndarray, weak: bool) -> list[str]:
    """Sentences on the batches that the `labels`, [samples], follow. `weak` says whether no structure was found."""
    cautions = []
    for name, column in samples.batch.items():
        if column.nunique() > 1 and (weak or _predictability(column, labels) > _CONFOUNDED):
            sign = "no clear groups are left once it is removed" if weak else "most clusters belong to one batch"
            cautions.append(
                f"The batch {name} and the groups cannot be told apart: {sign}. Where batches share no kind of "
                "sample, correcting them may remove real differences or leave technical ones."
            )
    for name, column in samples.annotations.items() if samples.batch.columns.empty else ():
        if _TECHNICAL.fullmatch(str(name)) and _predictability(column, labels) > _FOLLOWS:
            cautions.append(
                f"The clusters follow {name}. If that is a technical difference, correct it with --batch {name}, "
                "or in Python with batch=."
            )
    return cautions


def _predictability(column: pd.Series, labels: np.ndarray) -> float:
    """Goodman and Kruskal's τ beyond chance: the larger of guessing the batch from the cluster, and the reverse."""
    rows = np.flatnonzero((labels >= 0) & column.notna().to_numpy())
    rows = rows[sample_rows(np.random.default_rng(0), len(rows), _JUDGED_ROWS)]
    codes, levels = pd.factorize(column.iloc[rows])
    if not 1 < len(levels) <= len(rows) / 2 or len(set(labels[rows])) < 2:
        return 0.0
    table = contingency_matrix(labels[rows], codes) / len(rows)

    def tau(joint: np.ndarray) -> float:
        chance = (joint.sum(0) ** 2).sum()
        error = 1 - (joint**2 / joint.sum(1, keepdims=True)).sum()
        return 1 - error / (1 - chance) * (len(rows) - 1) / max(len(rows) - len(joint), 1)

    return max(tau(table), tau(table.T))
