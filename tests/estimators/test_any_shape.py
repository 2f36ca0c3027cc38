"""Whatever the shape and layout, a fit gives n finite results that predict repeats, or a refusal that we wrote."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mvjax import LGMGC, VMCCD

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]

VALUES = [
    lambda rng, shape: rng.standard_normal(shape),
    lambda rng, shape: rng.poisson(3, shape).astype(np.uint8),
    lambda rng, shape: rng.random(shape) < 0.05,
    lambda rng, shape: np.ones(shape, np.float32),
    lambda rng, shape: np.where(rng.random(shape) < 0.3, np.nan, rng.exponential(size=shape)),
]
LAYOUTS = [np.asarray, np.asfortranarray, sp.csr_array, sp.csc_matrix]
tables = st.tuples(st.sampled_from(VALUES), st.sampled_from(LAYOUTS), st.sampled_from([1, 2, 7, 60, 450]))
sizes = st.sampled_from([2, 3, 5, 17, 70])
counts = st.sampled_from([1, 2, 3, "auto"])
OURS = "distinct sample|no value in any view|no values at all|share no sample|Fewer than 2"


def make(rng, n, table):
    values, layout, width = table
    return layout(values(rng, (n, width)))


def check(model, n, *inputs, **keywords):
    try:
        model.fit(*inputs, **keywords)
    except ValueError as error:
        with pytest.raises(ValueError, match=OURS):
            raise error
        return
    assert model.labels_.shape == (n,)
    assert np.isfinite(model.embedding_).all()
    assert ((model.confidence_ >= 1 / model.n_clusters_ - 1e-9) & (model.confidence_ <= 1)).all()
    assert model.n_clusters in ("auto", model.n_clusters_)
    np.testing.assert_array_equal(model.predict(*inputs, **keywords), model.labels_)


@settings(max_examples=40)
@given(sizes, counts, tables, tables)
def test_views(n, count, first, second):
    rng = np.random.default_rng(0)
    check(VMCCD(count, random_state=0, epochs=0), n, [make(rng, n, first), make(rng, n, second)])


@settings(max_examples=40)
@given(sizes, counts, st.none() | tables, st.lists(st.sampled_from([0, 0.05, 0.5, 1]), min_size=1, max_size=2))
@example(70, 1, None, [1])
def test_graphs(n, count, table, densities):
    rng = np.random.default_rng(0)
    graphs = [rng.random((n, n)) < density for density in densities]
    check(LGMGC(count, random_state=0, epochs=1, steps_per_epoch=2), n, table and make(rng, n, table), graphs=graphs)
