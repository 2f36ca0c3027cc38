"""From the arguments of a run to the contents of its files."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from mvjax.io.arrangement import arranged
from mvjax.io.contents import Contents
from mvjax.io.formats import files_in, read_file, split_argument
from mvjax.io.labels import holds_features
from mvjax.io.names import split_name
from mvjax.io.options import ReadOptions
from mvjax.io.orientation import leaning
from mvjax.io.stacking import stacked


class Source(NamedTuple):
    path: Path
    part: str | None
    is_graph: bool


def find_sources(
    tables: Sequence[Path | str],
    graphs: Sequence[Path | str],
    column_files: Sequence[Path],
    sample_sheets: Sequence[Path],
) -> list[Source]:
    """Each file or part once, tables first.

    In a folder, `sample_sheets` are no tables. `column_files`, which give labels or batches, may be.
    """
    never, maybe = ({file.resolve() for file in group} for group in (sample_sheets, column_files))

    def is_table(file: Path) -> bool:
        return file.resolve() not in never and (file.resolve() not in maybe or holds_features(file))

    sources: dict[tuple[Path, str | None], Source] = {}
    for argument, is_graph in [*((table, False) for table in tables), *((graph, True) for graph in graphs)]:
        path, part = split_argument(argument)
        path = path or Path(argument).resolve(strict=True)
        files = None if is_graph else files_in(path)
        for file in [path] if files is None else filter(is_table, files):
            if (file.resolve(), part) in sources and not is_graph:
                raise ValueError(f"{file} is given twice.")
            sources[file.resolve(), part] = Source(file, part, is_graph)
    return list(sources.values())


def read_sources(
    sources: Sequence[Source],
    options: ReadOptions,
    known: Mapping[str, Collection[str]],
    wanted: Collection[str],
    notes: list[str],
) -> dict[Path, Contents]:
    """By file. Stacked files count as one."""
    contents: dict[Path, Contents] = {}
    for path, part, is_graph in sources:
        sheets = [sheet for content in contents.values() for sheet in content.sheets.values()]
        node_ids = next((sheet.rows for sheet in sheets if sheet.rows is not None), ())
        read = read_file(path, part, options, notes, is_graph=is_graph, known=known, keys=wanted, node_ids=node_ids)
        before = contents.get(path, read)
        own = {f"{part}:{k}" if k in before.sheets and before is not read else k: s for k, s in read.sheets.items()}
        contents[path] = replace(read, sheets=before.sheets | own, graphs=before.graphs | read.graphs)
        pa.default_memory_pool().release_unused()  # Or it would keep the size of the files from the fit.
    if not options.stack:
        return contents
    files = {
        path: _for_stacking(content, options.of(path), notes)
        for path, content in contents.items()
        if not content.graphs
    }
    return {next(iter(files)): stacked(files, notes)} | {path: c for path, c in contents.items() if path not in files}


def _for_stacking(contents: Contents, options: ReadOptions, notes: list[str]) -> Contents:
    """With each sheet arranged whose own names tell which way round it lies."""
    sheets = dict(contents.sheets)
    for key, sheet in sheets.items():
        if not sheet.oriented and (options.samples or leaning(sheet)):
            how = replace(options, samples=options.samples or ("columns" if leaning(sheet) > 0 else "rows"))
            sheets[key] = replace(arranged({key: sheet}, {}, {key: how}, {}, (), notes)[key], oriented=True)
    return replace(contents, sheets=sheets)


def by_name[Part](parts: Mapping[Path, Mapping[str, Part]]) -> dict[str, tuple[Path, Part]]:
    """Each part, with its file, under its shortest name that no other part has."""
    choices = []
    for path, by_key in parts.items():
        stem = split_name(path if path.name else path.resolve())[0]
        for key, part in by_key.items():
            files = (stem, path.name, f"{path.resolve().parent.name}/{stem}", str(path))
            choices.append(([key or stem, *(f"{file}:{key}" if key else file for file in files)], (path, part)))
    uses = Counter(name for names, _ in choices for name in set(names))
    return {next((name for name in names if uses[name] == 1), names[-1]): part for names, part in choices}
