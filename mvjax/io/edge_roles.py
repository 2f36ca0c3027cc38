"""Which column of an edge list is which: by an option, by the header, or by the values."""

import re
from collections.abc import Iterable
from itertools import permutations

import numpy as np
import pandas as pd

from mvjax.io.names import plain

ASK = "Name the columns in a header or with --edge-columns, such as source,target,weight or layer,source,target,skip."
MOST_UNNAMED_LAYERS = 50
WIDEST_UNNAMED = 5
SAMPLED_EDGES = 100_000
_NODE = "node|actor|vertex|id|protein|gene|user"
_ROLE_NAMES = {
    "source": rf"(source|src|from)(node)?(id)?|({_NODE})[1a]|u",
    "target": rf"(target|tgt|dst|dest|destination|to)(node)?(id)?|({_NODE})[2b]|v",
    "weight": r"(edge)?weights?|w",
    "layer": r"layer(id|name|label)?|relation(ship)?|view|edgetype",
    "amount": r".*(weight|score|count|strength|similarity)s?|value|n|freq(uency)?",
    "skip": r"|unnamed0|ts|time|.*(timestamp|unixtime|datetime)|date|year",
}
Roles = list[str | None]


def edge_role(name: object) -> str | None:
    return next((role for role, pattern in _ROLE_NAMES.items() if re.fullmatch(pattern, plain(name))), None)


def names_both_ends(names: Iterable[object]) -> bool:
    return {"source", "target"} <= set(map(edge_role, names))


def named_roles(names: Iterable[object]) -> Roles:
    """None for a name that says nothing. A score or a count is the weight if no column is named so."""
    roles = [edge_role(name) for name in names]
    amount = "skip" if "weight" in roles else "weight"
    return [amount if role == "amount" else role for role in roles]


def _given_roles(option: str, width: int, source: str) -> Roles:
    roles: Roles = [role.strip().lower() for role in option.split(",")]
    if not {"source", "target"} <= set(roles) <= {"source", "target", "layer", "weight", "skip"}:
        raise ValueError(f"--edge-columns takes source and target, and maybe layer, weight or skip; got {option!r}.")
    if len(roles) != width:
        raise ValueError(f"--edge-columns names {len(roles)} columns, but {source} has {width}.")
    return roles


def find_roles(edges: pd.DataFrame, source: str, option: str | None) -> Roles:
    """`option` is --edge-columns. Without it, the values decide what the names of the columns leave open."""
    if option:
        return _given_roles(option, edges.shape[1], source)
    roles = named_roles(edges.columns)
    sample = edges.iloc[:: 1 + len(edges) // SAMPLED_EDGES]
    unnamed = {i: sample.iloc[:, i] for i, role in enumerate(roles) if role is None}
    if names_both_ends(edges.columns):
        for column in unnamed.values() if "layer" not in roles else ():
            may_name = _kind(column) == "name" or (_kind(column) == "integer" and len(unnamed) == 1)
            if may_name and 1 < column.nunique() <= min(MOST_UNNAMED_LAYERS, len(column) / 2):
                raise ValueError(f"{source}: column {column.name!r} may name layers, or be left out. {ASK}")
        return roles
    roles = [None if role in ("source", "target") else role for role in roles]
    if len(roles) > 2 and roles[-1] is None and _holds_times(sample.iloc[:, -1], sample.iloc[:, -2]):
        roles[-1] = "skip"
    open_positions = [i for i, role in enumerate(roles) if role is None]
    readings = _readings([sample.iloc[:, i] for i in open_positions], {"layer", "weight"}.difference(roles))
    if len(readings) != 1:
        first = " ".join(map(str, edges.head(1).to_numpy(object).ravel()))
        choices = " or ".join(",".join(reading) for reading in readings) or "unclear"
        raise ValueError(f"{source}: the columns of {first!r} are {choices}. {ASK}")
    guessed = dict(zip(open_positions, readings[0], strict=True))
    return [guessed.get(i, role) for i, role in enumerate(roles)]


def _kind(column: pd.Series) -> str:
    if column.dtype.kind not in "iuf":
        is_number = pd.to_numeric(column.head(1000).astype(object), errors="coerce").notna()
        return "integer" if is_number.mean() > 0.5 else "name"
    return "number" if (column % 1 > 0).any() else "integer"


def _holds_times(column: pd.Series, before: pd.Series) -> bool:
    """Dates, years, or the seconds since 1970, unless they are the nodes of the column `before`."""
    if column.dtype.kind not in "iuf":
        return bool(column.astype(str).str.match(r"\d{1,4}[-/.:]\d\d?[-/.:]\d+").all())
    low, high = column.min(), column.max()
    return ((low > 1e7 and high < 10 * low) or 1900 <= low <= high <= 2100) and not column.isin(before).any()


def _readings(columns: list[pd.Series], extras: set[str]) -> list[tuple[str, ...]]:
    """The plausible roles. The ends stand side by side, before the weight."""
    if len(columns) == 2:
        return [("source", "target")]
    readings = []
    for roles in permutations(["source", "target", *sorted(extras)], len(columns)):
        if "source,target" in ",".join(roles) and "weight" not in roles[: roles.index("source")]:
            readings += [roles] if _is_plausible(dict(zip(roles, columns, strict=True))) else []
    return readings


def _is_plausible(by_role: dict[str, pd.Series]) -> bool:
    kinds = {role: _kind(column) for role, column in by_role.items()}
    counts = {role: column.nunique() for role, column in by_role.items()}
    if not kinds["source"] == kinds["target"] != "number" or kinds.get("weight") == "name":
        return False
    if "layer" not in by_role:  # After names, integers that keep rising may be times.
        weight = by_role["weight"]
        is_rising = kinds["weight"] == "integer" and counts["weight"] > max(9, len(weight) / 5)
        return not (kinds["source"] == "name" and is_rising and weight.is_monotonic_increasing)
    layer, nodes = by_role["layer"], pd.concat([by_role["source"], by_role["target"]]).astype(str)
    if kinds["layer"] == "name":
        return kinds["source"] != "name" or (
            counts["layer"] < nodes.nunique() and not layer.astype(str).isin(nodes).any()
        )
    if kinds["layer"] == "number":
        return False
    if next(iter(by_role)) == "layer" and list(kinds.values()) == ["integer"] * 3:
        return counts["target"] > 1
    if next(iter(by_role)) == "layer":
        return counts["layer"] <= min(counts["source"], counts["target"])
    # After the ends, numbers name layers only if there are a few, each on many lines in a row.
    in_runs = 1 < counts["layer"] <= len(layer) / 5 and (np.diff(pd.factorize(layer)[0]) >= 0).all()
    return in_runs and (len(by_role) == 3 or list(kinds.values())[-1] == "number")
