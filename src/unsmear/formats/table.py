"""Named columns from a file in any tabular format."""

from pathlib import Path

from unsmear.base.errors import InputError
from unsmear.formats.choosing import choose_block
from unsmear.formats.columns import ColumnName, Table
from unsmear.formats.files import FileName, file_kind, read_text, reading
from unsmear.formats.fits import fits_tables
from unsmear.formats.hdf5 import hdf5_tables
from unsmear.formats.npy import numpy_tables
from unsmear.formats.parquet import parquet_tables
from unsmear.formats.text.tables import split_lines, text_tables
from unsmear.formats.workbook import workbook_tables

_BINARY = {
    "fits": fits_tables,
    "hdf5": hdf5_tables,
    "numpy": numpy_tables,
    "parquet": parquet_tables,
}


def read_table(
    path: FileName, *, block: ColumnName | None = None, decimal: str | None = None
) -> Table:
    """The table in a text, spreadsheet, FITS, HDF5, Parquet or NumPy file.

    `block` chooses among several, by name or by position from 0. Index the result by column name.
    """
    return choose_block(read_tables(path, decimal), block)


def read_tables(path: FileName, decimal: str | None = None) -> list[Table]:
    """Every table in a file; at least one."""
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal must be "." or ",", not {decimal!r}.')
    path = Path(path).expanduser()
    kind = file_kind(path)
    with reading(path):
        if kind == "text":
            tables = text_tables(split_lines(read_text(path)), str(path), decimal)
        elif kind == "workbook":
            tables = workbook_tables(path, decimal)
        else:
            tables = _BINARY[kind](path)
    if not tables:
        raise InputError(f"{path} holds no rows of numbers.")
    return tables
