"""Sheets as their files hold them, arranged so that their rows are samples under ids that all inputs spell alike."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from mvjax.data import Graph, union_of_ids
from mvjax.io.ids import cut, joined, respelled
from mvjax.io.margins import measurements, with_shared_ids
from mvjax.io.names import listed
from mvjax.io.options import ReadOptions
from mvjax.io.orientation import drop_spacer_rows, find_transposed, refuse_shared_first_rows
from mvjax.io.sheet import Sheet


def arranged(
    sheets: Mapping[str, Sheet],
    graphs: Mapping[str, Graph],
    options: Mapping[str, ReadOptions],
    known: Mapping[str, Collection[str]],
    described: Collection[str],
    notes: list[str],
) -> dict[str, Sheet]:
    """`options` and the fitted features, `known`, are by sheet. Any sheet may have the `described` columns."""
    for wanted in {how.id_column for how in options.values()} - {None}:
        if not any(wanted == sheet.corner or wanted in sheet.margins[1] for sheet in sheets.values()):
            raise ValueError(f"--id-column {wanted}: {listed([s.source for s in sheets.values()])} has no such column.")
    refuse_shared_first_rows(sheet for name, sheet in sheets.items() if options[name].header is None)
    chosen = {name: _by_id_column(sheet, options[name].id_column) for name, sheet in sheets.items()}
    guessed = {name: sheet for name, sheet in chosen.items() if options[name].id_column is None}
    sheets = chosen | {n: s for n, s in with_shared_ids(chosen, union_of_ids(graphs.values())).items() if n in guessed}
    outlines = {name: _outline(sheet, options[name], described) for name, sheet in sheets.items()}
    turned = find_transposed(outlines, graphs, known)
    turned |= {name for name, sheet in sheets.items() if options[name].samples == "columns" and not sheet.oriented}
    for name in sorted(turned):
        sheets[name] = sheets[name].transposed()
        notes.append(f"{sheets[name].source} holds its samples as columns.")
    for name, sheet in sheets.items():
        others = joined([union_of_ids(graphs.values()), *(other.rows for key, other in sheets.items() if key != name)])
        sheets[name] = measurements(
            sheet, name in turned, [*(options[name].keep or ()), *known.get(name, ())], others, notes
        )
    return drop_spacer_rows(sheets, with_graphs=bool(graphs))


def spelled_alike(
    ids: pd.Index | None, earlier: list[pd.Index], pattern: str | None, source: object, notes: list[str]
) -> pd.Index | None:
    """The part of the `ids` that counts, in the spelling of `earlier` inputs, which they then join."""
    if ids is None:
        return None
    parts = cut(ids, pattern)
    for repeated in parts[parts.duplicated()][:1] if pattern and ids.is_unique else ():
        one, other = ids[parts == repeated][:2]
        raise ValueError(f"{source}: with --id-pattern, {one!r} and {other!r} are both {repeated!r}.")
    spelled = ids if any(map(parts.equals, earlier)) and pattern is None else respelled(parts, joined(earlier))
    if spelled is not ids and (changed := spelled != parts).any():
        example = f"{parts[changed][0]!r} for {spelled[changed][0]!r}"
        notes.append(f"{source} spells {changed.sum():,} id(s) in another way, such as {example}. They are matched.")
    earlier.append(spelled)
    return spelled


def _by_id_column(sheet: Sheet, name: str | None) -> Sheet:
    """A column of that name has given the ids already. A row of the header does so here."""
    return sheet.named_by(1, name) if name in sheet.margins[1] else sheet


def _outline(sheet: Sheet, options: ReadOptions, described: Collection[str]) -> Sheet:
    """The sheet with only the names that can show its orientation, and turned if the user has stated that."""
    names = [None if (axis := sheet.names(side)) is None else cut(axis, options.id_pattern) for side in range(2)]
    rows, columns = (axis[~axis.isin(described)] if axis is not None and described else axis for axis in names)
    if options.samples == "columns" and not sheet.oriented:
        return Sheet(np.broadcast_to(0, sheet.values.shape[::-1]), sheet.source, columns, rows, oriented=True)
    return replace(sheet, rows=rows, columns=columns, oriented=sheet.oriented or options.samples == "rows")
