"""The commands: each parses its options and hands over to `runs`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from mvjax.cli import options
from mvjax.cli.groups import with_groups

app = typer.Typer(
    help="Cluster samples that are described by one or several tables, by their places in a tissue, or by a network.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


@contextmanager
def _mistakes_as_messages() -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, MemoryError, FloatingPointError) as error:
        message = str(error) or "There is not enough memory."
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
        _fail(message)
    except RuntimeError as error:
        from mvjax.cli import runtime

        if not (explanation := runtime.explain(error)):
            raise
        _fail(explanation)


def _fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(1)


@app.command()
@_mistakes_as_messages()
def demo(
    out: options.Out = options.DEFAULT_OUT, overwrite: options.Overwrite = False, cache: options.Cache = True
) -> None:
    """Run both methods on built-in data, offline.

    The results go to DIR/vmccd and DIR/lgmgc.
    """
    from mvjax.cli import runs, runtime

    runtime.start(cache)
    runs.demo(out, overwrite)


@app.command()
@_mistakes_as_messages()
@with_groups
def cluster(
    *,
    count: options.Count = "auto",
    files: options.Files,
    seed: options.Seed = 0,
    preprocess: options.Preprocess = None,
    weight: options.Weights = None,
    output: options.Output,
    reading: options.Reading,
    process: options.Runtime,
) -> None:
    """Find clusters in tables, a tissue or a network.

    With a graph or --spatial the method is LGMGC, and the tables are its nodes' features. Otherwise it is VMC-CD, and
    each table is a view.
    """
    settings = {
        "n_clusters": options.cluster_count(count),
        "random_state": seed,
        "preprocessing": options.by_view(preprocess, "--preprocess", "VIEW=KIND", str),
        "view_weights": options.by_view(weight, "--weight", "VIEW=W", float),
    }
    from mvjax.cli import runs, runtime

    runtime.start(**vars(process))
    run = runs.Run(output)
    runs.cluster(runs.read(files, reading, output), run, spatial=files.is_tissue, **settings)


@app.command()
@_mistakes_as_messages()
@with_groups
def predict(
    model: options.Model,
    files: options.Files,
    output: options.Output,
    reading: options.Reading,
    process: options.Runtime,
) -> None:
    """Assign new samples or nodes to the clusters of a saved model.

    Give --batch and --coordinates as at the fit. The batches may be new ones.
    """
    from mvjax.cli import runs, runtime

    runtime.start(**vars(process))
    runs.predict(model, files, reading, runs.Run(output))
