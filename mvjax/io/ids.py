"""Knowing a sample again in another file, however that file spells its id."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FAR_MORE = 1000
_IN_OTHER_SPELLING = 0.05
"""What a match counts for if none is exact: the protein Cd4 is no reason to doubt the samples beside the gene CD4."""


def folded(ids: pd.Index) -> pd.Index:
    """Without what programs change: case, Unicode form, leading zeros, R's dots and X, and a float's ".0"."""
    text = pa.array(ids.astype(str), pa.string())
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pa.array(ids.astype(str).str.normalize("NFKC"), pa.string())
    text = pc.replace_substring_regex(pc.utf8_lower(text), "[- ]", ".")
    return pd.Index(pc.replace_substring_regex(text, r"^x?0*([0-9].*?)(\.0)?$", r"\1").to_pandas())


def respelled(ids: pd.Index, reference: pd.Index | None) -> pd.Index:
    """`ids`, of which those that `reference` lacks take its spelling, where that is one to one."""
    if reference is None or ids.equals(reference) or not len(strays := np.flatnonzero(~ids.isin(reference))):
        return ids
    free = reference[~reference.isin(ids)].unique()
    own, keys = folded(ids[strays]), folded(free)
    is_single = ~keys.duplicated(keep=False)
    found = np.where(own.duplicated(keep=False), -1, keys[is_single].get_indexer(own))
    spelled = ids.to_numpy(object, copy=True)
    spelled[strays[found >= 0]] = free[is_single][found[found >= 0]]
    return pd.Index(spelled)


def cut(ids: pd.Index, pattern: str | None) -> pd.Index:
    """The part of each id that counts. An id that the `pattern` does not match stays whole."""
    if pattern is None:
        return ids
    expression = re.compile(pattern)
    return ids.map(lambda name: match[min(expression.groups, 1)] if (match := expression.search(name)) else name)


def overlap(names: pd.Index | None, others: pd.Index | None) -> float:
    """The share of all names of the two that both have."""
    if names is None or others is None or not len(names):
        return 0
    if names.equals(others):
        return 1
    fewer, more = sorted((names, others), key=len)
    shared = exact = more[more.isin(fewer)].nunique()
    if not exact and len(more) < _FAR_MORE * len(fewer):
        shared = folded(fewer).isin(folded(more)).sum()
    return (1 if exact else _IN_OTHER_SPELLING) * shared / (len(names) + len(others) - shared)


def joined(indexes: Iterable[pd.Index | None]) -> pd.Index | None:
    """All ids once, or None if there are none."""
    first, *others = [index for index in indexes if index is not None] or [None]
    others = [index for index in others if index is not None and not index.equals(first)]
    return first.append(others).unique() if first is not None and others else first


@dataclass(frozen=True)
class Roster:
    """The samples of a run, to which whatever describes them is matched."""

    ids: pd.Index | None
    """None if they go by position."""
    n: int
    pattern: str | None = None

    def spelled(self, ids: pd.Index) -> pd.Index:
        return respelled(cut(ids.astype(str), self.pattern), self.ids)

    def has(self, ids: pd.Index) -> np.ndarray:
        return np.zeros(len(ids), bool) if self.ids is None else self.spelled(ids).isin(self.ids)

    def matched[Rows: (pd.Series, pd.DataFrame)](self, rows: Rows, source: object, what: str) -> Rows:
        """`rows` by id if both they and the samples have ids, and else by position. `what` names them in messages."""
        if rows.isna().to_numpy().all():
            raise ValueError(f"{source} holds no {what}.")
        if self.ids is None or isinstance(rows.index, pd.RangeIndex):
            if len(rows) != self.n:
                raise ValueError(f"{source} has {len(rows)} {what} for {self.n} samples, and no ids to match them by.")
            if self.ids is None and set(rows.index) == set(numbers := pd.RangeIndex(self.n).astype(str)):
                rows = rows.loc[numbers]
            return rows.reset_index(drop=True)
        rows = rows.set_axis(self.spelled(rows.index))
        for repeated in rows.index[rows.index.duplicated()][:1]:
            raise ValueError(f"{source} lists the sample {repeated!r} more than once.")
        if not rows.index.isin(self.ids).any():
            raise ValueError(
                f"{source} names none of the samples: it has ids like {rows.index[0]!r}, not {self.ids[0]!r}. "
                "If only a part of each id counts, give it with --id-pattern."
            )
        return rows

    def ordered[Rows: (pd.Series, pd.DataFrame)](self, rows: Rows) -> Rows:
        """`rows` as one per sample, under the samples' ids. Of repeated ids the first counts."""
        if self.ids is None or isinstance(rows.index, pd.RangeIndex):
            return rows.set_axis(pd.RangeIndex(self.n) if self.ids is None else self.ids)
        rows = rows.set_axis(self.spelled(rows.index))
        return rows[~rows.index.duplicated()].reindex(self.ids)
