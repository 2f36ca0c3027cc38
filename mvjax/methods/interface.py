"""All that the pipeline knows of a method."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, Protocol

import numpy as np

from mvjax.cluster.inputs import Embedded, Evidence
from mvjax.cluster.main_clusters import MainClusters
from mvjax.data import Samples
from mvjax.options import Options
from mvjax.prepare import Prepared

History = dict[str, np.ndarray]
"""By loss term, its mean in each epoch."""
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
    main: MainClusters | None = None
    """Those of the encoder's embedding, if choosing the encoder needed them."""


class Method(NamedTuple):
    """A method, as the pipeline and the model file take it."""

    name: str
    paper: Options
    """The published settings, as an instance of the method's `Config`."""
    package: str
    """Has `learn`, which is imported only when the method is used."""
    encoder: str
    """The name of its `Encoder` class in that package."""
    check: Callable[[Samples, Any], None] | None = None
    """Refuses samples that are too many for a `Config`, before any time is spent on preparing them."""

    def learn(
        self, rng: np.random.Generator, prepared: Prepared, config: Options, on_epoch: OnEpoch | None = None
    ) -> Learned:
        """Train on the `prepared` samples."""
        return import_module(self.package).learn(rng, prepared, config, on_epoch)

    @property
    def stored_types(self) -> tuple[type, ...]:
        """The classes that make up its encoder."""
        return type(self.paper), getattr(import_module(self.package), self.encoder)
