"""Several samples' files with the same features as one, in which the samples are batches."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mvjax.io.contents import Contents
from mvjax.io.modalities import SAMPLE, distinct_names
from mvjax.io.names import listed
from mvjax.io.sheet import Sheet
from mvjax.stored import stack_rows

_AFTER_THE_NAME = re.compile(r"(?i)([._-]((filtered|raw)_\w+_bc_)?matrix)?(\.[a-z]\w*)*$")


def stacked(contents: Mapping[Path, Contents], notes: list[str]) -> Contents:
    """All files' samples under distinct ids, with the features that they share. Each file is one batch or sample.

    A sheet that is not `oriented` is turned so that its columns are the names that it shares with another file.
    """
    files = dict(zip(_sample_names(list(contents)), contents.values(), strict=True))
    views = _views(files)
    ids = {name: _union([view[name].rows for view in views.values() if name in view]) for name in files}
    is_repeated = _union(list(ids.values())).size < sum(map(len, ids.values()))
    are_samples = all(len(own) == 1 for own in ids.values())
    role = "samples" if are_samples else "batches" + ", whose names are added to the ids" * is_repeated
    notes.append(f"Stacked {listed(list(files), 20)} as {role}.")

    def renamed(name: str, rows: pd.Index | None) -> pd.Index:
        if are_samples and is_repeated:
            return pd.Index([name] * len(pd.Index(rows)), dtype=object)
        return pd.Index(rows).astype(str) + (f"-{name}" if is_repeated else "")

    def joined(parts: list[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
        return pd.concat([part.set_axis(renamed(name, part.index)) for name, part in parts])

    sheets = {
        key: _stacked_sheets([replace(sheet, rows=renamed(name, sheet.rows)) for name, sheet in view.items()], notes)
        for key, view in views.items()
    }
    obs = {
        key: joined([(name, file.obs[key]) for name, file in files.items() if key in file.obs])
        for key in dict.fromkeys(key for file in files.values() for key in file.obs)
    }
    annotations = joined([(name, pd.DataFrame(file.annotations)) for name, file in files.items()])
    places = [joined([(name, part)]) for name, file in files.items() for part in file.coordinates]
    batch = joined([(name, pd.DataFrame({SAMPLE: name}, ids[name])) for name in files])[SAMPLE]
    whole = Contents(sheets, {}, dict(annotations.items()), obs, places)
    return whole if are_samples else with_batch(whole, batch)


def with_batch(contents: Contents, batch: pd.Series) -> Contents:
    """`contents` with `batch` as one more column of obs, which the clusters must not follow."""
    name = f"stacked_{SAMPLE}" if SAMPLE in contents.annotations else SAMPLE
    obs = {name: batch.to_frame(name)} | contents.obs
    return replace(contents, annotations=contents.annotations | {name: batch}, obs=obs, batches=[name])


def _sample_names(paths: Sequence[Path]) -> list[str]:
    """The files' own names or, as in a/outs and b/outs, those of the nearest folders that differ."""
    for level in zip(*(reversed(path.resolve().parts) for path in paths), strict=False):
        if len(set(names := [_AFTER_THE_NAME.sub("", name, count=1) for name in level])) == len(paths):
            return names
    return list(map(str, paths))


def _views(files: Mapping[str, Contents]) -> dict[str, dict[str, Sheet]]:
    """The sheets by view and sample. A sheet belongs to the view whose features it has, whatever its name."""
    views: dict[str, dict[str, Sheet]] = {}
    for name, file in files.items():
        others = [sheet for other in files.values() if other is not file for sheet in other.sheets.values()]
        earlier = {key: next(iter(view.values())).columns for key, view in views.items()}
        for key, sheet in file.sheets.items():
            sheet, key = _turned(sheet, others), key or "stack"
            alike = [known for known in (key, *earlier) if _shares_most(sheet.columns, earlier.get(known))]
            fresh = f"{name}:{key}" if key in views else key
            views.setdefault(next((known for known in alike if name not in views[known]), fresh), {})[name] = sheet
        if earlier and not any(name in views[key] for key in earlier):
            raise ValueError(
                f"--stack needs files with the same features, and {name} shares few with {next(iter(files))}. "
                "Without --stack, the files are views of the same samples."
            )
    return views


def _turned(sheet: Sheet, others: Sequence[Sheet]) -> Sheet:
    """With samples as rows, and names on both axes."""
    axes = [axis for other in others for axis in (other.columns, None if other.oriented else other.rows)]
    if not sheet.oriented and any(_shares_most(sheet.rows, axis) for axis in axes):
        if any(_shares_most(sheet.columns, axis) for axis in axes):
            raise ValueError(
                f"{sheet.source} shares both its rows and its columns with another file, so either could be the "
                "features to stack by. Set --samples rows or --samples columns."
            )
        sheet = sheet.transposed()
    if sheet.columns is None:
        raise ValueError(f"--stack matches features by name, and {sheet.source} has no names for them.")
    rows = pd.RangeIndex(sheet.values.shape[0]).astype(str) if sheet.rows is None else sheet.rows
    return replace(sheet, rows=rows, columns=distinct_names(sheet.columns))


def _shares_most(one: pd.Index | None, other: pd.Index | None) -> bool:
    return one is not None and other is not None and 2 * len(one.intersection(other)) > min(len(one), len(other))


def _union(indexes: Sequence[pd.Index]) -> pd.Index:
    return pd.Index(np.concatenate(indexes)).unique()


def _stacked_sheets(sheets: Sequence[Sheet], notes: list[str]) -> Sheet:
    source = ", ".join(sheet.source for sheet in sheets)
    counts = pd.Index(np.concatenate([sheet.columns for sheet in sheets])).value_counts(sort=False)
    features, partial = counts.index[counts == len(sheets)], counts.index[counts < len(sheets)]
    if len(partial):
        notes.append(f"{source}: {len(partial):,} feature(s) that not all have are left out, such as {partial[0]!r}.")
    blocks, words, n_rows = [], [], 0
    for sheet in sheets:
        columns = pd.Index(sheet.columns)
        blocks.append(sheet.values if columns.equals(features) else sheet.values[:, columns.get_indexer(features)])
        moved = features.get_indexer(columns)[sheet.words["column"]]
        words.append(sheet.words.assign(row=sheet.words["row"] + n_rows, column=moved)[moved >= 0])
        n_rows += sheet.values.shape[0]
    values = stack_rows(blocks)
    rows = pd.Index(np.concatenate([sheet.rows for sheet in sheets]))
    described = pd.concat([pd.DataFrame(sheet.margins[0], range(sheet.values.shape[0])) for sheet in sheets])
    margin = {key: pd.Index(cells.fillna("")) for key, cells in described.items()}
    return Sheet(values, source, rows, features, pd.concat(words), oriented=True, margins=(margin, {}))
