"""What the commands print: the inputs as understood, then the result. Progress bars alone go to stderr."""

import logging
import os
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import typer
from tqdm import tqdm

from mvjax.cli.runtime import is_first_process
from mvjax.data import Samples, Table
from mvjax.ops.devices import describe_devices
from mvjax.report.summary import Input, Summary

_MOST_NAMES = 3
_FALSE_DISCOVERY_RATE = 0.05


def say(line: str) -> None:
    """Print a line. The results matter more, so the run goes on if nobody reads it."""
    if not is_first_process():
        return
    try:
        with tqdm.external_write_mode(nolock=True):
            typer.echo(line)
    except OSError:
        # What is still in the buffer would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Sayer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def showing_log() -> Iterator[None]:
    """Print what the estimators log, such as the preprocessing that they chose."""
    logger, handler = logging.getLogger("mvjax"), _Sayer()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def show_inputs(samples: Samples, views: list[Input], notes: list[str]) -> None:
    say(f"Device: {describe_devices()}")
    say(f"Read {len(samples):,} samples:")
    for view in views:
        say(f"  {view.name}{f' ({view.source})' if view.source else ''}: {view.description}")
    if len(views) == len(samples.views) == 1:
        _show_orientation(next(iter(samples.views.values())).table)
    if factors := [f"{name} ({column.nunique():,})" for name, column in samples.batch.items()]:
        say(f"Batches: {', '.join(factors)}")
    for note in notes:
        say(note)


def _show_orientation(table: Table) -> None:
    """No other input confirms which way round a lone table lies, so the user must be able to."""
    if table.ids is None or table.columns is None:
        say("  If samples and features are swapped, set --samples.")
    else:
        ids, columns = _first(table.ids), _first(table.columns)
        say(f"  Samples are {ids} and features are {columns}; if they are swapped, set --samples.")


def _first(names: pd.Index) -> str:
    return ", ".join(map(str, names[:_MOST_NAMES])) + ", ..." * (len(names) > _MOST_NAMES)


def show_result(summary: Summary, out: Path) -> None:
    sizes = textwrap.shorten(", ".join(map(str, summary.cluster_sizes)), 70, placeholder=" ...")
    say(f"{summary.n_clusters} clusters, of sizes {sizes}")
    say(f"Found by {summary.found_by}.")
    if len(summary.levels) > 1:
        say(f"Levels of {', '.join(map(str, summary.levels))} clusters are in levels.csv.")
    if summary.count_choice:
        say(summary.count_choice)
    if agreements := [f"{view.name} {view.agreement:.2f}" for view in summary.views if view.agreement is not None]:
        say(f"Agreement with the clusters: {', '.join(agreements)}")
    _show_annotations(summary)
    for caution in summary.cautions:
        say(caution)
    if summary.scores:
        scores = "  ".join(f"{name.upper()} {100 * value:.1f}%" for name, value in summary.scores.items())
        say(f"{scores}  on {summary.n_scored:,} of {summary.n_samples:,} samples")
    say(f"The results are in {out}. Open {out / 'report.html'} in a browser.")


def _show_annotations(summary: Summary) -> None:
    found = [association for association in summary.annotations if association.q_value < _FALSE_DISCOVERY_RATE]
    strongest = sorted(found, key=lambda association: -association.effect_size)[:_MOST_NAMES]
    if summary.annotations:
        listed = ", ".join(f"{a.name} ({a.effect} {a.effect_size:.2f}, q {_is(a.q_value)})" for a in strongest)
        say(f"{len(found):,} of {len(summary.annotations):,} annotations follow the clusters{listed and ': '}{listed}")
    if (survival := summary.survival) and survival.p_value is not None:
        say(f"Survival by cluster: log-rank p {_is(survival.p_value)}, on {survival.n_tested:,} samples")
    elif survival:
        say("Survival was not tested: fewer than two clusters have enough follow-up.")


def _is(probability: float) -> str:
    """A probability of 0 is one that was too small for a float."""
    return f"= {probability:.2g}" if probability else "< 1e-300"
