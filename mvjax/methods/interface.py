"""All that the pipeline knows of a method."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from mvjax.cluster.inputs import Embedded, Evidence
from mvjax.methods.loop import History
from mvjax.options import Options
from mvjax.prepare import Prepared

OnEpoch = Callable[[int, np.ndarray], None]
"""Receives the number of finished epochs and the embedding of all samples."""


class Encoder(Protocol):
    """What a method learns: a map from prepared samples to the embedding that is clustered."""

    @property
    def config(self) -> Options:
        """The settings that were used, which the data may have changed from those asked for."""

    @property
    def uses_codes(self) -> bool:
        """Whether the trained network's output is part of the embedding."""

    @property
    def description(self) -> str:
        """What makes the embedding, in words that can follow "Found by"."""

    @property
    def layer_weights(self) -> np.ndarray:
        """[layers]: how much each graph counts."""

    def embed(self, prepared: Prepared) -> Embedded:
        """The embedding of old or new samples."""


class Learned(NamedTuple):
    """What training gives."""

    encoder: Encoder
    history: History
    evidence: Evidence


class Method(NamedTuple):
    """A method, as the pipeline and the model file take it."""

    name: str
    paper: Options
    """The published settings, as an instance of the method's `Config`."""
    learn: Callable[[np.random.Generator, Prepared, Any, OnEpoch | None], Learned]
    stored_types: tuple[type, ...]
    """The classes that make up its encoder."""
