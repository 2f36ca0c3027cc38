"""LGMGC's options."""

from dataclasses import dataclass
from typing import Literal

from mvjax.options import Checked, Options, option


@dataclass(frozen=True, kw_only=True)
class Training(Checked):
    """The options that `train_step` reads.

    Args:
        epochs: The number of epochs. The view weights are updated after each. A tissue is not trained on.
        steps_per_epoch: With more than one, the learning rate falls along a cosine, and beyond 10 epochs starts
            lower by the root of their number.
        learning_rate: Adam's.
        reconstruction_weight: The weight of the graphs' reconstruction, Eq. 10.
        alpha: The weight of the neighbourhood contrast, Eq. 11.
        drift_weight: The weight of the squared distance of the encoders from their start.
        temperature: τ of Eq. 11.
        n_neighbors: K, the number of nearest neighbours that count as positives.
    """

    epochs: int = option(10)
    steps_per_epoch: int = option(20, 1)
    learning_rate: float = option(3e-3)
    reconstruction_weight: float = option(1.0)
    alpha: float = option(10.0)
    drift_weight: float = option(0.1)
    temperature: float = option(0.5, 0.05)
    n_neighbors: int = option(10, 1)


@dataclass(frozen=True, kw_only=True)
class Config(Training, Options):
    """All options of LGMGC: those of `Options`, those of `Training`, and these.

    Args:
        order: k, the order of the low-pass filter. A tissue is filtered five times as deeply.
        encoder: "filter" for the paper's filter and one linear layer, or "gcn" for the k-layer linear GCN that it
            is compared with.
        unit_rows: Scale each filtered row to length 1; otherwise the rows of the embedding are. In a tissue neither
            are, since a faint row means a mixed neighbourhood.
        width: The width of the embedding.
        start: "svd" starts the encoders at the principal components of the filtered features, "random" anywhere.
        n_anchors: The rows of the block of node pairs in each step; None takes all pairs.
        n_columns: The columns of that block.
        positives: "fixed" takes the neighbours once from the starting embedding, "current" anew in each step.
        edge_share: The share of fixed positives that are drawn from the graphs' edges instead.
        weight_power: The power of Eq. 5.
        weight_momentum: The share of the old view weights that each update keeps.
    """

    n_components: int = option(128, 1)
    order: int = option(2, 0, 100)
    encoder: Literal["filter", "gcn"] = "filter"
    unit_rows: bool = True
    width: int = option(64, 1)
    start: Literal["svd", "random"] = "svd"
    n_anchors: int | None = option(256, 1)
    n_columns: int = option(512, 2)
    positives: Literal["fixed", "current"] = "fixed"
    edge_share: float = option(0.5, 0, 1)
    weight_power: float = option(2.0, 0, 10)
    weight_momentum: float = option(0.5, 0, 1)


PAPER = Config(
    preprocessing="none",
    max_samples=None,
    drop_noise=False,
    unit_rows=False,
    width=512,
    start="random",
    epochs=200,
    steps_per_epoch=1,
    n_anchors=None,
    learning_rate=1e-3,
    drift_weight=0.0,
    temperature=1.0,
    positives="current",
    weight_power=1.0,
    weight_momentum=0.0,
    merge=False,
    mixture=False,
)
