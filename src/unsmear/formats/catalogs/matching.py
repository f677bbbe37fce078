"""Matching a catalog's IDs to those of a second file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Ints
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.sources import closing_files
from unsmear.formats.catalogs.stored import Source

_COMPARED = 250_000  # IDs at a time
_MOST_REORDERED = 10_000_000  # rows of either file, in a join that must hold their IDs


def whole_column(sources: list[Source]) -> NDArray[Any]:
    return np.concatenate([source.read(slice(0, source.size)).ravel() for source in sources])


def match_ids(ids: list[Source], keys: Source) -> Ints | None:
    """Each ID's row among the keys, or None if they are the same in the same order."""
    where, size = f"{keys.names[0]!r} of {keys.table.source}", sum(source.size for source in ids)
    if size == keys.size and all(
        np.array_equal(*_alike(*pair, where)) for pair in _pairs(ids, keys)
    ):
        return None
    if max(size, keys.size) > _MOST_REORDERED:
        raise InputError(
            f"The IDs in {where} are not the catalog's in the same order, and above "
            f"{_MOST_REORDERED:,} rows they cannot be matched in memory. Give both the same rows "
            "in the same order, or put the columns in the catalog's own files."
        )
    return _positions(*_alike(whole_column(ids), whole_column([keys]), where), where)


def _pairs(ids: list[Source], keys: Source) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """The IDs and the keys of the same rows, a chunk at a time."""
    for source in ids:
        for start in range(0, source.size, _COMPARED):
            rows = slice(start, min(start + _COMPARED, source.size))
            with closing_files():
                yield source.read(rows).ravel(), keys.read(rows).ravel()
        keys = keys._replace(offset=keys.offset + source.size)


def _alike(ids: NDArray[Any], keys: NDArray[Any], where: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Both as one type, in which they can be compared."""
    if "U" in (ids.dtype.kind, keys.dtype.kind):
        ids, keys = _as_words(ids), _as_words(keys)
    elif "f" not in (ids.dtype.kind, keys.dtype.kind):
        # Signed and unsigned integers would be compared as floats.
        ids, keys = ids.astype(np.int64), keys.astype(np.int64)
    elif max(np.nanmax(np.abs(ids)), np.nanmax(np.abs(keys))) > 2**53:
        raise InputError(
            f"The catalog's IDs or {where} are stored as floats, which lose their last digits."
        )
    return ids, keys


def _positions(ids: NDArray[Any], keys: NDArray[Any], where: str) -> Ints:
    """The index of each ID among `keys`, or -1."""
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
