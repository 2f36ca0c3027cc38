"""Where arrays live and how functions are compiled: one device, several, or those of several processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mvjax.ops.compiled import bounded_jit, without_jit
from mvjax.ops.memory import gigabytes, host_memory

_AXIS = "devices"
_mesh_devices: ContextVar[tuple[Any, ...]] = ContextVar("mesh_devices", default=())


def chosen_devices() -> tuple[Any, ...]:
    """Those of the caller's `jax.set_mesh`, or else the one of `jax.default_device`, or else all."""
    mesh = jax.sharding.get_abstract_mesh()
    if not (mesh.empty or mesh.manual_axes):  # Manual axes are those of `map_columns`.
        return tuple(jax.sharding.get_mesh().devices.flat)
    if devices := _mesh_devices.get():
        return devices
    default = jax.default_device.value
    if isinstance(default, str):
        default = jax.local_devices(backend=default)[0]
    return tuple(jax.devices()) if default is None else (default,)


def platform() -> str:
    """The kind of the chosen devices: "cpu", "gpu" or "tpu"."""
    return chosen_devices()[0].platform


@contextmanager
def on_chosen_devices() -> Iterator[None]:
    """Keep the devices of the caller's mesh and set its axes aside, since JAX refuses arrays of any other mesh."""
    if jax.sharding.get_abstract_mesh().empty:
        yield
        return
    first, token = _first_local_device(), _mesh_devices.set(chosen_devices())
    try:
        with jax.set_mesh(None), jax.default_device(first):
            yield
    finally:
        _mesh_devices.reset(token)


@contextmanager
def on_own_devices() -> Iterator[None]:
    """Leave out the devices of other processes, for work that each process does on its own rows."""
    token = _mesh_devices.set(
        tuple(device for device in chosen_devices() if device.process_index == jax.process_index())
    )
    try:
        yield
    finally:
        _mesh_devices.reset(token)


def replicate(tree: Any) -> Any:
    """Put a whole copy of each array on every device."""
    return jax.tree.map(lambda x: _put(x, PartitionSpec()), tree)


def split(tree: Any, axis: int = 0) -> Any:
    """Split an axis of each array over the devices, or copy the array where that axis does not divide."""
    spec = PartitionSpec(*[None] * axis, _AXIS)
    return jax.tree.map(lambda x: _put(x, PartitionSpec() if x.shape[axis] % _mesh().size else spec), tree)


def to_host(tree: Any, copy: bool | None = True) -> Any:
    """Whole NumPy arrays, in every process. With `copy=None` they may be read-only views of the device's memory."""

    def fetch(x: Any) -> np.ndarray:
        is_split = isinstance(x, jax.Array) and not (x.is_fully_addressable or x.is_fully_replicated)
        return multihost_utils.process_allgather(x, tiled=True) if is_split else np.array(x, copy=copy)

    return jax.tree.map(fetch, tree)


def aligned(x: np.ndarray) -> np.ndarray:
    """`x`, read-only, in memory that a CPU device reads without a copy of its own."""
    return np.asarray(jax.device_put(x, _first_local_device())) if platform() == "cpu" else x


def shared_seed(seed: int) -> int:
    """The first process's seed, since all processes must draw the same batches."""
    return int(multihost_utils.broadcast_one_to_all(np.uint32(seed))) if jax.process_count() > 1 else seed


@on_chosen_devices()
def map_rows(function: Callable[..., jax.Array], rows: Any, block_size: int) -> np.ndarray:
    """Apply `function` to a tree of arrays in blocks of rows, each padded to one shape and split over the devices."""
    block_size += -block_size % _mesh().size
    n_rows = len(jax.tree.leaves(rows)[0])

    def block(start: int) -> Any:
        return split(jax.tree.map(lambda x: _padded(x[start : start + block_size], 0, block_size), rows))

    return np.concatenate(to_host([function(block(start)) for start in range(0, n_rows, block_size)]))[:n_rows]


@on_chosen_devices()
def map_columns(function: Callable[..., jax.Array], shared: Any, x: np.ndarray, *static: Any) -> np.ndarray:
    """`function(shared, x, *static)`, for one that treats each column alone. Each device takes some of the columns."""
    width = x.shape[1]
    columns = split(_padded(x, 1, width + -width % _mesh().size), axis=1)
    return to_host(_on_each_device(_mesh(), function, *static)(shared, columns), copy=None)[:, :width]


def compile_quickly(function: Callable[..., Any], donate: str | None = None) -> Callable[..., Any]:
    """`function`, jitted with a static `config`. On a CPU, compiling fully would take longer than it saves."""
    return _jitted(function, donate, platform())


@cache
def _jitted(function: Callable[..., Any], donate: str | None, platform: str) -> Callable[..., Any]:
    options = {"xla_backend_optimization_level": 1} if platform == "cpu" else {}
    return bounded_jit(function, static_argnames="config", donate_argnames=donate, compiler_options=options)


def describe_devices() -> str:
    """Their number and kind."""
    devices = chosen_devices()
    return f"{len(devices)} x {devices[0].device_kind}"


def require_memory(n_floats: int, what: str, instead: str) -> None:
    """Refuse work that cannot fit into the host, the process's share of it, or a device."""
    device, limits = _first_local_device(), {"this process": host_memory()}
    if on_device := (device.memory_stats() or {}).get("bytes_limit"):
        limits[f"the {device.device_kind}"] = on_device
    needed, holder = 4 * n_floats, min(limits, key=limits.__getitem__)
    if needed > limits[holder]:
        raise ValueError(
            f"{what} needs about {gigabytes(needed)} of memory, and {holder} has {gigabytes(limits[holder])}. "
            f"Use {instead}."
        )


@cache
def _on_each_device(mesh: Mesh, function: Callable[..., jax.Array], *static: Any) -> Callable[..., jax.Array]:
    def on_shard(shared: Any, x: jax.Array) -> jax.Array:
        return without_jit(function)(shared, x, *static)

    if mesh.size == 1:
        return bounded_jit(on_shard)
    # The compiler cannot split a sparse product by itself.
    whole, columns = PartitionSpec(), PartitionSpec(None, _AXIS)
    return bounded_jit(
        jax.shard_map(on_shard, mesh=mesh, in_specs=(whole, columns), out_specs=columns, check_vma=False)
    )


def _mesh() -> Mesh:
    return Mesh(np.array(chosen_devices()), (_AXIS,))


def _first_local_device() -> Any:
    return next(device for device in chosen_devices() if device.process_index == jax.process_index())


def _padded(x: np.ndarray, axis: int, length: int) -> np.ndarray:
    if x.shape[axis] == length:
        return x
    return np.pad(x, [(0, (length - size) * (index == axis)) for index, size in enumerate(x.shape)])


def _put(x: np.ndarray, spec: PartitionSpec) -> jax.Array:
    x = np.asarray(x)
    return jax.make_array_from_callback(x.shape, NamedSharding(_mesh(), spec), x.__getitem__)
