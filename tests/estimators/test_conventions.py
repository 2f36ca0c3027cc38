import inspect
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from mvjax import LGMGC, VMCCD, load
from tests.estimators.conftest import Problem
from tests.planted import ari, blobs, layers


def test_fitted_attributes(problem, fitted):
    np.testing.assert_array_equal(fitted.labels_, problem.truth)
    assert fitted.sample_ids_[7] == "sample7"
    assert fitted.view_names_ == list(problem.keywords.get("graphs", problem.x))
    assert fitted.n_clusters_ == 3
    assert {len(values) for values in fitted.history_.values()} == {fitted.epochs}
    assert fitted.history_["total"][-1] < fitted.history_["total"][0]
    assert min(fitted.view_agreement_.values()) > 0.1


def test_the_training_samples_get_their_results_back(problem, fitted):
    copy = pickle.loads(pickle.dumps(fitted))
    probabilities = copy.predict_proba(problem.x, **problem.keywords)
    np.testing.assert_array_equal(copy.predict(problem.x, **problem.keywords), fitted.labels_)
    np.testing.assert_allclose(copy.transform(problem.x, **problem.keywords), fitted.embedding_, atol=1e-5)
    np.testing.assert_allclose(probabilities.max(1), fitted.confidence_, atol=1e-4)
    np.testing.assert_allclose(probabilities.sum(1), 1)


def test_a_seed_fixes_the_result_and_another_changes_it(problem, fitted):
    again = clone(fitted)
    with pytest.raises(NotFittedError):
        again.predict(problem.x, **problem.keywords)
    np.testing.assert_array_equal(problem.fit(again).embedding_, fitted.embedding_)
    assert not np.array_equal(problem.fit(random_state=1).history_["total"], fitted.history_["total"])


def test_the_paper_settings_cluster_and_take_keywords(problem):
    model = problem.method.paper(3, random_state=0, epochs=15)
    assert (model.epochs, model.preprocessing, problem.method.paper().epochs) == (15, "none", 200)
    assert ari(problem.truth, problem.fit(model).labels_) > 0.9


def test_on_epoch_sees_every_epoch(problem):
    seen = {}
    model = problem.method(3, random_state=0).fit(problem.x, **problem.keywords, on_epoch=seen.__setitem__)
    assert list(seen) == list(range(1, model.epochs + 1))
    assert len(seen[1]) == 180


def test_verbose_shows_progress_on_a_terminal(problem, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    problem.fit()
    assert not capsys.readouterr().err
    problem.fit(verbose=True)
    assert "Training" in capsys.readouterr().err


@pytest.mark.parametrize("method", [LGMGC, VMCCD])
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_get_feature_names_out_error",
    ],
)
def test_scikit_learns_checks_of_parameters_on_the_estimators_themselves(method, check):
    getattr(estimator_checks, check)(method.__name__, method())


def test_fitting_changes_no_parameter_and_adds_only_fitted_attributes(problem, fitted):
    unfitted = problem.method(**problem.options)
    assert fitted.get_params() == unfitted.get_params()
    assert all(name.endswith("_") for name in vars(fitted).keys() - vars(unfitted).keys())


def test_help_describes_every_option_and_attribute_once(fitted):
    names = [name for name in vars(fitted) if name != "model_"]
    assert [name for name in names if type(fitted).__doc__.count(f"\n    {name}: ") != 1] == []
    own = [name for name, member in inspect.getmembers(type(fitted), inspect.isroutine) if not name.startswith("_")]
    assert [name for name in own if not getattr(fitted, name).__doc__] == []


def test_set_output_gives_the_embedding_with_ids_and_column_names(problem, fitted, tmp_path):
    frame = clone(clone(fitted).set_output(transform="pandas")).fit_transform(problem.x, **problem.keywords)
    np.testing.assert_array_equal(frame, fitted.embedding_)
    assert frame.index.tolist() == fitted.sample_ids_.tolist()
    assert frame.columns[1] == f"{problem.method.__name__.lower()}1"
    fitted.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.get_feature_names_out().tolist() == frame.columns.tolist()
    with config_context(transform_output="polars"):
        assert loaded.transform(problem.x, **problem.keywords).columns == frame.columns.tolist()


def test_the_embedding_of_graphs_alone_can_be_a_frame():
    model = LGMGC(3, random_state=0, epochs=0).set_output(transform="pandas")
    assert model.fit_transform(graphs=layers(np.arange(90) % 3)).index.equals(pd.RangeIndex(90))


