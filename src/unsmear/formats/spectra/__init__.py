"""Spectra from files."""

from pathlib import Path

from unsmear.base.errors import InputError
from unsmear.formats.choosing import choose_block
from unsmear.formats.columns import ColumnName, Table
from unsmear.formats.files import FileName, file_kind, line_count, read_text, reading
from unsmear.formats.spectra.choice import Errors, is_long_enough, is_named_spectrum
from unsmear.formats.spectra.extract import Index, extract_spectrum
from unsmear.formats.spectra.images import gather_images
from unsmear.formats.spectra.jcamp import is_jcamp, jcamp_tables
from unsmear.formats.spectra.ortec import is_spe, spe_tables
from unsmear.formats.spectra.vamas import is_vamas, vamas_tables
from unsmear.formats.table import read_tables
from unsmear.lines.spectrum import Spectrum, check_point_count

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
    pool: bool = False,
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
    pool
        Take all rows as scans of one spectrum, though a column tells several apart.
    decimal
        "." or ",", for text in which a number such as 1,234 could be read either way.
    """
    errors, index = stated_errors(sigma, ivar, variance), stated_index(row, pixel)
    table = spectrum_block(spectrum_tables(Path(path).expanduser(), decimal), block, y)
    return extract_spectrum(table, x, y, errors, index, pool)


def stated_errors(
    sigma: str | float | None, ivar: str | float | None, variance: str | float | None
) -> Errors:
    stated = {"sigma": sigma, "ivar": ivar, "variance": variance}
    return {kind: value for kind, value in stated.items() if value is not None}


def stated_index(row: int | None, pixel: tuple[int, int] | None) -> Index:
    if row is not None and pixel is not None:
        raise InputError("Give row or pixel, not both.")
    return tuple(pixel[::-1]) if pixel is not None else () if row is None else (row,)


def spectrum_block(tables: list[Table], block: ColumnName | None, y: ColumnName | None) -> Table:
    return choose_block(
        tables,
        block,
        lambda table: table.name == "COADD",  # SDSS and LAMOST follow it with single exposures.
        lambda table: isinstance(y, str) and table.roles.get("y", "") == table.find(y),
        lambda table: isinstance(y, str) and table.find(y) and is_long_enough(table),
        is_named_spectrum,
        is_long_enough,
        otherwise=" To fit them all, give --each block.",
    )


def spectrum_tables(path: Path, decimal: str | None = None) -> list[Table]:
    """Every block of a file. A column of several spectra has its points along the last axis."""
    if file_kind(path) == "text":
        check_point_count(line_count(path) - _MOST_TITLE_LINES)
        start = read_text(path, most_bytes=4096)
        for recognises, parse in _INSTRUMENTS:
            if recognises(start):
                with reading(path):
                    return parse(read_text(path), str(path))
    with reading(path):
        return gather_images(read_tables(path, decimal))
