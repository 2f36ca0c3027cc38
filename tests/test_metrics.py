import numpy as np
import pytest

from mvjax.metrics import score


def test_scores_worked_out_by_hand():
    scores = score(list("aaaabb"), [1, 1, 1, 0, 0, 0])
    information = np.log(1.5) / 2 + np.log(0.5) / 6 + np.log(2) / 3
    entropies = np.log(2) + np.log(3) - 2 / 3 * np.log(2)
    expected = {"acc": 5 / 6, "nmi": 2 * information / entropies, "ari": 1.2 / 3.7, "f1": (6 / 7 + 4 / 5) / 2}
    assert scores == pytest.approx(expected)


def test_a_class_without_a_cluster_counts_as_zero_f1():
    assert score([0, 0, 0, 1], [5, 5, 5, 5])["f1"] == pytest.approx(3 / 7)


def test_samples_without_a_class_are_left_out():
    assert score([0, 0, np.nan, 1, None], [1, 1, 1, 0, 0])["acc"] == 1


def test_lengths_must_match():
    with pytest.raises(ValueError, match="3 labels, got 2"):
        score([0, 1], [0, 1, 1])
