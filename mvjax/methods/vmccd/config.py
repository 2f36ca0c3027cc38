"""VMC-CD's options."""

from dataclasses import dataclass
from typing import Literal

from mvjax.nn import TOKENS
from mvjax.options import Checked, Options, option


@dataclass(frozen=True, kw_only=True)
class Training(Checked):
    """The options that `train_step` and `encode` read.

    Args:
        encoder_widths: The hidden layers of each view's encoder.
        decoder_widths: The hidden layers of each view's decoder.
        code_width: The width of a view's code, a multiple of 4.
        gate_width: The width of the attention block's dense layers; 0 removes the block.
        batch_norm: Normalise the hidden layers by batch.
        epochs: The number of epochs.
        steps_per_epoch: None makes an epoch one pass over the samples, at a constant learning rate.
        batch_size: The samples in each step.
        views_per_step: Of more views, each step trains this many random ones; None trains all.
        learning_rate: Adam's.
        cluster_weight: The weight of the cluster-level contrast, Eq. 14.
        feature_weight: λ1, the weight of the feature-level contrast.
        reconstruction_weight: λ2, the weight of the reconstruction.
        balance_weight: μ, the weight of the penalty on unequal cluster sizes.
        instance_weight: The weight of the instance-level contrast, per pair of views.
        temperature: The temperature of the instance-level contrast.
        n_neighbors: A sample is contrasted with one of this many neighbours; 0 contrasts it with itself.
        noise: The deviation of the noise that is added to the inputs in training.
        cluster_on: "logits" joins the gated codes before the softmax, at unit length; "codes" joins them after it.
    """

    encoder_widths: tuple[int, ...] = option((256,), 1)
    decoder_widths: tuple[int, ...] = option((64,), 1)
    code_width: int = option(64, TOKENS)
    gate_width: int = option(64)
    batch_norm: bool = False
    epochs: int = option(5)
    steps_per_epoch: int | None = option(50, 1)
    batch_size: int = option(256, 2)
    views_per_step: int | None = option(12, 2)
    learning_rate: float = option(8e-3)
    cluster_weight: float = option(1.0)
    feature_weight: float = option(0.3)
    reconstruction_weight: float = option(0.1)
    balance_weight: float = option(1.0)
    instance_weight: float = option(10.0)
    temperature: float = option(0.3, 0.05)
    n_neighbors: int = option(5)
    noise: float = option(0.3)
    cluster_on: Literal["logits", "codes"] = "logits"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.code_width % TOKENS:
            raise ValueError(f"code_width must be a multiple of {TOKENS}, got {self.code_width}.")


@dataclass(frozen=True, kw_only=True)
class Config(Training, Options):
    """All options of VMC-CD: those of `Options`, those of `Training`, and these.

    Args:
        input_weight: The weight of the preprocessed views beside the codes, in the embedding.
        embedding_width: Principal components kept of the joined codes; None keeps the codes as they are.
        fallback: Cluster the preprocessed views alone where that keeps more neighbours together than the codes do.
            Nothing is then trained on one table alone, or on complete views that leave the codes no room to win.
    """

    input_weight: float = option(1.6)
    embedding_width: int | None = option(128, 1)
    fallback: bool = True


PAPER = Config(
    preprocessing="none",
    max_samples=None,
    drop_noise=False,
    encoder_widths=(1024, 1024, 1024),
    decoder_widths=(1024, 1024, 1024),
    code_width=128,
    gate_width=256,
    batch_norm=True,
    epochs=200,
    steps_per_epoch=None,
    views_per_step=None,
    learning_rate=1e-4,
    feature_weight=1.0,
    instance_weight=0.0,
    n_neighbors=0,
    noise=0.0,
    cluster_on="codes",
    input_weight=0.0,
    embedding_width=None,
    fallback=False,
    merge=False,
    mixture=False,
)
