"""Matching new input to the inputs of a fit, by name and by column."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import scipy.sparse as sp

from mvjax.data import Graph, Table, describe
from mvjax.prepare.align import align
from mvjax.prepare.correcting import correct_batches
from mvjax.prepare.prepared import Preparation, Prepared
from mvjax.prepare.reduction import Reducer
from mvjax.prepare.screening import Screen, screened
from mvjax.prepare.spatial import SPATIAL, with_spatial_graph
from mvjax.stored import Matrix, changed_by

# With more of the fitted columns absent, the labels would begin to change.
_ABSENT_SHARE = 0.05


def match(
    preparation: Preparation,
    tables: Mapping[str, Table],
    graphs: Mapping[str, Graph],
    annotations: pd.DataFrame | None = None,
    coordinates: pd.DataFrame | None = None,
    batch: pd.DataFrame | None = None,
    order: pd.Index | None = None,
) -> Prepared:
    """New samples under the fitted names, columns and screens. Only without graphs may a view be missing.

    The arguments after `preparation` are those of `align`. A model of a tissue makes its graph from `coordinates`.

    Raises:
        ValueError: If the input is not of the kind that was fitted, by its names, its units or its edges.
    """
    reducers, layer_names = preparation.reducers, list(preparation.layer_weights)
    tables = _by_name(_by_columns(tables, preparation), reducers)
    makes_graph = (
        preparation.spatial and SPATIAL in layer_names and SPATIAL not in graphs and len(graphs) < len(layer_names)
    )
    given_layers = [name for name in layer_names if not (makes_graph and name == SPATIAL)]
    graphs = _by_name(graphs, given_layers)
    missing = [name for name in reducers if name not in tables] + [name for name in given_layers if name not in graphs]
    if layer_names and missing:
        raise ValueError(f"The model was fitted with {missing[0]!r}, which is missing here.")
    if not tables and not graphs:
        raise ValueError(f"Expected at least one of the views {list(reducers)}, got none.")
    matched, cautions = {}, []
    for name, table in tables.items():
        matched[name], notes = _with_fitted_columns(name, table, reducers[name], preparation.screens.get(name))
        cautions += notes
    screens = {name: screen._replace(columns=[]) for name, screen in preparation.screens.items()}
    factors = _as_fitted(batch, list(preparation.correction or ()))
    samples = align(matched, graphs, annotations, coordinates, factors, order)
    samples, notes = screened(with_spatial_graph(samples) if makes_graph else samples, screens)
    for name, view in samples.views.items():
        if preparation.table_weights[name] and (units := reducers[name].units):
            units.check(describe(name, view.table), view, reducers[name].scaler.kind)
    if preparation.structure and preparation.structure.beyond_noise:
        preparation.structure.check_related(samples, [name for name in layer_names if preparation.layer_weights[name]])
    prepared = Prepared(samples, preparation, cautions + notes)
    if preparation.correction:
        correct_batches(np.random.default_rng(0), prepared, preparation.correction)
    return prepared


def _as_fitted(batch: pd.DataFrame | None, factors: list[str]) -> pd.DataFrame | None:
    """`batch` under the fitted names of its factors, by name if it has them all, and else by order."""
    given = [] if batch is None else list(map(str, batch.columns))
    if len(given) != len(factors):
        raise ValueError(
            f"The model was fitted with the batch factor(s) {factors}, but {given} were given. "
            "Give the same, with batch= or --batch; the batches themselves may be new ones."
        )
    return None if batch is None else batch.set_axis(given if set(given) == set(factors) else factors, axis=1)


def by_order[Part: (Table, Graph)](given: Mapping[str, Part], fitted: Collection[str]) -> dict[str, Part]:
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


def _by_name[Part: (Table, Graph)](given: Mapping[str, Part], fitted: Collection[str]) -> dict[str, Part]:
    """Files whose names the model does not know go by their order."""
    unknown = [name for name in given if name not in fitted]
    free = [name for name in fitted if name not in given]
    for name in unknown:
        if len(unknown) != len(free) or given[name].source is None:
            raise ValueError(f"The model knows no {describe(name, given[name])}; it was fitted on {list(fitted)}.")
    new_name = dict(zip(unknown, free, strict=False))
    return {new_name.get(name, name): part for name, part in given.items()}


def _with_fitted_columns(name: str, table: Table, reducer: Reducer, screen: Screen | None) -> tuple[Table, list[str]]:
    """`table` with the fitted columns in the fitted order, and sentences on those that were absent or further."""
    what, left_out = describe(name, table), screen.columns if screen else []
    n_given, n_fitted = table.values.shape[1], len(reducer.scaler.scale)
    if left_out and n_given == n_fitted + len(left_out):
        without = table.take_columns(np.delete(np.arange(n_given), left_out))
        if _same_names(without, reducer):
            return without, []
    if _same_names(table, reducer):
        if n_given != n_fitted:
            raise ValueError(f"{what} has {n_given} columns, but the model was fitted on {n_fitted + len(left_out)}.")
        return table, []

    given, fitted = pd.Index(table.columns).astype(str), pd.Index(reducer.columns)
    for repeated in [*given[given.duplicated()], *fitted[fitted.duplicated()]][:1]:
        raise ValueError(
            f"{what} cannot be matched by name, as it or the fitted table repeats the column {repeated!r}."
        )
    # Categories may come and go.
    absent = fitted.difference(given).difference(reducer.indicators)
    further = given.difference(fitted).difference([] if table.indicators is None else given[table.indicators])
    if len(absent) >= _ABSENT_SHARE * n_fitted:
        raise ValueError(f"{what} lacks the fitted column {absent[0]!r}; it lacks {len(absent):,} of {n_fitted:,}.")
    source = given.get_indexer(fitted)

    def with_absent(values: Matrix) -> Matrix:
        if sp.issparse(values):
            return sp.csr_array(values * (source >= 0))
        return np.where(source >= 0, values, np.where(fitted.isin(absent), np.nan, 0))

    values = changed_by(with_absent, table.values[:, source]) if (source < 0).any() else table.values[:, source]
    notes = [
        f"View {name} {problem.format(len(names))}, such as {names[0]!r}."
        for problem, names in (
            ("lacks {:,} fitted column(s)", absent),
            ("has {:,} further column(s), left out", further),
        )
        if len(names)
    ]
    return Table(values, table.ids, fitted, source=table.source), notes


def _same_names(table: Table, reducer: Reducer) -> bool:
    """True also where one side has no names, so that columns go by position."""
    return reducer.columns is None or table.columns is None or list(table.columns.astype(str)) == reducer.columns
