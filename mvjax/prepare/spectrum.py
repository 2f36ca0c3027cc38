"""Which principal components of a table exceed those of independent columns."""

from typing import NamedTuple

import numpy as np


class Spectrum(NamedTuple):
    """A table's components beside its noise."""

    variances: np.ndarray
    edge: float
    """The largest variance that its noise would give a component."""
    z: float
    """How far the first component exceeds that of independent columns, in deviations of chance."""


def against_noise(variances: np.ndarray, axes: np.ndarray, column_variances: np.ndarray, n_rows: int) -> Spectrum:
    """Deflated parallel analysis (Dobriban and Owen 2019): what the clear components leave over is the noise."""
    n_columns = max(int(np.count_nonzero(column_variances)), 1)
    first_edge = edge = _edge(column_variances, n_rows)
    n_clear = 0
    while n_clear < (found := min(int((variances > edge).sum()), min(n_rows, n_columns) // 2)):
        n_clear = found
        left_over = (column_variances - axes[:, :n_clear] ** 2 @ variances[:n_clear]).clip(0)
        edge = _edge(left_over / (1 - n_clear / n_rows) / (1 - n_clear / n_columns), n_rows)
    # The Tracy-Widom scale (Johnstone 2001), relative to the edge.
    scale = (n_rows**-0.5 + n_columns**-0.5) ** (1 / 3) / (n_rows**0.5 + n_columns**0.5)
    return Spectrum(variances, edge, float((variances[0] / first_edge - 1) / scale))


def _edge(column_variances: np.ndarray, n_rows: int) -> float:
    """The upper edge of the Marchenko-Pastur law for columns of unequal variance (Silverstein and Choi 1995)."""
    poles = max(column_variances.max(), 1e-10) * (1 + np.geomspace(1e-3, 1e3, 100))
    return min(pole * (1 + (column_variances / (pole - column_variances)).sum() / n_rows) for pole in poles)
