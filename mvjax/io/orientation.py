"""Which way round each table lies, judged by the ids that the inputs share, and else by what its names look like."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from itertools import combinations

import numpy as np
import pandas as pd

from mvjax.data import Graph, union_of_ids
from mvjax.io.ids import joined, overlap
from mvjax.io.names import like_features, listed, names_features, names_samples, plain
from mvjax.io.sheet import Sheet

# Numbered names like these recur in unrelated tables, so sharing them says nothing. As a row, X1 may be a sample.
_FEATURE_PREFIX = r"f|(?i:feat|feature|col|column|var|dim|pc|attr)"
_GENERIC = [re.compile(rf"({prefix})[ _.]?0*([0-9]+)") for prefix in (_FEATURE_PREFIX, _FEATURE_PREFIX + "|[FVXvx]")]
_ASK = "Say where the samples are with --samples rows or --samples columns."


def find_transposed(
    sheets: Mapping[str, Sheet], graphs: Mapping[str, Graph], known: Mapping[str, Collection[str]]
) -> set[str]:
    """The names of the sheets whose samples are columns. `known` are the fitted features by view."""
    axes = {name: 0 for name, sheet in sheets.items() if sheet.oriented}
    for name, sheet in sheets.items():
        if name not in axes and (axis := _axis_by_fitted_features(sheet, known.get(name, ()))) is not None:
            axes[name] = axis
    ids = joined([*(_names(sheets[name], axis) for name, axis in axes.items()), union_of_ids(graphs.values())])
    undecided = {name: sheet for name, sheet in sheets.items() if name not in axes}
    sizes = {sheets[name].values.shape[axis] for name, axis in axes.items()}
    sizes |= {graph.adjacency.shape[0] for graph in graphs.values() if graph.ids is None}

    ids = _shared_ids(list(undecided.values())) if ids is None else ids
    for name, sheet in undecided.items():
        by_rows, by_columns = (overlap(_names(sheet, axis), ids) for axis in range(2))
        if by_rows or by_columns:
            axes[name] = int(by_columns > by_rows and (sheet.rows is not None or len(sheets) > 1 or by_columns > 0.5))
        elif sizes and (sheet.rows is None or ids is None):
            axes[name] = int(sheet.values.shape[0] not in sizes and sheet.values.shape[1] in sizes)
        else:
            axes[name] = int(leaning(sheet) > 0 and sheet.columns is not None)
    if ids is None and not sizes:
        _refuse_if_only_columns_agree(list(undecided.values()))
    return {name for name, axis in axes.items() if axis}


def leaning(sheet: Sheet) -> int:
    """Above 0 if a sheet's own names say that its samples are the columns, and below 0 if they say the rows."""
    if sheet.rows is None:
        return 0
    if names_samples(sheet.corner) and plain(sheet.corner) != "id":
        return -1
    by_columns = 0 if sheet.columns is None else like_features(sheet.columns)
    return names_features(sheet.corner) + like_features(sheet.rows) - by_columns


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


def _axis_by_fitted_features(sheet: Sheet, features: Collection[str]) -> int | None:
    if not features:
        return None
    in_rows, in_columns = (0 if (n := sheet.names(axis)) is None else n.isin(list(features)).sum() for axis in range(2))
    if in_columns or in_rows:
        return int(in_rows > in_columns and sheet.values.shape[1] != len(features))
    matches = [axis for axis in range(2) if sheet.values.shape[1 - axis] == len(features)]
    return matches[0] if matches else None


def _shared_ids(sheets: list[Sheet]) -> pd.Index | None:
    """The ids on the axis that the tables have in common, or None if they have none."""
    for i, sheet in enumerate(sheets[:-1]):
        matches = [[_best_match(sheet, axis, other) for other in sheets[i + 1 :]] for axis in range(2)]
        scores = [np.mean([score for score, _ in row]) for row in matches]
        axis, by_names = int(scores[1] > scores[0]), leaning(sheet)
        if not scores[axis] or (axis and scores[axis] < 0.1 and sheet.rows is None):
            continue
        sources = ", ".join(other.source for other in sheets)
        if by_names and scores[by_names > 0]:
            axis = int(by_names > 0)
        elif by_names and (leaning(sheets[i + 1]) or axis):
            raise _share_only_features(sheet, sheets[i + 1], axis, sources)
        elif scores[1 - axis] > 0.1 * scores[axis]:
            rows, columns = (listed(pd.Index(sheet.names(side))) for side in range(2))
            raise ValueError(f"{sources} share both their rows ({rows}) and their columns ({columns}). {_ASK}")
        elif axis and all(other.rows is None for other in sheets):
            raise ValueError(f"{sources} share column names and have no row names. {_ASK}")
        return joined([_names(sheet, axis), *(names for score, names in matches[axis] if score)])
    return None


def _share_only_features(sheet: Sheet, other: Sheet, axis: int, sources: str) -> ValueError:
    ids = [sheet.names(1 - axis), other.names(int(leaning(other) > 0))]
    shown = " and ".join(repr(names[len(names) // 2]) for names in ids if names is not None)
    return ValueError(
        f"{sources} share what look like features ({listed(pd.Index(sheet.names(axis)))}), but no samples"
        f"{shown and ': their ids look like '}{shown}. If a part of each id names the sample, give it with "
        "--id-pattern, such as '^.{12}' for the first 12 characters. If the files hold different samples, use --stack. "
        f"To cluster the shared names, use --samples {('rows', 'columns')[axis]}."
    )


def _best_match(sheet: Sheet, axis: int, other: Sheet) -> tuple[float, pd.Index | None]:
    names = _names(sheet, axis)
    candidates = [
        candidate
        for side in range(2)
        if (candidate := _names(other, side)) is not None
        and not ((axis or side) and _counts(names) and _counts(candidate) and not candidate.equals(names))
    ]
    return max(((overlap(names, c), c) for c in candidates), key=lambda match: match[0], default=(0, None))


def _names(sheet: Sheet, axis: int) -> pd.Index | None:
    if (names := sheet.names(axis)) is None:
        return None
    numbers = [match and match[2] for match in map(_GENERIC[axis].fullmatch, names[:5])]
    return None if any(numbers == [str(i + first) for i in range(len(numbers))] for first in (0, 1)) else names


def _counts(names: pd.Index | None) -> bool:
    """0, 1, 2, ... is what pandas writes where there are no names."""
    return names is not None and all(name == str(i) for i, name in enumerate(names[:1000]))


def _refuse_if_only_columns_agree(sheets: list[Sheet]) -> None:
    heights = {sheet.values.shape[0] - len(sheet.blank) for sheet in sheets}
    as_saved, widths = ({sheet.values.shape[axis] for sheet in sheets} for axis in range(2))
    if len(heights) > 1 and len(as_saved) > 1 and len(widths) == 1 and any(sheet.rows is None for sheet in sheets):
        sizes = ", ".join(f"{sheet.source} has {sheet.values.shape[0]}" for sheet in sheets)
        raise ValueError(
            f"The row counts differ ({sizes}) and there are no ids to match rows by. "
            "If the samples are the columns, set --samples columns."
        )
