"""The spectra that one file holds, in whichever layout, listed without being read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any, Literal

import numpy as np

from unsmear.base.errors import InputError, SeveralSpectra
from unsmear.formats.choosing import choose_block
from unsmear.formats.columns import Column, ColumnName, Table, listing
from unsmear.formats.fits import Scaled
from unsmear.formats.names import means
from unsmear.formats.spectra import spectrum_block, spectrum_tables
from unsmear.formats.spectra.choice import ERROR_KINDS, Errors, choose_xy, is_long_enough
from unsmear.formats.spectra.extract import Index, extract_spectrum
from unsmear.formats.spectra.grid import Grid, grid_of
from unsmear.formats.spectra.long import id_columns, rows_by_id
from unsmear.formats.spectra.wide import Series, in_memory, series_in, turned
from unsmear.lines.spectrum import Spectrum

Each = Literal["column", "row", "block"]

_BUFFERED_VALUES = 1_000_000


@dataclass(frozen=True)
class Reading:
    """The options of `read_spectra`."""

    each: Each | None = None
    ids: str | None = None
    range: tuple[float, float] | None = None
    x: ColumnName | None = None
    y: ColumnName | None = None
    errors: Errors = field(default_factory=dict)
    block: ColumnName | None = None
    index: Index = ()
    decimal: str | None = None
    pool: bool = False

    def spectrum(self, table: Table) -> Spectrum:
        return extract_spectrum(_fresh(table), self.x, self.y, self.errors, self.index, self.pool)


@dataclass(frozen=True)
class Contents:
    """`size` spectra, each named and read by its number. The only one in a file has no name."""

    size: int
    name: Callable[[int], str]
    read: Callable[[int], Spectrum]
    grid: Grid | None = None


def contents_of(path: Path, how: Reading) -> Contents:
    tables = spectrum_tables(path, how.decimal)
    if how.each == "block":
        return _blocks(tables, how)
    if how.ids and not how.each and (parts := _long_tables(tables, how)):
        return _groups(parts, how.ids, how)
    table = spectrum_block(tables, how.block, None if how.each == "column" else how.y)
    is_array = any(len(table.shape(name)) > 1 for name in table.numeric())
    if how.each == "column":
        return _columns(_split_array(table) if is_array else table, how)
    if how.each == "row" and not is_array:
        table = turned(table, how.ids)
        x, *ys = table.columns
        return _of_series(table, [Series(x, y, dict(how.errors)) for y in ys])
    if not (how.each or how.ids):
        try:
            spectrum = how.spectrum(table)
            return Contents(1, lambda _: "", lambda _: spectrum)
        except SeveralSpectra:
            pass
    return _array(table, tables, how)


def _array(table: Table, tables: Sequence[Table], how: Reading) -> Contents:
    """A cube, an image or a vector column."""
    x, y = choose_xy(table, how.x, how.y, how.errors)
    *outer, points = table.shape(y)
    has_x = x is not None and points in (table.shape(x)[-1], prod(table.shape(x)))
    if not has_x and not how.each and len(outer) < 2:
        if x is not None and table.shape(x) == (*outer,):
            return _columns(_split_array(table), replace(how, x=x, y=None))
        raise InputError(
            f"{table.source} holds {' x '.join(map(str, table.shape(y)))} values in {y!r}, and no "
            "x to show which way its spectra run. Give --each row or --each column, or choose one "
            "with --row."
        )
    size, grid = prod(outer), grid_of((*outer,), table.header, table.source)
    labels = _row_labels(table, tables, how.ids, size)
    table = replace(table, columns={name: _buffered(one) for name, one in table.columns.items()})

    def name(k: int) -> str:
        if grid:
            return " ".join(["pixel", *map(str, np.unravel_index(k, grid.shape)[::-1])])
        return (labels and labels[k]) or f"row {k}"

    def read(k: int) -> Spectrum:
        return extract_spectrum(_fresh(table), x, y, how.errors, (k,) * (size > 1))

    return Contents(size, name, read, grid)


def _row_labels(table: Table, tables: Sequence[Table], ids: str | None, size: int) -> list[str]:
    """IDs may be in another block, as in DESI's FIBERMAP."""
    for one in (table, *tables) if ids else (table,):
        for name in filter(None, [one.find(ids)] if ids else one.named_like("id")):
            if one.shape(name) == (size,):
                return one.labels(name)
    if ids:
        raise InputError(f"{table.source} has no column {ids!r} with an ID for each spectrum.")
    return []


