"""Which columns of a table are x, y and the errors."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.columns import ColumnName, Table, is_column_name, listing, only
from unsmear.formats.names import means, simplify, split_unit
from unsmear.lines.spectrum import MIN_POINTS, check_point_count

_ERROR_KINDS = ("sigma", "ivar", "variance")


def is_long_enough(table: Table) -> bool:
    return any(max(table.shape(name)) >= MIN_POINTS for name in table.numeric())


def is_named_spectrum(table: Table) -> bool:
    """Whether the format or the column names mark both an x and a y."""
    return all(role in table.roles or table.named_like(role) for role in "xy") and is_long_enough(
        table
    )


def choose_xy(
    table: Table, x: ColumnName | None, y: ColumnName | None, errors: Iterable[str | float]
) -> tuple[str | None, str]:
    """The names of x and y. A lone column is y, against its position."""
    x_name = table.roles.get("x") if x is None else table.require(x)
    y_name = table.roles.get("y") if y is None else table.require(y)
    taken = {
        x_name,
        y_name,
        *(table.require(e) for e in errors if is_column_name(e) and e != "none"),
    }
    free = [name for name in table.numeric() if name not in taken and _has_values(table, name)]
    free = [name for name in free if not any(means(role, name) for role in (*_ERROR_KINDS, "flag"))]
    if y_name is None and (named := [name for name in free if means("y", name)]):
        y_name = only(named if len(named) == 1 else free, table, "y")
        free.remove(y_name)
    if x_name is None and (free := [*free]) and (y_name or len(free) > 1):
        x_name = _choose_x(table, free, y_name)
        free.remove(x_name)
    if y_name is None:
        rest = [name for name in free if not means("index", name)] or free
        is_xye = len(rest) == 2 and rest == ["col1", "col2"] and _could_be_errors(table, *rest)
        if is_xye and not errors:
            table.roles["sigma"] = rest[1]
        y_name = only(rest[:1] if is_xye else rest, table, "y")
    if x_name == y_name:
        raise InputError(f"x and y are both the column {x_name!r} of {table.source}.")
    if x_name is None and means("x", y_name) and y is None:
        raise InputError(f"{table.source} has no column of y values beside {y_name!r}.")
    return x_name, y_name


def choose_errors(
    table: Table,
    given: Mapping[str, str | float],
    xy: tuple[str | None, str],
    read: Callable[[str], Floats],
) -> dict[str, str | float]:
    """The errors that were `given` or that the table names: a column or a number, by kind."""
    if given:
        return {
            kind: table.require(value) if is_column_name(value) else float(value)
            for kind, value in given.items()
            if value != "none"
        }
    y_name = xy[1]
    signals = {simplify(split_unit(name)[0]) for name in table.numeric() if name not in xy}
    for kind in _ERROR_KINDS:
        if kind in table.roles and table.roles.get("y", y_name) == y_name:
            names = [table.roles[kind]]
        else:
            names = [
                name
                for name in table.numeric()
                if name not in xy and table.shape(name) == table.shape(y_name)
            ]
            names = [name for name in names if _is_error_of(kind, name, y_name)] or [
                name
                for name in names
                if means(kind, name)
                and not any(_is_error_of(kind, name, other) for other in signals)
            ]
        if empty := [name for name in names if not np.nan_to_num(read(name)).any()]:
            table.notes.append(f"Did not use {listing(empty)} as errors: it is all blank or zero.")
        if names := [name for name in names if name not in empty]:
            return {kind: only(names, table, kind)}
    return {}


def _is_error_of(kind: str, name: str, signal: str) -> bool:
    """Whether `name` is such as `signal_err` or `d_signal`."""
    name, signal = (simplify(split_unit(label)[0]) for label in (name, signal))
    if signal.endswith("flux") and name.startswith(signal[:-4]) and signal != "flux":
        return means(kind, name.removeprefix(signal[:-4]))  # One arm of a spectrograph: B_IVAR.
    return name != signal and signal in name and means(kind, name.replace(signal, "y", 1))


def _choose_x(table: Table, free: list[str], y_name: str | None) -> str:
    if y_name and (arm := simplify(y_name).removesuffix("flux")) != simplify(y_name):
        free = [n for n in free if means("x", simplify(n).removeprefix(arm))] or free
    if named := [name for name in free if means("x", name)]:
        return only(named, table, "x")
    ordered = [name for name in free if _is_ordered(table, name)]
    if unnumbered := [name for name in ordered if not means("index", name)]:
        # A smooth y may rise steadily too; x then comes first.
        return (
            unnumbered[0]
            if len(free) == 2 or unnumbered[0] == "col0"
            else only(unnumbered, table, "x")
        )
    if ordered:
        return only(ordered, table, "x")
    if y_name is None and (len(free) == 2 or free == ["col0", "col1", "col2"]):
        return free[0]
    return only(free if y_name is None or not _is_ordered(table, y_name) else [], table, "x")


def _flat(table: Table, name: str) -> Floats:
    """The finite values of a column that holds one spectrum's worth; none for any other."""
    shape = table.shape(name)
    if np.prod(shape) != max(shape):
        return np.empty(0)
    check_point_count(max(shape))
    values = table.numbers(name)
    return values[np.isfinite(values)]


def _has_values(table: Table, name: str) -> bool:
    return max(table.shape(name)) > 1 or table.shape(name) == table.shape(table.numeric()[0])


def _is_ordered(table: Table, name: str) -> bool:
    steps = np.diff(_flat(table, name))
    return bool(steps.any() and max(np.mean(steps > 0), np.mean(steps < 0)) > 0.95)


def _could_be_errors(table: Table, y_name: str, name: str) -> bool:
    """Whether a column is never negative and about as large as the scatter of y."""
    errors, y = _flat(table, name), _flat(table, y_name)
    if min(errors.size, y.size) < MIN_POINTS or errors.min() < 0:
        return False
    scatter = 0.605 * np.median(np.abs(np.diff(y, 2)))  # For white noise, its sigma.
    return bool(scatter / 5 < np.median(errors) < 5 * scatter)
