"""Tables from lines of text. Cells are converted only when their column is asked for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.formats.columns import ALL_ROWS, ColumnName, Table, distinct
from unsmear.formats.files import reading
from unsmear.formats.text.blocks import Block, find_blocks
from unsmear.formats.text.cells import CellError, is_missing, is_number, to_numbers
from unsmear.formats.text.dialect import SEPARATORS, SPACES, Dialect
from unsmear.formats.text.header import read_header


def text_tables(
    lines: list[str], source: str, decimal: str | None, separators: Sequence[str] = SEPARATORS
) -> list[Table]:
    """Every table in `lines`, but for scraps of a few rows among the titles of a longer one."""
    dialect = Dialect.of(lines, separators)
    blocks = [] if dialect is None else list(find_blocks(lines, dialect))
    if dialect is None or not blocks:
        return []
    least = min(5, max(block.rows.size for block in blocks))
    tables: list[Table] = []
    for block in blocks:
        if block.rows.size < least:
            continue
        rows = _Rows(
            source,
            _regular(lines, block, dialect, source),
            block.rows + 1,
            dialect,
            decimal or dialect.decimal,
        )
        labels, units = read_header(block.above, dialect)
        names = distinct(labels)
        span = f"lines {rows.numbers[0]:,} to {rows.numbers[-1]:,}"
        table = _TextTable(
            source,
            {name: _TextColumn(rows, i, name) for i, name in enumerate(names)},
            name=span,
            units=dict(zip(names, units, strict=True)),
            header={"COMMENTS": "\n".join(block.above)},
            rows=rows,
        )
        if sum(bool(line.strip()) for line in block.above) > any(labels) or any(
            line.strip() for line in lines[block.rows[-1] + 1 :]
        ):
            table.notes.append(f"The table is on {span}.")
        tables.append(table)
    return tables


@dataclass
class _Rows:
    source: str
    lines: list[str]
    numbers: Ints  # Of the lines in the file, from 1.
    dialect: Dialect
    decimal: str

    def load(self, columns: list[int], rows: slice, dtype: type) -> NDArray[Any]:
        lines = self.lines[rows]
        separator = None if self.dialect.separator == SPACES else self.dialect.separator
        values = np.loadtxt(
            lines,
            dtype,
            comments=None,
            delimiter=separator,
            usecols=columns,
            quotechar='"',
            ndmin=2,
        )
        if len(values) != len(lines):
            unclosed = next(i for i, line in enumerate(lines) if line.count('"') % 2)
            raise InputError(
                f"{self.source}, line {self.numbers[rows][unclosed]}: a quote is not closed."
            )
        return values


@dataclass
class _TextColumn:
    rows: _Rows
    position: int
    name: str

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.rows.lines),)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float64 if self.position in self.rows.dialect.numeric else np.str_)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        """Integers where all are, so that long IDs keep every digit; else floats, else text."""
        with suppress(ValueError):
            return self.rows.load([self.position], rows, np.int64)[:, 0]
        cells = [cell.strip() for cell in self.rows.load([self.position], rows, object).flat]
        if self.dtype.kind == "f" and not any(len(c) > 15 and c.isdecimal() for c in cells):
            with suppress(CellError):
                return to_numbers(cells, self.rows.decimal)
        return np.array(cells)

    def parse(self, cells: list[str], rows: slice) -> Floats:
        try:
            return to_numbers(cells, self.rows.decimal)
        except CellError as error:
            raise InputError(
                f"{self.rows.source}, line {self.rows.numbers[rows][error.index]}: "
                f"{cells[error.index].strip()!r} in column {self.name!r} {error}."
            ) from None


@dataclass
class _TextTable(Table):
    rows: _Rows = field(kw_only=True)

    def numbers(self, wanted: ColumnName, rows: slice = ALL_ROWS) -> Floats:
        return self.matrix([wanted], rows)[:, 0]

    def matrix(self, wanted: Sequence[ColumnName], rows: slice = ALL_ROWS) -> Floats:
        order = {name: position for position, name in enumerate(self.columns)}
        names = [self.require(name) for name in wanted]
        positions = [order[name] for name in names]
        with reading(self.source):
            if self.rows.decimal != ",":
                with suppress(ValueError):
                    return self.rows.load(positions, rows, np.float64)
            cells = self.rows.load(positions, rows, object).T.tolist()
        columns = (_TextColumn(self.rows, order[name], name) for name in names)
        return np.column_stack([c.parse(own, rows) for c, own in zip(columns, cells, strict=True)])


def _regular(lines: list[str], block: Block, dialect: Dialect, source: str) -> list[str]:
    """The block's rows, each with one cell for every column."""
    rows = [lines[index] for index in block.rows.tolist()]
    for index in block.odd:
        cells = dialect.cells(lines[index])
        extra, lacking = cells[dialect.width :], dialect.width - len(cells)
        # Spreadsheets drop blank cells from the end of a row; between spaces, any may be the blank.
        is_cut = lacking > 0 and (dialect.separator == SPACES or index == len(lines) - 1)
        is_prose = lacking and not any(is_number(cell) or is_missing(cell) for cell in cells)
        if is_cut or is_prose or (extra and is_number(extra[0])):
            raise InputError(
                f"{source}, line {index + 1}: {lines[index].strip()[:60]!r} is not a row of "
                f"{dialect.width} values like the others. Correct it, or begin it with #."
            )
        cells = [*cells[: dialect.width], *[""] * lacking]
        quoted = (f'''"{cell.replace('"', "")}"''' for cell in cells)
        rows[np.searchsorted(block.rows, index)] = dialect.separator.join(quoted)
    return rows
