"""Which way round each table lies, judged by the ids that the inputs share."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np
import pandas as pd

from mvjax.data import Graph, union_of_ids
from mvjax.io.sheets import Sheet

# Numbered names like these recur in unrelated tables, so sharing them says nothing. As a row, X1 may be a sample.
_FEATURE_PREFIX = r"f|(?i:feat|feature|col|column|var|dim|pc|attr)"
_GENERIC = [re.compile(rf"({prefix})[ _.]?0*([0-9]+)") for prefix in (_FEATURE_PREFIX, _FEATURE_PREFIX + "|[FVXvx]")]
_ASK = "Say where the samples are with --samples rows or --samples columns."


def find_transposed(
    sheets: Mapping[str, Sheet],
    graphs: Mapping[str, Graph],
    known: Mapping[str, Collection[str]],
    samples: str | None,
    named: Collection[str],
) -> set[str]:
    """The names of the sheets whose samples are columns. `named` are batches and the like, which any table may have."""
    if samples:
        return {name for name, sheet in sheets.items() if samples == "columns" and not sheet.oriented}
    sheets = {name: _without_names(sheet, named) if named else sheet for name, sheet in sheets.items()}
    axes = {name: 0 for name, sheet in sheets.items() if sheet.oriented}
    for name, sheet in sheets.items():
        if name not in axes and (axis := _axis_by_fitted_features(sheet, known.get(name, ()))) is not None:
            axes[name] = axis
    anchors = [_names(sheets[name], axis) for name, axis in axes.items()] + [union_of_ids(graphs.values())]
    anchors = [ids for ids in anchors if ids is not None]
    undecided = {name: sheet for name, sheet in sheets.items() if name not in axes}
    sizes = {sheets[name].values.shape[axis] for name, axis in axes.items()}
    sizes |= {graph.adjacency.shape[0] for graph in graphs.values() if graph.ids is None}

    ids = reduce(pd.Index.append, anchors) if anchors else _shared_ids(list(undecided.values()))
    for name, sheet in undecided.items():
        by_rows, by_columns = (_overlap(_names(sheet, axis), ids) for axis in range(2))
        if by_rows or by_columns:
            axes[name] = int(by_columns > by_rows and (sheet.rows is not None or len(sheets) > 1 or by_columns > 0.5))
        else:
            axes[name] = int(sheet.values.shape[0] not in sizes and sheet.values.shape[1] in sizes)
    if ids is None and not sizes:
        _refuse_if_only_columns_agree(list(undecided.values()))
    return {name for name, axis in axes.items() if axis}


def refuse_shared_first_rows(sheets: Iterable[Sheet]) -> None:
    """Sample numbers above counts look like counts, until another table starts with the same numbers."""
    tops = []
    for sheet in sheets:
        if sheet.columns is None and sheet.rows is not None and isinstance(sheet.values, np.ndarray):
            top = set(sheet.values[0].tolist())
            if not sheet.oriented and len(top) == sheet.values.shape[1] > 3 and all(x % 1 == 0 for x in top):
                tops.append((sheet, top))
    for (one, top), (other, other_top) in combinations(tops, 2):
        if 2 * len(top & other_top) > len(top | other_top):
            raise ValueError(
                f"{one.source} and {other.source} start with the same numbers, which may be a header or data. "
                "Say which with --header or --no-header."
            )


def drop_spacer_rows(sheets: Mapping[str, Sheet], *, with_graphs: bool) -> dict[str, Sheet]:
    """Without ids, an empty row is a sample if the tables then line up and another one has values for it."""
    unnamed = [sheet for sheet in sheets.values() if sheet.rows is None]
    if not any(len(sheet.blank) for sheet in unnamed):
        return dict(sheets)
    if len({sheet.values.shape[0] for sheet in unnamed}) == 1:
        spacers = dict.fromkeys(unnamed, reduce(np.intersect1d, [sheet.blank for sheet in unnamed]))
    else:
        spacers = {sheet: sheet.blank for sheet in unnamed}
    inside = {sheet: rows for sheet, rows in spacers.items() if (rows < sheet.values.shape[0] - len(rows)).any()}
    if with_graphs or len({rows.tobytes() for rows in inside.values()}) > 1:
        for sheet, rows in inside.items():
            raise ValueError(
                f"{sheet.source} has no ids, and row {rows[0] + 1} of its data is empty. "
                "Delete that row, or fill it with NA if it is a sample without values."
            )
    return {name: sheet.without(rows=spacers[sheet]) if sheet in spacers else sheet for name, sheet in sheets.items()}


def _without_names(sheet: Sheet, names: Collection[str]) -> Sheet:
    rows, columns = (None if axis is None else axis[~axis.isin(names)] for axis in (sheet.rows, sheet.columns))
    return replace(sheet, rows=rows, columns=columns)


def _axis_by_fitted_features(sheet: Sheet, features: Collection[str]) -> int | None:
    if not features:
        return None
    in_columns, in_rows = (
        0 if names is None else names.isin(list(features)).sum() for names in (sheet.columns, sheet.rows)
    )
    if in_columns or in_rows:
        return int(in_rows > in_columns and sheet.values.shape[1] != len(features))
    matches = [axis for axis in range(2) if sheet.values.shape[1 - axis] == len(features)]
    return matches[0] if matches else None


def _shared_ids(sheets: list[Sheet]) -> pd.Index | None:
    """The ids on the axis that the tables have in common, or None if they have none."""
    for i, sheet in enumerate(sheets):
        others = sheets[i + 1 :]
        matches = [[_best_match(sheet, axis, other) for other in others] for axis in range(2)]
        scores = [np.mean([score for score, _ in row]) if others else 0 for row in matches]
        axis = int(scores[1] > scores[0])
        if not scores[axis] or (axis and scores[axis] < 0.1 and sheet.rows is None):
            continue
        shares_both = scores[1 - axis] > 0.1 * scores[axis]
        all_columns = axis and all(other.rows is None for other in sheets)
        if shares_both or all_columns:
            what = "names in both their rows and their columns" if shares_both else "column names and have no row names"
            raise ValueError(f"{', '.join(other.source for other in sheets)} share {what}. {_ASK}")
        found = [names for score, names in matches[axis] if score]
        return reduce(pd.Index.append, found, _names(sheet, axis))
    return None


def _best_match(sheet: Sheet, axis: int, other: Sheet) -> tuple[float, pd.Index | None]:
    names = _names(sheet, axis)
    candidates = [
        candidate
        for side in range(2)
        if (candidate := _names(other, side)) is not None
        and not ((axis or side) and _counts(names) and _counts(candidate) and not candidate.equals(names))
    ]
    return max(((_overlap(names, c), c) for c in candidates), key=lambda match: match[0], default=(0, None))


def _names(sheet: Sheet, axis: int) -> pd.Index | None:
    names = sheet.columns if axis else sheet.rows
    if names is None:
        return None
    numbers = [match and match[2] for match in map(_GENERIC[axis].fullmatch, names[:5])]
    return None if any(numbers == [str(i + first) for i in range(len(numbers))] for first in (0, 1)) else names


def _counts(names: pd.Index | None) -> bool:
    """0, 1, 2, ... is what pandas writes where there are no names."""
    return names is not None and all(name == str(i) for i, name in enumerate(names[:1000]))


def _overlap(names: pd.Index | None, others: pd.Index | None) -> float:
    if names is None or others is None or not len(names):
        return 0
    if names.equals(others):
        return 1
    names, others = names.unique(), others.unique()
    shared = np.count_nonzero(others.get_indexer(names) >= 0)
    return shared / (len(names) + len(others) - shared)


def _refuse_if_only_columns_agree(sheets: list[Sheet]) -> None:
    heights = {sheet.values.shape[0] - len(sheet.blank) for sheet in sheets}
    as_saved, widths = ({sheet.values.shape[axis] for sheet in sheets} for axis in range(2))
    if len(heights) > 1 and len(as_saved) > 1 and len(widths) == 1 and any(sheet.rows is None for sheet in sheets):
        sizes = ", ".join(f"{sheet.source} has {sheet.values.shape[0]}" for sheet in sheets)
        raise ValueError(
            f"The row counts differ ({sizes}) and there are no ids to match rows by. "
            "If the samples are the columns, set --samples columns."
        )
