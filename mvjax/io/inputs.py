"""All the files of one run as named tables and graphs, and what else is known of their samples."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from mvjax.data import Graph, Table, union_of_ids
from mvjax.io.annotations import Described, batch_sources
from mvjax.io.columns import read_columns, split_argument
from mvjax.io.contents import Contents
from mvjax.io.coordinates import find_coordinates
from mvjax.io.formats import FileReader, files_in, split_name
from mvjax.io.labels import choose, holds_features, matched_labels, recognised_labels, take_columns
from mvjax.io.lone_table import lone_axis
from mvjax.io.names import axis_named
from mvjax.io.options import Metadata, ReadOptions
from mvjax.io.orientation import drop_spacer_rows, find_transposed, refuse_shared_first_rows
from mvjax.io.positions import resolve_node_numbers
from mvjax.io.sheets import Sheet

Part = TypeVar("Part")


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
    tables: Sequence[Path],
    graphs: Sequence[Path] = (),
    labels: str | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    known_columns: Mapping[str, Sequence[str]] | None = None,
    metadata: Metadata = Metadata(),  # noqa: B008 (frozen)
) -> Inputs:
    """Read the files of one run.

    Args:
        tables: Files of features, or folders of them.
        graphs: Edge lists or adjacency matrices.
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
    named = [*(column for _, column in batches if column), *metadata.survival]
    column_files = [file for file in (label_file, *(file for file, _ in batches)) if file]
    sample_sheets = [Path(file) for file in (metadata.annotations, metadata.coordinates) if file]
    roles = _roles(tables, graphs, column_files, sample_sheets)
    inputs = {path.resolve(): path for path in roles}
    label_input = inputs.get(label_file.resolve()) if label_file else None
    wanted = {path: [*named, label_key] if label_key and path == label_input else named for path in roles}
    contents = _read_files(roles, FileReader(options, known, notes), wanted)
    pa.default_memory_pool().release_unused()  # Or it would keep the size of the files from the fit.
    layers = _named({path: content.graphs for path, content in contents.items()})
    owned = _named({path: {k: (path, s) for k, s in content.sheets.items()} for path, content in contents.items()})
    sheets = {name: sheet for name, (_, sheet) in owned.items()}
    if known and not known.keys() & sheets.keys():
        known = dict(zip(sheets, known.values(), strict=False))

    if options.header is None:
        refuse_shared_first_rows(sheets.values())
    turned = find_transposed(sheets, layers, known, options.samples, named)
    if len(sheets) == 1 and not (layers or known or options.samples):
        others = [file for file in (*sample_sheets, *column_files) if file.resolve() not in inputs]
        turned = {name for name, sheet in sheets.items() if lone_axis(sheet, others)}
    for name in sorted(turned):
        sheets[name] = sheets[name].transposed()
        notes.append(f"{sheets[name].source} holds its samples as columns.")
    taken = list(named)
    views, by_file = {}, {path: dict(content.annotations) for path, content in contents.items()}
    for name, sheet in drop_spacer_rows(sheets, with_graphs=bool(layers)).items():
        path, fitted = owned[name][0], known.get(name, ())
        gives_places = metadata.coordinates is not None and Path(metadata.coordinates).resolve() == path.resolve()
        axes = list(filter(axis_named, sheet.columns)) if gives_places and sheet.columns is not None else []
        sheet, columns = take_columns(sheet, [*wanted[path], *axes], fitted)
        taken += axes
        for key in columns:
            purposes = {"survival": metadata.survival, "batches": named, "coordinates": axes}
            holds = next((purpose for purpose, keys in purposes.items() if key in keys), "labels")
            notes.append(f"{sheet.source}: column {key!r} holds {holds} and is left out of the features.")
        by_file[path] = columns | by_file[path]
        sheet = _without_node_names(sheet, known, notes) if layers else sheet
        if sheet.values.shape[1]:
            views[name] = sheet.to_table(name, categories=bool(layers))
        elif not columns and not layers:
            raise ValueError(f"{sheet.source} has one column only. Cells are separated by commas, tabs or semicolons.")
    views, layers = resolve_node_numbers(views, layers, options.first_node, notes)
    if not views and not layers:
        raise ValueError("There is nothing to cluster: give tables of features, or a graph with --graph.")

    ids = union_of_ids([*views.values(), *layers.values()])
    sizes = [view.values.shape[0] for view in views.values()] + [graph.adjacency.shape[0] for graph in layers.values()]
    n = sizes[0] if ids is None else len(ids)
    if label_file is None:
        label_key, classes = recognised_labels(by_file, taken, ids, n, notes)
    else:
        candidates = by_file[label_input] if label_input else read_columns(label_file, label_key, ids, n)
        label_key = choose(candidates, label_key, label_file)
        classes = matched_labels(candidates[label_key], label_file, ids, n)
    described = Described(contents, by_file, metadata, ids, n, notes)
    coordinates = find_coordinates(metadata.coordinates, contents.values(), ids, n, notes)
    return Inputs(views, layers, n, classes, notes, described.annotations(label_key), coordinates, described.batch())


