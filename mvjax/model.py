"""What a fit leaves behind to label any samples."""

from typing import NamedTuple

from mvjax.cluster.partition import Partition
from mvjax.methods.interface import Encoder
from mvjax.options import Options
from mvjax.prepare import Preparation


class Model(NamedTuple):
    """Samples pass through `preparation`, `encoder` and `partition`, in this order."""

    method: str
    """A key of `mvjax.methods.METHODS`."""
    config: Options
    """The settings that were asked for. Those that were used are the encoder's."""
    preparation: Preparation
    encoder: Encoder
    partition: Partition
