"""Matching new input to the inputs of a fit, by name and by column."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from mvjax.data import Graph, Samples, Table, describe
from mvjax.prepare.align import align
from mvjax.prepare.prepared import Preparation

Part = TypeVar("Part", Table, Graph)


def match(preparation: Preparation, tables: Mapping[str, Table], graphs: Mapping[str, Graph]) -> Samples:
    """New samples, under the fitted names and with the fitted columns. Only without graphs may a view be missing."""
    reducers, layer_names = preparation.reducers, list(preparation.layer_weights)
    tables = _by_name(_by_columns(tables, preparation), reducers)
    graphs = _by_name(graphs, layer_names)
    missing = [name for name in reducers if name not in tables] + [name for name in layer_names if name not in graphs]
    if layer_names and missing:
        raise ValueError(f"The model was fitted with {missing[0]!r}, which is missing here.")
    if not tables and not graphs:
        raise ValueError(f"Expected at least one of the views {list(reducers)}, got none.")
    return align({name: reducers[name].match(name, table) for name, table in tables.items()}, graphs)


def by_order(given: Mapping[str, Part], fitted: Collection[str]) -> dict[str, Part]:
    """The inputs of a list, under the fitted names."""
    if len(given) != len(fitted):
        raise ValueError(f"Expected {len(fitted)} input(s), for {list(fitted)}, got {len(given)}.")
    return dict(zip(fitted, given.values(), strict=True))


def _by_columns(tables: Mapping[str, Table], preparation: Preparation) -> dict[str, Table]:
    """A table of an unknown name is recognised by its columns."""
    renamed = dict(tables)
    for name, table in tables.items():
        columns = None if table.columns is None else set(table.columns.astype(str))
        alike = [fitted for fitted, reducer in preparation.reducers.items() if set(reducer.columns or ()) == columns]
        if name not in preparation.reducers and len(alike) == 1 and alike[0] not in renamed:
            renamed = {alike[0] if key == name else key: value for key, value in renamed.items()}
    return renamed


def _by_name(given: Mapping[str, Part], fitted: Collection[str]) -> dict[str, Part]:
    """Files whose names the model does not know go by their order."""
    unknown = [name for name in given if name not in fitted]
    free = [name for name in fitted if name not in given]
    for name in unknown:
        if len(unknown) != len(free) or given[name].source is None:
            raise ValueError(f"The model knows no {describe(name, given[name])}; it was fitted on {list(fitted)}.")
    new_name = dict(zip(unknown, free, strict=False))
    return {new_name.get(name, name): part for name, part in given.items()}
