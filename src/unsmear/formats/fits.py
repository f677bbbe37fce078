"""Tables from FITS files: one for each HDU that holds data. An image is a table of one column."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from gzip import GzipFile
from io import SEEK_END, BufferedIOBase, BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.columns import Table, padded
from unsmear.formats.files import open_bytes, optional_library


class Image(Table):
    """An image HDU. Its column has the HDU's name, or is "data" in an unnamed primary HDU."""


@dataclass(frozen=True)
class Scaled:
    """An image that is stored as integers. astropy would load all of it to scale any part."""

    stored: NDArray[Any]
    scale: float
    zero: float
    blank: int | None
    dtype = np.dtype(np.float64)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    def __getitem__(self, part: Any) -> Floats:
        stored = self.stored[part]
        values = stored.astype(np.float64) * self.scale + self.zero
        return np.where((stored == self.blank) & (stored.dtype.kind != "f"), np.nan, values)


def fits_tables(path: Path) -> list[Table]:
    fits = optional_library("astropy.io.fits", "FITS files")
    # Observatories bend the standard in harmless ways, and astropy remarks on each.
    with warnings.catch_warnings(action="ignore"), open_bytes(path) as opened:
        # astropy would take a truncated archive for a shorter file.
        file = BytesIO(opened.read()) if isinstance(opened, GzipFile) else opened
        hdus = fits.open(file, lazy_load_hdus=False, do_not_scale_image_data=True)
        if _is_cut_short(file, hdus[-1]):
            raise InputError(f"{path} is cut short: its headers promise more than it holds.")
        primary = _keywords(hdus[0], fits)
        return [
            _table(str(path), hdu, number, primary, _keywords(hdu, fits))
            for number, hdu in enumerate(hdus)
            if hdu.data is not None and hdu.data.size
        ]


def _is_cut_short(file: BufferedIOBase, last: Any) -> bool:
    """Whether the last HDU lacks more than its padding, or part of a header follows it."""
    place = last.fileinfo()
    # A tile-compressed image takes less room than its size.
    size = min(last.size, place["datSpan"])
    file.seek(place["datLoc"] + place["datSpan"])
    return file.read(8) == b"XTENSION" or file.seek(0, SEEK_END) < place["datLoc"] + size


def _table(
    source: str, hdu: Any, number: int, primary: dict[str, Any], own: dict[str, Any]
) -> Table:
    header = primary | own
    if hdu.is_image:
        name = "data" if hdu.name == "PRIMARY" else hdu.name or f"HDU{number}"
        units = {name: str(header.get("BUNIT", ""))}
        scaling = own.get("BSCALE", 1), own.get("BZERO", 0), own.get("BLANK")
        data = hdu.data if scaling == (1, 0, None) else Scaled(hdu.data, *scaling)
        return Image(source, {name: data}, hdu.name, units, header, number=number)
    return Table(
        source,
        {column.name: _TableColumn(hdu.data, column) for column in hdu.columns},
        hdu.name,
        {column.name: column.unit or "" for column in hdu.columns},
        header,
        number=number,
    )


def _keywords(hdu: Any, fits: Any) -> dict[str, Any]:
    keywords = {}
    for card in hdu.header.cards:
        with suppress(fits.VerifyError):
            if card.keyword not in ("", "COMMENT", "HISTORY") and isinstance(
                card.value, str | int | float
            ):
                keywords[card.keyword] = card.value
    return keywords


class _TableColumn:
    """It keeps none of astropy's columns: one that outlives its table makes a copy of its data."""

    def __init__(self, records: Any, column: Any) -> None:
        self.records, self.name, self.null = records, column.name, column.null
        is_scaled = (column.bscale, column.bzero) != (None, None)
        self.is_plain = not is_scaled and bool(re.fullmatch(r"\d*[BIJKED]", column.format))
        self.is_plain &= records.dtype[self.name].base.kind in "fiu"

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.records), *self._first.shape[1:])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._first.dtype

    @cached_property
    def _first(self) -> NDArray[Any]:
        return self[:1]

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        values: NDArray[Any]
        if self.is_plain:
            values = np.asarray(self.records)[self.name][rows]
        else:  # Sliced first, so that astropy scales and decodes only these rows.
            values = np.asarray(self.records[rows][self.name])
        if values.dtype == object:  # Arrays of variable length.
            return padded(np.concatenate(values), np.array([len(row) for row in values]))
        if values.dtype.kind in "iu" and (nulls := values == self.null).any():
            return np.where(nulls, np.nan, values)
        return values
