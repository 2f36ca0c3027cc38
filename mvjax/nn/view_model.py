"""One view's autoencoder, gate and cluster head, and their starting values."""

from collections.abc import Sequence
from typing import NamedTuple

import flax.linen as nn
import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from mvjax.nn import Variables
from mvjax.nn.layers import MLP, VIEW_AXIS, AttentionBlock, Dense

_HEAD_WIDTH = 64
_READS_THE_INPUT = {("encoder", "dense0"), ("gate", "dense1")}


class Outputs(NamedTuple):
    hidden: jax.Array
    """r, Eq. 2."""
    logits: jax.Array
    """The gated code before the softmax."""
    codes: jax.Array
    """Z, Eq. 3."""
    assignments: jax.Array
    """H, Eq. 8."""
    decoded: jax.Array
    """Eq. 4."""


class ViewModel(nn.Module):
    encoder_widths: tuple[int, ...]
    decoder_widths: tuple[int, ...]
    code_width: int
    gate_width: int
    batch_norm: bool

    @nn.compact
    def __call__(self, x: jax.Array, present: jax.Array, training: bool, n_clusters: int) -> Outputs:
        hidden = MLP(self.encoder_widths, self.code_width, self.batch_norm, name="encoder")(x, present, training)
        logits = hidden
        if self.gate_width:
            logits *= AttentionBlock(self.gate_width, self.code_width, name="gate")(x, present)
        codes = nn.softmax(logits)
        assignments = nn.softmax(Dense(n_clusters, name="head1")(Dense(_HEAD_WIDTH, name="head0")(hidden)))
        decoded = MLP(self.decoder_widths, x.shape[1], self.batch_norm, name="decoder")(codes, present, training)
        return Outputs(hidden, logits, codes, assignments, decoded)


def initial_variables(
    model: ViewModel, rng: np.random.Generator, widths: Sequence[int], padded_width: int, n_clusters: int
) -> Variables:
    """Variables stacked over views, with weights uniform in ±1/sqrt(fan-in).

    They are drawn on the host: compiling Flax's initialisers would take a second.
    """
    init = jax.vmap(lambda x: model.init(jax.random.key(0), x, x[:, 0], False, n_clusters), axis_name=VIEW_AXIS)
    shapes = flatten_dict(jax.eval_shape(init, np.zeros((len(widths), 1, padded_width), np.float32)))

    def draw(path: tuple[str, ...], shape: tuple[int, ...]) -> np.ndarray:
        if path[-1] != "kernel":
            return np.full(shape, path[-1] in ("scale", "var"), np.float32)
        fan_in = np.reshape(widths, (-1, 1, 1)) if path[1:3] in _READS_THE_INPUT else shape[1]
        return (rng.uniform(-1, 1, shape) / np.sqrt(fan_in)).astype(np.float32)

    return unflatten_dict({path: draw(path, leaf.shape) for path, leaf in shapes.items()})
