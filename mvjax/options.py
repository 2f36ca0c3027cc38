"""Options that know their allowed values, and those that every method has."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args, get_origin

import numpy as np


def option(default: Any, low: float = 0, high: float = math.inf) -> Any:
    """A number, or a tuple of numbers, from `low` to `high`."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True, kw_only=True)
class Checked:
    """Fields that are checked against their annotations and ranges, and stored as plain Python values."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    @classmethod
    def taken_from(cls, owner: object) -> Self:
        """These options alone, from the attributes of an estimator or of a larger config."""
        return cls(**{field.name: getattr(owner, field.name) for field in dataclasses.fields(cls)})


@dataclass(frozen=True, kw_only=True)
class Options(Checked):
    """The options of every method.

    Args:
        n_clusters: The number of clusters, or "auto" to choose it from the data.
        random_state: The seed of every random choice. On one machine, a seed always gives the same labels.
        preprocessing: "counts", "logged", "positive", "scaled", "centered" or "none", for all tables or in a dict
            by name. The others get the kind that suits their values. One table of node features is named "features".
        view_weights: Fixed weights in place of those from the data: a list with one for each graph or, without
            graphs, for each table; or a dict for any of them by name. The others get weights of up to 1, and 0
            leaves an input out.
        verbose: Show a progress bar, if stderr is a terminal.
        n_components: Principal components kept of each view, or of all node features together. A tissue keeps a
            sixth as many of each.
        max_samples: Train on this many random samples at most; None trains on all. All samples get labels.
        drop_noise: Weigh each input by how far it exceeds its own noise, and add structural features to a graph as
            far as its own features cannot show its communities. If false, all inputs count alike.
        merge: Give a population that stands apart its own cluster, however small. At a given count it then takes the
            place of two clusters that are slices of one. A table with categories turns this off, except beside a graph.
        mixture: Refine the k-means clusters into a Gaussian mixture with one shared covariance. For a graph, only
            where its edges support that.
    """

    n_clusters: int | Literal["auto"] = "auto"
    random_state: int | np.random.RandomState | None = None
    preprocessing: str | Mapping[str, str] | None = None
    view_weights: Sequence[float] | Mapping[str, float] | None = None
    verbose: bool = False
    n_components: int = option(64, 1)
    max_samples: int | None = option(10_000, 2)
    drop_noise: bool = True
    merge: bool = True
    mixture: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_clusters == "auto":
            return
        if not isinstance(self.n_clusters, Integral) or self.n_clusters < 1:
            raise ValueError(f'n_clusters must be "auto" or a whole number of at least 1, got {self.n_clusters!r}.')
        if self.max_samples and self.n_clusters > self.max_samples:
            raise ValueError(f"n_clusters is {self.n_clusters}, so max_samples must be above {self.max_samples}.")


def _checked(field: dataclasses.Field, value: Any) -> Any:
    kinds = get_args(field.type) or (field.type,)
    if value is None and type(None) in kinds:
        return None
    if "range" in field.metadata:
        if get_origin(field.type) is tuple:
            return tuple(_number(field, item, kinds[0]) for item in np.ravel(value))
        return _number(field, value, kinds[0])
    if field.name == "verbose":  # scikit-learn's users give it levels.
        return bool(value)
    if field.type is not bool and get_origin(field.type) is not Literal:
        return value
    choices = (True, False) if field.type is bool else kinds
    if value not in choices:
        raise ValueError(f"{field.name} must be one of {choices}, got {value!r}.")
    return choices[choices.index(value)]


def _number(field: dataclasses.Field, value: Any, kind: Any) -> float:
    low, high = field.metadata["range"]
    if not (isinstance(value, Integral if kind is int else Real) and math.isfinite(value) and low <= value <= high):
        noun = "a whole number" if kind is int else "a number"
        bounds = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise ValueError(f"{field.name} must be {noun} {bounds}, got {value!r}.")
    return kind(value)
