"""The files of a catalog, and tables that reopen them so that any thread or machine can read."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unsmear.base.errors import InputError
from unsmear.formats.columns import Column, Table
from unsmear.formats.files import file_kind, reading
from unsmear.formats.hdf5 import Extent
from unsmear.formats.table import read_tables

_opened = threading.local()
_opening = threading.Lock()  # The libraries' warning filters are shared by all threads.
_MOST_OPEN = 4


def open_tables(path: Path, decimal: str | None, streamed: bool) -> list[Table]:
    """If `streamed`, and the format can be read in parts, they hold neither rows nor the file."""
    with _opening:
        tables = read_tables(path, decimal)
    if not (streamed and _reads_in_parts(path)):
        return tables
    file = _File(path.absolute(), _stamp(path), file_kind(path))
    _remember(file, tables)
    return [
        replace(
            table,
            columns={
                name: _Reopened(file, number, name, Extent.of(one) if file.kind == "hdf5" else None)
                for name, one in table.columns.items()
            },
            header={key: value for key, value in table.header.items() if _is_plain(value)},
        )
        for number, table in enumerate(tables)
    ]


def is_streamed(table: Table) -> bool:
    return any(isinstance(column, _Reopened) for column in table.columns.values())


@contextmanager
def closing_files() -> Iterator[None]:
    """Pages of a mapped file stay in memory while it is open, and HDF5 locks its files.

    Parquet does neither, and stays open to keep its place within a row group.
    """
    try:
        yield
    finally:
        _opened.files = {
            file: kept for file, kept in _open_files().items() if file.kind == "parquet"
        }


@dataclass(frozen=True)
class _File:
    path: Path
    stamp: tuple[int, int]
    kind: str

    @property
    def is_mapped(self) -> bool:
        return self.kind in ("fits", "numpy")

    def check(self) -> None:
        if _stamp(self.path) != self.stamp:
            raise InputError(f"{self.path} has changed since the catalog was opened.")

    def tables(self) -> list[Table]:
        """This thread's own."""
        if self not in _open_files():
            _remember(self, open_tables(self.path, None, streamed=False))
        return _open_files()[self]


@dataclass
class _Reopened:
    file: _File
    table: int
    name: str
    extent: Extent | None

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return self._column().shape

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return self._column().dtype

    def __getitem__(self, rows: slice) -> Any:
        values = np.asarray(self._column()[rows])
        # A view would keep the file mapped.
        return values.astype(values.dtype.newbyteorder("="), "C", copy=self.file.is_mapped)

    def _column(self) -> Column:
        self.file.check()
        return self.extent or self.file.tables()[self.table].columns[self.name]


def _open_files() -> dict[_File, list[Table]]:
    files: dict[_File, list[Table]] = vars(_opened).setdefault("files", {})
    return files


def _remember(file: _File, tables: list[Table]) -> None:
    _opened.files = dict([*_open_files().items(), (file, tables)][-_MOST_OPEN:])


def _stamp(path: Path) -> tuple[int, int]:
    with reading(path):
        status = path.stat()
    return status.st_size, int(status.st_mtime)


def _reads_in_parts(path: Path) -> bool:
    """Text, spreadsheets and archives do not."""
    with path.open("rb") as file:
        is_archive = file.read(2) in (b"\x1f\x8b", b"PK")
    return not is_archive and file_kind(path) not in ("text", "workbook")


def _is_plain(value: object) -> bool:
    """Some attributes of HDF5 files point into the open file."""
    return np.asarray(value).dtype != object
