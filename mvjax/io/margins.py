"""The rows and columns that name or describe the others, and are no measurements."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from mvjax.io.ids import joined, overlap
from mvjax.io.names import listed, names_features, plain
from mvjax.io.sheet import Sheet

_OF_FEATURES = re.compile(
    r"description|chr(om(osome)?)?|(gene|chrom|tx)?(start|end|stop|length|width)|strand|pos(ition)?|locus(id)?|cytoband"
    r"|(gene|bio)type|genomiccoordinate|effectivelength|gweight"
)
_SUMMARY = re.compile(r"(grand|row|col(umn)?)?(totals?|sums?|means?|average|median|sd|stdev)")
# The reads that HTSeq and STAR gave to no gene.
_UNASSIGNED = r"__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous)"
_EDGE, _CELLS_JUDGED = 12, 2000


def with_shared_ids(sheets: Mapping[str, Sheet], nodes: pd.Index | None) -> dict[str, Sheet]:
    """Each sheet that shares no name with the other inputs, named by the column or header row that does."""
    sheets = _by_common_numbers(dict(sheets))
    for name, sheet in sheets.items():
        if sheet.rows is not None and not any(sheet.margins):
            continue
        others = [other for other in sheets.values() if other is not sheet]
        taken = joined([nodes, *(other.names(axis) for other in others for axis in range(2))])
        spare = joined(cells for other in others for margin in other.margins for key, cells in margin.items() if key)
        if max(overlap(sheet.rows, taken), overlap(sheet.columns, taken)) and sheet.rows is not None:
            continue
        scores = {
            (axis, key): overlap(cells, taken) or (overlap(cells, spare) / 2 if key else 0)
            for axis, margin in enumerate(sheet.margins)
            for key, cells in margin.items()
            if 2 * cells.nunique() > len(cells)
        }
        axis, key = max(scores, key=scores.__getitem__, default=(0, ""))
        # Beside a graph, rows without ids may be its numbered nodes.
        if scores and (scores[axis, key] or (sheet.rows is None and nodes is None and not axis)):
            sheets[name] = sheet.named_by(axis, key)
    return sheets


def _by_common_numbers(sheets: dict[str, Sheet]) -> dict[str, Sheet]:
    """Row numbers pair no samples if the tables start with the same column of distinct whole numbers."""
    firsts = {
        name: pd.Index(sheet.column(0).map("{:.0f}".format), name=sheet.columns[0])
        for name, sheet in sheets.items()
        if sheet.columns is not None and sheet.corner == "" and len(sheet.columns) > 1 and not sheet.oriented
        if sheet.rows is not None and sheet.rows[:1000].str.isdecimal().all()
        if sheet.column(0).dtype.kind == "f" and sheet.column(0).is_unique and (sheet.column(0) % 1 == 0).all()
    }
    for (one, ids), (other, other_ids) in combinations(firsts.items(), 2):
        for name in (one, other) if ids.name == other_ids.name and overlap(ids, other_ids) > 0.5 else ():
            if sheets[name].corner == "":
                sheets[name] = replace(sheets[name].without(columns=[0]), rows=firsts[name], corner=ids.name)
    return sheets


def measurements(sheet: Sheet, turned: bool, kept: Collection[str], shared: pd.Index | None, notes: list[str]) -> Sheet:
    """A sheet whose rows are samples, without what describes or sums up the features. `shared` are others' ids."""
    rows, columns = np.zeros(sheet.values.shape[0], bool), np.zeros(sheet.values.shape[1], bool)
    if sheet.rows is not None and isinstance(sheet.values, np.ndarray):
        ends = np.union1d(np.arange(len(rows))[:_EDGE], np.arange(len(rows))[-_EDGE:])
        rows[ends] = [bool(_SUMMARY.fullmatch(plain(name))) for name in sheet.rows[ends]]
        if turned:
            rows[ends] |= [names_features(n) or bool(_OF_FEATURES.fullmatch(plain(n))) for n in sheet.rows[ends]]
            rows |= _unlike_samples(sheet, sheet.rows, shared)
        rows &= ~sheet.rows.isin(kept)
    if sheet.columns is not None and isinstance(sheet.values, np.ndarray):
        columns |= sheet.columns.str.fullmatch(_UNASSIGNED)
        columns[-1:] |= len(columns) > 2 and _sums_up(
            sheet.columns[-1], sheet.values[np.flatnonzero(~rows)[:_CELLS_JUDGED]]
        )
        columns &= ~sheet.columns.isin(kept)
        # A feature without a symbol goes by its other name.
        for names in list(sheet.margins[1].values())[:1]:
            sheet = replace(sheet, columns=sheet.columns.where(sheet.columns != "", names))
    dropped = [names[mask] for names, mask in ((sheet.rows, rows), (sheet.columns, columns)) if names is not None]
    if left_out := [repr(name) for names in (filter(None, sheet.margins[1]), *dropped) for name in names]:
        notes.append(f"{sheet.source}: left out {listed(left_out, 8)}, as describing or summing up the others.")
    sheet = sheet.without(np.flatnonzero(rows), np.flatnonzero(columns))
    for row in np.flatnonzero(sheet.rows == "")[:1] if sheet.rows is not None else ():
        raise ValueError(f"{sheet.source}: {'column' if turned else 'row'} {row + 1} of the data has values but no id.")
    return sheet


def _unlike_samples(sheet: Sheet, ids: pd.Index, shared: pd.Index | None) -> np.ndarray:
    """Those of words among those of numbers, and those that differ from the samples in both name and size."""
    is_text = np.bincount(sheet.words["row"], minlength=len(ids)) > (~np.isnan(np.asarray(sheet.values))).sum(1)
    is_odd = ~np.asarray(ids.str.contains("[0-9]") | ids.isin([] if shared is None else shared) | is_text)
    if 0 < is_odd.sum() < (~is_odd & ~is_text).sum():
        sizes = pd.DataFrame(abs(sheet.values[:, :_CELLS_JUDGED])).replace(0, np.nan).median(axis=1)
        usual = sizes[~is_odd & ~is_text]
        is_text |= is_odd & ~sizes.between(usual.min() / 10, usual.max() * 10).to_numpy() & sizes.notna().to_numpy()
    return is_text if 2 * is_text.sum() <= len(ids) else np.zeros(len(ids), bool)


def _sums_up(name: str, values: np.ndarray) -> bool:
    """A last feature named "total" may as well be measured, as cholesterol is."""
    if not _SUMMARY.fullmatch(plain(name)):
        return False
    others = pd.DataFrame(values[:, :-1])
    return any(np.allclose(values[:, -1], summary, 0.01, 0.01) for summary in (others.sum(axis=1), others.mean(axis=1)))
