"""How much each table counts: by how far it exceeds its own noise, alone or together with the others."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mvjax.data import View
from mvjax.ops.evidence import CHANCE_Z, beyond_chance, dip_z, soft_step
from mvjax.prepare.attributes import count_variables, has_categories
from mvjax.prepare.scaling import NARROW
from mvjax.prepare.spectrum import Spectrum
from mvjax.prepare.stack import Stack

_LEADING = 8
"""The components of each view that are searched for groups, and compared with those of the others."""
_NARROW_CEILING = 0.25
_CATEGORY_CEILING, _CATEGORIES_PER_MEASUREMENT = 0.1, 4
"""A category makes sharper groups than a measurement does, and tells less."""


class _Products(NamedTuple):
    """Sums of products of centred columns: one view's leading components, and those of all the others."""

    own: np.ndarray
    others: np.ndarray
    across: np.ndarray
    """[others, own]."""
    n_rows: int

    @classmethod
    def of(cls, scatter: np.ndarray, view: int, n_views: int, n_rows: int) -> Self:
        is_own = np.arange(n_views).repeat(len(scatter) // n_views) == view
        is_other = ~is_own & (scatter.diagonal() > 1e-20 * scatter.diagonal().max())
        of_others = scatter[is_other]
        return cls(scatter[is_own][:, is_own], of_others[:, is_other], of_others[:, is_own], n_rows)


def table_evidence(stack: Stack, spectra: Sequence[Spectrum]) -> np.ndarray:
    """[views], from 0 for noise to 1: the root of the share of each view's variance that is signal.

    A component is signal as far as it exceeds the view's noise, falls into groups, or follows the other views.
    """
    leading = stack.views[:, :, :_LEADING].astype(np.float64)
    evidence, scatter, scattered = np.zeros(len(spectra)), np.zeros(0), np.zeros(0)
    for view, spectrum in enumerate(spectra):
        present = stack.present[:, view]
        if not (variances := stack.views[present, view].var(0) if present.any() else np.zeros(1)).any():
            continue
        if not np.array_equal(present, scattered):
            scatter, scattered = _scatter(leading[present]), present
        products = _Products.of(scatter, view, len(spectra), int(present.sum()))
        dips = np.array([dip_z(component) for component in leading[present, view].T])
        signal = np.zeros(len(variances))
        signal[: len(spectrum.variances)] = 1 - spectrum.edge / spectrum.variances
        signal[:_LEADING] = np.max([signal[:_LEADING], beyond_chance(dips), _predictable_shares(products)], axis=0)
        share = np.average(signal.clip(0), weights=variances)
        # The share is an estimate, which noise never brings to exactly 0. It fades in over the last deviation of
        # doubt. The deepest dip is the best of many, and so starts higher.
        z = max(spectrum.z, dips.max() - 1.5, _dependence_z(products))
        evidence[view] = np.clip(z - (CHANCE_Z - 1), 0, 1) * share**0.5
    return evidence


def narrowness_weights(stack: Stack, evidence: np.ndarray, views: Sequence[View]) -> np.ndarray:
    """[views]: 1 for a wide view. A narrow one may add divisions, but is kept from erasing those of the others.

    It puts all its variance into a direction or two, which are held below the others' strongest one.
    """
    leading = stack.views[:, :, :_LEADING] * evidence[:, None]
    joined = leading.reshape(len(leading), -1)
    products, view_of = joined.T @ joined, np.arange(len(evidence)).repeat(leading.shape[2])

    def top_variance(columns: np.ndarray) -> float:
        return float(np.linalg.eigvalsh(products[columns][:, columns]).max(initial=0))

    are_categorical = np.array([has_categories(view) for view in views])
    allowed = np.where(are_categorical, _CATEGORY_CEILING, _NARROW_CEILING)
    ceilings, of_all = np.ones(len(evidence)), top_variance(view_of >= 0)
    for view in np.flatnonzero(evidence):
        own = top_variance(view_of == view)
        if own <= allowed[view] * (of_all - own):  # The others have at least that, so no ceiling is reached.
            continue
        others = top_variance(view_of != view)
        if own and others:
            ceilings[view] = min(1, allowed[view] * others / own)
    n_variables = np.array([count_variables(view.table) for view in views])
    wide = soft_step(n_variables / np.where(are_categorical, _CATEGORIES_PER_MEASUREMENT, 1), NARROW)
    return np.sqrt(wide + (1 - wide) * ceilings)


def _scatter(leading: np.ndarray) -> np.ndarray:
    """The products of all centred columns of [samples, views, components], which views with the same samples share."""
    centred = (leading - leading.mean(0)).reshape(len(leading), -1)
    return centred.T @ centred


def _predictable_shares(products: _Products) -> np.ndarray:
    """For each own column, the adjusted R² of its regression on the others."""
    own, others, across, n_rows = products
    n_free, totals = n_rows - 1 - len(others), own.diagonal()
    if n_free <= len(others):
        return np.zeros(len(own))
    # The ridge only settles columns that repeat one another.
    coefficients = np.linalg.solve(others + 1e-10 * np.diag(others.diagonal()), across)
    unexplained = 1 - (across * coefficients).sum(0) / totals.clip(1e-12)
    return (1 - unexplained * (n_rows - 1) / n_free) * (totals > 1e-12)


def _dependence_z(products: _Products) -> float:
    """The RV statistic of the two sets of columns, in deviations of what shuffled rows would give."""
    own, others, across, n_rows = products
    if n_rows < 3 or not others.size:
        return 0.0
    mean = np.trace(own) * np.trace(others) / (n_rows - 1)
    deviation = 2**0.5 * np.linalg.norm(own) * np.linalg.norm(others) / (n_rows - 1)
    if not deviation > 1e-12 * mean:
        return 0.0
    # Wilson and Hilferty's cube root makes a chi-squared variable normal.
    spread = deviation / mean / 3
    return float((np.cbrt((across**2).sum() / mean) - 1 + spread**2) / spread)
