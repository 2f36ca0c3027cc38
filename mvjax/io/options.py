"""What a user can say about files: how to read them, and where they describe the samples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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
    id_column: str | None = None
    """The column, or the row of a header, that holds the ids."""
    id_pattern: str | None = None
    """A regular expression for the part of an id that counts: its first group, or else all that it matches."""
    keep: Sequence[str] | None = None
    """Columns and rows that are data, although their names say classes, ids or totals."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. The other one then separates thousands."""
    edge_columns: str | None = None
    """The role of each column of an edge list, such as "layer,source,target,weight"; "skip" leaves one out."""
    first_node: int | None = None
    """The number, 0 or 1, by which edge lists mean the first row of features that have no ids."""
    stack: bool | None = None
    """Whether the files hold different samples with the same features. Each file is then a batch."""
    per_file: Mapping[str, ReadOptions] = field(default_factory=dict)
    """Options that overrule these, by the path or the name of a file."""

    def __post_init__(self) -> None:
        try:
            re.compile(self.id_pattern or "")
        except re.error as error:
            raise ValueError(f"--id-pattern {self.id_pattern} is no regular expression: {error}.") from error

    def of(self, path: Path) -> ReadOptions:
        """The options that hold for one file."""
        own = [vars(options) for file, options in self.per_file.items() if is_same_file(file, path)]
        return replace(self, **{name: value for options in own for name, value in options.items() if value is not None})


def is_same_file(given: str | Path, path: Path) -> bool:
    return str(given) == path.name or Path(given).resolve() == path.resolve()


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
