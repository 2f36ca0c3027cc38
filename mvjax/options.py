"""Config fields that know their allowed values."""

import dataclasses
import math
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

import numpy as np


def option(default: Any, low: float = 0, high: float = math.inf) -> Any:
    """A number, or a tuple of numbers, from `low` to `high`."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


class Checked:
    """A dataclass whose fields are checked against their annotations and ranges, and stored as plain Python values."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            value, kinds = getattr(self, field.name), get_args(field.type) or (field.type,)
            if value is None and type(None) in kinds:
                continue
            if "range" not in field.metadata:
                choices = kinds if get_origin(field.type) is Literal else (True, False)
                if value not in choices:
                    raise ValueError(f"{field.name} must be one of {choices}, got {value!r}.")
                value = choices[choices.index(value)]
            elif get_origin(field.type) is tuple:
                value = tuple(_number(field, item, kinds[0]) for item in np.ravel(value))
            else:
                value = _number(field, value, kinds[0])
            object.__setattr__(self, field.name, value)


def _number(field: dataclasses.Field, value: Any, kind: Any) -> float:
    low, high = field.metadata["range"]
    if not (isinstance(value, Integral if kind is int else Real) and math.isfinite(value) and low <= value <= high):
        noun = "a whole number" if kind is int else "a number"
        bounds = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise ValueError(f"{field.name} must be {noun} {bounds}, got {value!r}.")
    return kind(value)
