"""`jax.jit` that lets go of old code, so that a process can fit data of ever new shapes."""

import inspect
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from numbers import Number
from typing import Any

import jax


def bounded_jit(function: Callable[..., Any], kept: int = 4, **options: Any) -> Callable[..., Any]:
    """`jax.jit(function, **options)`, which keeps the code of only the `kept` latest shapes and configurations.

    JAX holds thousands for as long as their function lives. So each gets a function of its own, which is dropped.
    """
    plain = inspect.unwrap(function)  # A function that is jitted already would hold the traces itself.

    @lru_cache(kept)
    def jitted(_: Hashable) -> Callable[..., Any]:
        return jax.jit(wraps(plain)(lambda *args, **keywords: plain(*args, **keywords)), **options)

    @wraps(plain)
    def call(*args: Any, **keywords: Any) -> Any:
        leaves = jax.tree.leaves((args, keywords))
        variant = tuple(getattr(leaf, "shape", leaf) for leaf in leaves if not isinstance(leaf, Number))
        return jitted(variant)(*args, **keywords)

    return call
