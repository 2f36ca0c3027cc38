"""What is known of the samples besides their features: annotations, and the batches among them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from mvjax.io.cells import is_number, is_word
from mvjax.io.columns import read_columns
from mvjax.io.contents import Contents
from mvjax.io.formats import split_argument
from mvjax.io.ids import Roster
from mvjax.io.names import split_name
from mvjax.io.options import Metadata, ReadOptions


def batch_sources(arguments: Iterable[str]) -> list[tuple[Path | None, str | None]]:
    """The file and the column of each batch factor. One of the two may be None."""
    sources = {argument: split_argument(argument) for argument in arguments}
    # A column may be named as a folder is.
    return [(None, a) if file and file.is_dir() and not key else (file, key) for a, (file, key) in sources.items()]


class Described:
    """The columns that describe the samples, over all files of a run.

    Args:
        contents: What each input holds.
        by_file: Each input's columns and keys that are no features, by its absolute path.
        metadata: The further files, and the columns that the user named.
        roster: The samples.
        options: How to read the further files.
        notes: Takes sentences for the user.
    """

    def __init__(
        self,
        contents: Mapping[Path, Contents],
        by_file: Mapping[Path, Mapping[str, pd.Series]],
        metadata: Metadata,
        roster: Roster,
        options: ReadOptions,
        notes: list[str],
    ) -> None:
        self._by_file, self._metadata, self._roster, self._options = by_file, metadata, roster, options
        self._batches = metadata.batch or [name for content in contents.values() for name in content.batches]
        self._columns: dict[str, pd.Series] = {}
        self._rivals: dict[str, list[str]] = {}
        if metadata.annotations:
            path = Path(metadata.annotations)
            self._add(split_name(path)[0], _read_annotations(path, roster, options, notes))
        named = [*(column for file, column in batch_sources(metadata.batch) if column and not file), *metadata.survival]
        for path, content in contents.items():
            stem, own = split_name(path)[0], by_file[path.resolve()]
            for modality, obs in content.obs.items():
                self._add(modality or stem, roster.ordered(obs))
            for name in named:
                if name in own and not any(name in obs for obs in content.obs.values()):
                    self._add(stem, self._placed(own[name], path).to_frame(name))

    def columns_in(self, file: Path, key: str | None) -> Mapping[str, pd.Series]:
        """Of an input, those that are no features; of any other file, all. `key` is one that it should have."""
        if file.resolve() in self._by_file:
            return self._by_file[file.resolve()]
        return read_columns(file, key, self._roster, self._options)

    def annotations(self, label_key: str | None) -> pd.DataFrame | None:
        """All annotations but the true classes, which are named `label_key`."""
        labels = {label_key, label_key.partition(":")[2]} if label_key else set()
        labels -= set(self._metadata.survival)
        columns = {name: column for name, column in self._columns.items() if name not in labels}
        return pd.DataFrame(columns) if columns else None

    def batch(self) -> pd.DataFrame | None:
        """One column of text per factor."""
        factors: dict[str, pd.Series] = {}
        for file, key in batch_sources(self._batches) if self._metadata.batch else [(None, b) for b in self._batches]:
            name, column = self._factor_in(file, key) if file else (str(key), self._factor(str(key)))
            factors[f"{file}:{name}" if name in factors else name] = _as_text(column)
        return pd.DataFrame(factors) if factors else None

    def _add(self, owner: str, frame: pd.DataFrame) -> None:
        """Columns of one name fill each other's gaps. One that disagrees is kept apart, as "owner:name"."""
        for name, column in frame.items():
            if (earlier := self._columns.get(name)) is None:
                self._columns[name] = column
            elif not _agree(earlier, column):
                self._columns[f"{owner}:{name}"] = column
                self._rivals.setdefault(name, []).append(owner)
            elif (earlier.isna() & column.notna()).any():
                self._columns[name] = (
                    earlier.astype(object).where(earlier.notna(), column.astype(object)).infer_objects()
                )

    def _factor(self, name: str) -> pd.Series:
        if name in self._rivals:
            raise ValueError(
                f"--batch {name}: the column of that name in {self._rivals[name][0]} differs from that of another "
                "input. Say which is meant, with --batch FILE:COLUMN or --batch MODALITY:COLUMN."
            )
        if name not in self._columns:
            listed = ", ".join(list(self._columns)[:20])
            raise ValueError(
                f"--batch {name}: there is no such file, annotation or column of a table. "
                + (f"The annotations are: {listed}." if listed else "For a sample sheet, write --batch FILE:COLUMN.")
            )
        return self._columns[name]

    def _factor_in(self, file: Path, key: str | None) -> tuple[str, pd.Series]:
        columns = self.columns_in(file, key)
        names = [key] if key else list(columns)
        if len(names) != 1 or names[0] not in columns:
            problem = f"has no column {key!r}" if key else "has no column that is clearly the batch"
            listed = f"; it has {', '.join(list(columns)[:20])}" if columns else ""
            raise ValueError(f"{file} {problem}. Pick one with --batch {file}:COLUMN{listed}.")
        # A list without a header has only a number for a name.
        name = key or (names[0] if is_word(names[0]) else split_name(file)[0])
        return name, self._placed(columns[names[0]], file)

    def _placed(self, column: pd.Series, source: Path) -> pd.Series:
        return self._roster.ordered(self._roster.matched(column, source, "values"))


def _read_annotations(path: Path, roster: Roster, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    """One row per sample, in their order."""
    columns = {name: c for name, c in read_columns(path, None, roster, options, numbers=True).items() if name}
    for column in list(columns.values())[:1]:
        roster.matched(column.isna(), path, "rows")  # Repeated ids would fail in pandas, without a file's name.
    frame, ids = roster.matched(pd.DataFrame(columns), path, "rows"), roster.ids
    if ids is not None and isinstance(frame.index, pd.RangeIndex):
        notes.append(f"{path} has no ids, so its rows are matched to the samples by position.")
    elif ids is not None and len(absent := ids[~ids.isin(frame.index)]):
        notes.append(f"{path} lacks {len(absent):,} of the {len(ids):,} samples, such as {absent[0]!r}.")
    for name, column in frame.select_dtypes([object, "string"]).items():
        if word := _word_among_numbers(column):
            notes.append(f"{path}: column {name!r} holds {word!r} among numbers, so it is read as text.")
    return roster.ordered(frame)


def _word_among_numbers(column: pd.Series) -> str | None:
    distinct = [str(cell) for cell in column.dropna().unique()]
    if 2 * sum(is_number(cell) or cell[:1].isdigit() for cell in distinct) <= len(distinct):
        return None
    # Without a word, it was a mark that may separate thousands.
    odd = [cell for cell in distinct if not is_number(cell)] or [cell for cell in distinct if set(cell) & set(".,")]
    return odd[0] if odd and any(map(is_number, distinct)) else None


def _agree(one: pd.Series, other: pd.Series) -> bool:
    both = one.notna() & other.notna()
    return _as_text(one[both]).equals(_as_text(other[both]))


def _as_text(column: pd.Series) -> pd.Series:
    """So that batch 1 is the same batch whether its file holds 1, 1.0 or "1"."""
    codes, levels = pd.factorize(column)
    names = [f"{level:.15g}" if pd.api.types.is_float(level) else str(level) for level in levels]
    return pd.Series(pd.array([*names, None], dtype=object)[codes], column.index, dtype=object)
