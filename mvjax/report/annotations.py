"""The annotation columns that can tell samples apart, in the one form that tests and maps take."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype, is_integer_dtype

# Text with more distinct values than this share of its samples names them, and does not group them.
_ID_SHARE = 0.5


class Annotation(NamedTuple):
    """One column, of numbers or of categories."""

    name: str
    values: np.ndarray
    """[samples]: numbers, or positions in `categories`. NaN is unknown."""
    categories: list[str] | None


def usable_annotations(frame: pd.DataFrame, without: Collection[str] = ()) -> Iterator[Annotation]:
    """The columns of `frame` that are neither constant nor ids, one at a time, since there may be many long ones."""
    for name, column in frame.items():
        if name not in without and _groups_samples(annotation := as_annotation(str(name), column)):
            yield annotation


def as_annotation(name: str, column: pd.Series) -> Annotation:
    """A `column` of numbers as it is, and any other as categories."""
    column = column.infer_objects()
    if is_float_dtype(column) or is_integer_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        return Annotation(name, np.where(np.isfinite(values), values, np.nan), None)
    codes, categories = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    return Annotation(name, np.where(codes >= 0, codes, np.nan), categories.astype(str).tolist())


def _groups_samples(annotation: Annotation) -> bool:
    known = annotation.values[~np.isnan(annotation.values)]
    if not len(known) or np.ptp(known) == 0:
        return False
    if annotation.categories is not None:
        return len(annotation.categories) <= _ID_SHARE * len(known)
    are_row_numbers = np.ptp(known) == len(known) - 1 and (np.diff(np.sort(known)) == 1).all()
    return not are_row_numbers
