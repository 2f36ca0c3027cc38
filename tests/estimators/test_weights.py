"""What counts, what stays out, and what the user is told."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from mvjax import LGMGC, VMCCD
from tests.cases import antibodies, reads
from tests.planted import ari, blobs, classes, layers, nmi, views

TRUTH, OTHER = classes(300, 4), classes(300, 4, seed=1)


def fit(data, k=4, **options):
    return VMCCD(k, random_state=0, **options).fit(data)


def test_fixed_weights_choose_between_conflicting_views():
    data = {"a": blobs(TRUTH, 20, 0.7), "b": blobs(OTHER, 30, 0.7)}
    assert ari(TRUTH, fit(data, view_weights=[1, 0]).labels_) == 1
    assert ari(OTHER, fit(data, view_weights={"a": 0}).labels_) == 1
    model = fit(data, view_weights={"a": 1, "b": 4})
    assert ari(OTHER, model.labels_) == 1
    np.testing.assert_allclose(model.view_weights_, [0.2, 0.8])


@pytest.mark.parametrize("weights", [[1], [0, 0], [2, -1], {"other": 1}, {"view0": np.nan}, {"view0": 0, "view1": 0}])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="view_weights needs"):
        fit(views(TRUTH), view_weights=weights)


def test_a_faint_view_weighs_less_than_a_clear_one_and_more_than_noise():
    clear, faint, noise = fit([blobs(TRUTH, 30, 1, 1), blobs(TRUTH, 30, 6, 2), blobs(0 * TRUTH, 30)]).view_weights_
    assert clear > faint > noise == 0


def test_age_and_sex_do_not_erase_the_divisions_of_wide_views():
    rng = np.random.default_rng(0)
    sex = rng.integers(2, size=300)
    model = fit([blobs(TRUTH, 400, 5, 1), blobs(TRUTH, 300, 5, 2), np.c_[rng.integers(30, 80, 300), sex]])
    assert ari(TRUTH, model.labels_) > 0.95
    assert nmi(sex, model.labels_) < 0.05


def chart(kind):
    """Clinical columns, of which two go together and one leans toward the classes."""
    rng = np.random.default_rng(0)
    stage = rng.integers(4, size=300)
    columns = {
        "stage": stage,
        "size": np.where(rng.random(300) < 0.85, stage, rng.integers(4, size=300)),
        "histology": np.where(rng.random(300) < 0.4, TRUTH, rng.integers(4, size=300)),
    } | {name: rng.integers(2, size=300) for name in ("sex", "smoker", "treated")}
    return pd.DataFrame(columns).astype(kind).assign(age=rng.normal(60, 10, 300))


@pytest.mark.parametrize("kind", ["category", int])
@pytest.mark.parametrize("k", [4, "auto"])
def test_a_clinical_chart_does_not_replace_the_groups_of_an_assay(kind, k):
    model = fit([blobs(TRUTH, 300, 3.5), chart(kind)], k)
    assert ari(TRUTH, model.labels_) > 0.9


def test_categories_that_agree_with_a_faint_assay_help_it():
    rng = np.random.default_rng(0)
    answers = np.where(rng.random((300, 5)) < 0.75, TRUTH[:, None], rng.integers(4, size=(300, 5)))
    faint = blobs(TRUTH, 300, 6)
    together = fit([faint, pd.DataFrame(answers).astype("category")])
    assert ari(TRUTH, together.labels_) > ari(TRUTH, fit([faint]).labels_) + 0.1


def test_a_view_that_decides_alone_is_named():
    model = fit({"a": blobs(TRUTH, 20, 0.7), "b": blobs(OTHER, 30, 0.7)}, view_weights={"a": 1, "b": 4})
    assert [caution for caution in model.cautions_ if caution.startswith("View b decides the clusters alone")]
    assert fit(views(TRUTH)).cautions_ == []


@pytest.mark.parametrize("name", ["hto", "HTO", "Multiplexing Capture", "hashtags"])
def test_sample_tags_are_left_out_unless_they_are_given_a_weight(name):
    tags = antibodies(np.random.default_rng(0), np.eye(4, dtype=bool)[OTHER], np.ones(300))
    data = {"rna": blobs(TRUTH, 20, 0.7), name: tags}
    model = fit(data)
    assert (ari(TRUTH, model.labels_), model.view_weights_[1]) == (1, 0)
    assert "sample tags" in model.cautions_[0]
    assert ari(OTHER, fit(data, view_weights={name: 5}).labels_) == 1


def test_columns_that_are_no_measurements_are_named_and_change_nothing():
    rng = np.random.default_rng(0)
    first, second = (pd.DataFrame(view).add_prefix("f") for view in views(TRUTH))
    more = {"run": rng.choice([20230105, 20240310], 300), "patient_id": rng.permutation(900)[:300], "HTO-1": OTHER}
    model = fit([first.assign(**more), second])
    np.testing.assert_array_equal(model.embedding_, fit([first, second]).embedding_)
    assert [name for name in more if repr(name) in " ".join(model.cautions_)] == list(more)
    np.testing.assert_array_equal(model.predict([first.assign(**more), second]), model.labels_)


def test_zero_rows_are_real_among_calls_and_mutations():
    rng = np.random.default_rng(0)
    calls = rng.choice([-1, 0, 1], (4, 60))[TRUTH] * (TRUTH > 0)[:, None] * (rng.random((300, 60)) < 0.8)
    model = fit([calls, (rng.random((300, 60)) < 0.02) & (TRUTH > 0)[:, None]])
    assert ari(TRUTH, model.labels_) == 1
    assert not [caution for caution in model.cautions_ if "not measured" in caution]


@pytest.mark.parametrize("log", [np.log1p, lambda x: np.log2(1 + x)], ids=["ln", "log2"])
def test_log_normalised_counts_give_the_clusters_of_the_counts(log):
    counts, other = reads(np.random.default_rng(0), TRUTH, 500, 0.4, 0.1, 2), blobs(TRUTH, 10, 3)
    logged = sp.csr_array(log(1e4 * counts / counts.sum(1, keepdims=True)).astype(np.float32))
    from_logs, from_counts = fit([logged, other]), fit([sp.csr_array(counts), other])
    assert from_logs.preprocessing_["view0"] == "logged"
    np.testing.assert_array_equal(from_logs.labels_, from_counts.labels_)


def test_nodes_of_which_nothing_is_known_get_no_cluster():
    keep = sp.diags_array(1.0 * (np.arange(300) >= 20))
    model = LGMGC(4, random_state=0).fit(graphs=[keep @ edges @ keep for edges in layers(TRUTH)])
    assert model.labels_[:20].tolist() == [-1] * 20
    assert ari(TRUTH[20:], model.labels_[20:]) == 1
    assert "20. They get the label -1" in model.cautions_[-1]


def test_the_verdict_on_structure_does_not_change_with_the_seed():
    data = views(classes(90, 3), 3.5)
    assert len({VMCCD(3, random_state=seed).fit(data).weak_ for seed in range(4)}) == 1
