"""Columns that go with the PDFs, from the same files or joined from another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Ints
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.stored import Stored
from unsmear.formats.columns import Table, listing, only


def own_column(parts: Sequence[Stored], wanted: str, *, numeric: bool) -> NDArray[Any] | None:
    """A column from every file of the catalog, or None if none has it."""
    holders = [next((t for t in part.beside if t.find(wanted)), None) for part in parts]
    if not any(holders):
        return None
    pieces = []
    for number, (part, table) in enumerate(zip(parts, holders, strict=True), 1):
        if table is None:
            raise InputError(
                f"File {number} of the catalog has no column {wanted!r}, as others do."
            )
        pieces.append(_per_galaxy(table, wanted, len(part.catalog), numeric))
    return np.concatenate(pieces)


def own_id_column(parts: Sequence[Stored]) -> str | None:
    """The name of the IDs, where every file has the same plain candidate."""
    found = {
        tuple(
            name
            for table in part.beside
            for name in _id_columns(table)
            if table.shape(name)[0] == len(part.catalog)
        )[:1]
        for part in parts
    }
    return next(iter(found.pop()), None) if len(found) == 1 else None


class Join:
    """A second table, lined up with the catalog: on ID where both have one, else row by row."""

    def __init__(
        self,
        table: Table,
        size: int,
        ids: NDArray[Any] | None,
        key: str | None,
        id_name: str | None,
    ) -> None:
        self.table, self.size = table, size
        self.rows: Ints | None = None
        if key is not None and ids is None:
            raise InputError("To join on IDs, name the catalog's own with --ids.")
        own = table.require(key) if key is not None else id_name and table.find(id_name)
        candidates = [own] if own else _id_columns(table)
        if ids is None or not candidates:
            self.note = f"Joined {table.source} row by row, as the two files share no ID column."
            return
        key = only(candidates, table, "join_ids")
        self.rows = _positions(ids, table[key].ravel(), f"{key!r} of {table.source}")
        matched = np.count_nonzero(self.rows >= 0)
        self.note = (
            f"Joined {table.source} on {key!r}: it has {matched:,} of the {size:,} galaxies."
        )

    def column(self, wanted: str, *, numeric: bool) -> NDArray[Any]:
        """Galaxies that the table lacks get NaN, or an empty label."""
        if self.rows is None:
            return _per_galaxy(self.table, wanted, self.size, numeric)
        values = _per_galaxy(self.table, wanted, None, numeric)[self.rows]
        if (self.rows >= 0).all():
            return values
        return np.where(self.rows < 0, "" if values.dtype.kind == "U" else np.nan, values)


def unknown_column(wanted: str, tables: Sequence[Table]) -> InputError:
    names = list(dict.fromkeys(name for table in tables for name in table.columns))
    known = f"There are {listing(names)}." if names else "The PDFs come with no columns."
    return InputError(
        f"The catalog has no column {wanted!r}. {known} --join adds those of another file."
    )


def _id_columns(table: Table) -> list[str]:
    """Plain names first: a table with `id` and `name` is keyed by the first."""
    if "id" in table.roles:
        return [table.roles["id"]]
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
    ids, keys = _comparable(ids), _comparable(keys)
    if ids.dtype.kind != keys.dtype.kind:
        ids, keys = ids.astype(str), keys.astype(str)
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    first, last = np.searchsorted(ordered, ids), np.searchsorted(ordered, ids, side="right")
    if np.array_equal(ids, keys):
        return np.arange(ids.size)
    if (last - first > 1).any():
        raise InputError(
            f"The ID {ids[np.argmax(last - first)]} is repeated in {where}, so it cannot be joined."
        )
    if (last == first).all():
        raise InputError(
            f"None of the catalog's IDs is in {where}. Name the columns with --ids and --join-ids."
        )
    return np.where(last > first, order[first.clip(max=keys.size - 1)], -1)


def _comparable(ids: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers as integers, however they were stored, so that 7.0 matches 7."""
    if ids.dtype.kind == "f":
        whole = np.isfinite(ids) & (ids % 1 == 0)
        return (
            ids.astype(np.int64)
            if whole.all()
            else np.char.replace(np.char.mod("%.17g", ids), "nan", "")
        )
    return ids.astype(np.int64) if ids.dtype.kind in "iu" else ids
