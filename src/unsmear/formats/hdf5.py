"""Tables from HDF5 files. Nothing here unpickles."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from unsmear.formats.columns import Column, Table, Within, as_text
from unsmear.formats.files import pickle_refusal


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


@dataclass(frozen=True)
class Extent:
    """An array that lies in a file as it does in memory.

    Threads can read it together, which h5py's lock forbids, and it holds no file open.
    """

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, column: Any) -> Self | None:
        """None for a dataset in chunks, of an odd type or still being written."""
        import h5py

        is_plain = (
            isinstance(column, h5py.Dataset)
            and column.file.mode == "r"
            and column.dtype.kind in "fiu"
            and column.id.get_type() == h5py.h5t.py_create(column.dtype)
            and column.id.get_storage_size() == column.nbytes
        )
        if not is_plain or (offset := column.id.get_offset()) is None:
            return None
        return cls(Path(column.file.filename).absolute(), offset, column.shape, column.dtype)

    def __getitem__(self, rows: slice) -> Any:
        wanted, inner = range(self.shape[0])[rows], self.shape[1:]
        width = math.prod(inner)
        start = self.offset + wanted.start * width * self.dtype.itemsize
        values = np.fromfile(self.path, self.dtype, len(wanted) * width, offset=start)
        return values.reshape(len(wanted), *inner)


def _attributes(*items: Any) -> dict[str, Any]:
    return {key.upper(): value for item in items for key, value in item.attrs.items()}


def _pandas_table(source: str, group: Any) -> Table:
    """The numeric columns of a frame in pandas's fixed layout. It pickles all others."""
    columns: dict[str, Column] = {}
    for key, labels in group.items():
        if key.endswith("_items") and (values := group[key.replace("_items", "_values")]).ndim == 2:
            block = _Block(values)
            columns |= {as_text(name): Within(block, place) for place, name in enumerate(labels)}
    if not columns or group.name.endswith("/meta"):
        raise pickle_refusal(source)
    return Table(source, columns, group.name.strip("/"))


class _Block:
    """Columns that are stored side by side, so that reading rows of one reads those of all."""

    def __init__(self, dataset: Any) -> None:
        self.shape, self.dtype = dataset.shape, dataset.dtype
        self._read = lru_cache(1)(lambda start, stop: dataset[start:stop])

    def __getitem__(self, rows: slice) -> Any:
        return self._read(rows.start, rows.stop)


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
