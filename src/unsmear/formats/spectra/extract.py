"""One spectrum out of a table, which may hold many."""

import shlex
from functools import partial

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import BlankSpectrum, InputError, SeveralSpectra
from unsmear.formats.columns import ColumnName, Table, listing
from unsmear.formats.fits import Scaled
from unsmear.formats.names import bare, means
from unsmear.formats.spectra.choice import Errors, choose_errors, choose_xy, is_long_enough
from unsmear.formats.spectra.long import id_columns
from unsmear.lines.spectrum import MIN_POINTS, Spectrum, check_point_count

# Into the leading axes of an array of spectra, or into them all as one.
type Index = tuple[int, ...]


def extract_spectrum(
    table: Table,
    x: ColumnName | None,
    y: ColumnName | None,
    errors: Errors,
    index: Index,
    pool: bool = False,
) -> Spectrum:
    if not index:
        table = _upright(table.unstacked())
    read = partial(_points, table, index)
    x_name, y_name = choose_xy(table, x, y, errors)
    ys, y_unit = read(y_name), table.unit(y_name)
    if index and table.shape(y_name) == ys.shape:
        raise InputError(f"{table.source} holds one spectrum, so row and pixel do not apply.")
    xs = np.arange(ys.size, dtype=np.float64) if x_name is None else read(x_name)
    x_unit = table.unit(x_name or "")
    if bare(x_name or "") == "loglam":
        xs, x_unit, y_unit = 10**xs, "Angstrom", y_unit or table.header.get("BUNIT", "")
    # Integer masks are left alone: each survey gives their bits its own meaning.
    if (mask := table.find("mask")) and table.columns[mask].dtype == bool:
        ys = np.where(read(mask) > 0, np.nan, ys)

    used = [f"x = {'position from 0' if x_name is None else repr(x_name)}", f"y = {y_name!r}"]
    amounts: dict[str, Floats | float] = {}
    chosen = choose_errors(table, errors, x_name, y_name, read)
    for kind, given in chosen.items():
        amounts[kind] = read(given) if isinstance(given, str) else given
        used.append(f"{kind} = {given!r}")
        if kind == "sigma" and table.unit(str(given)) == "%" and "%" not in y_name + y_unit:
            amounts[kind], used[-1] = amounts[kind] * np.abs(ys) / 100, f"{used[-1]} of y"
    is_long = table.shape(y_name) == xs.shape
    ids = id_columns(table, xs, (x_name, y_name, *chosen.values())) if is_long else []
    notes = [*table.notes, *_pooled(table, ids, pool), f"Columns: {', '.join(used)}."]
    try:
        return Spectrum(
            xs,
            ys,
            amounts.get("sigma"),
            ivar=amounts.get("ivar"),
            variance=amounts.get("variance"),
            x_unit=x_unit,
            y_unit=y_unit,
            transmittance=any(
                means("transmittance", n) for n in (y_name, y_unit, bare(y_name) + y_unit)
            ),
            notes=notes,
        )
    except InputError as error:
        if not np.nan_to_num(ys).any() or not all(map(_holds_any, amounts.values())):
            raise BlankSpectrum(f"{table.source}: {error}") from None
        raise InputError(f"{table.source}: {error}") from None


def _pooled(table: Table, ids: list[str], pool: bool) -> list[str]:
    """A note for each column that parts the rows, which only the user may overrule."""
    if ids and not pool:
        raise InputError(
            f"{table.source} holds several spectra, told apart by {listing(ids)}. Give --ids "
            f"{shlex.quote(ids[0])} to fit each, or --pool if they are scans of one spectrum."
        )
    return [f"Rows that differ in {name!r} were pooled into one spectrum." for name in ids]


def _holds_any(errors: Floats | float) -> bool:
    return np.ndim(errors) == 0 or bool(np.nan_to_num(errors, posinf=0).any())


def _upright(table: Table) -> Table:
    """A table that has x and y along its rows, turned so that they are columns."""
    names = table.numeric()
    is_wide = len(names) >= 2 * MIN_POINTS and all(name.startswith("col") for name in names)
    if is_long_enough(table) or not is_wide:
        return table
    labels = [table.values(name).tolist() for name in table.columns if name not in names]
    return table.with_columns(table.matrix(names), labels[0] if labels else ())


def _points(table: Table, index: Index, name: str) -> Floats:
    """A column, or the chosen spectrum of a column that holds several."""
    *outer, size = shape = table.shape(name)
    if np.prod(shape) == max(shape):
        check_point_count(max(shape))
        return table.numbers(name).ravel().astype(np.float64)
    check_point_count(size)
    axes = [int(np.prod(outer))] if len(index) == 1 else [n for n in outer if n > 1]
    if len(index) != len(axes) or not all(0 <= i < n for i, n in zip(index, axes, strict=True)):
        raise (InputError if index else SeveralSpectra)(
            f"{table.source} holds {' x '.join(map(str, axes[::-1]))} spectra in {name!r}. "
            f"Choose one with {'--pixel X Y' if len(axes) == 2 else '--row'}, counting from 0."
        )
    first, *rest = np.unravel_index(np.ravel_multi_index(index, axes), outer)
    if isinstance(column := table.columns[name], np.ndarray | Scaled) and name in table.numeric():
        return np.array(column[first, *rest], dtype=np.float64)  # It touches no other spectrum.
    return np.asarray(table.numbers(name, slice(first, first + 1))[0, *rest], dtype=np.float64)
