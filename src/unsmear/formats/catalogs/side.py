"""Columns that go with the PDFs, from the same files or joined from another."""

from collections.abc import Sequence
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Ints
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.stored import Stored
from unsmear.formats.columns import Table, choose_block, listing, only
from unsmear.formats.names import simplify


class SideColumns:
    """Finds a column by name, in the catalog's files or in a table joined to it."""

    def __init__(self, parts: Sequence[Stored], ids: Any) -> None:
        self.parts, self.size = parts, sum(len(part.catalog) for part in parts)
        self.notes: list[str] = []
        self.second: Table | None = None
        self.rows: Ints | None = None  # Each galaxy's row in `second`, where they are joined on ID.
        self.id_name = (
            ids if isinstance(ids, str) else _shared_id_column(parts) if ids is None else None
        )
        self.ids = ids if self.id_name is None else self._own(self.id_name, numeric=False)

    def join(self, tables: Sequence[Table], key: str | None, wanted: Sequence[object]) -> None:
        """Line a second file up with the catalog: on ID where both have one, else row by row."""
        names = [name for name in (*wanted, key, self.id_name) if isinstance(name, str)]
        table = self.second = choose_block(tables, None, *(methodcaller("find", n) for n in names))
        if key is not None and self.ids is None:
            raise InputError("To join on IDs, name the catalog's own with --ids.")
        key = table.require(key) if key is not None else self.id_name and table.find(self.id_name)
        candidates = [key] if key else _id_columns(table)
        if self.ids is None or not candidates:
            self.notes.append(f"Joined {table.source} row by row: the files share no ID column.")
            return
        key = only(candidates, table, "join_ids")
        self.rows = _positions(np.ravel(self.ids), table[key].ravel(), f"{key!r} of {table.source}")
        matched = np.count_nonzero(self.rows >= 0)
        self.notes.append(
            f"Joined {table.source} on {key!r}: it has {matched:,} of the {self.size:,} galaxies."
        )

    def get(self, wanted: Any, *, numeric: bool = False) -> Any:
        """The column of that name. Anything but a name is already the values, and is returned."""
        if not isinstance(wanted, str):
            return wanted
        if self.second is not None and self.second.find(wanted):
            return self._joined(self.second, wanted, numeric)
        if (values := self._own(wanted, numeric)) is not None:
            return values
        tables = [*self.parts[0].beside, *([self.second] if self.second else [])]
        names = dict.fromkeys(name for table in tables for name in table.columns)
        known = f"It has {listing(names)}. " if names else ""
        raise InputError(
            f"The catalog has no column {wanted!r}. {known}--join adds those of another file."
        )

    def _own(self, wanted: str, numeric: bool) -> NDArray[Any] | None:
        holders = [next((t for t in part.beside if t.find(wanted)), None) for part in self.parts]
        if not any(holders):
            return None
        pieces = []
        for number, (part, table) in enumerate(zip(self.parts, holders, strict=True), 1):
            if table is None:
                raise InputError(f"File {number} of the catalog lacks the column {wanted!r}.")
            pieces.append(_per_galaxy(table, wanted, len(part.catalog), numeric))
        return np.concatenate(pieces)

    def _joined(self, table: Table, wanted: str, numeric: bool) -> NDArray[Any]:
        """Galaxies that the table lacks get NaN, or an empty label."""
        if self.rows is None:
            return _per_galaxy(table, wanted, self.size, numeric)
        values = _per_galaxy(table, wanted, None, numeric)[self.rows]
        if (self.rows >= 0).all():
            return values
        return np.where(self.rows < 0, "" if values.dtype.kind == "U" else np.nan, values)


def _shared_id_column(parts: Sequence[Stored]) -> str | None:
    """The name of the IDs, where every file has the same one."""
    names = [
        next(
            (n for t in part.beside for n in _id_columns(t) if t.shape(n) in ((size,), (size, 1))),
            None,
        )
        for part in parts
        for size in [len(part.catalog)]
    ]
    return names[0] if all(names) and len({simplify(name or "") for name in names}) == 1 else None


def _id_columns(table: Table) -> list[str]:
    """A table with both `id` and `name` is keyed by the first."""
    names = table.named_like("id")
    return [name for name in names if "id" in name.lower()] or names


def _per_galaxy(table: Table, wanted: str, size: int | None, numeric: bool) -> NDArray[Any]:
    values = table.numbers(wanted) if numeric else table.values(wanted)
    if values.size != len(values) or size not in (None, values.size):
        raise InputError(
            f"{wanted!r} of {table.source} has shape {values.shape}, where one value for each "
            f"{'galaxy' if size is None else f'of {size:,} galaxies'} is needed."
        )
    return values.ravel()


def _positions(ids: NDArray[Any], keys: NDArray[Any], where: str) -> Ints:
    """The index of each ID among `keys`, or -1."""
    if "U" in (ids.dtype.kind, keys.dtype.kind):
        ids, keys = _as_words(ids), _as_words(keys)
    elif "f" not in (ids.dtype.kind, keys.dtype.kind):
        # Signed and unsigned integers would be compared as floats.
        ids, keys = ids.astype(np.int64), keys.astype(np.int64)
    elif max(np.nanmax(np.abs(ids)), np.nanmax(np.abs(keys))) > 2**53:
        raise InputError(
            f"The catalog's IDs or {where} are stored as floats, which lose their last digits."
        )
    if np.array_equal(ids, keys):
        return np.arange(ids.size)
    order = np.argsort(keys, kind="stable")
    first, stop = (np.searchsorted(keys[order], ids, side) for side in ("left", "right"))
    is_blank = ids == "" if ids.dtype.kind == "U" else np.isnan(ids)
    matches = np.where(is_blank, 0, stop - first)
    if (matches > 1).any():
        raise InputError(
            f"The ID {ids[matches.argmax()]} is repeated in {where}, so it cannot be joined."
        )
    if not matches.any():
        raise InputError(
            f"None of the catalog's IDs is in {where}. Name the columns with --ids and --join-ids."
        )
    return np.where(matches > 0, order[first.clip(max=keys.size - 1)], -1)


def _as_words(ids: NDArray[Any]) -> NDArray[Any]:
    """IDs as text in which 7, 007 and 7.0 are alike."""
    words = ids.astype(str)
    if ids.dtype.kind == "f":
        words = np.where(np.isnan(ids), "", np.char.mod("%.17g", ids))
    unpadded = np.char.lstrip(words, "0")
    return np.where(np.char.isdecimal(unpadded), unpadded, words)
