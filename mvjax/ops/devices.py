"""Where arrays live and how functions are compiled: one device, several, or those of several processes."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np
import psutil
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

# GPUs and TPUs would otherwise multiply float32 matrices with 10 and 7 bits of mantissa.
PRECISION = "highest"


def replicate(tree: Any) -> Any:
    """Put a whole copy of each array on every device."""
    return jax.tree.map(lambda x: _put(x, PartitionSpec()), tree)


def split_rows(tree: Any, axis: int = 0) -> Any:
    """Split an axis of each array over the devices, or copy the array where that axis does not divide."""
    split = PartitionSpec(*[None] * axis, "rows")
    return jax.tree.map(lambda x: _put(x, PartitionSpec() if x.shape[axis] % jax.device_count() else split), tree)


def to_host(tree: Any) -> Any:
    """Whole NumPy arrays, in every process."""

    def fetch(x: Any) -> np.ndarray:
        is_split = isinstance(x, jax.Array) and not (x.is_fully_addressable or x.is_fully_replicated)
        return multihost_utils.process_allgather(x, tiled=True) if is_split else np.array(x)

    return jax.tree.map(fetch, tree)


def shared_seed(seed: int) -> int:
    """The first process's seed, since all processes must draw the same batches."""
    return int(multihost_utils.broadcast_one_to_all(np.uint32(seed))) if jax.process_count() > 1 else seed


def map_rows(function: Callable[..., jax.Array], rows: Any, block_size: int) -> np.ndarray:
    """Apply `function` to a tree of arrays in blocks of rows, each padded to one shape and split over the devices."""
    block_size += -block_size % jax.device_count()
    n_rows = len(jax.tree.leaves(rows)[0])
    blocks = []
    for start in range(0, n_rows, block_size):
        picked = np.arange(start, start + block_size).clip(max=n_rows - 1)
        blocks.append(function(split_rows(jax.tree.map(lambda x, picked=picked: x[picked], rows))))
    return np.concatenate(to_host(blocks))[:n_rows]


@cache
def compile_quickly(function: Callable[..., Any], donate: str | None = None) -> Callable[..., Any]:
    """`function`, jitted with a static `config`. On a CPU, a lower optimisation level halves the wait to compile."""
    options = {"xla_backend_optimization_level": 1} if jax.default_backend() == "cpu" else None
    return jax.jit(function, static_argnames="config", donate_argnames=donate, compiler_options=options)


def require_memory(n_floats: int, what: str, instead: str) -> None:
    """Refuse work that cannot fit into this machine."""
    needed, installed = 4 * n_floats, psutil.virtual_memory().total
    if needed > installed:
        raise ValueError(
            f"{what} needs about {needed / 1e9:,.0f} GB of memory, and this machine has {installed / 1e9:,.0f} GB. "
            f"Use {instead}."
        )


@cache
def _sharding(spec: PartitionSpec) -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.devices()), ("rows",)), spec)


def _put(x: np.ndarray, spec: PartitionSpec) -> jax.Array:
    x = np.asarray(x)
    return jax.make_array_from_callback(x.shape, _sharding(spec), x.__getitem__)
