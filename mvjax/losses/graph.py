"""LGMGC's losses, on a block of anchor nodes by column nodes. With all nodes as both, they are the paper's."""

import chex
import jax
import jax.numpy as jnp

from mvjax.ops.norms import inverse_norm
from mvjax.ops.precision import full_precision


@full_precision()
def gram_matrix(anchors: jax.Array, columns: jax.Array) -> jax.Array:
    """The logits of Eq. 8, [anchors, columns]. Passing one array twice saves a product in the gradient."""
    return _symmetric_gram(anchors) if anchors is columns else anchors @ columns.T


def cosine_similarity(gram: jax.Array, anchors: jax.Array, columns: jax.Array) -> jax.Array:
    """The sim of Eq. 11, from the Gram matrix that Eq. 8 needs anyway."""
    chex.assert_shape(gram, (len(anchors), len(columns)))
    return gram * inverse_norm(anchors) * inverse_norm(columns).T


def adjacency_reconstruction(gram: jax.Array, targets: jax.Array) -> jax.Array:
    """Eqs. 9-10: mean binary cross-entropy. It is linear in the adjacency, so `targets` is the sum of t_m A_m."""
    chex.assert_equal_shape([gram, targets])
    return (jax.nn.softplus(gram) - targets * gram).mean()


def neighborhood_contrast(
    cosine: jax.Array, is_self: jax.Array, positives: jax.Array | int, temperature: float = 1.0
) -> jax.Array:
    """Eq. 11, as a mean over positive pairs.

    Args:
        cosine: [anchors, columns].
        is_self: [anchors, columns], true where both are one node.
        positives: K, to take each anchor's K most similar columns, or its cosine to given positives, [anchors, K].
        temperature: 1 in the paper.
    """
    chex.assert_equal_shape([cosine, is_self])
    others = jnp.where(is_self, -jnp.inf, cosine)
    if isinstance(positives, int):
        # Without the barrier XLA turns top_k into a full sort.
        nearest = jax.lax.optimization_barrier(jax.lax.top_k(jax.lax.stop_gradient(others), positives))[1]
        positives = jnp.take_along_axis(cosine, nearest, axis=1)
    # No cosine exceeds 1, so that shift keeps exp finite.
    log_sum = jnp.log(jnp.exp((others - 1) / temperature).sum(1))
    return (log_sum - (positives.mean(1) - 1) / temperature).mean()


@jax.custom_vjp
@full_precision()
def _symmetric_gram(z: jax.Array) -> jax.Array:
    return z @ z.T


@full_precision()
def _symmetric_gram_gradient(z: jax.Array, cotangent: jax.Array) -> tuple[jax.Array]:
    # The branch makes XLA store the cotangent; fused, it would compute it a second time, column by column.
    return (jax.lax.cond(jnp.isnan(z[0, 0]), lambda c: c, lambda c: c + c.T, cotangent) @ z,)


_symmetric_gram.defvjp(lambda z: (_symmetric_gram(z), z), _symmetric_gram_gradient)
