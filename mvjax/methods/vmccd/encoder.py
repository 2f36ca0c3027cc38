"""VMC-CD's encoder: from prepared tables to the embedding that is clustered."""

from typing import NamedTuple, Self

import numpy as np

from mvjax.cluster.inputs import Embedded
from mvjax.methods.vmccd.config import Config
from mvjax.nn import Variables
from mvjax.ops.devices import on_own_devices
from mvjax.ops.linalg import principal_axes
from mvjax.ops.processes import gathered, shared
from mvjax.prepare import Preparation, Prepared
from mvjax.prepare.stack import Stack
from mvjax.progress import tracked
from mvjax.stored import Stored

_RIDGE = 0.005
# Reduced rows have length 1, and the networks want entries of about that size.
_GAIN = 8


class ViewEncoder(NamedTuple):
    """Joins the codes and the reduced views, and shortens them to principal components. See `Encoder`.

    Without `uses_codes` it is linear: the codes then only estimate missing views.
    """

    config: Config
    params: Variables
    batch_stats: Variables
    uses_codes: bool
    imputation: np.ndarray | None = None
    """[views, code width, width]: a missing view from the mean code. None if the views are not joined."""
    axes: np.ndarray | None = None
    shift: np.ndarray | None = None
    linear_codes: np.ndarray | None = None
    """[views, width, code width]: stands in for networks that were not trained."""

    @property
    def layer_weights(self) -> np.ndarray:
        return np.zeros(0)

    @property
    def description(self) -> str:
        if self.uses_codes:
            return "VMC-CD" + " without training" * (not self.config.epochs)
        if self.params:
            return "clustering the principal components, which did better than VMC-CD's codes"
        if self.linear_codes is None:
            return "clustering the principal components of the one table"
        return "clustering the principal components, which left VMC-CD's training too little to gain"

    def embed(self, prepared: Prepared) -> Embedded:
        """Algorithm 1, lines 5 and 6, block by block. Each process embeds its share of the samples."""
        weights, blocks = view_weights(prepared.preparation), prepared.blocks()
        informed = np.empty(sum(map(len, blocks)), bool)
        start, embedding = 0, np.empty((0, 0), np.float32)
        for rows in tracked("Embedding", blocks):
            stack = prepared.stack(rows if len(rows) else np.zeros(1, int))  # An empty share has a width too.
            needs_codes = self.uses_codes or (len(weights) > 1 and not stack.present[:, weights > 0].all())
            with on_own_devices():
                codes = self.codes(stack, prepared.preparation) if needs_codes else stack.views[..., :0]
            block, own = self.join(codes, stack, weights), slice(start, start + len(rows))
            embedding = embedding if start else np.empty((len(informed), block.shape[1]), np.float32)
            embedding[own], informed[own], start = block[: len(rows)], stack.has_any()[: len(rows)], own.stop
        is_on_disk = any(isinstance(view.table.values, Stored) for view in prepared.samples.views.values())
        return Embedded(
            shared(embedding, len(prepared.samples)) if is_on_disk else gathered(embedding), gathered(informed)
        )

    def codes(self, stack: Stack, preparation: Preparation) -> np.ndarray:
        """[samples, views, code width]."""
        if self.linear_codes is not None:
            codes, present = (stack.views.swapaxes(0, 1) @ self.linear_codes).swapaxes(0, 1), stack.present[..., None]
            mean = codes.sum(1, keepdims=True) / present.sum(1, dtype=np.float32, keepdims=True).clip(1)
            return np.where(present, codes, mean)
        from mvjax.methods.vmccd.core import encode_all  # With Flax, which a linear encoder does without.

        return encode_all(self.params, self.batch_stats, network_input(stack, preparation), stack.present, self.config)

    def join(self, codes: np.ndarray, stack: Stack, weights: np.ndarray) -> np.ndarray:
        """The embedding, [samples, width], from the views of nonzero `weights`, [views]."""
        used = np.flatnonzero(weights)
        parts = [weights[view] * codes[:, view] for view in used] if self.uses_codes else []
        if self.imputation is not None:
            share = self.config.input_weight if self.uses_codes else 1
            for view in used:
                parts.append(share * stack.views[:, view])
                if (missing := ~stack.present[:, view]).any():
                    parts[-1][missing] = share * codes[missing].mean(1) @ self.imputation[view]
        joined = np.hstack(parts)
        return joined if self.axes is None else joined @ self.axes - self.shift

    def fitted(self, codes: np.ndarray, stack: Stack, weights: np.ndarray) -> Self:
        """With the imputation and the principal axes of the training samples."""
        encoder = self.with_imputation(codes, stack) if self.config.input_weight or not self.uses_codes else self
        if self.config.embedding_width:
            joined = encoder.join(codes, stack, weights)
            # Its own seed, so that watching the epochs does not change the result.
            axes, _ = principal_axes(joined, self.config.embedding_width, np.random.default_rng(0))
            encoder = encoder._replace(axes=axes, shift=joined.mean(0) @ axes)
        return encoder

    def with_imputation(self, codes: np.ndarray, stack: Stack) -> Self:
        """With each view regressed on the mean of the `codes`, [samples, views, code width]."""
        _, n_views, width = stack.views.shape
        imputation = np.zeros((n_views, codes.shape[2], width), np.float32)
        mean_codes = codes.mean(1)
        for view in np.flatnonzero(stack.present.any(0)):
            having = stack.present[:, view]
            imputation[view] = _ridge(mean_codes[having], stack.views[having, view])
        return self._replace(imputation=imputation)

    def with_linear_codes(self, stack: Stack, weights: np.ndarray) -> Self:
        """For new samples that lack views: a view's code is its linear estimate of the complete `stack`'s embedding."""
        embedding = self.join(stack.views[..., :0], stack, weights)
        linear_codes = np.stack([_ridge(view, embedding) for view in stack.views.swapaxes(0, 1)])
        return self._replace(linear_codes=linear_codes).with_imputation(embedding[:, None], stack)


def view_weights(preparation: Preparation) -> np.ndarray:
    """[views]: 0 for one that is left out."""
    return np.array(list(preparation.table_weights.values()), np.float32)


def network_input(stack: Stack, preparation: Preparation) -> np.ndarray:
    """[samples, views, width]: the views at the scale that the networks read."""
    gains = [[_GAIN if reducer.axes.size else 1] for reducer in preparation.reducers.values()]
    return stack.views * np.array(gains, np.float32)


def _ridge(x: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """[columns of `x`, columns of `targets`]. scikit-learn's would wake a second pool of BLAS threads."""
    return np.linalg.solve(x.T @ x + _RIDGE * len(x) * np.eye(x.shape[1]), x.T @ targets).astype(np.float32)
