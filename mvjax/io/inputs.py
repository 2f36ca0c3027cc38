"""All the files of one run as named tables and graphs, and what else is known of their samples."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from mvjax.data import Graph, Table, union_of_ids
from mvjax.io.annotations import Described, batch_sources
from mvjax.io.arrangement import arranged, spelled_alike
from mvjax.io.columns import read_columns
from mvjax.io.contents import Contents
from mvjax.io.coordinates import find_coordinates
from mvjax.io.formats import split_argument
from mvjax.io.frames import in_one_spelling
from mvjax.io.ids import Roster
from mvjax.io.labels import choose, matched_labels, recognised_labels, take_columns, without_column
from mvjax.io.names import axis_named, listed
from mvjax.io.options import Metadata, ReadOptions, is_same_file
from mvjax.io.positions import resolve_node_numbers
from mvjax.io.sheet import Sheet
from mvjax.io.sources import by_name, find_sources, read_sources


@dataclass(frozen=True)
class Inputs:
    """What `read_inputs` found. Its frames are indexed by id, or by position if the samples have no ids."""

    tables: dict[str, Table]
    """Feature views by name; beside graphs, the node features."""
    graphs: dict[str, Graph]
    n_samples: int
    """Of all tables and graphs together."""
    labels: pd.Series | None
    """True classes by id, or with a RangeIndex by position. NaN is a sample without a class."""
    notes: list[str]
    """What was decided or left out, as sentences for the user."""
    annotations: pd.DataFrame | None = None
    """What else is known of the samples, without the true classes."""
    coordinates: pd.DataFrame | None = None
    """[samples, 2 or 3]: places in a tissue."""
    batch: pd.DataFrame | None = None
    """One column of text per factor."""


def read_inputs(
    tables: Sequence[Path | str],
    graphs: Sequence[Path | str] = (),
    labels: str | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    known_columns: Mapping[str, Sequence[str]] | None = None,
    metadata: Metadata = Metadata(),  # noqa: B008 (frozen)
) -> Inputs:
    """Read the files of one run.

    Args:
        tables: Files of features, folders of them, or one part of a file as "FILE:PART".
        graphs: Networks, edge lists or adjacency matrices.
        labels: The true classes, as "FILE" or "FILE:COLUMN".
        options: How to read files that could be read in two ways.
        known_columns: A fitted model's column names by view, which settle the layout of a file of few samples.
        metadata: Where the annotations, batches and coordinates are.

    Returns:
        The tables and graphs by name, and what describes their samples.

    Raises:
        ValueError: If a file cannot be read, can be read in two ways, or does not fit the others.
    """
    notes: list[str] = []
    known = {name: {str(column) for column in columns} for name, columns in (known_columns or {}).items()}
    label_file, label_key = split_argument(labels) if labels else (None, None)
    if labels and label_file is None:
        raise FileNotFoundError(f"--labels {labels}: no such file.")
    batches = batch_sources(metadata.batch)
    # What the columns that the user named hold.
    purposes = {column: "batches" for _, column in batches if column} | dict.fromkeys(metadata.survival, "survival")
    purposes = ({label_key: "labels"} if label_key else {}) | purposes
    column_files = [file for file in (label_file, *(file for file, _ in batches)) if file]
    sample_sheets = [Path(file) for file in (metadata.annotations, metadata.coordinates) if file]
    sources = find_sources(tables, graphs, column_files, sample_sheets)
    files = [*(source.path for source in sources), *column_files, *sample_sheets]
    for file in [file for file in options.per_file if not any(is_same_file(file, path) for path in files)]:
        raise ValueError(f"There are options for {file}, which is none of the files of this run.")

    contents = read_sources(sources, options, known, purposes, notes)
    layers = by_name({path: content.graphs for path, content in contents.items()})
    owned = by_name({path: content.sheets for path, content in contents.items()})
    how = {name: options.of(path) for name, (path, _) in owned.items()}
    if known and not known.keys() & owned.keys():
        known = dict(zip(owned, known.values(), strict=False))
    for name, (path, sheet) in owned.items() if len(owned) == 1 and not (layers or known) else ():
        others = [file for file in (*sample_sheets, *column_files) if file.resolve() != path.resolve()]
        how[name] = replace(how[name], samples=how[name].samples or _listed_axis(sheet, others, options))
    sheets = {name: sheet for name, (_, sheet) in owned.items()}
    sheets = arranged(sheets, {name: graph for name, (_, graph) in layers.items()}, how, known, purposes, notes)

    views, networks, earlier = {}, {}, list[pd.Index]()
    for name, sheet in sheets.items():
        path = owned[name][0]
        sheet = replace(sheet, rows=spelled_alike(sheet.rows, earlier, how[name].id_pattern, sheet.source, notes))
        gives_places = metadata.coordinates and sheet.columns is not None and is_same_file(metadata.coordinates, path)
        axes = dict.fromkeys(filter(axis_named, pd.Index(sheet.columns)), "coordinates") if gives_places else {}
        sheet = _features(sheet, contents[path], purposes | axes, known.get(name, ()), how[name].keep or (), notes)
        if sheet.values.shape[1]:
            views[name] = sheet.to_table(name, notes.append)
        elif not contents[path].annotations and not layers:
            raise ValueError(f"{sheet.source} has one column only. Cells are separated by commas, tabs or semicolons.")
    for name, (path, graph) in layers.items():
        ids = spelled_alike(graph.ids, earlier, options.of(path).id_pattern, graph.source, notes)
        networks[name] = replace(graph, ids=ids)
    first_node = next((options.of(path).first_node for path, _ in layers.values()), options.first_node)
    views, networks = resolve_node_numbers(views, networks, first_node, notes)
    roster = _roster(views, networks, options.id_pattern)

    # Stacked files are all under the name of the first.
    by_file = {s.path.resolve(): contents.get(s.path, next(iter(contents.values()))).annotations for s in sources}
    described = Described(contents, by_file, metadata, roster, options, notes)
    if label_file is None:
        taken = [*purposes, *(("y", "Y") if metadata.coordinates else ())]
        label_key, classes = recognised_labels({p: c.annotations for p, c in contents.items()}, taken, roster, notes)
    else:
        candidates = described.columns_in(label_file, label_key)
        label_key = choose(candidates, label_key, label_file)
        classes = matched_labels(candidates[label_key], label_file, roster)
        views = {name: without_column(view, label_key, notes) for name, view in views.items()}
    if classes is not None and classes.dtype.kind == "O" and pd.api.types.infer_dtype(classes) == "string":
        classes = in_one_spelling(classes.rename(label_key), "The labels", notes.append).set_axis(classes.index)
    places = find_coordinates(metadata.coordinates, contents.values(), roster, options, notes)
    return Inputs(
        views, networks, roster.n, classes, notes, described.annotations(label_key), places, described.batch()
    )


def _features(
    sheet: Sheet,
    owner: Contents,
    purposes: Mapping[str, str],
    fitted: Collection[str],
    kept: Collection[str],
    notes: list[str],
) -> Sheet:
    """The sheet without the columns that describe its samples, which go to its `owner`."""
    sheet, columns, margin = take_columns(sheet, purposes, fitted, kept)
    for key, column in columns.items():
        holds = purposes.get(key, "labels")
        undo = "" if key in purposes else f" If it is one, say --keep {key}."
        notes.append(f"{sheet.source}: column {key!r} holds {holds} and is left out of the features.{undo}")
        owner.annotations.setdefault(key, column)
    if not margin.empty:
        notes.append(f"{sheet.source}: left out {listed(margin.columns, 8)}, as naming or describing the samples.")
        owner.obs[sheet.source] = margin
    return sheet


def _roster(views: Mapping[str, Table], graphs: Mapping[str, Graph], pattern: str | None) -> Roster:
    sizes = [view.values.shape[0] for view in views.values()] + [graph.adjacency.shape[0] for graph in graphs.values()]
    if not sizes:
        raise ValueError("There is nothing to cluster: give tables of features, or a graph with --graph.")
    ids = union_of_ids([*views.values(), *graphs.values()])
    return Roster(ids, sizes[0] if ids is None else len(ids), pattern)


def _listed_axis(
    sheet: Sheet, sample_sheets: Sequence[Path], options: ReadOptions
) -> Literal["rows", "columns"] | None:
    """Where a table that is alone has the ids that a file of labels or annotations lists."""
    if sheet.oriented or sheet.rows is None or sheet.columns is None:
        return None
    for path in sample_sheets:
        columns = read_columns(path, None, Roster(sheet.columns.append(sheet.rows), len(sheet.rows)), options)
        ids = next((column.index for column in columns.values()), pd.Index([]))
        in_rows, in_columns = (Roster(names, len(names)).has(ids).sum() for names in (sheet.rows, sheet.columns))
        if in_rows != in_columns and not isinstance(ids, pd.RangeIndex):
            return "columns" if in_columns > in_rows else "rows"
    return None
