import copy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError

from mvjax import LGMGC, VMCCD

A = pd.DataFrame(np.random.default_rng(0).random((6, 3)), list("abcdef"), list("xyz"))
RING = np.roll(np.eye(6), 1, axis=1)


def with_cell(value):
    frame = A.astype(object if isinstance(value, str) else float)
    frame.loc["c", "y"] = value
    return frame


@pytest.mark.parametrize(
    ("views", "options", "message"),
    [
        ({"p": A, "q": with_cell(np.inf)}, {}, "'q' has an infinite value for sample c in column y"),
        (
            [A.values, sp.csr_array(with_cell(-np.inf).values)],
            {},
            "'view1' has an infinite value for sample 2 in column 1",
        ),
        ({"p": A, "q": with_cell("high")}, {}, "'q'.*high"),
        ([A.values, A.values[:5]], {}, "'view0' has 6 rows and view 'view1' has 5"),
        ([A, A.rename({"b": "a"})], {}, "'view1' repeats the sample id 'a'"),
        ([A.reindex([*A.index, "g"]), A], {}, "Sample g has no value in any view"),
        ([A, A.rename(str.upper)], {}, "share no sample: their ids look like 'a' and 'A'"),
        ([A, A[::-1], A.values], {}, "'view2' has no ids"),
        ([A, A * np.nan], {}, "'view1' has no values at all"),
        ([A, A[[]]], {}, "'view1' is empty"),
        ([], {}, "at least one table"),
        ([A[:1], A[:1]], {}, "at least 2 samples"),
        ([A.values[[0, 1, 0, 1]]] * 2, {"n_clusters": 3}, "3 clusters of 2 distinct"),
        ([A, A], {"n_clusters": 2.5}, "n_clusters must be"),
        ([A, A], {"epochs": -1}, "epochs must be a whole number of at least 0"),
        ([A, A], {"learning_rate": np.nan}, "learning_rate must be a number"),
        ([A, A], {"cluster_on": "heads"}, "cluster_on must be one of"),
        ([A, A], {"preprocessing": "log"}, "must be one of"),
        ([A, A], {"preprocessing": {"rna": "counts"}}, "names the view 'rna'"),
    ],
)
def test_bad_views(views, options, message):
    with pytest.raises(ValueError, match=message):
        VMCCD(**{"n_clusters": 2} | options).fit(views)


@pytest.mark.parametrize(
    ("graphs", "options", "message"),
    [
        ([-RING], {}, "'graph0': the edge from 0 to 1 has the weight -1"),
        ([RING[:5]], {}, "must be n x n, but is 5 x 6"),
        ([RING[:5, :5]], {}, "has 5 rows and view 'features' has 6"),
        ([], {}, "at least one graph"),
        *(([RING, RING], {"view_weights": bad}, "view_weights needs") for bad in ([1], [0, 0], [2, -1], {"other": 1})),
    ],
)
def test_bad_graphs(graphs, options, message):
    with pytest.raises(ValueError, match=message):
        LGMGC(2, **options).fit(A, graphs=graphs)


def test_paper_settings_beyond_memory_are_refused_with_the_way_out(monkeypatch):
    monkeypatch.delattr("mvjax.pipeline.prepare")  # The refusal must come before it.
    with pytest.raises(ValueError, match=r"GB of memory.*default settings"):
        LGMGC.paper(3).fit(None, graphs=[sp.eye_array(2_000_000, k=1)])


@pytest.mark.parametrize("options", [{"n_clusters": 500}, {"epochs": -1}, {"preprocessing": "log"}])
def test_a_refused_refit_leaves_the_earlier_fit(problem, fitted, options):
    model = copy.deepcopy(fitted).set_params(**options)
    with pytest.raises(ValueError, match=r"500 clusters|must be"):
        problem.fit(model)
    np.testing.assert_array_equal(model.labels_, fitted.labels_)
    np.testing.assert_array_equal(model.predict(problem.x, **problem.keywords), fitted.labels_)


def test_a_loss_that_turns_nan_leaves_no_labels(problem, fitted):
    model = copy.deepcopy(fitted)
    with pytest.raises(FloatingPointError, match="loss became"):
        problem.fit(model.set_params(learning_rate=1e30, **{"fallback": False} if problem.method is VMCCD else {}))
    assert not hasattr(model, "labels_")
    with pytest.raises(NotFittedError):
        model.predict(problem.x, **problem.keywords)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.drop(columns=["column3", "column4"]), "lacks the fitted column 'column3'"),
        (lambda x: x.values[:, 1:], "columns, but the model was fitted on"),
    ],
)
def test_other_columns_at_predict(problem, fitted, change, message):
    x = problem.x | {"rna": change(problem.x["rna"])} if problem.method is VMCCD else change(problem.x)
    with pytest.raises(ValueError, match=message):
        fitted.predict(x, **problem.keywords)


def test_views_and_columns_are_matched_by_name(problem, fitted):
    if problem.method is VMCCD:
        labels = fitted.predict({name: view.iloc[:, ::-1] for name, view in reversed(problem.x.items())})
        assert (fitted.predict({"protein": problem.x["protein"]}) == fitted.labels_).mean() > 0.95
    else:
        labels = fitted.predict(problem.x.iloc[:, ::-1], graphs=dict(reversed(problem.keywords["graphs"].items())))
    np.testing.assert_array_equal(labels, fitted.labels_)
