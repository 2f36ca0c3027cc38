"""One progress bar over a whole run. Each stage has a fixed part of it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

import jax
from tqdm import tqdm

Stage = Literal["Reading", "Preparing", "Training", "Embedding", "Clustering", "Writing"]

_SPANS: dict[Stage, tuple[int, int]] = {
    "Reading": (0, 15),
    "Preparing": (15, 25),
    "Training": (25, 45),
    "Embedding": (45, 70),
    "Clustering": (70, 80),
    "Writing": (80, 100),
}
_bar: ContextVar[tqdm | None] = ContextVar("bar", default=None)


@contextmanager
def shown(wanted: bool) -> Iterator[None]:
    """Show the bar if it is `wanted`, stderr is a terminal, this is the first process, and it is not shown yet."""
    if not wanted or _bar.get() is not None or jax.process_index():
        yield
        return
    layout = "{desc:<12}{percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(desc="Reading", total=100, leave=False, disable=None, bar_format=layout) as bar:
        token = _bar.set(bar)
        try:
            yield
        finally:
            _bar.reset(token)


def reach(stage: Stage, share: float = 0) -> None:
    """Move the bar to that `share` of a `stage`. It never moves back."""
    start, end = _SPANS[stage]
    if (bar := _bar.get()) is not None and not bar.disable and (place := start + share * (end - start)) >= bar.n:
        bar.set_description_str(stage, refresh=bar.desc != stage)
        bar.update(place - bar.n)


def tracked[Step](stage: Stage, steps: Collection[Step], show: bool = False) -> Iterator[Step]:
    """The `steps`, which make up the `stage`. With `show` they get a bar if the run has none."""
    with shown(show):
        for done, step in enumerate(steps):
            reach(stage, done / len(steps))
            yield step
