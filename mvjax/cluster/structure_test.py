"""The one test of structure: do the samples fall into groups, or only vary smoothly?"""

import numpy as np

from mvjax.cluster.kmeans import kmeans
from mvjax.ops.evidence import CHANCE_Z
from mvjax.ops.linalg import principal_axes, sample_rows

_ROWS, _DRAWS = 2000, (3, 12)
_COUNTS, _MOST_CLUSTERS, _SAMPLES_PER_CLUSTER = (2, 3, 4, 6), 32, 5
_LEAST_DEVIATION = 0.015
"""No null has exactly the data's shape, so more samples must not make every small gain count."""
_CURVE_SHARE = 0.85
_LEAST_Z = 2.5
"""One-sided, and about 3% over all counts."""


def has_groups(points: np.ndarray, count: int, least_z: float = _LEAST_Z) -> bool:
    """Whether k-means fits `points`, [samples, width], better than it fits a continuum of the same shape.

    This is the gap statistic (Tibshirani, Walther and Hastie 2001), at `count` and at a few small counts. It has its
    own seed, so that the verdict belongs to the data.
    """
    rng = np.random.default_rng(0)
    points = points[sample_rows(rng, len(points), _ROWS)]
    axes, _ = principal_axes(points, _MOST_CLUSTERS, rng)
    components = (points - points.mean(0)) @ axes
    counts = {min(count, _MOST_CLUSTERS, max(2, len(points) // _SAMPLES_PER_CLUSTER)), *_COUNTS}
    allowed = [
        count for count in sorted(counts, reverse=True) if 2 <= count <= max(2, len(points) // _SAMPLES_PER_CLUSTER)
    ]
    return bool(components.var() > 1e-12) and any(_gap_z(rng, components, count) > least_z for count in allowed)


def _gap_z(rng: np.random.Generator, components: np.ndarray, count: int) -> float:
    # The centres of so many clusters span one direction fewer, and the next one shows the size of the noise.
    points, noise = components[:, : count - 1], components[:, count - 1 : count].var(0).sum()
    curve = _curve(points)
    along = _powers(points[:, 0] / points[:, 0].std()) @ curve
    spread = (points - along).std(0)

    def continuum() -> np.ndarray:
        """Each axis is a uniform gradient as far as it is longer than the noise, and otherwise Gaussian."""
        gaussian_share = (noise / points.var(0)) ** 2
        drawn = rng.uniform(-(3**0.5), 3**0.5, points.shape) * np.sqrt((1 - gaussian_share).clip(0))
        drawn += rng.standard_normal(points.shape) * np.sqrt(gaussian_share)
        drawn = np.linalg.qr(drawn - drawn.mean(0))[0] * len(drawn) ** 0.5
        return _powers(drawn[:, 0]) @ curve + drawn * spread

    def tightness(x: np.ndarray) -> float:
        return -np.log(kmeans(rng, x.astype(np.float32), count, n_starts=3).inertia_ / x.var(0).sum() + 1e-9)

    # The more a gradient bends, the less its density follows from its first component.
    least_deviation = _LEAST_DEVIATION + min(along.var(0).sum() / points.var(0).sum(), 1 - _CURVE_SHARE)
    real, null = tightness(points), list[float]()
    for n_draws in _DRAWS:  # A few draws settle all but the close cases.
        null += [tightness(continuum()) for _ in range(n_draws - len(null))]
        z = (real - np.mean(null)) / np.hypot(np.std(null, ddof=1), least_deviation)
        if not 0 < z < 3 * CHANCE_Z:
            break
    return float(z)


def _curve(points: np.ndarray) -> np.ndarray:
    """[powers, width]: the other axes as cubics in the first, if the points lie along such a curve; else zeros."""
    powers = _powers(points[:, 0] / points[:, 0].std())
    coefficients = np.linalg.lstsq(powers, points)[0]
    is_curve = (powers @ coefficients).var(0).sum() > _CURVE_SHARE * points.var(0).sum()
    coefficients[:, 0] = 0
    return coefficients * is_curve


def _powers(position: np.ndarray) -> np.ndarray:
    return np.vander(position, 4)
