"""Which columns of a table are x, y and the errors."""

import re
from collections.abc import Callable, Mapping
from typing import TypeGuard

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.choosing import is_column_name, only, undecided
from unsmear.formats.columns import ColumnName, Table, listing
from unsmear.formats.names import ERROR, bare, means, words_of
from unsmear.lines.spectrum import MIN_POINTS, check_point_count

type Errors = Mapping[str, str | float]  # A column or a number, under its kind.

ERROR_KINDS = ("sigma", "ivar", "variance")


def is_long_enough(table: Table) -> bool:
    return any(max(table.shape(name)) >= MIN_POINTS for name in table.numeric())


def is_named_spectrum(table: Table) -> bool:
    """Whether there are both an x and a y by their names."""
    has_y = means("y", table.roles["y"]) if "y" in table.roles else table.named_like("y")
    return bool(has_y and ("x" in table.roles or table.named_like("x")) and is_long_enough(table))


def choose_xy(
    table: Table, x: ColumnName | None, y: ColumnName | None, errors: Errors
) -> tuple[str | None, str]:
    """The names of x and y. A lone column is y, against its position."""
    x_name = table.roles.get("x") if x is None else table.require(x)
    y_name = table.roles.get("y") if y is None else table.require(y)
    taken = {x_name, y_name, *(table.require(e) for e in errors.values() if is_column(e))}
    free = [
        name
        for name in table.numeric()
        if name not in taken
        and not any(means(role, name) for role in (*ERROR_KINDS, "flag"))
        and (max(table.shape(name)) > 1 or not is_long_enough(table))
    ]
    named = [name for name in free if means("y", name)]
    # Two words such as "Intensity data" are a title, unless some other column is x.
    if y_name is None and named and not (x_name is None and len(named) == len(free) == 2):
        rivals = [name for name in free if not means("x", name) and not means("index", name)]
        y_name = only(named if len(named) == 1 else _varying(table, rivals), table, "y")
        free.remove(y_name)
    if x_name is None and len(free) > (y_name is None):
        x_name = _choose_x(table, free, y_name)
        free.remove(x_name)
    if y_name is None:
        y_name = _choose_y(table, free, x_name)

    if x_name == y_name:
        raise InputError(f"x and y are both the column {x_name!r} of {table.source}.")
    if x_name is None and y is None and means("x", y_name):
        raise InputError(f"{table.source} has no column of y values beside {y_name!r}.")
    # One familiar word may come from a title. It is not believed against the numbers.
    is_sure = x is not None or y is not None or (means("x", x_name or "") and means("y", y_name))
    if x_name and not is_sure and is_ordered(table, y_name) and not is_ordered(table, x_name):
        raise undecided([x_name, y_name], table, "x")
    return x_name, y_name


def choose_errors(
    table: Table, given: Errors, x_name: str | None, y_name: str, read: Callable[[str], Floats]
) -> dict[str, str | float]:
    """The errors that were `given`, or else those that the table names."""
    if any(np.ndim(value) for value in given.values()):
        raise InputError("Give the errors as a column or one number. Spectrum takes an array.")
    if given:
        used = {kind: value for kind, value in given.items() if value != "none"}
        return {kind: table.require(e) if is_column(e) else float(e) for kind, e in used.items()}
    others = [name for name in table.numeric() if name not in (x_name, y_name)]
    others = [name for name in others if table.shape(name) == table.shape(y_name)]
    if "sigma" in table.roles:
        return {"sigma": table.roles["sigma"]}
    own = {k: [n for n in others if is_error_of(k, n, y_name)] for k in ERROR_KINDS}
    unclaimed = {
        kind: [
            n for n in others if means(kind, n) and not any(is_error_of(kind, n, o) for o in others)
        ]
        for kind in ERROR_KINDS
    }
    for kind, names in [*own.items(), *unclaimed.items()]:
        if empty := [name for name in names if not np.nan_to_num(read(name)).any()]:
            note = f"Did not use {listing(empty)} as errors: it is all blank or zero."
            table.notes += [note] * (note not in table.notes)
        if names := [name for name in names if name not in empty]:
            return {kind: only(names, table, kind)}
    return {}


