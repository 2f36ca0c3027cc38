"""`predict` on input that differs from what was fitted."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from mvjax import LGMGC, VMCCD
from tests.cases import reads
from tests.planted import ari, blobs, classes, layer, layers

TRUTH = classes(400, 4)
DATA = {
    "rna": pd.DataFrame(reads(np.random.default_rng(0), TRUTH, 400, 2, 0.1, 4)).add_prefix("gene"),
    "protein": pd.DataFrame(20 + blobs(TRUTH, 30)).add_prefix("cd"),
}


@pytest.fixture(scope="module")
def model():
    return VMCCD(4, random_state=0).fit(DATA)


@pytest.mark.parametrize("view", DATA)
@pytest.mark.parametrize(
    "change",
    [np.log1p, lambda x: (x - x.mean()) / x.std(), lambda x: 1000 * x, lambda x: x / 1000],
    ids=["logs", "z-scores", "larger units", "smaller units"],
)
def test_other_units_are_refused_with_both_ranges(model, view, change):
    with pytest.raises(ValueError, match=rf"'{view}' has values from .* to .*fitted on values from .* to "):
        model.predict(DATA | {view: change(DATA[view])})


@pytest.mark.parametrize("share", [0.3, 5])
def test_another_depth_is_no_other_unit(model, share):
    counts = DATA["rna"].apply(lambda column: np.random.default_rng(0).poisson(share * column))
    assert ari(model.labels_, model.predict(DATA | {"rna": counts})) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [(lambda x: x.iloc[:, 4:], "lacks 4 fitted column"), (lambda x: x.assign(a=1, b=2), "has 2 further column")],
)
def test_a_few_absent_or_further_features_give_the_same_labels_and_a_caution(model, change, words):
    with pytest.warns(UserWarning, match=f"View rna {words}"):
        np.testing.assert_array_equal(model.predict(DATA | {"rna": change(DATA["rna"])}), model.labels_)


def test_a_class_that_was_never_seen_gets_low_confidence():
    seen = VMCCD(3, random_state=0).fit({name: view[TRUTH < 3] for name, view in DATA.items()})
    confidence = seen.assign(DATA).confidence
    assert (confidence[TRUTH == 3] > 0.9).mean() < 0.02
    assert np.median(confidence[TRUTH < 3]) > 0.95


def test_a_model_without_features_refuses_an_unrelated_graph():
    fitted = LGMGC(4, random_state=0).fit(graphs=layers(TRUTH))
    with pytest.raises(ValueError, match="unrelated to that graph"):
        fitted.predict(graphs=layers(classes(400, 4, seed=1)))
    later = [sp.csr_array(layer(TRUTH, seed=seed)) for seed in (7, 8)]
    assert ari(fitted.labels_, fitted.predict(graphs=later)) > 0.98
