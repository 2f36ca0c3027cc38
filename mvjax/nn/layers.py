"""The building blocks of one view's network."""

from functools import partial

import flax.linen as nn
import jax

from mvjax.nn import TOKENS

VIEW_AXIS = "views"
# `initial_variables` draws the weights. Flax traces a layer's initialiser in every call, and a random one is slow.
Dense = partial(nn.Dense, kernel_init=nn.initializers.zeros)


class MLP(nn.Module):
    """Eqs. 2 and 5: hidden layers with ReLU, then a linear one."""

    hidden: tuple[int, ...]
    n_out: int
    batch_norm: bool

    @nn.compact
    def __call__(self, x: jax.Array, present: jax.Array, training: bool) -> jax.Array:
        for index, width in enumerate(self.hidden):
            # BatchNorm would subtract a bias again.
            x = Dense(width, use_bias=not self.batch_norm, name=f"dense{index}")(x)
            if self.batch_norm:
                x = MaskedBatchNorm(name=f"norm{index}")(x, present, training)
            x = nn.relu(x)
        return Dense(self.n_out, name="out")(x)


class MaskedBatchNorm(nn.Module):
    """BatchNorm over the rows that are present. Flax's own gives NaN for a batch in which none is."""

    @nn.compact
    def __call__(self, x: jax.Array, present: jax.Array, training: bool) -> jax.Array:
        shape = x.shape[1:]
        running_mean = self.variable("batch_stats", "mean", jax.numpy.zeros, shape)
        running_var = self.variable("batch_stats", "var", jax.numpy.ones, shape)
        mean, var = running_mean.value, running_var.value
        if training:
            share = present / present.sum().clip(1)
            mean = share @ x
            var = share @ (x - mean[None]) ** 2
            running_mean.value += 0.1 * (mean - running_mean.value)
            running_var.value += 0.1 * (var - running_var.value)
        scale = self.param("scale", nn.initializers.ones, shape) * jax.lax.rsqrt(var + 1e-5)
        return (x - mean[None]) * scale[None] + self.param("bias", nn.initializers.zeros, shape)[None]


class Transformer(nn.Module):
    """One single-head encoder layer. Its tokens are slices of one sample's vector, never other samples."""

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        size = x.shape[1] // TOKENS
        tokens = x.reshape(-1, size)
        projected = Dense(3 * size, name="query_key_value")(tokens).reshape(-1, TOKENS, 3 * size)
        query, key, value = jax.numpy.split(projected, 3, axis=2)
        # Products this small run faster elementwise than as batched matrices.
        attention = nn.softmax((query[:, :, None] * key[:, None]).sum(3) / size**0.5)
        attended = Dense(size, name="attended")((attention[..., None] * value[:, None]).sum(2).reshape(-1, size))
        tokens = nn.LayerNorm(1e-5, name="norm0")(tokens + attended)
        mixed = Dense(size, name="narrow")(nn.relu(Dense(2 * size, name="widen")(tokens)))
        return nn.LayerNorm(1e-5, name="norm1")(tokens + mixed).reshape(x.shape)


class AttentionBlock(nn.Module):
    """Eq. 15: a gate in (0, 1) from the other views that the sample has. It runs under a vmap over `VIEW_AXIS`."""

    width: int
    n_out: int

    @nn.compact
    def __call__(self, x: jax.Array, present: jax.Array) -> jax.Array:
        # The first layer belongs to the view that it reads, so that any set of views can be pooled.
        offered = nn.relu(Dense(self.width, name="dense1")(x)) * present[:, None]
        n_others = jax.lax.psum(present, VIEW_AXIS) - present
        pooled = (jax.lax.psum(offered, VIEW_AXIS) - offered) / n_others.clip(1)[:, None]
        skip = nn.relu(Dense(self.n_out, name="dense2")(pooled))
        hidden = nn.relu(Dense(self.width, name="dense4")(Transformer(name="transformer")(skip)))
        return nn.sigmoid(skip + nn.relu(Dense(self.n_out, name="dense5")(hidden)))
