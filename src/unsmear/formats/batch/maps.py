"""The maps of a cube as FITS images, on the cube's own sky coordinates."""

import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from unsmear.batch.tables import Columns
from unsmear.formats.files import optional_library
from unsmear.formats.spectra.grid import Grid


def write_maps(maps: Columns, grid: Grid, x_unit: str, y_unit: str, path: Path) -> None:
    """An HDU for each map. Those of lines have one more axis, which counts them from 1."""
    fits = optional_library("astropy.io.fits", "or writing FITS maps")
    shared = fits.Header() if grid.wcs is None else grid.wcs.to_header(relax=True)
    shared.update(grid.cards)
    units = {"position": x_unit, "fwhm": x_unit, "height": y_unit, "area": _product(y_unit, x_unit)}
    hdus = [fits.PrimaryHDU(header=fits.Header({"CREATOR": f"unsmear {version('unsmear')}"}))]
    for name, values in maps.items():
        header = shared.copy()
        if (axis := values.ndim) > len(grid.shape):
            header.update({f"CTYPE{axis}": "LINE", f"CRPIX{axis}": 1.0, f"CRVAL{axis}": 1.0})
            header[f"CDELT{axis}"] = 1.0
            if "WCSAXES" in header:
                header["WCSAXES"] = axis
        if unit := units.get(name.removesuffix("_sd")):
            header["BUNIT"] = json.dumps(unit)[1:-1]  # FITS holds only printable ASCII.
        hdus.append(fits.ImageHDU(values, header, name.upper()))
    fits.HDUList(hdus).writeto(path)


def _product(first: str, second: str) -> str:
    """As the FITS standard spells it, where astropy knows both units."""
    from astropy.units import Unit

    if not (first and second):
        return ""
    with suppress(ValueError):
        return str((Unit(first) * Unit(second)).to_string("fits"))
    return f"{first} {second}"
