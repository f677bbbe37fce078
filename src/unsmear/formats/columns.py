"""Named columns that are read only when asked for: what every format is turned into."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.files import reading
from unsmear.formats.names import bare, means, simplify, split_unit

type ColumnName = str | int
ALL_ROWS = slice(None)
_MOST_STACKED = 9
_REPEAT = re.compile(r" \[column \d+\]")  # What `distinct` adds to a name.


class Column(Protocol):
    """An array, or something that reads part of one from disk when sliced."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> Any: ...


@dataclass
class Within:
    """One `place` in each of a column's vectors, or all of it, from the row `offset` on."""

    column: Column
    place: int | None = None
    offset: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        rows, *inner = self.column.shape
        return (rows - self.offset, *(inner if self.place is None else ()))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.column.dtype

    def __getitem__(self, rows: slice) -> Any:
        start, stop, _ = rows.indices(self.shape[0])
        values = self.column[start + self.offset : stop + self.offset]
        return values if self.place is None else values[:, self.place]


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
    number: int | None = None  # Where the format numbers its blocks itself, as FITS does.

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
        return self.units.get(name) or split_unit(_REPEAT.sub("", name))[1]

    def __getitem__(self, wanted: ColumnName) -> NDArray[Any]:
        return self.values(wanted)

    def values(self, wanted: ColumnName, rows: slice = ALL_ROWS) -> NDArray[Any]:
        """A column as it is stored: numbers, or text such as labels and IDs."""
        with reading(self.source):
            values = np.asarray(self.columns[self.require(wanted)][rows])
        if values.dtype.kind in "SO":
            values = np.array([as_text(value) for value in values.flat]).reshape(values.shape)
        return values.astype(values.dtype.newbyteorder("="), copy=False)

    def labels(self, wanted: ColumnName) -> list[str]:
        """A column of IDs as text. Whole numbers have no decimals, however they are stored."""
        values = self.values(wanted).tolist()
        return [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in values]

    def numbers(self, wanted: ColumnName, rows: slice = ALL_ROWS) -> Floats:
        """A column as floats, with NaN for missing values. Vectors keep single precision."""
        values = self.values(wanted, rows)
        if values.dtype == np.float32 and values.ndim > 1:
            return values
        try:
            if values.dtype.kind == "c":
                raise ValueError("it is complex")
            return values.astype(np.float64, copy=False)
        except ValueError as error:
            raise InputError(
                f"In {self.source}, {wanted!r} must hold real numbers: {error}."
            ) from None

    def matrix(self, wanted: Sequence[ColumnName], rows: slice = ALL_ROWS) -> Floats:
        """Several columns side by side."""
        return np.column_stack([self.numbers(name, rows) for name in wanted])

    def unstacked(self) -> Table:
        """A lone array of a few long rows or columns, as that many unnamed columns."""
        name, *others = self.columns
        if others or len(shape := self.shape(name)) != 2 or min(shape) > _MOST_STACKED:
            return self
        array = self.values(name)
        return self.with_columns(array.T if shape[0] >= shape[1] else array)

    def with_columns(self, arrays: Iterable[NDArray[Any]], labels: Iterable[str] = ()) -> Table:
        arrays = list(arrays)
        columns = dict(zip(distinct(labels or [""] * len(arrays)), arrays, strict=True))
        return Table(self.source, dict(columns), self.name, notes=self.notes)


def padded(values: NDArray[Any], lengths: NDArray[Any]) -> NDArray[Any]:
    """Rows of the given lengths as one array, with NaN after the shorter ones."""
    longest = lengths.max(initial=0)
    if (lengths == longest).all():
        return values.reshape(lengths.size, longest)
    rows = np.full((lengths.size, longest), np.nan)
    rows[np.arange(longest) < lengths[:, None]] = values
    return rows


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
    lambda name: bare(name) if name[:1].isalpha() else name,
)


def as_text(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    return "" if text is None else str(text).strip()
