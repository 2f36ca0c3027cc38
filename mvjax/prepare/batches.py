"""Removing batch effects from a view's components.

As in Harmony (Korsunsky et al. 2019), each batch has an offset in each of many soft clusters, so that only like is
compared with like. As in Symphony (Kang et al. 2021), a new batch gets its offsets from the same clusters.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics import euclidean_distances
from sklearn.utils.extmath import row_norms

from mvjax.cluster.kmeans import WardTree, kmeans
from mvjax.cluster.separation import renumbered
from mvjax.data import priorities
from mvjax.ops.linalg import group_means

_ROWS, _ROWS_PER_BATCH = 10_000, 300
_MOST_CENTRES, _ROWS_PER_CENTRE = 50, 30
_ROUNDS, _SHIFT_ROUNDS = 8, 4
_TEMPERATURE = 0.1
"""Harmony's sigma, as a share of the variance."""
_SAMPLE_NOISE = 5
"""How far a sample lies from its centre, squared, in units of the temperature."""
_NEARLY_ALL, _CLEARLY_LESS = 0.9, 0.75
_GROUPS, _SEVERAL, _GROUPED_ROWS = 8, 3, 500
_TRUSTED_ROWS, _MATCHED_SHARE = 10, 0.2


class Correction(NamedTuple):
    """The offsets of the batches of one factor, in one view."""

    centres: np.ndarray
    """[centres, width]: of the corrected samples."""
    temperature: float
    batches: dict[str, np.ndarray]
    """By batch, [centres, width]: the offsets from the common centres to its own."""

    def __call__(self, points: np.ndarray, batch: pd.Categorical) -> np.ndarray:
        """`points`, [samples, width], each less the offsets of its `batch`, [samples], at the centres near it."""
        corrected = points.copy()
        for level, rows in _members(batch):
            if level in self.batches:
                corrected[rows] -= self._shares(points[rows], self.batches[level]) @ self.batches[level]
        return corrected

    def extended(self, points: np.ndarray, batch: pd.Categorical) -> Self:
        """With offsets for the batches that it does not know, from some of their samples."""
        batches = dict(self.batches)
        for level, rows in _members(batch):
            if level not in batches:
                found = _shifted(_shift(points[rows], self.centres), self.centres)
                for _ in range(_ROUNDS):
                    shares = self._shares(points[rows], found)
                    found = self._offsets(shares.T @ points[rows], shares.sum(0), self.centres)
                batches[level] = found
        return self._replace(batches=batches)

    def _shares(self, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        own = self.centres + offsets
        return softmax((2 * points @ own.T - row_norms(own, squared=True)) / self.temperature, axis=1)

    def _offsets(self, sums: np.ndarray, sizes: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """One batch's mean offset, and its departures from that as far as they exceed their own noise."""
        noise = _SAMPLE_NOISE * self.temperature
        residuals = sums - sizes[:, None] * centres
        shift = residuals.sum(0) / sizes.sum()
        departures = residuals / sizes.clip(1e-6)[:, None] - shift
        signal = max((sizes @ row_norms(departures, squared=True) - noise * (sizes > 1).sum()) / sizes.sum(), 0)
        local = departures * (sizes * signal / (sizes * signal + noise))[:, None]
        return (shift * max(0, 1 - noise / sizes.sum() / max(shift @ shift, 1e-12)) + local).astype(np.float32)


def is_drawn_from_batch(batch: pd.Categorical, is_eligible: np.ndarray) -> np.ndarray:
    """[samples]: those that a correction is fitted on, among which even a small batch has enough."""
    sizes = np.bincount(batch.codes[is_eligible], minlength=len(batch.categories))
    chances = np.maximum(_ROWS / max(int(sizes.sum()), 1), _ROWS_PER_BATCH / sizes.clip(1))
    return is_eligible & (priorities(len(batch)) < chances[batch.codes])


def fit_correction(rng: np.random.Generator, points: np.ndarray, batch: pd.Categorical) -> Correction:
    """The correction of `points`, [samples, width], for one factor, `batch`, [samples]."""
    members = dict(sorted(_members(batch), key=lambda pair: -len(pair[1])))
    shifts, aligned = _first_shifts(rng, points, members)
    centres = _centres(rng, aligned)
    temperature = float(_TEMPERATURE * aligned.var(0).sum()) or 1.0
    correction = Correction(centres, temperature, {level: _shifted(shifts[level], centres) for level in members})
    for _ in range(_ROUNDS):
        shares = [correction._shares(points[rows], correction.batches[level]) for level, rows in members.items()]
        sums = np.stack([share.T @ points[rows] for share, rows in zip(shares, members.values(), strict=True)])
        sizes = np.stack([share.sum(0) for share in shares])
        # A centre that one batch has to itself is that batch's own, less its usual shift, and so draws no correction.
        usual = np.stack(
            [size @ correction.batches[level] / size.sum() for size, level in zip(sizes, members, strict=True)]
        )
        centres = ((sums - sizes[..., None] * usual[:, None]).sum(0) + 1e-3 * centres) / (sizes.sum(0)[:, None] + 1e-3)
        centres = centres.astype(np.float32)
        batches = {
            level: correction._offsets(sums[index], sizes[index], centres) for index, level in enumerate(members)
        }
        correction = Correction(centres, temperature, batches)
    return correction


def _first_shifts(
    rng: np.random.Generator, points: np.ndarray, members: dict[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each batch's shift onto those before it, and all points less those. The reference is renewed as it doubles."""
    shifts, aligned, centres = {}, [points[:0]], points[:0]
    for index, (level, rows) in enumerate(members.items()):
        if index.bit_count() == 1:
            centres = _centres(rng, np.vstack(aligned))
        shifts[level] = _shift(points[rows], centres) if index else np.zeros_like(points[0])
        aligned.append(points[rows] - shifts[level])
    # About the mean shift, so that the corrected samples stay centred.
    mean = np.vstack(aligned).mean(0)
    return {level: shift + mean for level, shift in shifts.items()}, np.vstack(aligned) - mean


def _shift(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Where the `points` lie from the `centres`: the nearest fit, unless one from their mean matches nearly all."""
    nearest = _matched(points, centres, np.zeros_like(points[0]))
    centred = _matched(points, centres, points.mean(0) - centres.mean(0))

    def misfit(shift: np.ndarray) -> float:
        return float(np.quantile(cdist(points - shift, centres).min(1), _NEARLY_ALL))

    return _by_constellation(points, centres, centred if misfit(centred) < _CLEARLY_LESS * misfit(nearest) else nearest)


def _by_constellation(points: np.ndarray, centres: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """`shift`, or one that brings clearly more distinct groups of the `points` onto `centres`.

    Any one group can be laid on any centre, however large it is. Only several that fit at once show the shift.
    """
    if (count := min(_GROUPS, len(points) // _TRUSTED_ROWS)) <= _SEVERAL:
        return shift
    groups = WardTree(np.random.default_rng(0), points[:: 1 + len(points) // _GROUPED_ROWS]).centres(count)
    if len(groups) <= _SEVERAL:
        return shift
    # The slices of one group lie close together, and so count little. A far one counts no more than several others do.
    spacings = np.sort(cdist(groups, groups))[:, 1] + 1e-6
    reach = np.sort(spacings)[-_SEVERAL]
    distinctness = spacings.clip(max=reach) ** 2

    def misfit(candidate: np.ndarray) -> float:
        return float(distinctness @ cdist(groups - candidate, centres).min(1).clip(max=reach))

    # Each start lays one group on one centre. Then the groups that fit best settle the shift together.
    starts = (groups[:, None] - centres).reshape(-1, points.shape[1])
    gaps = euclidean_distances(starts).reshape(len(starts), len(groups), len(centres))
    gaps = gaps[(gaps.min(2).clip(max=reach) @ distinctness).argmin()]
    squares = gaps.min(1) ** 2
    weights = distinctness * softmax(-squares / max(np.median(squares), 1e-12))
    best = np.average(groups - centres[gaps.argmin(1)], axis=0, weights=weights).astype(np.float32)
    return best if misfit(best) < _CLEARLY_LESS * misfit(shift) else shift


def _matched(points: np.ndarray, centres: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """`shift`, refined by the points that match their nearest centres best: an unmatched group lies further."""
    for _ in range(_SHIFT_ROUNDS):
        nearest = renumbered(labels := (2 * (points - shift) @ centres.T - row_norms(centres, squared=True)).argmax(1))
        residuals, sizes = points - shift - centres[labels], np.bincount(nearest)
        means = group_means(residuals, nearest)
        noise = row_norms(residuals - means[nearest], squared=True).sum() / max(len(points) - len(sizes), 1)
        # A few points lie further by chance, and are trusted less.
        distances, weights = row_norms(means, squared=True) - noise / sizes, sizes.clip(max=_TRUSTED_ROWS)
        matches = distances <= np.quantile(np.repeat(distances, weights), _MATCHED_SHARE)
        shift = shift + np.average(means[matches], axis=0, weights=sizes[matches]).astype(np.float32)
    return shift


def _shifted(shift: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.tile(shift, (len(centres), 1))


def _centres(rng: np.random.Generator, points: np.ndarray) -> np.ndarray:
    count = int(np.clip(len(points) // _ROWS_PER_CENTRE, 8, _MOST_CENTRES))
    return kmeans(rng, points[:: 1 + len(points) // 3000], count).cluster_centers_


def _members(batch: pd.Categorical) -> Iterator[tuple[str, np.ndarray]]:
    order = np.argsort(batch.codes, stable=True)
    codes, starts = np.unique(batch.codes[order], return_index=True)
    return zip(batch.categories[codes], np.split(order, starts[1:]), strict=False)
