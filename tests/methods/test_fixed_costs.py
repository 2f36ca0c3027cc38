"""Work that a fit does only where it can be of use, and code that it lets go of."""

import gc
import subprocess
import sys
import weakref

import jax
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import mvjax
from mvjax import VMCCD
from mvjax.datasets import planted_views
from mvjax.ops.compiled import GPU_OPTIONS, bounded_jit
from tests.planted import ari, blobs, classes, nmi, views

TRUTH = classes(300, 4)


def test_clear_clusters_are_not_trained_on():
    model = VMCCD(4, random_state=0).fit(views(TRUTH))
    assert (ari(TRUTH, model.labels_), model.history_, model.uses_codes_) == (1, {}, False)
    assert "too little to gain" in model.found_by_


def test_missing_views_are_trained_on():
    first, second = views(TRUTH)
    second[:60] = np.nan
    assert len(VMCCD(4, random_state=0, epochs=1).fit([first, second]).history_["total"]) == 1


@pytest.mark.parametrize("absent", [0, 1])
def test_an_untrained_model_estimates_the_view_that_new_samples_lack(tmp_path, absent):
    data = views(TRUTH)
    VMCCD(4, random_state=0).fit([view[:200] for view in data]).save(tmp_path / "model")
    model, new = mvjax.load(tmp_path / "model"), [view[200:] for view in data]
    complete, labels = model.transform(new), model.predict(new)
    new[absent][:90] = np.nan
    assert "too little to gain" in model.found_by_
    assert (model.predict(new) == labels).mean() > 0.95
    # The directions that separate the clusters keep their size. Zeros for the view would halve them.
    size, estimated_size = (np.linalg.norm(embedding[:90, :3]) for embedding in (complete, model.transform(new)))
    assert estimated_size == pytest.approx(size, rel=0.2)


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_overlapping_gaussians_are_counted_without_training_on_any_number_of_threads(n_threads, seed):
    with threadpool_limits(n_threads):
        model = VMCCD("auto", random_state=seed).fit(planted_views(1000, 20, seed=seed).views)
    assert (model.n_clusters_, model.history_) == (20, {})


def test_a_fit_without_training_imports_no_networks():
    script = (
        "import sys, mvjax;"
        "mvjax.VMCCD(3).fit(mvjax.datasets.planted_views(90, 3, noise=1).views);"
        "print({'flax', 'optax', 'mvjax.methods.lgmgc.core'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_few_views_in_each_step_train_all_of_many():
    data = [blobs(TRUTH, 10, 2.0, seed) for seed in range(8)]
    options = {"fallback": False, "input_weight": 0, "views_per_step": 3, "epochs": 1, "random_state": 0}
    trained, start = (VMCCD(4, **options | more).fit(data) for more in ({}, {"epochs": 0}))
    after, before = (model.model_.encoder.params["encoder"]["out"]["kernel"] for model in (trained, start))
    assert (abs(after - before).max((1, 2)) > 0.01).all()
    assert nmi(TRUTH, trained.labels_) > 0.95


def test_only_the_code_of_the_latest_shapes_is_kept():
    constants = []

    @jax.jit
    def shift(x):
        constant = np.arange(len(x), dtype=np.float32)
        constants.append(weakref.ref(constant))
        return x + constant

    bounded = bounded_jit(shift, kept=2)
    for length in (2, 3, 4, 5, 4, 5):
        np.testing.assert_array_equal(bounded(np.ones(length, np.float32)), 1 + np.arange(length))
    gc.collect()
    assert [constant() is not None for constant in constants] == [False, False, True, True]


def test_the_compiler_knows_the_options_for_gpus():
    assert bounded_jit(lambda x: 2 * x, compiler_options=GPU_OPTIONS)(1.0) == 2
