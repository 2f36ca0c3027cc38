"""What only fresh processes show."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

MVJAX = [sys.executable, "-m", "mvjax"]
CLUSTER = [*MVJAX, "cluster", "rna.csv", "protein.csv", "-k", "3"]


@pytest.mark.parametrize("command", [[], ["cluster"]])
def test_help_imports_no_heavy_library(command):
    run = subprocess.run([sys.executable, "-X", "importtime", *MVJAX[1:], *command, "--help"], capture_output=True)
    imported = {line.split(b"|")[-1].strip() for line in run.stderr.splitlines()}
    assert run.stdout.startswith(b"Usage: mvjax")
    assert imported & {b"typer", b"jax", b"numpy", b"pandas", b"sklearn"} == {b"typer"}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache only on Linux")
def test_compiled_code_is_kept_privately_and_gives_the_same_clusters(mvjax, samples, tmp_path, table_results):
    environment = {key: value for key, value in os.environ.items() if "COMPILATION_CACHE" not in key}
    environment["XDG_CACHE_HOME"] = str(tmp_path)
    cache, entries = tmp_path / "mvjax" / "compiled", []
    for option in ("--no-cache", "--cache", "--cache"):
        run = subprocess.run([*CLUSTER, "--overwrite", option], env=environment, capture_output=True, text=True)
        assert (run.returncode, run.stderr) == (0, "")
        assert mvjax.clusters().cluster.equals(mvjax.clusters(table_results).cluster)
        entries.append(len(list(cache.glob("*"))))
    assert 0 == entries[0] < entries[1] == entries[2]
    assert cache.stat().st_mode & 0o777 == 0o700


@pytest.mark.slow
def test_of_two_processes_only_the_first_prints_and_writes(mvjax, samples, table_results):
    with socket.create_server(("127.0.0.1", 0)) as free:
        launch = f"--no-cache --distributed --coordinator 127.0.0.1:{free.getsockname()[1]} --processes 2".split()
    processes = [
        subprocess.Popen([*CLUSTER, *launch, f"--process-id={i}", f"--out=out{i}"], stdout=subprocess.PIPE, text=True)
        for i in range(2)
    ]
    try:
        printed = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert ["3 clusters" in text for text in printed] == [True, False]
    assert not Path("out1").exists()
    assert mvjax.clusters("out0").cluster.equals(mvjax.clusters(table_results).cluster)


def test_the_coordinator_listens_only_on_the_address_given(samples):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"--no-cache --distributed --coordinator 127.0.0.1:{port} --processes 2 --process-id 0".split()
    process, addresses = psutil.Popen([*CLUSTER, *launch]), []
    try:
        while not addresses and process.poll() is None:
            time.sleep(0.1)
            addresses = [link.laddr for link in process.net_connections() if link.status == psutil.CONN_LISTEN]
    finally:
        process.kill()
    assert [(host.removeprefix("::ffff:"), number) for host, number in addresses] == [("127.0.0.1", port)]
