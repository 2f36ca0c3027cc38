"""Tables of attributes, such as a patient's chart, whose categories would pass for clusters."""

import pandas as pd

from mvjax.data import Table, View
from mvjax.ops.linalg import dense
from mvjax.prepare.scaling import WIDE
from mvjax.prepare.screening import spread_rows


def count_variables(table: Table) -> int:
    """The number of columns, where all those that stand for one column of text count as one."""
    if table.indicators is None or table.columns is None:
        return table.values.shape[1]
    texts = {str(name).partition("=")[0] for name in table.columns[table.indicators]}
    return int((~table.indicators).sum()) + len(texts)


def has_categories(view: View) -> bool:
    """Whether a column holds text or only two values. Among the many columns of an assay, none stands out by that."""
    if count_variables(view.table) >= WIDE:
        return False
    if view.table.indicators is not None and view.table.indicators.any():
        return True
    return bool((pd.DataFrame(dense(spread_rows(view)), dtype=float).nunique() == 2).any())
