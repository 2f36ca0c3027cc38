"""How much each table counts: by how far it exceeds its own noise, alone or together with the others."""

from collections.abc import Sequence

import numpy as np

from mvjax.ops.evidence import CHANCE_Z, beyond_chance, dip_z, soft_step
from mvjax.prepare.scaling import NARROW
from mvjax.prepare.spectrum import Spectrum
from mvjax.prepare.stack import Stack

_LEADING = 8
"""The components of each view that are searched for groups, and compared with those of the others."""
_NARROW_CEILING = 0.25


def table_evidence(stack: Stack, spectra: Sequence[Spectrum]) -> np.ndarray:
    """[views], from 0 for noise to 1: the root of the share of each view's variance that is signal.

    A component is signal as far as it exceeds the view's noise, falls into groups, or follows the other views.
    """
    leading = stack.views[:, :, :_LEADING].astype(np.float64)
    evidence = np.zeros(len(spectra))
    for view, spectrum in enumerate(spectra):
        present = stack.present[:, view]
        if not (variances := stack.views[present, view].var(0) if present.any() else np.zeros(1)).any():
            continue
        own, others = leading[present, view], np.delete(leading, view, 1)[present].reshape(present.sum(), -1)
        dips = np.array([dip_z(component) for component in own.T])
        signal = np.zeros(len(variances))
        signal[: len(spectrum.variances)] = 1 - spectrum.edge / spectrum.variances
        signal[:_LEADING] = np.max([signal[:_LEADING], beyond_chance(dips), _predictable_shares(own, others)], axis=0)
        share = np.average(signal.clip(0), weights=variances)
        # The share is an estimate, which noise never brings to exactly 0. It fades in over the last deviation of
        # doubt. The deepest dip is the best of many, and so starts higher.
        z = max(spectrum.z, dips.max() - 1.5, _dependence_z(own, others))
        evidence[view] = np.clip(z - (CHANCE_Z - 1), 0, 1) * share**0.5
    return evidence


def narrowness_weights(stack: Stack, evidence: np.ndarray, n_columns: Sequence[int]) -> np.ndarray:
    """[views]: 1 for a wide view. A narrow one may add divisions, but is kept from erasing those of the others.

    It puts all its variance into a direction or two, which are held below the others' strongest one.
    """
    leading = stack.views[:, :, :_LEADING] * evidence[:, None]

    def top_variance(views: np.ndarray) -> float:
        joined = views.reshape(len(views), -1)
        return float(np.linalg.eigvalsh(joined.T @ joined).max(initial=0))

    ceilings = np.ones(len(evidence))
    for view in np.flatnonzero(evidence):
        own, others = top_variance(leading[:, view]), top_variance(np.delete(leading, view, 1))
        if own and others:
            ceilings[view] = min(1, _NARROW_CEILING * others / own)
    wide = soft_step(n_columns, NARROW)
    return np.sqrt(wide + (1 - wide) * ceilings)


def _predictable_shares(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each column of `own`, the adjusted R² of its regression on `others`."""
    own, others = own - own.mean(0), others - others.mean(0)
    coefficients, _, rank, _ = np.linalg.lstsq(others, own)
    unexplained = (own - others @ coefficients).var(0) / own.var(0).clip(1e-12)
    n_free = len(own) - 1 - rank
    return (1 - unexplained * (len(own) - 1) / n_free) * own.any(0) if n_free > rank else np.zeros(own.shape[1])


def _dependence_z(own: np.ndarray, others: np.ndarray) -> float:
    """The RV statistic of two sets of columns, in deviations of what shuffled rows would give."""
    if len(own) < 3 or not others.size:
        return 0.0
    own, others = own - own.mean(0), others - others.mean(0)
    first, second = own.T @ own, others.T @ others
    mean = np.trace(first) * np.trace(second) / (len(own) - 1)
    deviation = 2**0.5 * np.linalg.norm(first) * np.linalg.norm(second) / (len(own) - 1)
    if not deviation > 1e-12 * mean:
        return 0.0
    # Wilson and Hilferty's cube root makes a chi-squared variable normal.
    spread = deviation / mean / 3
    return float((np.cbrt(((own.T @ others) ** 2).sum() / mean) - 1 + spread**2) / spread)
