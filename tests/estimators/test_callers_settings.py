"""A fit keeps to the settings of the program that calls it, and leaves them as they were."""

import gc
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from mvjax import LGMGC, VMCCD
from mvjax.ops.linalg import few_threads
from tests.planted import ari, blobs, classes, layers, views

TRUTH = classes(120, 3)
BRIEFLY = {"n_clusters": 3, "random_state": 0, "epochs": 2, "steps_per_epoch": 2}
# Between them, these reach all code that runs on a device.
FITS = {
    "views": (VMCCD(**BRIEFLY, fallback=False), views(TRUTH), {"batch": np.arange(120) % 2}),
    "features": (LGMGC(**BRIEFLY), blobs(TRUTH), {"graphs": layers(TRUTH)}),
    "graphs alone": (LGMGC(**BRIEFLY), None, {"graphs": layers(TRUTH)}),
    "views as published": (VMCCD.paper(**BRIEFLY, encoder_widths=(32,)), views(TRUTH), {}),
    "features as published": (LGMGC.paper(**BRIEFLY), blobs(TRUTH), {"graphs": layers(TRUTH)}),
}


def fit_and_predict(name):
    model, tables, keywords = FITS[name]
    labels = model.fit_predict(tables, **keywords)
    np.testing.assert_array_equal(model.predict(tables, **keywords), labels)
    assert "published" in name or ari(TRUTH, labels) > 0.9
    assert model.cut(4).n_clusters_ == 4


@pytest.mark.parametrize("name", FITS)
@pytest.mark.slow
def test_a_fit_under_a_mesh_with_strict_broadcasting(name):
    mesh = jax.make_mesh((1, 1), ("data", "model"))
    with jax.set_mesh(mesh), jax.numpy_rank_promotion("raise"):
        fit_and_predict(name)
        assert jax.sharding.get_mesh() == mesh


ON_DEVICES = """
import sys
import jax, numpy as np
from tests.estimators.test_callers_settings import BRIEFLY, TRUTH, LGMGC, VMCCD, ari, blobs, layers, views
jax.config.update("jax_num_cpu_devices", 3)
devices, used = jax.devices(), set()
def look(epoch, embedding):
    used.update(device.id for array in jax.live_arrays() for device in array.devices())
mesh = jax.sharding.Mesh(np.array(devices[:0:-1]), ("rows",))
with jax.set_mesh(mesh) if sys.argv[1] == "mesh" else jax.default_device(devices[2]):
    for model, tables, keywords in [
        (VMCCD(**BRIEFLY, fallback=False), views(TRUTH), {}),
        (LGMGC(**BRIEFLY), blobs(TRUTH), {"graphs": layers(TRUTH)}),
    ]:
        assert ari(TRUTH, model.fit_predict(tables, **keywords, on_epoch=look)) > 0.9
print(*sorted(used))
"""


@pytest.mark.parametrize(
    ("setting", "used"), [("default device", "2"), pytest.param("mesh", "1 2", marks=pytest.mark.slow)]
)
def test_only_the_chosen_devices_hold_arrays(setting, used):
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONPATH": str(Path(__file__).parents[2])}
    run = subprocess.run([sys.executable, "-c", ON_DEVICES, setting], env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout.strip()) == (0, used), run.stderr


@pytest.fixture
def two_threads():
    """With one, a limit that outlasts its call could not be seen."""
    limits = threadpool_limits(2)
    with threadpool_limits():  # Until it leaves a block, threadpoolctl heeds no other thread.
        pass
    yield
    with limits:
        pass


def process_settings():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return pools, list(warnings.filters), gc.isenabled()


def test_threads_that_end_in_the_order_they_began_restore_the_settings(two_threads):
    inside, may_leave = threading.Event(), threading.Event()

    def first():
        with few_threads():
            assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {1}
            inside.set()
            may_leave.wait(60)

    with ThreadPoolExecutor(1) as pool:
        before, ended = process_settings(), pool.submit(first)
        inside.wait(60)
        with few_threads():
            may_leave.set()
            ended.result()
        assert process_settings() == before


def test_fits_in_threads_leave_the_process_as_it_was(two_threads):
    tables = views(TRUTH)

    def labels(seed):
        return VMCCD(3, random_state=seed, epochs=0).fit(tables).predict(tables)

    alone = labels(0)
    with ThreadPoolExecutor(4) as pool:
        before = process_settings()
        together = list(pool.map(labels, range(8)))
        assert process_settings() == before
    np.testing.assert_array_equal(together[0], alone)
