"""The columns of a table of text. Cells are converted only when their column is asked for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.formats.columns import ALL_ROWS, ColumnName, Table, padded
from unsmear.formats.files import reading
from unsmear.formats.text.cells import CellError, to_labels, to_numbers
from unsmear.formats.text.dialect import SPACES, Dialect

_VECTOR = re.compile(r"[(\[{][-+.\deEnaN\s,]+[)\]}]")


@dataclass
class Rows:
    source: str
    lines: list[str]
    numbers: Ints  # Of the lines in the file, from 1.
    dialect: Dialect
    decimal: str

    def load(self, columns: list[int], rows: slice, dtype: type) -> NDArray[Any]:
        separator = None if self.dialect.separator == SPACES else self.dialect.separator
        values: NDArray[Any] = np.loadtxt(
            self.lines[rows], dtype, None, separator, usecols=columns, ndmin=2, quotechar='"'
        )
        return values


@dataclass
class TextColumn:
    rows: Rows
    position: int
    name: str

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.rows.lines), *(self[:1].shape[1:] if self._holds_vectors else ()))

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.position in self.rows.dialect.empty:  # The sample of lines did not tell.
            return self[:].dtype
        return np.dtype(np.float64 if self._may_be_numbers or self._holds_vectors else np.str_)

    @property
    def _may_be_numbers(self) -> bool:
        return self.position in self.rows.dialect.numeric

    @property
    def _holds_vectors(self) -> bool:
        """Whether cells are lists of numbers, as pandas and astropy write them."""
        if self._may_be_numbers:
            return False
        return bool(_VECTOR.fullmatch(self.rows.dialect.cells(self.rows.lines[0])[self.position]))

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        """Integers where all are, so that long IDs keep every digit; else floats, else text."""
        with suppress(ValueError):
            return self.rows.load([self.position], rows, np.int64)[:, 0]
        cells = self.rows.load([self.position], rows, object)[:, 0].tolist()
        if self._holds_vectors:
            return self.parse(cells, rows)
        if self._may_be_numbers:
            with suppress(CellError):
                numbers = to_numbers(cells, self.rows.decimal)
                if not (np.abs(numbers) >= 2**53).any():
                    return (
                        numbers.astype(np.int64) if (numbers.round() == numbers).all() else numbers
                    )
        return to_labels(cells)

    def parse(self, cells: list[str], rows: slice) -> Floats:
        lengths = np.ones(len(cells), dtype=np.int64)
        if self._holds_vectors:
            vectors = [cell.strip("([{}]) ").replace(",", " ").split() for cell in cells]
            cells, lengths = (
                [cell for v in vectors for cell in v],
                np.array(list(map(len, vectors))),
            )
        try:
            numbers = to_numbers(cells, self.rows.decimal)
        except CellError as error:
            line = self.rows.numbers[rows].repeat(lengths)[error.index]
            raise InputError(
                f"{self.rows.source}, line {line}: {cells[error.index].strip()!r} in column "
                f"{self.name!r} {error}."
            ) from None
        return padded(numbers, lengths) if self._holds_vectors else numbers


@dataclass(kw_only=True)
class TextTable(Table):
    rows: Rows
    positions: dict[str, int] = field(default_factory=dict)

    def labels(self, wanted: ColumnName) -> list[str]:
        """As they were typed, so that 007 and 1.10 keep their zeros."""
        cells = self.rows.load([self.positions[self.require(wanted)]], ALL_ROWS, object)
        return [cell.strip() for cell in cells[:, 0].tolist()]

    def numbers(self, wanted: ColumnName, rows: slice = ALL_ROWS) -> Floats:
        values = self.matrix([wanted], rows)
        return values if len(self.shape(self.require(wanted))) > 1 else values[:, 0]

    def matrix(self, wanted: Sequence[ColumnName], rows: slice = ALL_ROWS) -> Floats:
        """All columns in one pass, which NumPy makes alone where every cell is a plain number."""
        columns = [TextColumn(self.rows, self.positions[n], n) for n in map(self.require, wanted)]
        positions = [column.position for column in columns]
        with reading(self.source):
            if self.rows.decimal != ",":
                with suppress(ValueError):
                    return self.rows.load(positions, rows, np.float64)
            cells = self.rows.load(positions, rows, object).T.tolist()
        return np.column_stack([c.parse(own, rows) for c, own in zip(columns, cells, strict=True)])
