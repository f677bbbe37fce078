"""The table in a Parquet file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Ints
from unsmear.formats.columns import Table, as_text, padded
from unsmear.formats.files import optional_library, reading

_PLAIN_TYPES = ("int", "uint", "float", "double", "halffloat")
_BATCH_VALUES = 500_000
_BUFFER_BYTES = 1 << 20  # Without a buffer, a row group's column is read whole.


def parquet_tables(path: Path) -> list[Table]:
    parquet = optional_library("pyarrow.parquet", "Parquet files")
    file = parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    schema, groups = file.schema_arrow, range(file.num_row_groups)
    bounds = np.cumsum([0, *(file.metadata.row_group(i).num_rows for i in groups)])
    # Nested columns, as in HATS catalogs, become `outer.inner`.
    fields = [inner for outer in schema for inner in outer.flatten()]
    metadata = schema.metadata or {}
    return [
        Table(
            str(path),
            {field.name: _Column(path, file, bounds, field) for field in fields},
            units={field.name: as_text((field.metadata or {}).get(b"unit")) for field in fields},
            header={as_text(key).upper(): as_text(value) for key, value in metadata.items()},
        )
    ]


@dataclass
class _Column:
    """`bounds` are the rows at which the row groups start, and the last one ends.

    A row group can be larger than memory, and is decoded only from its start. So the column keeps
    its place: the `_batch` that starts at row `_at`, and those `_ahead`.
    """

    source: Path
    file: Any
    bounds: Ints
    field: Any
    _ahead: Iterator[Any] | None = None
    _batch: Any = ()
    _at: int = 0

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The length of a vector is judged from the first rows that are not null."""
        rows = int(self.bounds[-1])
        if not (rows and self._is_list):
            return (rows,)
        with reading(self.source):
            longest = (int(_lengths(one).max()) for one in self._from(0, 100))
            return rows, next(filter(None, longest), 0)

    @property
    def dtype(self) -> np.dtype[Any]:
        kind = str(self.field.type.value_type if self._is_list else self.field.type)
        numeric = kind.startswith((*_PLAIN_TYPES, "decimal"))
        return np.dtype(float if numeric else bool if kind == "bool" else object)

    @property
    def _is_list(self) -> bool:
        return "list<" in str(self.field.type)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        pyarrow = optional_library("pyarrow", "Parquet files")
        start, stop, _ = rows.indices(self.shape[0])
        column = pyarrow.chunked_array(self._between(start, stop), self.field.type).combine_chunks()
        if not self._is_list:
            return _as_array(column)
        values = padded(_as_array(column.flatten()), _lengths(column))
        if (missing := self.shape[1] - values.shape[1]) > 0:
            return np.hstack([values, np.full((len(values), missing), np.nan)])
        return values

    def _between(self, start: int, stop: int) -> list[Any]:
        group, pieces = int(np.searchsorted(self.bounds, start, "right")) - 1, []
        if (
            self._ahead is None
            or self._at + len(self._batch) < self.bounds[group]
            or start < self._at
        ):
            size = max(_BATCH_VALUES // max([*self.shape[1:], 32]), 1)
            self._ahead, self._batch, self._at = (
                self._from(group, size),
                (),
                int(self.bounds[group]),
            )
        while start < stop:
            while self._at + len(self._batch) <= start:
                self._at, self._batch = self._at + len(self._batch), next(self._ahead)
            pieces.append(self._batch[start - self._at : stop - self._at])
            start += len(pieces[-1])
        if stop == self.shape[0]:
            self._ahead, self._batch = None, ()
        return pieces

    def _from(self, group: int, size: int) -> Iterator[Any]:
        groups, name = range(group, self.bounds.size - 1), self.field.name
        batches = self.file.iter_batches(size, groups, [name], use_threads=False)
        return (one[0] if one.schema.names == [name] else one[0].flatten()[0] for one in batches)


def _lengths(column: Any) -> Ints:
    return np.asarray(np.nan_to_num(_as_array(column.value_lengths())), np.int64)


def _as_array(column: Any) -> NDArray[Any]:
    """Plain numbers go round `to_numpy`, which imports pandas wherever that is installed."""
    if str(column.type).startswith(_PLAIN_TYPES) and len(column) and not column.null_count:
        return np.from_dlpack(column)
    return np.asarray(column.to_numpy(zero_copy_only=False))
