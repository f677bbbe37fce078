"""Tables with a spectrum in each column, or in each row of plain cells."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.choosing import undecided
from unsmear.formats.columns import ColumnName, Table, distinct, listing
from unsmear.formats.names import means, words_of
from unsmear.formats.spectra.choice import ERROR_KINDS, Errors, finite_values, is_column, is_ordered
from unsmear.lines.spectrum import MIN_POINTS

_NUMBER = re.compile(r"[^\d.,-]*(-?\d+(?:[.,]\d*)?(?:e[-+]?\d+)?)\D*(?:-1\W?)?", re.IGNORECASE)


@dataclass
class Series:
    """The columns of one spectrum."""

    x: str
    y: str
    errors: dict[str, str | float] = field(default_factory=dict)


def series_in(
    table: Table, x: ColumnName | None, y: ColumnName | None, given: Errors
) -> list[Series]:
    """Each y with its errors and the nearest x on its left. `y` is a pattern, such as flux_*."""
    stated = {kind: table.require(e) if is_column(e) else e for kind, e in given.items()}
    names = [n for n in table.numeric() if not means("flag", n) and n not in stated.values()]
    x_name = first = _first_x(table, names) if x is None else table.require(x)
    owners = _error_owners([name for name in names if name != first])
    found: dict[str, Series] = {}
    for name in names:
        if name == first or _is_another_x(table, name, first):
            x_name = name if x is None else first
        elif name not in owners and not _is_counter(table, name):
            found[name] = Series(x_name, name, stated)
    for name, (kind, owner) in owners.items():
        for one in found.values() if owner is None else filter(None, [found.get(owner)]):
            one.errors = one.errors or {kind: name}
    chosen = [s for s in found.values() if y is None or fnmatchcase(s.y.lower(), str(y).lower())]
    if not chosen:
        like = "" if y is None else f" like {y!r}"
        raise InputError(f"{table.source} has no column of y{like}, among {listing(names)}.")
    return chosen


def in_memory(table: Table) -> Table:
    """Text is parsed in one pass, unless a bad cell must be blamed on its own column."""
    if "COMMENTS" in table.header and (names := table.numeric()):
        with suppress(InputError):
            columns = dict(zip(names, table.matrix(names).T, strict=True))
            return Table(table.source, dict(columns), table.name, table.units, notes=table.notes)
    return table


def turned(table: Table, ids: str | None) -> Table:
    """Rows as columns, after one of x. That is in the column names, or else the first row."""
    labels = table.require(ids) if ids else _label_column(table)
    names = [name for name in table.numeric() if name != labels]
    numbers = {n: float(m[1].replace(",", ".")) for n in names if (m := _NUMBER.fullmatch(n))}
    is_headed = len(numbers) >= MIN_POINTS and not any(name.startswith("col") for name in numbers)
    if len(names) < MIN_POINTS:
        raise InputError(
            f"The rows of {table.source} are too short for spectra. Try --each column."
        )
    rows = list(table.matrix(list(numbers) if is_headed else names))
    titles = table.labels(labels) if labels else [""] * len(rows)
    x, x_name = np.array(list(numbers.values())), "x"
    if not is_headed:
        x, x_name = rows.pop(0), titles.pop(0) or "x"
    titles = [title or f"row {k}" for k, title in enumerate(titles)]
    table = table.with_columns([x, *rows], distinct([x_name, *titles]))
    if not is_ordered(table, x_name):
        raise InputError(f"{table.source} has no x, in order, in its header or its first row.")
    return replace(table, roles={"x": x_name})


def _label_column(table: Table) -> str | None:
    texts = [name for name in table.columns if table.columns[name].dtype.kind not in "fiu"]
    return next(iter(table.named_like("id") + texts), None)


def _first_x(table: Table, names: list[str]) -> str:
    if "x" in table.roles:
        return table.roles["x"]
    named = (name for name in names if means("x", name))
    ordered = (n for n in names if is_ordered(table, n) and not _is_counter(table, n))
    counters = (n for n in names if _is_counter(table, n))
    if (name := next(named, None) or next(ordered, None) or next(counters, None)) is None:
        raise undecided(names, table, "x")
    return name


def _is_counter(table: Table, name: str) -> bool:
    """Whether a column numbers the rows, as the one that pandas writes first."""
    values = _readable(table, name)
    return (
        values.size > 0
        and (values[0] in (0, 1) or means("index", name))
        and all(np.diff(values) == 1)
    )


def _is_another_x(table: Table, name: str, first: str) -> bool:
    """Whether a column is in strict order, and either named as an x or on the same range."""
    values = _readable(table, name)
    if values.size < MIN_POINTS or abs(np.sign(np.diff(values)).sum()) < values.size - 1:
        return False
    ends = np.sort(_readable(table, first))[[0, -1]]
    is_alike = bool(np.abs(np.sort(values[[0, -1]]) - ends).max() < np.ptp(ends) / 2)
    return is_alike or any(means("x", word) for word in (name, *words_of(name)))


def _readable(table: Table, name: str) -> Floats:
    """Nothing for a column that cannot be read, which is reported when its turn comes."""
    with suppress(InputError):
        return finite_values(table, name)
    return np.empty(0)


def _error_owners(names: list[str]) -> dict[str, tuple[str, str | None]]:
    """The kind of each column of errors, and its y; None if it serves them all."""

    def stem(words: list[str]) -> tuple[str, ...]:
        return tuple(word for word in words if not means("y", word))

    by_words = {tuple(words_of(name)): name for name in names}
    by_stem = {stem(words_of(name)): name for name in names}
    plain = {name: kind for name in names for kind in ERROR_KINDS if means(kind, name)}
    owners: dict[str, tuple[str, str | None]] = {}
    for before, name in zip([None, *names], names, strict=False):
        words = words_of(name)
        for k, word in enumerate(words):
            rest = words[:k] + words[k + 1 :]
            owner = by_words.get(tuple(rest)) or (stem(rest) and by_stem.get(stem(rest)))
            kinds = [kind for kind in ERROR_KINDS if means(kind, word)]
            if kinds and owner and name not in plain:
                owners[name] = kinds[0], owner
        if name in plain:
            is_shared = len(plain) == 1 and not any(means("y", word) for word in words)
            owners[name] = plain[name], None if is_shared else before or ""
    return owners
