"""What a user can say about files that could be read in two ways."""

from dataclasses import dataclass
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
