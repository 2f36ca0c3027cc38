import numpy as np
import pandas as pd
import pytest

from mvjax import report
from mvjax.report.follow_up import read_follow_up
from mvjax.report.survival import FollowUp, compare_survival
from mvjax.report.survival_curves import survival_plot

# Weeks in remission, from Freireich et al. (1963). Negative times are censored.
SIX_MP = [6, 6, 6, -6, 7, -9, 10, -10, -11, 13, 16, -17, -19, -20, 22, 23, -25, -32, -32, -34, -35]
PLACEBO = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
WEEKS = np.array(SIX_MP + PLACEBO, float)
FREIREICH = FollowUp(np.abs(WEEKS), WEEKS > 0, np.repeat([0, 1], 21))


def compare(times, events, labels):
    follow_up = FollowUp(np.asarray(times, float), np.asarray(events, bool), np.asarray(labels))
    return compare_survival(follow_up, ("time", "event"), len(times))


def test_freireichs_trial_gives_the_published_results():
    found = compare(*FREIREICH)
    assert found.chi_squared == pytest.approx(16.79, abs=0.005)
    assert found.p_value == pytest.approx(4.17e-5, rel=0.005)
    assert [(cluster.n, cluster.events, cluster.median) for cluster in found.clusters] == [(21, 9, 23), (21, 21, 8)]
    times, surviving = FREIREICH.where(FREIREICH.labels == 0).kaplan_meier()
    assert surviving[np.isin(times, [6, 10, 23])] == pytest.approx([0.857, 0.753, 0.448], abs=5e-4)


def test_the_plot_has_the_steps_and_the_numbers_at_risk():
    plot = survival_plot(FREIREICH)
    assert [time for time, _ in plot.ticks] == list(range(0, 36, 5))
    assert plot.curves[1].at_risk == [21, 14, 8, 4, 2, 0, 0, 0]
    assert plot.curves[0].corners[0] == [round(600 * 6 / 35), round(320 * 3 / 21)]
    assert [len(curve.censored) for curve in plot.curves] == [11, 0]


@pytest.mark.parametrize("n_early", [1, 2])
def test_a_cluster_of_the_earliest_deaths_does_not_inflate_the_test(n_early):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(100):
        times, events, labels = np.sort(rng.exponential(size=90)), rng.random(90) < 0.7, rng.integers(2, size=90)
        events[:n_early], labels[:n_early] = True, 2
        found = compare(times, events, labels)
        assert (found.left_out, found.n_tested) == ([2], 90 - n_early)
        p_values.append(found.p_value)
    assert np.mean(np.less(p_values, 0.05)) <= 0.1
    assert 0.4 < np.mean(p_values) < 0.6


def test_one_early_death_among_five_gets_a_permutation_p_value():
    events = np.arange(200) % 20 == 0
    times, labels = np.arange(1, 201), np.ones(200, int)
    labels[:5] = 0
    found = compare(times, events, labels)
    assert found.chi_squared > 30
    assert found.n_permutations == 9999
    assert 0.01 < found.p_value < 0.3


def test_a_small_cluster_that_truly_dies_early_is_still_found():
    found = compare(np.arange(1, 101), (np.arange(100) < 8) | (np.arange(100) % 4 == 0), np.arange(100) < 8)
    assert (found.left_out, found.p_value) == ([], 1e-4)


@pytest.mark.parametrize(
    ("times", "events", "labels"),
    [
        (range(12), [0] * 12, [0, 1] * 6),
        (range(12), [1] * 12, [0] * 12),
        ([3] * 12, [1] * 12, [0, 1] * 6),
        (range(12), [0] * 6 + [1] * 6, [0] * 6 + [1] * 6),
    ],
)
def test_there_is_no_test_where_nothing_can_be_compared(times, events, labels):
    assert compare(times, events, labels).p_value is None


@pytest.mark.parametrize(
    "events",
    [
        [1, 0, None],
        [True, False, None],
        [2, 1, None],
        ["Dead", " alive", "[Not Available]"],
        ["1:DECEASED", "0:LIVING", ""],
        pd.Categorical(["TRUE", "FALSE", None]),
    ],
)
def test_events_are_read_in_the_usual_codings(events):
    times, found = read_follow_up(pd.DataFrame({"t": ["1.5", None, "0"], "e": events}), "t", "e")
    np.testing.assert_array_equal([times, found], [[1.5, np.nan, 0], [1, 0, np.nan]])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"days": [1, 2, 3], "e": [0, 1, 1]}, "column 't', which is not there. The annotations are 'days', 'e'"),
        ({"t": [1, -7, 3], "e": [0, 1, 1]}, "'t' holds '-7'"),
        ({"t": ["1", "soon", "3"], "e": [0, 1, 1]}, "'t' holds 'soon'"),
        ({"t": [1, 2, 3], "e": [0, 1, 2]}, "'e' holds '0', '1', '2'"),
        ({"t": [1, 2, 3], "e": ["dead", "moved", "alive"]}, "'moved'"),
        ({"t": [1, 2, 3], "e": [1, 1, 1]}, "Every event in 'e' is 1"),
        ({"t": [1, None, None], "e": [None, 0, 1]}, "No sample has both"),
    ],
)
def test_bad_follow_up_is_refused(made_up, columns, message):
    _, samples = made_up(np.arange(3), columns)
    with pytest.raises(ValueError, match=message):
        report.check_extras(samples, report.Extras(survival=("t", "e")))


def test_the_summary_holds_the_test_and_not_the_columns_as_annotations(made_up, publish):
    columns = {"weeks": [*FREIREICH.times, 5, np.nan], "relapse": [*FREIREICH.events, True, True]}
    summary = publish(*made_up(np.append(FREIREICH.labels, [-1, 2]), columns), survival=("weeks", "relapse"))
    survival = summary["survival"]
    assert (survival["n"], survival["events"], survival["n_incomplete"], summary["annotations"]) == (42, 30, 2, [])
    assert survival["p_value"] == pytest.approx(4.17e-5, rel=0.005)
