"""What the commands print: the inputs as understood, then the result. Progress bars alone go to stderr."""

import logging
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from mvjax.cli.runtime import is_first_process
from mvjax.report.summary import Input, Summary


def say(line: str) -> None:
    if is_first_process():
        typer.echo(line)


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


def show_inputs(n_samples: int, views: list[Input], notes: list[str]) -> None:
    say(f"Read {n_samples:,} samples:")
    for view in views:
        say(f"  {view.name}{f' ({view.source})' if view.source else ''}: {view.description}")
    for note in notes:
        say(note)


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
    for caution in summary.cautions:
        say(caution)
    if summary.scores:
        scores = "  ".join(f"{name.upper()} {100 * value:.1f}%" for name, value in summary.scores.items())
        say(f"{scores}  on {summary.n_scored:,} of {summary.n_samples:,} samples")
    say(f"The results are in {out}. Open {out / 'report.html'} in a browser.")
