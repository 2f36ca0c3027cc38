import os

import jax
import pytest
from hypothesis import HealthCheck, settings

import mvjax

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Workers and commands share one GPU.

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=20, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _shared_compilations(tmp_path_factory):
    """Configs that differ only outside the training step compile to the same program; so do parallel workers."""
    folder = tmp_path_factory.getbasetemp()
    jax.config.update("jax_compilation_cache_dir", str((folder.parent if "popen" in folder.name else folder) / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def pytest_configure(config):
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # The idle threads of one worker would spin on another's core.


@pytest.fixture
def benchmark_data():
    if "MVJAX_DATA" not in os.environ:
        pytest.skip("MVJAX_DATA does not name a folder with the benchmark files")
    return mvjax.datasets.load
