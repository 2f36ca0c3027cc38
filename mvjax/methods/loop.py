"""The training loop of both methods."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from mvjax.methods.interface import History
from mvjax.ops.compiled import without_jit
from mvjax.ops.devices import compile_quickly, on_chosen_devices, replicate, split, to_host
from mvjax.progress import tracked

type Array = Any
"""A NumPy array on the host, or a JAX array on the devices."""
Terms = dict[str, jax.Array]
TrainStep = Callable[..., tuple[Any, Terms]]


class Monitor(NamedTuple):
    """Who watches the training."""

    progress: bool = False
    """Show a progress bar, if stderr is a terminal."""
    on_epoch: Callable[[int, Any], None] | None = None
    """Called with the number of finished epochs and the state."""


SILENT = Monitor()


class Adam(NamedTuple):
    """Adam, with a rate that falls along a cosine if `decay_steps` is given."""

    learning_rate: float
    decay_steps: int | None

    def init_on_host(self, params: Any) -> optax.OptState:
        """The zeros that Adam starts from, without a compilation for each shape."""
        return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(self._transform(params).init, params))

    def step(self, gradient: Any, state: optax.OptState, params: Any) -> tuple[Any, optax.OptState]:
        updates, state = self._transform(params).update(gradient, state, params)
        return optax.apply_updates(params, updates), state

    def _transform(self, params: Any) -> optax.GradientTransformation:
        rate = self.learning_rate
        adam = optax.adam(optax.cosine_decay_schedule(rate, self.decay_steps) if self.decay_steps else rate)
        # One flat vector compiles to a few kernels instead of three per array, at the price of a copy.
        return optax.flatten(adam) if sum(x.size for x in jax.tree.leaves(params)) < 4_000_000 else adam


@cache
def epoch_of(train_step: TrainStep) -> TrainStep:
    """`train_step` scanned over a stack of batches, so that an epoch is one call to the devices."""

    step = without_jit(train_step)

    def epoch(state: Any, data: Any, batches: Any, config: Any) -> tuple[Any, Terms]:
        return jax.lax.scan(lambda state, batch: step(state, data, batch, config), state, batches)

    return compile_quickly(epoch, donate="state")


@on_chosen_devices()
def run_epochs(
    train_step: TrainStep,
    config: Any,
    state: Any,
    data: Any,
    batches: Callable[[Any], Iterable[Any]],
    between_epochs: Callable[[Any], Any] = lambda state: state,
    monitor: Monitor = SILENT,
) -> tuple[Any, History]:
    """Train for `config.epochs`, and return the last state and each loss term's mean per epoch.

    State and data stay on the devices, each batch is split over them, and the host waits once per epoch.
    """
    state, data = replicate((state, data))
    history = defaultdict(list)
    for epoch in tracked("Training", range(1, config.epochs + 1), show=monitor.progress):
        stacked = jax.tree.map(lambda *steps: np.stack(steps), *batches(state))
        state, terms = epoch_of(train_step)(state, data, split(stacked, axis=1), config=config)
        for name, values in to_host(terms).items():
            history[name].append(float(values.mean()))
            if not math.isfinite(history[name][-1]):
                raise FloatingPointError(
                    f"The {name} loss became {history[name][-1]} in epoch {epoch}, so there are no clusters. "
                    "Lower the learning rate, or leave the preprocessing on."
                )
        state = between_epochs(state)
        if monitor.on_epoch:
            monitor.on_epoch(epoch, state)
    return to_host(state), {name: np.array(values) for name, values in history.items()}
