"""Turning evidence against noise into a weight."""

import numpy as np
from numpy.typing import ArrayLike

CHANCE_Z = 3.0
"""Noise exceeds this many of its own deviations about once in a thousand times."""


def beyond_chance(z: ArrayLike) -> np.ndarray:
    """A weight that is 0 up to `CHANCE_Z` and then rises smoothly toward 1: the positive-part James-Stein factor."""
    return 1 - (CHANCE_Z / np.maximum(z, CHANCE_Z)) ** 2


def dip_z(values: np.ndarray) -> float:
    """The depth of the deepest valley between two peaks of the histogram of `values`, in deviations of chance."""
    bounds, deepest = np.quantile(values, [0.01, 0.99]), 0.0
    for n_bins in (5, 10, 20):
        # Anscombe's root gives counts a deviation of 1.
        heights = 2 * np.sqrt(np.histogram(values.astype(float), n_bins, bounds + np.array([-1e-6, 1e-6]))[0] + 3 / 8)
        lower_peak = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
        deepest = max(deepest, (lower_peak - heights).max() / 2**0.5)
    return deepest


def soft_step(size: ArrayLike, midpoint: float) -> np.ndarray:
    """Near 0 up to half of `midpoint`, and near 1 from twice that."""
    ratio = np.divide(size, midpoint) ** 4
    return ratio / (1 + ratio)
