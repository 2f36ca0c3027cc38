"""Survival by cluster: Kaplan-Meier estimates, and a log-rank test that small clusters cannot inflate."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from mvjax.report.follow_up import read_follow_up
from mvjax.report.permutation import MOST_PERMUTED, permutation_p, shuffles

LEAST_SAMPLES, LEAST_EXPECTED_EVENTS, MOST_TESTED = 5, 5, 100
_ROUNDING = 1e-9


class FollowUp(NamedTuple):
    """The samples that have a time, an event and a cluster."""

    times: np.ndarray
    events: np.ndarray
    """True if the event happened at that time, and false if the sample was censored."""
    labels: np.ndarray

    def where(self, chosen: np.ndarray) -> FollowUp:
        """Only the `chosen` samples."""
        return FollowUp(self.times[chosen], self.events[chosen], self.labels[chosen])

    def kaplan_meier(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct times, and the estimated share that survives beyond each."""
        curve = stats.ecdf(stats.CensoredData.right_censored(self.times, ~self.events)).sf
        return curve.quantiles, curve.probabilities


@dataclass(frozen=True)
class ClusterSurvival:
    """The follow-up of one cluster."""

    cluster: int
    n: int
    events: int
    median: float | None
    """None if the curve never falls to a half."""


@dataclass(frozen=True, kw_only=True)
class Survival:
    """The log-rank test. Its results are None if fewer than two clusters can be compared."""

    time: str
    event: str
    n: int
    """The samples with a time, an event and a cluster."""
    events: int
    n_incomplete: int
    """The other samples."""
    clusters: list[ClusterSurvival]
    left_out: list[int]
    """The clusters that have follow-up and are not in the test."""
    n_tested: int = 0
    chi_squared: float | None = None
    degrees_of_freedom: int | None = None
    n_permutations: int = 0
    """0 if the p-value comes from the chi-squared distribution."""
    p_value: float | None = None


def follow_up_of(annotations: pd.DataFrame, columns: tuple[str, str], labels: np.ndarray) -> FollowUp:
    """The complete cases, from the `columns` of the time and the event."""
    times, events = read_follow_up(annotations, *columns)
    return FollowUp(times, events == 1, labels).where(~np.isnan(times + events) & (labels >= 0))


def compare_survival(follow_up: FollowUp, columns: tuple[str, str], n_samples: int) -> Survival:
    """Describe each cluster's survival, and test whether the clusters differ."""
    members = pd.Series(follow_up.labels).groupby(follow_up.labels).indices
    clusters = [_describe(int(cluster), follow_up.where(rows)) for cluster, rows in members.items()]
    survival = Survival(
        time=columns[0],
        event=columns[1],
        n=len(follow_up.times),
        events=int(follow_up.events.sum()),
        n_incomplete=n_samples - len(follow_up.times),
        clusters=clusters,
        left_out=[described.cluster for described in clusters],
    )
    tested = _comparable(follow_up)
    sizes = np.unique(tested.labels, return_counts=True)[1]
    if len(sizes) < 2 or not tested.events.any():
        return survival

    from statsmodels.duration.survfunc import survdiff  # Only runs with survival pay for the import.

    try:
        chi_squared, _ = survdiff(tested.times, tested.events.astype(int), tested.labels)
    except np.linalg.LinAlgError:  # All who are at risk have the event at once.
        return survival
    if sizes.min() * tested.events.mean() >= LEAST_EXPECTED_EVENTS or len(tested.times) > MOST_PERMUTED:
        n_drawn, p_value = 0, float(stats.chi2.sf(chi_squared, len(sizes) - 1))
    else:
        n_drawn, p_value = _permuted_log_rank(tested)
    return replace(
        survival,
        left_out=np.setdiff1d(follow_up.labels, tested.labels).tolist(),
        n_tested=len(tested.times),
        chi_squared=float(chi_squared),
        degrees_of_freedom=len(sizes) - 1,
        n_permutations=n_drawn,
        p_value=p_value,
    )


def _describe(cluster: int, follow_up: FollowUp) -> ClusterSurvival:
    times, surviving = follow_up.kaplan_meier()
    past_half = times[surviving <= 0.5 + _ROUNDING]
    median = float(past_half[0]) if len(past_half) else None
    return ClusterSurvival(cluster, len(follow_up.times), int(follow_up.events.sum()), median)


def _comparable(follow_up: FollowUp) -> FollowUp:
    """The clusters that are large enough. Their own outcomes do not decide, or the worst would be the first to go."""
    if not follow_up.events.any():
        return follow_up
    sizes = np.bincount(follow_up.labels)
    too_many_to_permute = len(follow_up.times) > MOST_PERMUTED
    least = LEAST_EXPECTED_EVENTS / follow_up.events.mean() if too_many_to_permute else LEAST_SAMPLES
    largest = np.argsort(-sizes, kind="stable")[:MOST_TESTED]
    kept = follow_up.where(np.isin(follow_up.labels, largest[sizes[largest] >= least]))
    # A cluster that is censored before the first event says nothing, and would make the covariance singular.
    at_risk = kept.times >= kept.times[kept.events].min(initial=np.inf)
    return kept.where(np.isin(kept.labels, kept.labels[at_risk]))


def _permuted_log_rank(follow_up: FollowUp) -> tuple[int, float]:
    """The number of permutations and the p-value, from each sample's observed less expected events."""
    _, step, leaving = np.unique(follow_up.times, return_inverse=True, return_counts=True)
    at_risk = leaving[::-1].cumsum()[::-1]
    hazard = (np.bincount(step, follow_up.events) / at_risk).cumsum()
    scores = follow_up.events - hazard[step]
    members = (follow_up.labels[:, None] == np.unique(follow_up.labels)).astype(float)

    def spread(scores: np.ndarray) -> np.ndarray:
        return ((scores @ members) ** 2 / members.sum(0)).sum(-1)

    drawn = spread(shuffles(np.random.default_rng(0), scores))
    return len(drawn), permutation_p(float(spread(scores)), drawn)
