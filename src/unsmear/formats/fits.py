"""Tables from FITS files: one for each table HDU, and one that gathers the images."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.errors import InputError
from unsmear.formats.columns import Table, distinct
from unsmear.formats.containers import padded
from unsmear.formats.files import optional_library

IMAGES = "images"


def fits_tables(path: Path) -> list[Table]:
    fits = optional_library("astropy.io.fits", "FITS files")
    with warnings.catch_warnings(record=True) as complaints, path.open("rb") as file:
        # Observatories bend the standard in harmless ways, and astropy remarks on each.
        warnings.simplefilter("always")
        hdus = fits.open(file, lazy_load_hdus=False)
        hdus.verify("silentfix+ignore")
        if any("truncated" in str(c.message) for c in complaints) and _lacks_data(hdus[-1], path):
            raise InputError(f"{path} is cut short: its header promises more data than it holds.")
        filled = [hdu for hdu in hdus if hdu.data is not None and hdu.data.size]
        primary = _keywords(hdus[0])

    images = [hdu for hdu in filled if hdu.is_image]
    names = distinct(hdu.name for hdu in images)
    tables = []
    if images:
        columns = {name: hdu.data for name, hdu in zip(names, images, strict=True)}
        units = {
            name: str(hdu.header.get("BUNIT", "")) for name, hdu in zip(names, images, strict=True)
        }
        own = {name: _keywords(hdu) for name, hdu in zip(names, images, strict=True)}
        tables.append(Table(str(path), columns, IMAGES, units, primary | {IMAGES: own}))
    for hdu in filled:
        if not hdu.is_image:
            tables.append(
                Table(
                    str(path),
                    {column.name: _TableColumn(hdu.data, column) for column in hdu.columns},
                    hdu.name,
                    {column.name: column.unit or "" for column in hdu.columns},
                    primary | _keywords(hdu),
                )
            )
    return tables


def _lacks_data(hdu: Any, path: Path) -> bool:
    """Whether more is missing than the padding that some programs leave off."""
    return bool(hdu.fileinfo()["datLoc"] + hdu.size > path.stat().st_size)


def _keywords(hdu: Any) -> dict[str, Any]:
    from astropy.io.fits import VerifyError

    keywords = {}
    for card in hdu.header.cards:
        try:
            if isinstance(card.value, str | int | float) and card.keyword not in (
                "",
                "COMMENT",
                "HISTORY",
            ):
                keywords[card.keyword] = card.value
        except VerifyError:
            continue
    return keywords


@dataclass
class _TableColumn:
    records: Any
    column: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.records), *self[:1].shape[1:])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self[:1].dtype

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        values = np.asarray(self.records[self.column.name][rows])
        if values.dtype == object:  # Arrays of variable length.
            return padded(np.concatenate(values), np.array([len(row) for row in values]))
        if values.dtype.kind in "iu" and (nulls := values == self.column.null).any():
            return np.where(nulls, np.nan, values)
        return values
