"""Spectra stored as FITS images: the axis that the header describes, and what each row holds."""

import re
import warnings
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, legendre

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.columns import Table
from unsmear.formats.fits import IMAGES
from unsmear.formats.names import means
from unsmear.lines.spectrum import check_point_count

Header = dict[str, Any]

_SPECTRAL = re.compile("WAV|AWAV|LAMB|FREQ|ENER|VRAD|VOPT|VELO|FELO|ZOPT|BETA", re.IGNORECASE)
_SKY = re.compile("RA--|DEC-|.LON|.LAT", re.IGNORECASE)
# The units that the FITS standard implies where CUNIT is absent.
_IMPLIED_UNITS = {"FREQ": "Hz", **dict.fromkeys(("VRAD", "VOPT", "VELO", "FELO"), "m/s")}
_AXIS = "spectral axis"


def with_spectral_axis(table: Table) -> Table:
    """A FITS file's images with their points along the last axis, and x among them."""
    if IMAGES not in table.header:
        return table
    headers: dict[str, Header] = table.header[IMAGES]
    first = next(iter(table.named_like("y") or table.columns))
    header, shape = table.header | headers[first], table.shape(first)
    axis = _spectral_axis(header, len(shape))
    check_point_count(shape[-axis])
    x = _coordinates(header, axis, shape[-axis], table.source)

    images = {
        name: np.moveaxis(np.asarray(image), -axis, -1)
        if image.shape == shape
        else np.asarray(image)
        for name, image in table.columns.items()
    }
    units, roles = dict(table.units), {}
    if planes := _named_planes(header, images[first]):
        images = planes | {name: image for name, image in images.items() if name != first}
        units |= dict.fromkeys(planes, units[first])
        first = next(iter(planes))
    if x is not None and not any(means("x", name) for name in images):
        images[_AXIS], units[_AXIS], roles["x"] = x, _unit(header, axis), _AXIS
    if roles or any(means("x", name) for name in images):
        roles["y"] = first
    return Table(table.source, dict(images), table.name, units, header, roles)


def _spectral_axis(header: Header, axes: int) -> int:
    """Its number in the header, from 1."""
    for axis in range(1, axes + 1):
        if _SPECTRAL.match(str(header.get(f"CTYPE{axis}", ""))):
            return axis
    return (
        3
        if axes > 2 and _SKY.match(str(header.get("CTYPE1", "")))
        else int(header.get("DISPAXIS", 1))
        if axes == 2
        else 1
    )


def _coordinates(header: Header, axis: int, size: int, source: str) -> Floats | None:
    pixels = np.arange(1.0, size + 1)
    kind = str(header.get(f"CTYPE{axis}", "")).upper()
    if _SKY.match(kind):
        raise InputError(f"{source} is an image of the sky, with no spectral axis.")
    if kind.startswith("MULTISPE"):
        return _multispec(header, pixels, source)
    if "COEFF0" in header and "COEFF1" in header:  # SDSS, whatever CTYPE1 says.
        return np.asarray(10 ** (header["COEFF0"] + header["COEFF1"] * (pixels - 1)))
    if f"CRVAL{axis}" not in header:
        return None
    if re.fullmatch(r".{4}-(.2.|GR.|TAB)|FELO.*", kind):
        return _by_wcslib(header, axis, pixels)
    step = header.get(f"CDELT{axis}", 1.0) * header.get(f"PC{axis}_{axis}", 1.0)
    step = header.get(f"CD{axis}_{axis}") or step
    # IRAF takes a missing reference pixel as the first, and such files are usually IRAF's.
    offsets, start = step * (pixels - header.get(f"CRPIX{axis}", 1.0)), header[f"CRVAL{axis}"]
    if (
        header.get("DC-FLAG") == 1
        or kind.startswith("LOG")
        or (kind.endswith("-LOG") and 0 < start < 10 and "log" in _unit(header, axis).lower())
    ):
        return np.asarray(10 ** (start + offsets))
    return np.asarray(start * np.exp(offsets / start) if kind.endswith("-LOG") else start + offsets)


def _by_wcslib(header: Header, axis: int, pixels: Floats) -> Floats:
    from astropy.wcs import WCS

    with warnings.catch_warnings(action="ignore"):
        wcs = WCS({key: value for key, value in header.items() if key != IMAGES}).sub([axis])
    values = wcs.wcs_pix2world(pixels, 1)[0] * wcs.wcs.cunit[0]
    return np.asarray(values.to_value(_unit(header, axis) or None))


def _multispec(header: Header, pixels: Floats, source: str) -> Floats:
    """One row of wavelengths for each order of an IRAF multispec file."""
    cards = "".join(header[key].ljust(68) for key in sorted(header) if key.startswith("WAT2_"))
    physical = (pixels - header.get("LTV1", 0.0)) / header.get("LTM1_1", 1.0)
    orders = []
    for order in re.findall(r'spec\d+\s*=\s*"([^"]*)"', cards):
        _, _, spacing, start, step, _, redshift, _, _, *function = map(
            float, order.replace("INDEF", "0").split()
        )
        x = start + step * (physical - 1)
        if spacing == 2:
            weight, offset, kind, terms, low, high, *coefficients = function
            if kind not in (1, 2) or len(coefficients) != terms:
                raise InputError(
                    f"{source} has a spline or tabulated dispersion. Linearise it with dispcor."
                )
            series = chebyshev.chebval if kind == 1 else legendre.legval
            x = weight * (offset + series((2 * physical - low - high) / (high - low), coefficients))
        orders.append((10**x if spacing == 1 else x) / (1 + redshift))
    return np.array(orders)


def _unit(header: Header, axis: int) -> str:
    iraf = re.search(r"units=(\w+)", str(header.get("WAT1_001", "")))
    implied = _IMPLIED_UNITS.get(
        str(header.get(f"CTYPE{axis}", ""))[:4], "Angstrom" * ("COEFF0" in header)
    )
    return str(header.get(f"CUNIT{axis}") or (iraf[1] if iraf else implied))


def _named_planes(header: Header, image: Any) -> dict[str, Any]:
    """The rows or bands of an image whose header says what each holds, as SDSS and IRAF do."""
    planes = {}
    for index, plane in enumerate(image if image.ndim > 1 and len(image) < 10 else ()):
        label = header.get(f"ARRAY{index + 1}") or header.get(f"BANDID{index + 1}")
        if label:
            planes[re.split(" - |:", label)[0].strip()] = plane
    return planes
