"""Several devices in one process, and two processes over loopback, against one device."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.planted import ari

pytestmark = pytest.mark.slow

SCRIPT = """
import sys
import jax, numpy as np
folder, n_devices, *cluster = sys.argv[1:]
jax.config.update("jax_num_cpu_devices", int(n_devices))
if cluster:
    jax.distributed.initialize(cluster[0], 2, int(cluster[1]), coordinator_bind_address=cluster[0])
import mvjax
from mvjax.ops import devices, graphs
from tests.planted import blobs, classes, layers, views
truth, options = classes(301, 4), dict(random_state=0, epochs=2, steps_per_epoch=5)
results = {"n_devices": jax.device_count()}
for name, model in {
    "vmccd": mvjax.VMCCD(4, fallback=False, **options).fit(views(truth)),
    "lgmgc": mvjax.LGMGC(4, **options).fit(blobs(truth, 32, 2), graphs=layers(truth)),
}.items():
    results |= {f"{name} labels": model.labels_, f"{name} loss": model.history_["total"]}
    model.save(f"{folder}/{name}-{jax.process_index()}.safetensors")
widths = results["columns of each device"] = []
devices.map_columns(lambda _, x: widths.append(x.shape[1]) or x, 0.0, np.ones((3, 8), np.float32))
graphs.MANY_NODES = 0
(results["filtered as a large graph"],) = graphs.filter_layers(layers(truth, 1, degree=3), blobs(truth, 30, 2), 2, True)
np.savez(f"{folder}/{jax.process_index()}.npz", **results)
"""


def run(folder, *launches):
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "PYTHONPATH": str(Path(__file__).parents[2])}
    commands = [[sys.executable, "-c", SCRIPT, str(folder), *launch] for launch in launches]
    processes = [subprocess.Popen(command, env=environment) for command in commands]
    try:
        assert [process.wait(300) for process in processes] == [0] * len(launches)
    finally:
        for process in processes:
            process.kill()
    return [dict(np.load(folder / f"{index}.npz")) for index in range(len(launches))]


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    return run(tmp_path_factory.mktemp("single"), ["1"])[0]


def assert_alike(result, single):
    assert result["columns of each device"].tolist() == [8 // result["n_devices"]]
    np.testing.assert_allclose(result["filtered as a large graph"], single["filtered as a large graph"], atol=1e-5)
    for name in ("vmccd", "lgmgc"):
        np.testing.assert_allclose(result[f"{name} loss"], single[f"{name} loss"], rtol=2e-3)
        assert ari(single[f"{name} labels"], result[f"{name} labels"]) > 0.99


def test_a_fresh_process_repeats_the_result_exactly(single, tmp_path):
    np.testing.assert_equal(run(tmp_path, ["1"])[0], single)


def test_four_devices(single, tmp_path):
    (result,) = run(tmp_path, ["4"])
    assert result["n_devices"] == 4
    assert_alike(result, single)


def test_two_processes_of_which_one_writes(single, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    for result in run(tmp_path, ["1", address, "0"], ["1", address, "1"]):
        assert result["n_devices"] == 2
        assert_alike(result, single)
    assert sorted(path.name for path in tmp_path.glob("*.safetensors")) == [
        "lgmgc-0.safetensors",
        "vmccd-0.safetensors",
    ]
