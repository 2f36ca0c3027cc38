"""`jax.jit` for code that runs for seconds, in a process that may fit data of ever new shapes."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from numbers import Number
from typing import Any

import jax

# Generating and timing kernels for each product takes several times as long as a whole fit.
GPU_OPTIONS = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}


def bounded_jit(
    function: Callable[..., Any], kept: int = 4, compiler_options: dict[str, Any] | None = None, **options: Any
) -> Callable[..., Any]:
    """`jax.jit(function, **options)`, which keeps the code of only the `kept` latest shapes and configurations.

    JAX holds thousands for as long as their function lives. So each gets a function of its own, which is dropped.
    """
    plain = without_jit(function)

    @lru_cache(kept)
    def jitted(_: Hashable) -> Callable[..., Any]:
        own = wraps(plain)(lambda *args, **keywords: plain(*args, **keywords))
        for_backend = GPU_OPTIONS if jax.default_backend() == "gpu" else {}
        return jax.jit(own, compiler_options=for_backend | (compiler_options or {}), **options)

    @wraps(plain)
    def call(*args: Any, **keywords: Any) -> Any:
        leaves = jax.tree.leaves((args, keywords))
        variant = tuple(getattr(leaf, "shape", leaf) for leaf in leaves if not isinstance(leaf, Number))
        return jitted(variant)(*args, **keywords)

    return call


def without_jit(function: Any) -> Callable[..., Any]:
    """`function` without its own `jit`, if it has one, which would hold a trace of every shape for good."""
    return function.__wrapped__ if isinstance(function, jax.stages.Wrapped) else function  # type: ignore[attr-defined]
