"""What only fresh processes show."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from mvjax.report.folder import RESULTS

MVJAX = [sys.executable, "-m", "mvjax"]
CLUSTER = [*MVJAX, "cluster", "rna.csv", "protein.csv", "-k", "3"]
# The shortest whole run: one table needs no training.
QUICK = [*MVJAX, "cluster", "rna.csv", "-k", "3", "--no-cache"]


def distributed(n_processes):
    """The options for that many processes on a free port of loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    return ["--distributed", "--coordinator", address, "--processes", str(n_processes)]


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
def test_of_two_processes_only_the_first_prints_and_writes(mvjax, samples, table_results, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # Each process would need a GPU of its own.
    launch = ["--no-cache", *distributed(2)]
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


def test_a_coordinator_without_a_port_is_refused(mvjax, samples):
    mvjax.refuses("cluster rna.csv --distributed --coordinator 127.0.0.1 --processes 2 --process-id 0", "HOST:PORT")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_a_distributed_run_stops_on_sigterm(samples):
    with subprocess.Popen([*CLUSTER, "--no-cache", *distributed(1), "--process-id=0"], stdout=subprocess.PIPE) as run:
        next(line for line in run.stdout if line.startswith(b"Read"))
        run.terminate()
        assert run.wait(300) == -signal.SIGTERM
    assert not Path("mvjax-out").exists()


def test_results_are_written_when_stdout_lacks_a_letter(mvjax, samples):
    samples.rna.add_prefix("β").to_csv("rna.csv")
    # A file that is opened without an encoding would fail likewise on Windows.
    strict = {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONWARNINGS": "default::EncodingWarning"}
    run = subprocess.run(QUICK, env=os.environ | strict | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert run.returncode == 0
    assert rb"\u03b2gene0" in run.stdout
    assert os.fsencode(Path(__file__).parents[2] / "mvjax") not in run.stderr
    assert "βgene" in Path("mvjax-out/markers.csv").read_text(encoding="utf-8")


def test_results_are_written_when_nobody_reads_on(mvjax, samples):
    with subprocess.Popen(QUICK, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        run.stdout.close()
        assert (run.stderr.read(), run.wait(300)) == (b"", 0)
    assert set(mvjax.files()) == set(RESULTS)


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache only on Linux")
def test_a_truncated_entry_of_compiled_code_is_replaced(tmp_path):
    script = """
import pathlib, sys, jax
from mvjax.cli import runtime
runtime.start(cache=True)
double = jax.jit(lambda x: 2 * x)
double(1.0)
(entry,) = pathlib.Path(sys.argv[1]).glob("mvjax/compiled/*-cache")
for length in (0, 100):
    entry.write_bytes(entry.read_bytes()[:length])
    jax.clear_caches()
    assert double(1.0) == 2
    assert entry.stat().st_size > 100
"""
    environment = {key: value for key, value in os.environ.items() if "COMPILATION_CACHE" not in key}
    environment["XDG_CACHE_HOME"] = str(tmp_path)
    run = subprocess.run([sys.executable, "-c", script, tmp_path], env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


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
