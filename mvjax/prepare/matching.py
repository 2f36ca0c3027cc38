"""What a fit leaves behind, and how new input is matched to it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from mvjax.clustering.partition import Partition
from mvjax.data import Graph, Table
from mvjax.preprocessing.align import describe
from mvjax.preprocessing.reduction import Reducer

Part = TypeVar("Part", Table, Graph)


class Encoder(NamedTuple):
    """Everything that turns input into an embedding."""

    config: Any
    reducers: dict[str, Reducer]
    layer_names: list[str]
    learned: dict[str, Any]
    """The method's own tree of arrays."""


class Model(NamedTuple):
    encoder: Encoder
    partition: Partition


def match_tables(given: Mapping[str, Table], encoder: Encoder, by_order: bool) -> dict[str, Table]:
    """New tables under the fitted names and with the fitted columns. Some may be lacking."""
    named = name_tables(given, encoder, by_order)
    return {name: encoder.reducers[name].match(name, table) for name, table in named.items()}


def name_tables(given: Mapping[str, Table], encoder: Encoder, by_order: bool = False) -> dict[str, Table]:
    """New tables under the fitted names. One of an unknown name is recognised by its columns."""
    renamed = dict(given)
    for name, table in given.items():
        columns = None if table.columns is None else set(table.columns.astype(str))
        alike = [fitted for fitted, reducer in encoder.reducers.items() if set(reducer.columns or ()) == columns]
        if name not in encoder.reducers and len(alike) == 1 and alike[0] not in renamed and not by_order:
            renamed = {alike[0] if key == name else key: value for key, value in renamed.items()}
    return match_names(renamed, list(encoder.reducers), by_order)


def match_names(given: Mapping[str, Part], fitted: Sequence[str], by_order: bool) -> dict[str, Part]:
    """Match by name. Lists go by order, and so do files whose names the model does not know."""
    if by_order:
        if len(given) != len(fitted):
            raise ValueError(f"Expected {len(fitted)} input(s), for {list(fitted)}, got {len(given)}.")
        return dict(zip(fitted, given.values(), strict=True))
    unknown, free = [name for name in given if name not in fitted], [name for name in fitted if name not in given]
    for name in unknown:
        if len(unknown) != len(free) or given[name].source is None:
            raise ValueError(f"The model knows no {describe(name, given[name])}; it was fitted on {list(fitted)}.")
    new_name = dict(zip(unknown, free, strict=False))
    return {new_name.get(name, name): part for name, part in given.items()}


def is_named(parts: Any) -> bool:
    """Whether the user gave names: a dict, or a MuData."""
    return isinstance(getattr(parts, "mod", parts), Mapping) and not hasattr(parts, "nnz")
