"""VMC-CD's losses. Arrays are [views, batch, ...], and `present` is 1 where a sample has a view.

The contrasts compare each row with the row `shift` places on. The paper's shift is 0: a sample with itself.
"""

import chex
import jax
import jax.numpy as jnp
import numpy as np

from mvjax.ops.norms import unit
from mvjax.ops.precision import full_precision

_TINY = 1e-12


def view_reconstruction(decoded: jax.Array, views: jax.Array, observed: jax.Array) -> jax.Array:
    """Eq. 6: the sum over views of the mean squared error where `observed` is 1."""
    chex.assert_equal_shape([decoded, views, observed])
    return ((observed * (decoded - views) ** 2).sum((1, 2)) / observed.sum((1, 2)).clip(1)).sum()


@full_precision()
def feature_contrast(codes: jax.Array, present: jax.Array, entropy_weight: float = 9.0, shift: int = 0) -> jax.Array:
    """Eq. 7, negated: mutual information plus weighted entropies, summed over distinct pairs of views.

    `codes` are distributions. A pair's joint distribution is that of the batch, symmetrised.
    """
    chex.assert_equal_shape_prefix([codes, present], 2)
    codes = codes * present[..., None]
    joint = jnp.einsum("vbi,wbj->viwj", codes, jnp.roll(codes, shift, 1))
    joint = joint + joint.transpose(0, 3, 2, 1)
    joint = _share(joint, joint.sum((1, 3), keepdims=True))
    pairs = _x_log_x(joint).sum((1, 3)) - 2 * (1 + entropy_weight) * _x_log_x(joint.sum(3)).sum(1)
    return -_sum_over_pairs(pairs)


@full_precision()
def cluster_contrast(
    assignments: jax.Array, present: jax.Array, balance_weight: float = 1.0, temperature: float = 1.0, shift: int = 0
) -> jax.Array:
    """Eqs. 9-14: contrast between the views' sharpened cluster columns, plus μ times a penalty on unequal sizes."""
    chex.assert_equal_shape_prefix([assignments, present], 2)
    assignments = assignments * present[..., None]
    sharpened = _share(assignments**2, assignments.sum(1, keepdims=True))
    sharpened = _share(sharpened, sharpened.sum(2, keepdims=True))
    columns = unit(sharpened, axis=1)
    across = jnp.einsum("vbj,wbk->vjwk", columns, jnp.roll(columns, shift, 1)) / temperature
    within = jnp.einsum("vbj,vbk->vjk", columns, columns) / temperature
    same_cluster = np.eye(assignments.shape[2], dtype=np.float32)
    total = jnp.exp(across).sum(3) + (jnp.exp(within) * (1 - same_cluster[None])).sum(2, keepdims=True)
    pairs = (jnp.log(total) - (across * same_cluster[None, :, None]).sum(3)).mean(1)
    sizes = sharpened.sum(1) / present.sum(1, keepdims=True).clip(1)
    return _sum_over_pairs(pairs) + balance_weight * _x_log_x(sizes).sum()


@full_precision()
def instance_contrast(hidden: jax.Array, present: jax.Array, shift: int, temperature: float = 0.5) -> jax.Array:
    """Ours: each view of a sample must pick out its partner among all rows, mostly by the partner's other views."""
    chex.assert_equal_shape_prefix([hidden, present], 2)
    queries = unit(hidden) * present[..., None]
    # The query's own view counts half: enough to keep what only that view shows.
    keys = unit(queries.sum(0, keepdims=True) - queries / 2)
    log_sum = jnp.log(jnp.exp((queries @ keys.swapaxes(1, 2) - 1) / temperature).sum(2))
    positive = ((queries * jnp.roll(keys, shift, 1)).sum(2) - 1) / temperature
    return ((log_sum - positive) * present).sum() / present.sum().clip(1)


def _share(part: jax.Array, total: jax.Array) -> jax.Array:
    # Adding an epsilon instead would overflow the gradient of an empty cluster or view.
    return part / jnp.where(total > _TINY, total, 1)


def _x_log_x(p: jax.Array) -> jax.Array:
    return p * jnp.log(p + _TINY)


def _sum_over_pairs(ordered_pairs: jax.Array) -> jax.Array:
    return (ordered_pairs * (1 - np.eye(len(ordered_pairs), dtype=np.float32))).sum() / 2
