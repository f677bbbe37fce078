"""Columns that go with the PDFs, from the same files or joined from another."""

from collections.abc import Sequence
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Ints
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.matching import match_ids, whole_column
from unsmear.formats.catalogs.stored import Source, Stored
from unsmear.formats.choosing import choose_block, only
from unsmear.formats.columns import Table, listing
from unsmear.formats.names import simplify

_NUMERIC = ("weights", "true_z")


class SideColumns:
    """Finds the `wanted` columns by name, in the catalog's files or in a table joined to it.

    Anything but a name is already the values.
    """

    def __init__(self, parts: Sequence[Stored], wanted: dict[str, Any]) -> None:
        self.parts, self.starts = (
            parts,
            np.cumsum([0, *(part.pdfs.size for part in parts)]).tolist(),
        )
        self.size, self.notes = self.starts[-1], list[str]()
        self.second: Table | None = None
        self.rows: Ints | None = None  # Each galaxy's row in `second`, if their orders differ.
        self.wanted = wanted | ({"ids": _shared_id_column(parts)} if wanted["ids"] is None else {})

    def join(self, tables: Sequence[Table], key: str | None) -> None:
        """Line a second file up with the catalog: on ID where both have one, else row by row."""
        ids = self.wanted["ids"]
        others = (name for option, name in self.wanted.items() if option != "ids")
        names = [name for name in (*others, key, ids) if isinstance(name, str)]
        table = self.second = choose_block(tables, None, *(methodcaller("find", n) for n in names))
        own: Any = self._own(ids, numeric=False) if isinstance(ids, str) else ids
        if key is not None and own is None:
            raise InputError("To join on IDs, name the catalog's own with --ids.")
        key = (
            table.require(key)
            if key is not None
            else table.find(ids)
            if isinstance(ids, str)
            else None
        )
        candidates = [key] if key else _id_columns(table)
        if own is None or not candidates:
            self.notes.append(f"Joined {table.source} row by row: the files share no ID column.")
            return
        if not isinstance(ids, str):
            own = [Source(Table("ids", {"id": np.ravel(own)}), ["id"], numeric=False)]
        key = only(candidates, table, "join_ids")
        self.rows = match_ids(own, _per_galaxy(table, key, None, numeric=False))
        matched = self.size if self.rows is None else np.count_nonzero(self.rows >= 0)
        self.notes.append(
            f"Joined {table.source} on {key!r}: it has {matched:,} of the {self.size:,} galaxies."
        )

    def located(self) -> tuple[list[dict[str, Source]], dict[str, Any]]:
        """By option: the columns to read with each file, and those that are whole arrays."""
        beside: list[dict[str, Source]] = [{} for _ in self.parts]
        arrays = {}
        for option, name in self.wanted.items():
            found = self._find(option, name) if isinstance(name, str) else name
            if isinstance(name, str) and isinstance(found, list):
                for columns, source in zip(beside, found, strict=True):
                    columns[option] = source
            else:
                arrays[option] = found
        return beside, arrays

    def _find(self, option: str, name: str) -> list[Source] | NDArray[Any]:
        numeric, second = option in _NUMERIC, self.second
        is_own_id = option == "ids" and self._own(name, numeric)
        if second is not None and second.find(name) and not is_own_id:
            return self._joined(second, name, numeric)
        if sources := self._own(name, numeric):
            return sources
        tables = [*self.parts[0].beside, *([second] if second else [])]
        names = dict.fromkeys(name for table in tables for name in table.columns)
        known = f"It has {listing(names)}. " if names else ""
        raise InputError(
            f"The catalog has no column {name!r}. {known}--join adds those of another file."
        )

    def _own(self, wanted: str, numeric: bool) -> list[Source] | None:
        holders = [next((t for t in part.beside if t.find(wanted)), None) for part in self.parts]
        if not any(holders):
            return None
        sources = []
        for number, (part, table) in enumerate(zip(self.parts, holders, strict=True), 1):
            if table is None:
                raise InputError(f"File {number} of the catalog lacks the column {wanted!r}.")
            sources.append(_per_galaxy(table, wanted, part.pdfs.size, numeric))
        return sources

    def _joined(self, table: Table, wanted: str, numeric: bool) -> list[Source] | NDArray[Any]:
        """Galaxies that the table lacks get NaN, or an empty label."""
        if self.rows is None:
            source = _per_galaxy(table, wanted, self.size, numeric)
            return [source._replace(offset=start) for start in self.starts[:-1]]
        values = whole_column([_per_galaxy(table, wanted, None, numeric)])[self.rows]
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
        for size in [part.pdfs.size]
    ]
    return names[0] if all(names) and len({simplify(name or "") for name in names}) == 1 else None


def _id_columns(table: Table) -> list[str]:
    """A table with both `id` and `name` is keyed by the first."""
    names = table.named_like("id")
    return [name for name in names if "id" in name.lower()] or names


def _per_galaxy(table: Table, wanted: str, size: int | None, numeric: bool) -> Source:
    rows, *inner = shape = table.shape(name := table.require(wanted))
    if np.prod(inner) != 1 or size not in (None, rows):
        raise InputError(
            f"{wanted!r} of {table.source} has shape {shape}, where one value for each "
            f"{'galaxy' if size is None else f'of {size:,} galaxies'} is needed."
        )
    return Source(table, [name], numeric=numeric)
