"""Exact nearest neighbours among the training samples, whose number is capped."""

import jax
import numpy as np

from mvjax.ops.devices import compile_quickly, on_chosen_devices
from mvjax.ops.precision import full_precision

_BLOCK_ROWS = 256


@on_chosen_devices()
def nearest_neighbors(queries: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
    """For each row i, the rows j != i with the largest `queries[i] @ keys[j]`, largest first.

    It runs on one device of this process, so that no other process need take part.
    """
    n_rows, count = len(keys), min(count, len(keys) - 1)
    padded, on_device = np.pad(queries, ((0, -n_rows % _BLOCK_ROWS), (0, 0))), jax.device_put(keys)
    blocks = np.split(padded, len(padded) // _BLOCK_ROWS)
    search = compile_quickly(_largest_products)
    found = np.concatenate([search(block, on_device, config=count + 1) for block in blocks])[:n_rows]
    # A row drops itself, or else its furthest. Masking it on the device would copy all products.
    itself_last = np.argsort(found == np.arange(n_rows)[:, None], stable=True)
    return np.take_along_axis(found, itself_last[:, :count], 1)


@full_precision()
def _largest_products(queries: jax.Array, keys: jax.Array, config: int) -> jax.Array:
    return jax.lax.top_k(queries @ keys.T, config)[1]


def nearest_in_views(views: np.ndarray, present: np.ndarray, count: int) -> np.ndarray:
    """The nearest rows of [samples, views, width], over the views that each sample has.

    A view that the other sample lacks counts as unrelated, so that gaps do not attract one another.
    """
    flat, lengths = (views * present[..., None]).reshape(len(views), -1), (views**2).sum(2) * present
    lengths = np.where(present, lengths, lengths.sum(0) / present.sum(0).clip(1)).astype(np.float32)
    return nearest_neighbors(np.hstack([flat, present]), np.hstack([flat, -lengths / 2]), count)


def nearest_points(points: np.ndarray, count: int) -> np.ndarray:
    """The nearest rows of [samples, width], by Euclidean distance."""
    return nearest_in_views(points[:, None], np.ones((len(points), 1), bool), count)
