"""What a user can say about files: how to read them, and where they describe the samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line option of the same name. None leaves the decision to the data."""

    samples: Literal["rows", "columns"] | None = None
    """Where the tables hold their samples."""
    header: bool | None = None
    """Whether the first row of a table or edge list holds names."""
    ids: bool | None = None
    """Whether the first column of a table holds ids."""
    edge_columns: str | None = None
    """The role of each column of an edge list, such as "layer,source,target,weight"; "skip" leaves one out."""
    first_node: int | None = None
    """The number, 0 or 1, by which edge lists mean the first row of features that have no ids."""


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """Where to find what is known of the samples besides their features. Each field is the option of that name."""

    annotations: Path | None = None
    """A table with one row per sample."""
    batch: Sequence[str] = ()
    """One "COLUMN" or "FILE:COLUMN" per factor. A column of that name leaves the features of every table."""
    coordinates: Path | None = None
    """A table of places in a tissue, in place of obsm["spatial"]."""
    survival: Sequence[str] = ()
    """The columns of times and events. In a table of features, they become annotations."""