def _split_array(table: Table) -> Table:
    """The columns of a two-dimensional array, beside any that stand alone."""
    columns: dict[str, Column] = {}
    for name in table.numeric():
        if len(table.shape(name)) == 2:
            stem = f"{name} " if len(table.columns) > 1 else "col"
            columns |= {f"{stem}{k}": one for k, one in enumerate(table.numbers(name).T)}
        elif len(table.shape(name)) == 1:
            columns[name] = table.columns[name]
    units = {name: table.unit(name.rpartition(" ")[0]) for name in columns} | table.units
    return Table(table.source, columns, table.name, units, notes=table.notes)


def _columns(table: Table, how: Reading) -> Contents:
    held = in_memory(table)
    series = series_in(held, how.x, how.y, how.errors)
    whole, x = replace(held, columns=table.columns | held.columns), series[0].x
    if not how.pool and (ids := id_columns(whole, held.numbers(x), [x])):
        raise InputError(
            f"Each column of {table.source} holds several spectra, told apart by {listing(ids)}. "
            "Give --ids and one --y in place of --each, or --pool if they are scans of one."
        )
    return _of_series(held, series)


def _of_series(table: Table, series: Sequence[Series]) -> Contents:
    def read(k: int) -> Spectrum:
        one = series[k]
        used = [one.x, one.y, *(name for name in one.errors.values() if name in table.columns)]
        columns = {str(name): table.columns[str(name)] for name in used}
        part = replace(table, columns=columns, roles={}, notes=[*table.notes])
        return extract_spectrum(part, one.x, one.y, one.errors, ())

    return Contents(len(series), lambda k: series[k].y, read)


def _blocks(tables: Sequence[Table], how: Reading) -> Contents:
    """Errors, masks and wavelengths that have an HDU of their own are not spectra."""
    blocks = [
        (position if table.number is None else table.number, table)
        for position, table in enumerate(tables)
        if is_long_enough(table)
        and not any(means(role, table.name) for role in (*ERROR_KINDS, "flag", "x"))
    ]
    if not blocks:
        raise InputError(f"No block of {tables[0].source} holds a spectrum.")
    return Contents(
        len(blocks),
        lambda k: f"block {blocks[k][0]} ({blocks[k][1].name})".removesuffix(" ()"),
        lambda k: how.spectrum(blocks[k][1]),
    )


def _long_tables(tables: list[Table], how: Reading) -> list[Table]:
    """The blocks with a point in each row. Blank lines between spectra make several of them."""
    if any(len(table.shape(name)) > 1 for table in tables for name in table.numeric()):
        return []
    found = [table for table in tables if table.find(str(how.ids))] or tables[:1]
    if how.block is None and all(one.columns.keys() == found[0].columns.keys() for one in found):
        return found
    return [choose_block(tables, how.block, lambda table: table.find(str(how.ids)))]


def _groups(parts: Sequence[Table], ids: str, how: Reading) -> Contents:
    """The rows that share an ID are one spectrum, wherever they stand."""
    first, ids = parts[0], parts[0].require(ids)
    rows = rows_by_id(parts, ids)
    used = [name for name, one in first.columns.items() if one.dtype.kind in "fiub" and name != ids]
    columns = {name: _joined(parts, name) for name in used}

    def group(chosen: Any) -> Table:
        own = {name: values[chosen] for name, values in columns.items()}
        return Table(first.source, own, first.name, first.units, first.header, dict(first.roles))

    longest = group(max(rows.values(), key=len))
    x, y = choose_xy(longest, how.x, how.y, how.errors)
    first, names = replace(first, roles=longest.roles), list(rows)

    def read(k: int) -> Spectrum:
        return extract_spectrum(group(rows[names[k]]), x, y, how.errors, (), pool=True)

    return Contents(len(names), names.__getitem__, read)


def _joined(parts: Sequence[Table], name: str) -> Any:
    is_mask = parts[0].columns[name].dtype == bool
    return np.concatenate([part.values(name) if is_mask else part.numbers(name) for part in parts])


def _fresh(table: Table) -> Table:
    """Reading a spectrum leaves notes on its table, which must not reach the next."""
    return replace(table, roles=dict(table.roles), notes=[*table.notes])


def _buffered(column: Column) -> Column:
    is_mapped = isinstance(column, np.ndarray | Scaled)
    return column if is_mapped or len(column.shape) == 1 else _Buffered(column)


class _Buffered:
    """Rows that are asked for one at a time, read by blocks: a format may unpack many for one."""

    def __init__(self, column: Column) -> None:
        self.column, self.shape, self.dtype = column, column.shape, column.dtype
        self.rows = max(_BUFFERED_VALUES // max(prod(self.shape[1:]), 1), 1)
        self.start, self.block = -1, np.empty(0)

    def __getitem__(self, rows: slice) -> Any:
        first, stop, _ = rows.indices(self.shape[0])
        if stop != first + 1:
            return self.column[rows]
        if (start := first - first % self.rows) != self.start:
            self.block, self.start = np.asarray(self.column[start : start + self.rows]), start
        return self.block[first - start : stop - start]
