"""Permutation p-values within a fixed amount of work."""

import numpy as np

MOST_PERMUTED = 10_000
_FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS = 199, 9999
_SHUFFLED_VALUES = 2_000_000
_ROUNDING = 1e-9


def n_permutations(n_values: int) -> int:
    """How many permutations of `n_values` can be afforded."""
    return int(np.clip(_SHUFFLED_VALUES // n_values, _FEWEST_PERMUTATIONS, _MOST_PERMUTATIONS))


def shuffles(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """[permutations, values]: `values` in random orders."""
    return rng.permuted(np.tile(values, (n_permutations(len(values)), 1)), axis=1)


def permutation_p(observed: float, drawn: np.ndarray) -> float:
    """The share of statistics as large as the `observed` one, which counts too, so that it is never 0."""
    as_large = drawn >= observed - _ROUNDING * max(observed, 1)
    return float((1 + as_large.sum()) / (1 + len(drawn)))