def _roles(
    tables: Sequence[Path], graphs: Sequence[Path], column_files: Sequence[Path], sample_sheets: Sequence[Path]
) -> dict[Path, bool]:
    """Each file once, tables first, and whether it was given as a graph.

    In a folder, `sample_sheets` are no tables. `column_files`, which give labels or batches, may be.
    """
    graph_files = {Path(path).resolve(): Path(path) for path in graphs}
    never, maybe = ({file.resolve() for file in group} for group in (sample_sheets, column_files))

    def is_table(file: Path) -> bool:
        return file.resolve() not in never and (file.resolve() not in maybe or holds_features(file))

    files: dict[Path, Path] = {}
    for path in map(Path, tables):
        for file in filter(is_table, files_in(path)) if path.is_dir() else [path]:
            if file.resolve() in files:
                raise ValueError(f"{file} is given twice.")
            files[file.resolve()] = file
    return {path: key in graph_files for key, path in (files | graph_files).items()}


def _read_files(
    roles: Mapping[Path, bool], reader: FileReader, wanted: Mapping[Path, Collection[str]]
) -> dict[Path, Contents]:
    contents: dict[Path, Contents] = {}
    for path, is_graph in roles.items():
        sheets = [sheet for content in contents.values() for sheet in content.sheets.values()]
        node_ids = next((sheet.rows for sheet in sheets if sheet.rows is not None), ())
        contents[path] = reader.read(path, is_graph=is_graph, keys=wanted[path], node_ids=node_ids)
    return contents


def _named(parts: Mapping[Path, Mapping[str, Part]]) -> dict[str, Part]:
    """Each part under its shortest name that no other part has."""
    choices = []
    for path, by_key in parts.items():
        stem = split_name(path)[0]
        for key, part in by_key.items():
            files = (stem, path.name, f"{path.resolve().parent.name}/{stem}", str(path))
            choices.append(([key or stem, *(f"{file}:{key}" if key else file for file in files)], part))
    uses = Counter(name for names, _ in choices for name in set(names))
    return {next((name for name in names if uses[name] == 1), names[-1]): part for names, part in choices}


def _without_node_names(sheet: Sheet, known: Mapping[str, Collection[str]], notes: list[str]) -> Sheet:
    """A text column that differs for every node names the nodes; as categories it would say nothing."""
    n = sheet.values.shape[0]
    distinct = sheet.words.groupby("column")["text"].nunique()
    if known and sheet.columns is not None:
        fitted = {name for names in known.values() for name in names}
        prefixes = fitted | {name.partition("=")[0] for name in fitted}
        names = [i for i in distinct.index if sheet.columns[i].partition("=")[0] not in prefixes]
    else:
        names = list(distinct.index[(distinct > 0.9 * n) & (n > 10)])
    for position in names:
        name = position + 1 if sheet.columns is None else sheet.columns[position]
        notes.append(f"{sheet.source}: column {name!r} is text that describes single nodes, and is left out.")
    return sheet.without(columns=np.array(names))
