"""Data on which training matters: each test here fails if the steps leave the networks as they were."""

import numpy as np
import pytest

import mvjax
from mvjax import LGMGC, VMCCD
from tests.planted import blobs, classes, layers, nmi

DIGITS = mvjax.datasets.digit_views()


def digit_score(seed=0, **options):
    model = VMCCD(10, random_state=seed, **options).fit(DIGITS.views)
    return nmi(DIGITS.labels, model.labels_), model


@pytest.mark.parametrize("seed", [0, 1])
def test_the_codes_win_on_curved_data(seed):
    score, model = digit_score(seed)
    assert (model.uses_codes_, model.found_by_) == (True, "VMC-CD")
    assert score > digit_score(seed, epochs=0)[0] + 0.02


@pytest.mark.slow
def test_five_times_vmccds_training_costs_no_point():
    (long_score, long), (score, model) = digit_score(epochs=5 * VMCCD().epochs), digit_score()
    assert long.uses_codes_
    assert not np.allclose(long.embedding_, model.embedding_, atol=0.01)
    assert long_score >= score - 0.01


def test_vmccds_codes_alone_learn_the_classes():
    options = {"input_weight": 0, "fallback": False}
    assert digit_score(**options)[0] > digit_score(**options, learning_rate=0)[0] + 0.05


@pytest.mark.parametrize("seed", [0, 1])
def test_lgmgc_learns_to_ignore_features_that_the_edges_do_not_follow(seed):
    truth, distraction = classes(2000, 3), classes(2000, 4, seed=1)
    features = np.hstack([blobs(truth, 16, 2.0), blobs(distraction, 48, 0.5, seed=1)])
    graphs = layers(truth, 1, degree=4, inside=0.9)
    trained, frozen = (
        nmi(truth, LGMGC(3, random_state=seed, drop_noise=False, **options).fit(features, graphs=graphs).labels_)
        for options in ({}, {"learning_rate": 0})
    )
    assert trained > frozen + 0.5
