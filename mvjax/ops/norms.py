"""Lengths with finite gradients at zero."""

import jax


def inverse_norm(x: jax.Array, axis: int = -1) -> jax.Array:
    return jax.lax.rsqrt((x * x).sum(axis, keepdims=True) + 1e-12)


def unit(x: jax.Array, axis: int = -1) -> jax.Array:
    return x * inverse_norm(x, axis)
