"""Named columns that are read only when asked for: what every format is turned into."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeGuard

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.files import reading
from unsmear.formats.names import means, simplify, split_unit
from unsmear.formats.text.cells import is_number

ColumnName = str | int
ALL_ROWS = slice(None)


class Column(Protocol):
    """An array, or something that reads part of one from disk when sliced."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> Any: ...


@dataclass
class Table:
    """One block of a file: a sheet, an HDU, an HDF5 group, a run of text rows or a scan.

    Columns may differ in shape. Those that the file leaves unnamed are called col0, col1 and so on.
    """

    source: str
    columns: dict[str, Column]
    name: str = ""
    units: dict[str, str] = field(default_factory=dict)
    header: dict[str, Any] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)  # The columns that the format designates.
    notes: list[str] = field(default_factory=list)

    def find(self, wanted: ColumnName) -> str | None:
        """The column of that name, in any letter case, or at that position from 0."""
        if wanted in self.columns:
            return str(wanted)
        text = str(wanted).strip()
        if isinstance(wanted, str):
            for spell in _SPELLINGS:
                found = [name for name in self.columns if spell(name) == spell(text)]
                if len(found) > 1:
                    raise InputError(f"In {self.source}, {text!r} could be {listing(found)}.")
                if found:
                    return found[0]
        if text.isdecimal() and int(text) < len(self.columns):
            return list(self.columns)[int(text)]
        return None

    def require(self, wanted: ColumnName) -> str:
        if (name := self.find(wanted)) is None:
            raise InputError(
                f"{self.source} has no column {wanted!r}. Its columns are {listing(self.columns)}."
            )
        return name

    def named_like(self, role: str) -> list[str]:
        return [name for name in self.columns if means(role, name)]

    def numeric(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.dtype.kind in "fiu"]

    def shape(self, name: str) -> tuple[int, ...]:
        return self.columns[name].shape

    def unit(self, name: str) -> str:
        return self.units.get(name) or split_unit(name)[1]

    def __getitem__(self, wanted: ColumnName) -> NDArray[Any]:
        return self.values(wanted)

    def values(self, wanted: ColumnName, rows: slice = ALL_ROWS) -> NDArray[Any]:
        """A column as it is stored: numbers, or text such as labels and IDs."""
        with reading(self.source):
            values = np.asarray(self.columns[self.require(wanted)][rows])
        if values.dtype.kind in "SO":
            values = np.array([as_text(value) for value in values.flat]).reshape(values.shape)
        return values.astype(values.dtype.newbyteorder("="), copy=False)

    def numbers(self, wanted: ColumnName, rows: slice = ALL_ROWS) -> Floats:
        """A column as floats, with NaN for missing values."""
        values = self.values(wanted, rows)
        try:
            return values.astype(
                np.float64, casting="same_kind" if values.dtype.kind == "c" else "unsafe"
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"In {self.source}, {wanted!r} does not hold real numbers.") from error

    def matrix(self, wanted: Sequence[ColumnName], rows: slice = ALL_ROWS) -> Floats:
        """Several columns side by side."""
        return np.column_stack([self.numbers(name, rows) for name in wanted])

    def unstacked(self) -> "Table":
        """A lone two-dimensional array as unnamed columns, each along its longer side."""
        if len(self.columns) != 1 or len(self.shape(name := next(iter(self.columns)))) != 2:
            return self
        array = self.values(name)
        columns = array.T if array.shape[0] >= array.shape[1] else array
        return Table(self.source, {f"col{i}": c for i, c in enumerate(columns)}, self.name)


def choose_block(
    tables: Sequence[Table], block: ColumnName | None, *tests: Callable[[Table], object]
) -> Table:
    """The block asked for, or else the only one to pass the first of `tests` that any passes."""
    if block is not None:
        found = [
            t for t in tables if isinstance(block, str) and simplify(t.name) == simplify(block)
        ]
        found = found or [t for i, t in enumerate(tables) if str(i) == str(block)]
    else:
        passing = ([table for table in tables if test(table)] for test in tests)
        found = next(filter(None, passing), list(tables))
    if len(found) == 1:
        if len(tables) > 1:
            found[0].notes.insert(0, f"Read block {_blocks(tables, found)} of {len(tables)}.")
        return found[0]
    problem = "holds several blocks" if found else f"has no block {block!r}"
    raise InputError(
        f"{tables[0].source} {problem}. Choose with --block: {_blocks(tables, found or tables)}."
    )


def only(candidates: Sequence[str], table: Table, option: str) -> str:
    """The one candidate for an option that the user left out."""
    if len(candidates) == 1:
        return candidates[0]
    raise InputError(
        f"Cannot tell which column of {table.source} is {option}. Choose with "
        f"--{option.replace('_', '-')} from {listing(candidates or table.columns)}."
    )


def is_column_name(option: object) -> TypeGuard[str]:
    """For options that take a column or a number: whether this is a column."""
    return isinstance(option, str) and not is_number(option)


def listing(names: Iterable[str], most: int = 30) -> str:
    names = [repr(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))


def distinct(labels: Iterable[str]) -> list[str]:
    """Column names, with positions in place of blanks and after repeats."""
    names: dict[str, None] = {}
    for position, label in enumerate(labels):
        name = label or f"col{position}"
        while name in names:
            name = f"{name} [column {position}]"
        names[name] = None
    return list(names)


_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str.casefold,
    lambda name: simplify(name) if name[:1].isalpha() else name,
    lambda name: simplify(split_unit(name)[0]) if name[:1].isalpha() else name,
)


def _blocks(tables: Sequence[Table], shown: Sequence[Table]) -> str:
    chosen = {id(table) for table in shown}
    labels = [
        f"{i} ({t.name})".removesuffix(" ()") for i, t in enumerate(tables) if id(t) in chosen
    ]
    return ", ".join(labels[:40]) + ", ..." * (len(labels) > 40)


def as_text(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    return "" if text is None else str(text).strip()
