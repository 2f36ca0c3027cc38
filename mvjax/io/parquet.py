"""Parquet files, and folders of the parts of one table."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from mvjax.io import on_disk
from mvjax.io.guards import check_size, decoding
from mvjax.io.names import names_rows
from mvjax.io.options import ReadOptions
from mvjax.io.sheet import Sheet
from mvjax.io.sheets import sheet_from_frame


def read_parquet(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    """All columns or these, with the index that pandas saved."""
    with decoding(path, "Parquet"):
        dataset, n_rows = _opened(path)
        check_size(path, 4 * n_rows * len(columns or dataset.schema), (n_rows, len(dataset.schema)))
        return dataset.read(columns, use_pandas_metadata=True).to_pandas(split_blocks=True, self_destruct=True)


def sheet_from_parquet(path: Path, options: ReadOptions, known: Collection[str]) -> Sheet:
    """The numbers of a large table stay on disk, unless it has categories too."""
    with decoding(path, "Parquet"):
        dataset, n_rows = _opened(path)
        schema = dataset.fragments[0].physical_schema
    index = (schema.pandas_metadata or {}).get("index_columns", ())
    fields = [field for field in schema if field.name not in index]
    numeric = [field.name for field in fields if pa.types.is_integer(field.type) or pa.types.is_floating(field.type)]
    if 4 * n_rows * len(numeric) >= on_disk.LARGE_BYTES and len(schema) == len(dataset.schema):
        # Only these can be ids. Two columns of numbers show whether the first is one of them.
        plain = {name for name in numeric[2:] if not names_rows(name) and name != options.id_column}
        front = read_parquet(path, [field.name for field in fields if field.name not in plain])
        sheet = sheet_from_frame(front, str(path), options, known)
        columns = [name for name in numeric if name in plain or name in pd.Index(sheet.columns)]
        if sheet.values.shape == (n_rows, len(columns) - len(plain)):
            values = on_disk.stored_parquet(dataset.fragments, columns, path)
            return replace(sheet, values=values, columns=pd.Index(columns), blank=sheet.blank[:0])
    return sheet_from_frame(read_parquet(path), str(path), options, known)


def _opened(path: Path) -> tuple[Any, int]:
    """The data set, and its number of rows."""
    import pyarrow.parquet

    dataset = pyarrow.parquet.ParquetDataset(path)
    return dataset, sum(part.metadata.num_rows for part in dataset.fragments)
