"""Matrix products that agree on every device."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax


@contextmanager
def full_precision() -> Iterator[None]:
    """A block or decorator. Outside it, GPUs and TPUs multiply float32 matrices with 10 and 7 bits of mantissa."""
    with jax.default_matmul_precision("highest"):
        yield
