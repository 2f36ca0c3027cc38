"""The colours of the figures, as hexadecimal codes, which every drawing program reads."""

import colorsys
from collections.abc import Sequence

import numpy as np

GREY = "#c5cbd4"
_RISING = ((253, 231, 37), (94, 201, 98), (33, 145, 140), (59, 82, 139), (68, 1, 84))  # Viridis, reversed.
_DIVERGING = ((33, 102, 172), (146, 197, 222), (250, 250, 250), (244, 165, 130), (178, 24, 43))


def color(cluster: int) -> str:
    """The colour of a cluster or a category."""
    # The golden angle keeps any number of hues apart.
    hue, lightness = (210 + 137.5 * cluster) % 360 / 360, (0.44, 0.56, 0.34)[cluster % 3]
    return _code([255 * part for part in colorsys.hls_to_rgb(hue, lightness, 0.68)])


def rising(share: float) -> str:
    """From yellow at 0 to purple at 1."""
    return _between(_RISING, share)


def diverging(value: float) -> str:
    """From blue at -1, through white, to red at 1."""
    return _between(_DIVERGING, (value + 1) / 2)


def _between(stops: Sequence[Sequence[int]], share: float) -> str:
    return _code([np.interp(share, np.linspace(0, 1, len(stops)), channel) for channel in zip(*stops, strict=True)])


def _code(channels: Sequence[float]) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)
