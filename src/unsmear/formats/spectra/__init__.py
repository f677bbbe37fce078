"""Spectra from files."""

from pathlib import Path

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.columns import ColumnName, Table, choose_block
from unsmear.formats.files import FileName, count_lines, file_kind, read_text, reading
from unsmear.formats.names import means, simplify
from unsmear.formats.spectra.choice import (
    choose_errors,
    choose_xy,
    is_long_enough,
    is_named_spectrum,
)
from unsmear.formats.spectra.images import gather_images
from unsmear.formats.spectra.jcamp import is_jcamp, jcamp_tables
from unsmear.formats.spectra.ortec import is_spe, spe_tables
from unsmear.formats.spectra.vamas import is_vamas, vamas_tables
from unsmear.formats.table import read_tables
from unsmear.lines.spectrum import MIN_POINTS, Spectrum, check_point_count

_MOST_TITLE_LINES = 1000
_INSTRUMENTS = ((is_jcamp, jcamp_tables), (is_vamas, vamas_tables), (is_spe, spe_tables))


def read_spectrum(
    path: FileName,
    *,
    x: ColumnName | None = None,
    y: ColumnName | None = None,
    sigma: str | float | None = None,
    ivar: str | float | None = None,
    variance: str | float | None = None,
    block: ColumnName | None = None,
    row: int | None = None,
    pixel: tuple[int, int] | None = None,
    decimal: str | None = None,
) -> Spectrum:
    """Read text, a spreadsheet, FITS, JCAMP-DX, VAMAS, ORTEC Spe, HDF5, Parquet or NumPy.

    Options are needed only where the file leaves a real choice, and the error then lists the
    candidates. The result's `notes` say what was used. Unusable input raises `InputError`.

    Parameters
    ----------
    x, y
        Columns, by name or by position from 0.
    sigma, ivar, variance
        The errors, as a column or as one number for all points. Unnamed columns are col0, col1
        and so on. `sigma="none"` ignores the file's errors.
    block
        The sheet, HDU, group, scan or region, by name or by position from 0.
    row, pixel
        One spectrum of several: its row in a table or image, or its (x, y) in a cube, from 0.
    decimal
        "." or ",", for text in which a number such as 1,234 could be read either way.
    """
    table = choose_block(
        spectrum_tables(Path(path), decimal),
        block,
        lambda table: table.name == "COADD",  # SDSS and LAMOST follow it with single exposures.
        lambda table: isinstance(y, str) and table.roles.get("y", "") == table.find(y),
        lambda table: isinstance(y, str) and table.find(y) and is_long_enough(table),
        is_named_spectrum,
        is_long_enough,
    )
    if row is not None and pixel is not None:
        raise InputError("Give row or pixel, not both.")
    which = pixel[::-1] if pixel is not None else None if row is None else (row,)
    if which is None:
        table = _upright(table.unstacked())

    def read(name: str) -> Floats:
        return _one_spectrum(table, name, which)

    stated = {"sigma": sigma, "ivar": ivar, "variance": variance}
    given = {kind: value for kind, value in stated.items() if value is not None}
    x_name, y_name = choose_xy(table, x, y, given)
    ys = read(y_name)
    if which is not None and table.shape(y_name) == ys.shape:
        raise InputError(f"{table.source} holds one spectrum, so row and pixel do not apply.")
    xs = np.arange(ys.size, dtype=np.float64) if x_name is None else read(x_name)
    x_unit, y_unit = table.unit(x_name or ""), table.unit(y_name)
    if simplify(x_name or "") == "loglam":
        xs, x_unit, y_unit = 10**xs, "Angstrom", y_unit or table.header.get("BUNIT", "")
    if (mask := table.find("mask")) and table.columns[mask].dtype == bool:
        ys = np.where(read(mask) > 0, np.nan, ys)

    errors = choose_errors(table, given, x_name, y_name, read)
    used = {"x": x_name, "y": y_name} | {k: v for k, v in errors.items() if isinstance(v, str)}
    roles = (f"{role} = {'position from 0' if n is None else repr(n)}" for role, n in used.items())
    amounts = {kind: read(v) if isinstance(v, str) else v for kind, v in errors.items()}
    try:
        return Spectrum(
            xs,
            ys,
            amounts.get("sigma"),
            ivar=amounts.get("ivar"),
            variance=amounts.get("variance"),
            x_unit=x_unit,
            y_unit=y_unit,
            transmittance=means("transmittance", y_name) or means("transmittance", y_unit),
            notes=[*table.notes, f"Columns: {', '.join(roles)}."],
        )
    except InputError as error:
        raise InputError(f"{table.source}: {error}") from None


def spectrum_tables(path: Path, decimal: str | None = None) -> list[Table]:
    """Every block of a file. A column of several spectra has its points along the last axis."""
    if file_kind(path) == "text":
        check_point_count(count_lines(path) - _MOST_TITLE_LINES)
        start = read_text(path, most_bytes=4096)
        for recognises, parse in _INSTRUMENTS:
            if recognises(start):
                with reading(path):
                    return parse(read_text(path), str(path))
    with reading(path):
        return gather_images(read_tables(path, decimal))


def _upright(table: Table) -> Table:
    """A table that has x and y along its rows, turned so that they are columns."""
    names = table.numeric()
    if (
        is_long_enough(table)
        or len(names) < 2 * MIN_POINTS
        or not all(n.startswith("col") for n in names)
    ):
        return table
    labels = [table.values(name).tolist() for name in table.columns if name not in names]
    return table.with_columns(table.matrix(names), labels[0] if labels else ())


def _one_spectrum(table: Table, name: str, which: tuple[int, ...] | None) -> Floats:
    """A column, or the chosen spectrum of a column that holds several."""
    *outer, points = shape = table.shape(name)
    if np.prod(shape) == max(shape):
        check_point_count(max(shape))
        return table.numbers(name).ravel().astype(np.float64)
    check_point_count(points)
    sizes = [size for size in outer if size > 1]
    if which is not None and len(which) == 1:
        sizes = [int(np.prod(outer))]
    if (
        which is None
        or len(which) != len(sizes)
        or not all(0 <= i < n for i, n in zip(which, sizes, strict=True))
    ):
        option = "--pixel X Y" if len(sizes) == 2 else "--row"
        raise InputError(
            f"{table.source} holds {' x '.join(map(str, sizes[::-1]))} spectra in {name!r}. "
            f"Choose one with {option}, counting from 0."
        )
    first, *rest = np.unravel_index(np.ravel_multi_index(which, sizes), outer)
    return np.asarray(table.numbers(name, slice(first, first + 1))[0, *rest], dtype=np.float64)