def test_a_pipeline_routes_graphs_and_batches_and_keeps_the_index(problem):
    table = pd.DataFrame(blobs(problem.truth), np.arange(180)[::-1] + 1000).add_prefix("column")
    metadata = problem.keywords | {"batch": np.arange(180) % 2}
    with config_context(enable_metadata_routing=True):
        model = problem.method(3, random_state=0, epochs=0)
        for method in ("fit", "predict", "predict_proba", "transform"):
            getattr(model, f"set_{method}_request")(batch=True)
        steps = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
        labels = steps.fit_predict(table, **metadata)
        assert ari(problem.truth, labels) > 0.95
        np.testing.assert_array_equal(steps.predict(table, **metadata), labels)
        np.testing.assert_array_equal(steps.predict_proba(table, **metadata).argmax(1), labels)
        pd.testing.assert_index_equal(steps.transform(table, **metadata).index, table.index)
        assert steps.fit_transform(table, **metadata).columns.tolist() == steps.get_feature_names_out().tolist()


# Their effect shows on other data, in the tests named.
TESTED_ELSEWHERE = {
    "drop_noise": "test_dropping_noise_and_merging_can_be_turned_off",
    "merge": "test_dropping_noise_and_merging_can_be_turned_off",
    "fallback": "test_the_fallback_can_be_turned_off",
    "n_clusters": "test_the_count_is_exact_on_planted_data",
    "random_state": "test_a_seed_fixes_the_result_and_another_changes_it",
    "view_weights": "test_fixed_weights_choose_between_conflicting_layers, and _views",
    "views_per_step": "test_a_few_views_in_each_step_train_all_of_many",
    "verbose": "test_verbose_shows_progress_on_a_terminal",
}
OTHER_VALUES = {
    "n_components": 5,
    "max_samples": 100,
    "encoder": "gcn",
    "start": "random",
    "positives": "current",
    "n_anchors": 30,
    "n_columns": 30,
    "cluster_on": "codes",
    "encoder_widths": (8, 8),
    "decoder_widths": (8,),
    "embedding_width": 4,
    "preprocessing": "centered",
}
QUICK = {"epochs": 2, "steps_per_epoch": 2}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "name"),
    [(method, name) for method in (LGMGC, VMCCD) for name in method().get_params() if name not in TESTED_ELSEWHERE],
)
def test_each_option_changes_something(method, name):
    base = QUICK | ({"fallback": False} if method is VMCCD else {})
    if name.startswith("weight_"):
        # At the true count both layers agree fully, so Eq. 5 gives equal weights at any power or momentum.
        base["n_clusters"] = 6
    value = getattr(method(**base), name)
    other = OTHER_VALUES.get(name) or (not value if isinstance(value, bool) else 2 * value)
    old, new = (Problem(method).fit(**options) for options in (base, base | {name: other}))
    assert not np.array_equal(old.embedding_, new.embedding_) or not np.array_equal(old.confidence_, new.confidence_)


class SplitColumns(ClusterMixin, TransformerMixin, BaseEstimator):
    """Gives an mvjax estimator the single table that scikit-learn's checks pass."""

    def __init__(self, graph=False, n_clusters=2, random_state=0):
        self.graph, self.n_clusters, self.random_state = graph, n_clusters, random_state

    def _call(self, method, x, reset=False):
        x = validate_data(self, x, reset=reset, accept_sparse="csr", ensure_all_finite=False, dtype=float)
        if self.graph:
            return method(x, graphs=[np.zeros((x.shape[0],) * 2)])
        return method([x[:, : (x.shape[1] + 1) // 2], x[:, x.shape[1] // 2 :]])

    def fit(self, x, y=None):
        model = (LGMGC if self.graph else VMCCD)(self.n_clusters, random_state=self.random_state, epochs=0)
        self.model_ = self._call(model.fit, x, reset=True)
        self.labels_ = model.labels_
        return self

    def predict(self, x):
        check_is_fitted(self)
        return self._call(self.model_.predict, x)

    def transform(self, x):
        check_is_fitted(self)
        return self._call(self.model_.transform, x)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []  # The embedding is always float32.
        return tags


@pytest.mark.slow
@parametrize_with_checks([SplitColumns(), SplitColumns(graph=True)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