def is_column(errors: str | float) -> TypeGuard[str]:
    return is_column_name(errors) and errors != "none"


def is_error_of(kind: str, name: str, signal: str) -> bool:
    """Whether `name` is such as `signal_err` or `d_signal`, or is the E of X, Y, E."""
    if (bare(name), bare(signal), kind) == ("e", "y", "sigma") or _is_sibling(kind, name, signal):
        return True
    rest = re.sub(f"^{bare(signal)}|{bare(signal)}$", "y", bare(name), count=1)
    return bare(signal) not in ("", bare(name)) and rest != bare(name) and means(kind, rest)


def _is_sibling(role: str, name: str, signal: str) -> bool:
    """Whether `name` has `role` for one signal of several, as B_IVAR for B_FLUX or x2 for y2."""
    own, its = words_of(name), words_of(signal)
    marks = [word for word in its if not means("y", word)]
    rest = "".join(word for word in own if word not in marks)
    return 0 < len(marks) < len(its) and set(marks) <= set(own) and means(role, rest)


def _choose_x(table: Table, free: list[str], y_name: str | None) -> str:
    siblings = [name for name in free if y_name and _is_sibling("x", name, y_name)]
    if named := siblings or [name for name in free if means("x", name)]:
        return only(named if len(named) == 1 else _varying(table, named), table, "x")
    ordered = [name for name in free if is_ordered(table, name)]
    ordered = [name for name in ordered if not means("index", name)] or ordered
    # With no more to go by, x comes first: it may be unsorted, and a smooth y may be in order.
    is_bare = len(free) == 1 + (y_name is None) or (free[0] == "col0" and len(free) == 3)
    if is_bare and (not ordered or free[0] in ordered):
        return free[0]
    return only(ordered, table, "x")


def _choose_y(table: Table, free: list[str], x_name: str | None) -> str:
    if [x_name, *free] == ["col0", "col1", "col2"] and _could_be_errors(table, "col2", "col1"):
        table.roles["sigma"] = "col2"  # The usual meaning of three bare columns.
        return "col1"
    rest = [name for name in free if not means("index", name)] or free
    errors = [name for name in rest if re.search(ERROR.removeprefix("e|"), bare(name))]
    rest = [n for n in rest if n not in errors or not any(is_error_of("sigma", n, o) for o in free)]
    return only(rest if len(rest) == 1 else _varying(table, rest), table, "y")


def finite_values(table: Table, name: str) -> Floats:
    """The finite values of a column that holds one spectrum's worth; none for any other."""
    shape = table.shape(name)
    if np.prod(shape) != max(shape):
        return np.empty(0)
    check_point_count(max(shape))
    values = table.numbers(name)
    return values[np.isfinite(values)]


def _varying(table: Table, names: list[str]) -> list[str]:
    """Without the columns that are constant, such as an exposure time, or all but blank."""

    def varies(values: Floats) -> bool:
        return values.size >= MIN_POINTS and bool(np.diff(values).any())

    return [n for n in names if len(table.shape(n)) > 1 or varies(finite_values(table, n))]


def is_ordered(table: Table, name: str) -> bool:
    steps = np.diff(finite_values(table, name))
    return bool(steps.any() and max(np.mean(steps > 0), np.mean(steps < 0)) > 0.95)


def _could_be_errors(table: Table, name: str, y_name: str) -> bool:
    """Whether a column is never negative and about as large as the scatter of y."""
    errors, y = finite_values(table, name), finite_values(table, y_name)
    if min(errors.size, y.size) < MIN_POINTS or errors.min() < 0:
        return False
    scatter = 0.605 * np.median(np.abs(np.diff(y, 2)))  # For white noise, its sigma.
    return bool(scatter / 5 < np.median(errors) < 5 * scatter)
