"""VMC-CD's networks, as Flax Linen modules. The names here need no Flax, which only training and encoding import."""

from typing import Any

Variables = dict[str, Any]
"""Flax's nested dicts of arrays, each stacked over the views."""
TOKENS = 4
"""The slices of a code that the transformer attends over."""
