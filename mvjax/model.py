"""What a fit leaves behind to label any samples."""

from dataclasses import replace
from typing import NamedTuple

from mvjax.cluster.hierarchy import Hierarchy
from mvjax.cluster.rules import Communities
from mvjax.methods.interface import Encoder
from mvjax.options import Options
from mvjax.prepare import Preparation


class Model(NamedTuple):
    """Samples pass through `preparation`, `encoder` and `hierarchy`, in this order."""

    method: str
    """A key of `mvjax.methods.METHODS`."""
    config: Options
    """The settings that were asked for. Those that were used are the encoder's."""
    preparation: Preparation
    encoder: Encoder
    hierarchy: Hierarchy

    @property
    def uses_codes(self) -> bool:
        """Whether the trained network's output shaped the clusters."""
        return self.encoder.uses_codes and not isinstance(self.hierarchy.rule, Communities)

    @property
    def found_by(self) -> str:
        """What made the clusters, in words that can follow "Found by"."""
        if isinstance(self.hierarchy.rule, Communities):
            return "the Louvain method on the graph itself, which has more communities than an embedding can hold"
        return self.encoder.description

    @property
    def embedding_width(self) -> int:
        rule = self.hierarchy.rule
        return vars(self.encoder.config)["width"] if isinstance(rule, Communities) else len(rule.main.weights)

    def at_level(self, count: int) -> Model:
        """The model whose default is the level of `count` clusters."""
        hierarchy = self.hierarchy._replace(default=self.hierarchy.counts.index(count))
        return self._replace(config=replace(self.config, n_clusters=count), hierarchy=hierarchy)
