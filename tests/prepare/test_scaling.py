import numpy as np
import pytest
import scipy.sparse as sp

from mvjax.data import Table
from mvjax.prepare.reduction import fit_reducer
from mvjax.prepare.scaling import KINDS, choose_kind
from mvjax.prepare.survey import surveyed

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (RNG.poisson(0.2, (50, 80)), "counts"),
        (RNG.poisson(RNG.exponential(200, 80), (50, 80)), "counts"),
        (RNG.poisson(200, (50, 80)) + 10**6, "positive"),
        (np.c_[RNG.random((50, 8)) < 0.1, RNG.integers(20, 80, 50)], "positive"),
        (RNG.exponential(size=(50, 80)), "positive"),
        (RNG.normal(size=(50, 80)), "scaled"),
        (RNG.choice([-2, -1, 0, 0, 0, 0, 0, 1], (50, 80)), "scaled"),
        (RNG.random((50, 80)) < 0.6, "scaled"),
        (RNG.lognormal(3, 1.5, 80) * RNG.lognormal(0, 0.5, (50, 1)) * RNG.lognormal(0, 0.3, (50, 80)), "counts"),
        (np.log1p(RNG.poisson(0.8, (50, 80)) * RNG.uniform(2, 9, (50, 1))), "logged"),
        (RNG.lognormal(0, 0.2, (50, 80)) * np.geomspace(1, 1e30, 80), "positive"),
    ],
)
def test_the_kind_follows_the_values_and_not_their_storage(values, kind):
    assert choose_kind(values, False) == choose_kind(sp.csr_array(values), False) == kind
    for stray in (-1, 0.5, 1e9, np.nan):
        changed = values.astype(float)
        changed[3, 4] = stray
        assert choose_kind(changed, False) == kind


@pytest.mark.parametrize("kind", KINDS)
def test_sparse_and_dense_tables_give_the_same_distances(kind):
    values, rows = RNG.poisson(0.4, (60, 55)).astype(float), np.arange(60)
    values[3, 4] = np.nan
    views = [surveyed({"": (Table(stored), rows)})[""] for stored in (values, sp.csr_array(values))]
    dense, sparse = (fit_reducer(np.random.default_rng(0), view, kind, 64, False)[0](view, rows) for view in views)
    np.testing.assert_allclose(dense @ dense.T, sparse @ sparse.T, atol=1e-3)
