"""The commands: each parses its options and hands over to `runs`."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from mvjax.cli import options

app = typer.Typer(
    help="Cluster samples that are described by several tables, or by the layers of a network.",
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
        typer.echo(f"Error: {message}", err=True)
        raise typer.Exit(1) from error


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
def cluster(
    tables: options.Tables = None,
    graph: options.Graphs = None,
    count: options.Count = "auto",
    labels: options.Labels = None,
    seed: options.Seed = 0,
    out: options.Out = options.DEFAULT_OUT,
    overwrite: options.Overwrite = False,
    preprocess: options.Preprocess = None,
    weight: options.Weights = None,
    samples: options.Samples = None,
    header: options.Header = None,
    ids: options.Ids = None,
    edge_columns: options.EdgeColumns = None,
    first_node: options.FirstNode = None,
    cache: options.Cache = True,
    distributed: options.Distributed = False,
    coordinator: options.Coordinator = None,
    processes: options.Processes = None,
    process_id: options.ProcessId = None,
) -> None:
    """Find clusters in tables or in a network.

    With a graph the method is LGMGC, and the tables are its nodes' features. Otherwise it is VMC-CD, and each of two
    or more tables is a view.
    """
    settings = {
        "n_clusters": options.cluster_count(count),
        "random_state": seed,
        "preprocessing": options.by_view(preprocess, "--preprocess", "VIEW=KIND", str),
        "view_weights": options.by_view(weight, "--weight", "VIEW=W", float),
    }
    from mvjax.cli import runs, runtime
    from mvjax.io import ReadOptions

    runtime.start(cache, distributed, coordinator, processes, process_id)
    reading = ReadOptions(samples=samples, header=header, ids=ids, edge_columns=edge_columns, first_node=first_node)
    files = runs.Files(tables or [], graph or [], labels, reading)
    run = runs.Run(out, overwrite)
    runs.cluster(files.read(), run, **settings)


@app.command()
@_mistakes_as_messages()
def predict(
    model: options.Model,
    tables: options.Tables = None,
    graph: options.Graphs = None,
    labels: options.Labels = None,
    out: options.Out = options.DEFAULT_OUT,
    overwrite: options.Overwrite = False,
    samples: options.Samples = None,
    header: options.Header = None,
    ids: options.Ids = None,
    edge_columns: options.EdgeColumns = None,
    first_node: options.FirstNode = None,
    cache: options.Cache = True,
    distributed: options.Distributed = False,
    coordinator: options.Coordinator = None,
    processes: options.Processes = None,
    process_id: options.ProcessId = None,
) -> None:
    """Assign new samples or nodes to the clusters of a saved model."""
    from mvjax.cli import runs, runtime
    from mvjax.io import ReadOptions

    runtime.start(cache, distributed, coordinator, processes, process_id)
    reading = ReadOptions(samples=samples, header=header, ids=ids, edge_columns=edge_columns, first_node=first_node)
    runs.predict(model, runs.Files(tables or [], graph or [], labels, reading), runs.Run(out, overwrite))
