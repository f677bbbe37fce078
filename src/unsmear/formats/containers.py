"""Tables from HDF5, Parquet and NumPy files. Nothing here unpickles."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.errors import InputError
from unsmear.formats.columns import Column, Table, as_text, padded
from unsmear.formats.files import optional_library, reading


def hdf5_tables(path: Path) -> list[Table]:
    """A table for each group of datasets, and one for each dataset of records."""
    import h5py

    file = h5py.File(path, "r")  # It closes when the last column is dropped.
    groups = [file]
    file.visititems(lambda _, item: groups.append(item) if isinstance(item, h5py.Group) else None)
    tables = []
    for group in groups:
        if "pandas_type" in group.attrs:
            tables.append(_pandas_table(str(path), group))
            continue
        datasets = {name: item for name, item in group.items() if isinstance(item, h5py.Dataset)}
        plain = {
            name: item for name, item in datasets.items() if item.shape and not item.dtype.names
        }
        if plain:
            table = Table(str(path), plain, group.name.strip("/"), header=_attributes(file, group))
            for name, item in plain.items():
                table.units[name] = as_text(item.attrs.get("units", item.attrs.get("unit")))
            # NeXus designates the signal and its axis.
            stated = {"x": group.attrs.get("axes"), "y": group.attrs.get("signal")}
            named = {role: as_text(np.ravel(name)[-1]) for role, name in stated.items()}
            table.roles = {role: name for role, name in named.items() if name in plain}
            tables.append(table)
        for item in datasets.values():
            if item.shape and item.dtype.names:
                fields: dict[str, Column] = {name: _Field(item, name) for name in item.dtype.names}
                tables.append(
                    Table(str(path), fields, item.name.strip("/"), header=_attributes(file, item))
                )
    return tables


def parquet_tables(path: Path) -> list[Table]:
    file = optional_library("pyarrow.parquet", "Parquet files").ParquetFile(path)
    schema = file.schema_arrow
    # Nested columns, as in HATS catalogs, become `outer.inner`.
    fields = [inner for outer in schema for inner in outer.flatten()]
    metadata = schema.metadata or {}
    return [
        Table(
            str(path),
            {field.name: _ParquetColumn(path, file, field) for field in fields},
            units={field.name: as_text((field.metadata or {}).get(b"unit")) for field in fields},
            header={as_text(key).upper(): as_text(value) for key, value in metadata.items()},
        )
    ]


def numpy_tables(path: Path) -> list[Table]:
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
        arrays = {"values": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except ValueError as error:
        if "object" in str(error).lower():
            raise _pickled(path) from error
        raise
    columns: dict[str, Column] = {}
    for name, array in arrays.items():
        if array.ndim:
            columns |= {field: array[field] for field in array.dtype.names or ()} or {name: array}
    return [Table(str(path), columns)] if columns else []


def _attributes(*items: Any) -> dict[str, Any]:
    return {key.upper(): value for item in items for key, value in item.attrs.items()}


def _pandas_table(source: str, group: Any) -> Table:
    """The numeric columns of a frame in pandas's fixed layout. It pickles all others."""
    columns: dict[str, Column] = {}
    for key, labels in group.items():
        if key.endswith("_items") and (values := group[key.replace("_items", "_values")]).ndim == 2:
            columns |= dict(zip(map(as_text, labels), values[()].T, strict=True))
    if not columns or group.name.endswith("/meta"):
        raise _pickled(source)
    return Table(source, columns, group.name.strip("/"))


def _pickled(source: object) -> InputError:
    return InputError(
        f"{source} holds pickled objects. Pickles can run code and are never loaded; save the data "
        "as plain arrays, in .hdf5, FITS or Parquet."
    )


@dataclass
class _Field:
    """One field of an HDF5 dataset of records."""

    records: Any
    name: str

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.records.shape, *self.records.dtype[self.name].shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        base: np.dtype[Any] = self.records.dtype[self.name].base
        return base

    def __getitem__(self, rows: slice) -> Any:
        return self.records.fields(self.name)[rows]


@dataclass
class _ParquetColumn:
    source: Path
    file: Any
    field: Any

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The length of a vector is judged from the first rows, some of which may be null."""
        rows = self.file.metadata.num_rows
        if not (rows and self._is_list):
            return (rows,)
        with reading(self.source):
            first = next(self.file.iter_batches(100, columns=[self.field.name]))
        column = (
            first.column(0) if first.schema.names == [self.field.name] else first.column(0).field(0)
        )
        return (rows, int(np.asarray(column.value_lengths().fill_null(0)).max()))

    @property
    def dtype(self) -> np.dtype[Any]:
        kind = str(self.field.type.value_type if self._is_list else self.field.type)
        numeric = kind.startswith(("int", "uint", "float", "double", "halffloat", "decimal"))
        return np.dtype(float if numeric else bool if kind == "bool" else object)

    @property
    def _is_list(self) -> bool:
        return "list<" in str(self.field.type)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        """Reads only the row groups that `rows` touches."""
        metadata = self.file.metadata
        start, stop, _ = rows.indices(metadata.num_rows)
        bounds = np.cumsum(
            [0, *(metadata.row_group(i).num_rows for i in range(metadata.num_row_groups))]
        )
        first = int(np.searchsorted(bounds, start, "right")) - 1
        groups = range(first, int(np.searchsorted(bounds, stop)))
        read = self.file.read_row_groups(groups, [self.field.name]).flatten()[self.field.name]
        column = read.slice(start - bounds[first], stop - start).combine_chunks()
        if not self._is_list:
            return np.asarray(column.to_numpy(zero_copy_only=False))
        lengths = np.asarray(column.value_lengths().fill_null(0))
        return padded(column.flatten().to_numpy(zero_copy_only=False), lengths)
