"""Seconds of one product of a planted graph with dense columns, in each form that JAX has, on the default device.

On CUDA, `jax_bcoo_cusparse_lowering` decides whether BCSR is multiplied by cuSPARSE, or by gather and scatter.
"""

import argparse
import timeit
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax.experimental.sparse import BCSR
from measure import print_header, print_row

from mvjax.datasets import planted_graph
from mvjax.ops.chunks import add_product, in_chunks, most_blocks
from mvjax.ops.devices import describe_devices


def best_seconds(product: Callable[[], jax.Array]) -> str:
    """The first run compiles, and so is never the best."""
    return f"{min(timeit.repeat(lambda: product().block_until_ready(), number=1, repeat=4)):.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=32)
    args = parser.parse_args()
    data = planted_graph(args.nodes, 10, n_features=args.columns, inside=(0.5,))
    matrix, x = BCSR.from_scipy_sparse(data.graphs["layer0"]), jnp.asarray(data.features)

    print_header(f"Product on {describe_devices()}", "Seconds")
    for by_cusparse in (False, True) if jax.default_backend() == "gpu" else (False,):
        jax.config.update("jax_bcoo_cusparse_lowering", by_cusparse)
        jax.clear_caches()
        print_row(
            "BCSR by cuSPARSE" if by_cusparse else "BCSR", best_seconds(partial(jax.jit(BCSR.__matmul__), matrix, x))
        )
    chunks = in_chunks(matrix.data, matrix.indices, matrix.indptr, most_blocks(args.nodes, matrix.nse), x.dtype)
    add = jax.jit(add_product, donate_argnames="total")
    print_row("Chunks", best_seconds(lambda: add(jnp.zeros_like(x), 1.0, chunks, x)))


if __name__ == "__main__":
    main()
