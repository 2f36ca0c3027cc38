"""All the files of one run as named tables, graphs and true classes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from mvjax.data import Graph, Table, union_of_ids
from mvjax.io.contents import Contents
from mvjax.io.formats import FileReader, files_in, split_name
from mvjax.io.labels import choose, holds_features, matched, read_label_file, split_argument, take_label_columns
from mvjax.io.names import names_labels
from mvjax.io.options import ReadOptions
from mvjax.io.orientation import drop_spacer_rows, find_transposed, refuse_shared_first_rows
from mvjax.io.positions import resolve_node_numbers
from mvjax.io.sheets import Sheet

Part = TypeVar("Part")


@dataclass(frozen=True)
class Inputs:
    tables: dict[str, Table]
    """Feature views by name; beside graphs, the node features."""
    graphs: dict[str, Graph]
    n_samples: int
    """Of all tables and graphs together."""
    labels: pd.Series | None
    """True classes by id, or with a RangeIndex by position. NaN is a sample without a class."""
    notes: list[str]
    """What was decided or left out, as sentences for the user."""


def read_inputs(
    tables: Sequence[Path],
    graphs: Sequence[Path] = (),
    labels: str | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    known_columns: Mapping[str, Sequence[str]] | None = None,
) -> Inputs:
    """Read tables, or folders of them, and graphs. `labels` is "FILE" or "FILE:COLUMN".

    `known_columns` gives a fitted model's column names by view, which settle the layout of a file of few samples.
    """
    notes: list[str] = []
    known = {name: {str(column) for column in columns} for name, columns in (known_columns or {}).items()}
    label_file, label_key = split_argument(labels) if labels else (None, None)
    roles = _roles(tables, graphs, label_file)
    label_input = next((path for path in roles if label_file and path.resolve() == label_file.resolve()), None)
    contents = _read_files(roles, FileReader(options, known, notes), label_input, label_key)
    pa.default_memory_pool().release_unused()  # Or it would keep the size of the files from the fit.
    layers = _named({path: content.graphs for path, content in contents.items()})
    owned = _named({path: {k: (path, s) for k, s in content.sheets.items()} for path, content in contents.items()})
    sheets = {name: sheet for name, (_, sheet) in owned.items()}
    if known and not known.keys() & sheets.keys():
        known = dict(zip(sheets, known.values(), strict=False))

    if options.header is None:
        refuse_shared_first_rows(sheets.values())
    for name in sorted(find_transposed(sheets, layers, known, options.samples)):
        sheets[name] = sheets[name].transposed()
        notes.append(f"{sheets[name].source} holds its samples as columns.")
    views, annotations = {}, {path: dict(content.annotations) for path, content in contents.items()}
    for name, sheet in drop_spacer_rows(sheets, with_graphs=bool(layers)).items():
        path, fitted = owned[name][0], known.get(name, ())
        sheet, columns = take_label_columns(sheet, label_key if path == label_input else None, fitted)
        notes += [f"{sheet.source}: column {key!r} holds labels and is left out of the features." for key in columns]
        annotations[path] = columns | annotations[path]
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
        return Inputs(views, layers, n, _recognised_labels(annotations, ids, n, notes), notes)
    if label_input is None:
        classes = read_label_file(label_file, label_key, ids, n)
    else:
        classes = choose(annotations[label_input], label_key, label_input)
    return Inputs(views, layers, n, matched(classes, label_file, ids, n), notes)


def _roles(tables: Sequence[Path], graphs: Sequence[Path], label_file: Path | None) -> dict[Path, bool]:
    """Each file once, tables first, and whether it was given as a graph."""
    graph_files = {Path(path).resolve(): Path(path) for path in graphs}
    files: dict[Path, Path] = {}
    for path in map(Path, tables):
        found = files_in(path) if path.is_dir() else [path]
        if path.is_dir() and label_file:
            found = [file for file in found if file.resolve() != label_file.resolve() or holds_features(file)]
        for file in found:
            if file.resolve() in files:
                raise ValueError(f"{file} is given twice.")
            files[file.resolve()] = file
    return {path: key in graph_files for key, path in (files | graph_files).items()}


def _read_files(
    roles: Mapping[Path, bool], reader: FileReader, label_input: Path | None, label_key: str | None
) -> dict[Path, Contents]:
    contents: dict[Path, Contents] = {}
    for path, is_graph in roles.items():
        sheets = [sheet for content in contents.values() for sheet in content.sheets.values()]
        node_ids = next((sheet.rows for sheet in sheets if sheet.rows is not None), ())
        key = label_key if path == label_input else None
        contents[path] = reader.read(path, is_graph=is_graph, label_key=key, node_ids=node_ids)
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


def _recognised_labels(
    annotations: Mapping[Path, Mapping[str, pd.Series]], ids: pd.Index | None, n: int, notes: list[str]
) -> pd.Series | None:
    columns = [(path, key, column) for path, by_key in annotations.items() for key, column in by_key.items()]
    found = [(path, key, column) for path, key, column in columns if names_labels(key) and column.notna().any()]
    if not found:
        return None
    path, key, classes = found[0]
    notes.append(f"{key!r} in {path} gives the true classes, which only score the result.")
    if isinstance(classes.index, pd.RangeIndex) or classes.index.has_duplicates:
        return matched(classes, path, ids, n)
    # Each table may label only the samples that it has.
    parts = [part for _, other, part in found if other == key and not isinstance(part.index, pd.RangeIndex)]
    classes = pd.concat([part.astype(object) for part in parts]).dropna().infer_objects()
    return matched(classes[~classes.index.duplicated()], path, ids, n)
