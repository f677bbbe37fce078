"""The pixels of a cube, and where they are on the sky."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from unsmear.base.errors import InputError
from unsmear.batch.tables import Columns
from unsmear.formats.spectra.axis import Header, is_on_sky, spectral_axis

_KEPT = ("OBJECT", "TELESCOP", "INSTRUME", "BMAJ", "BMIN", "BPA")


@dataclass(frozen=True)
class Grid:
    """A cube without its spectral axis, or any axis of length 1 that is not on the sky.

    Attributes:
        shape: As NumPy orders it, with x last.
        wcs: astropy's world coordinates of those axes, if the file has any.
        cards: The header's other keywords that hold for a map.
    """

    shape: tuple[int, ...]
    wcs: Any = None
    cards: tuple[tuple[str, Any], ...] = ()
    is_from_fits: bool = False

    def columns(self) -> Columns:
        """Each spectrum's pixel from 0, and its place on the sky in degrees."""
        pixels = np.indices(self.shape).reshape(len(self.shape), -1)[::-1]
        columns = {f"pixel_{axis}": one for axis, one in zip("xyzw", pixels, strict=False)}
        if self.wcs is not None and self.wcs.has_celestial:
            world, axes = self.wcs.pixel_to_world_values(*pixels), self.wcs.wcs
            columns |= {axes.lngtyp.lower(): world[axes.lng], axes.lattyp.lower(): world[axes.lat]}
        return columns


def grid_of(outer: tuple[int, ...], header: Header, source: str) -> Grid | None:
    """`outer` is the shape of an array of spectra, without their points. Rows make no grid."""
    axes = len(outer) + 1
    is_from_fits = header.get("NAXIS") == axes
    if not (is_from_fits and "CTYPE1" in header):
        shape = tuple(size for size in outer if size > 1)
        return Grid(shape, is_from_fits=is_from_fits) if len(shape) > 1 else None
    numbers = [n for n in range(1, axes + 1) if n != spectral_axis(header, axes)]
    sizes = dict(zip(numbers, outer[::-1], strict=True))
    kept = [n for n in numbers if sizes[n] > 1 or is_on_sky(header, n)]
    if len(kept) < 2:
        return None
    cards = tuple((key, header[key]) for key in _KEPT if key in header)
    return Grid(tuple(sizes[n] for n in kept[::-1]), _world(header, kept, source), cards, True)


def _world(header: Header, axes: list[int], source: str) -> Any:
    from astropy.io import fits
    from astropy.wcs import WCS

    try:
        with warnings.catch_warnings(action="ignore"):
            return WCS(fits.Header(header), naxis=axes)
    except (ValueError, KeyError, MemoryError) as error:  # wcslib raises each for a bad header.
        raise InputError(f"The sky coordinates of {source} cannot be used: {error}") from None
