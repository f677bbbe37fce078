"""The spectral axis that a FITS header describes."""

import re
import warnings
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, legendre

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError

type Header = dict[str, Any]

_SPECTRAL = re.compile("WAV|AWAV|LAMB|FREQ|ENER|VRAD|VOPT|VELO|FELO|ZOPT|BETA")
_SKY = re.compile("RA--|DEC-|.LON|.LAT")
_NON_LINEAR = re.compile(".{4}-(.2.|GR.|TAB)|FELO.*")
# The units that the FITS standard implies where CUNIT is absent.
_IMPLIED_UNITS = {"FREQ": "Hz", **dict.fromkeys(("VRAD", "VOPT", "VELO", "FELO"), "m/s")}


def spectral_axis(header: Header, axes: int) -> int | None:
    """Its number in the header, from 1, or None for a picture of the sky."""
    for axis in range(1, axes + 1):
        if _SPECTRAL.match(_kind(header, axis)):
            return axis
    if is_on_sky(header, 1):
        return 3 if axes > 2 else None
    return int(header.get("DISPAXIS", 1)) if axes == 2 else 1


def is_on_sky(header: Header, axis: int) -> bool:
    return _SKY.match(_kind(header, axis)) is not None


def coordinates(header: Header, axis: int, size: int, source: str) -> Floats | None:
    """x at each pixel, if the header gives it."""
    pixels, kind = np.arange(1.0, size + 1), _kind(header, axis)
    if kind.startswith("MULTISPE"):
        return _multispec(header, pixels, source)
    if "COEFF0" in header and "COEFF1" in header:  # SDSS, whatever CTYPE1 says.
        return np.asarray(10 ** (header["COEFF0"] + header["COEFF1"] * (pixels - 1)))
    if f"CRVAL{axis}" not in header:
        return None
    if _NON_LINEAR.fullmatch(kind):
        return _by_wcslib(header, axis, pixels, source)
    step = header.get(f"CDELT{axis}", 1.0) * header.get(f"PC{axis}_{axis}", 1.0)
    step = header.get(f"CD{axis}_{axis}") or step
    # A header with only a start and a step means the start to be the first pixel's.
    start, offsets = header[f"CRVAL{axis}"], step * (pixels - header.get(f"CRPIX{axis}", 1.0))
    if header.get("DC-FLAG") == 1 or kind.startswith("LOG"):
        return np.asarray(10 ** (start + offsets))
    return np.asarray(start * np.exp(offsets / start) if kind.endswith("-LOG") else start + offsets)


def axis_unit(header: Header, axis: int) -> str:
    if iraf := re.search(r"units=(\w+)", str(header.get("WAT1_001", ""))):
        implied = iraf[1]
    else:
        implied = _IMPLIED_UNITS.get(
            _kind(header, axis)[:4], "Angstrom" if "COEFF0" in header else ""
        )
    return str(header.get(f"CUNIT{axis}") or implied)


def _kind(header: Header, axis: int) -> str:
    return str(header.get(f"CTYPE{axis}", "")).upper()


def _by_wcslib(header: Header, axis: int, pixels: Floats, source: str) -> Floats:
    """Only for what needs it: importing astropy.wcs takes longer than reading most files."""
    from astropy.io import fits
    from astropy.wcs import WCS

    with warnings.catch_warnings(action="ignore"), fits.open(source) as hdus:
        wcs = WCS(fits.Header(header), hdus).sub([axis])
    values = wcs.wcs_pix2world(pixels, 1)[0] * wcs.wcs.cunit[0]
    return np.asarray(values.to_value(axis_unit(header, axis) or None))


def _multispec(header: Header, pixels: Floats, source: str) -> Floats:
    """One row of wavelengths for each order of an IRAF multispec file."""
    cards = "".join(header[key].ljust(68) for key in sorted(header) if key.startswith("WAT2_"))
    physical = (pixels - header.get("LTV1", 0.0)) / header.get("LTM1_1", 1.0)
    orders = []
    for order in re.findall(r'spec\d+\s*=\s*"([^"]*)"', cards):
        fields = [float(word) for word in order.replace("INDEF", "0").split()]
        _, _, spacing, start, step, _, redshift, _, _, *function = fields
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
