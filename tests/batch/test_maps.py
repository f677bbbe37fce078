"""A cube's maps lie where the cube does."""

import warnings

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.units import Unit
from astropy.wcs import WCS
from batch_helpers import QUICK, QUICK_FLAGS, positions, spectra
from numpy.testing import assert_allclose, assert_array_equal

from unsmear import count_lines_in_each, read_spectra
from unsmear.cli.app import main
from unsmear.formats.batch.maps import write_maps

CUBE = spectra(8).reshape(2, 4, 64)  # y, x, channel
CUBE[1, 3] = np.nan
TURN = np.array([[-0.8, 0.6], [0.6, 0.8]])
AXES = {
    "x": {"CTYPE": "RA---TAN", "CRVAL": 284.3, "CRPIX": 2.5, "CDELT": -0.01},
    "y": {"CTYPE": "DEC--TAN", "CRVAL": 62.2, "CRPIX": -7.0, "CDELT": 0.02},
    "v": {"CTYPE": "VRAD", "CRVAL": 0.0, "CRPIX": 1.0, "CDELT": 1.0, "CUNIT": "km/s"},
    "s": {"CTYPE": "STOKES", "CRVAL": 1.0, "CRPIX": 1.0, "CDELT": 1.0},
}


def save_cube(path, order="xyv", **cards):
    """`order` names the FITS axes from the first."""
    header = {f"{k}{n}": v for n, axis in enumerate(order, 1) for k, v in AXES[axis].items()}
    data = CUBE[..., None] if "s" in order else CUBE
    data = data.transpose(["yxvs".index(axis) for axis in order[::-1]])
    fits.writeto(path, data, fits.Header(header | {"BUNIT": "K", "BMAJ": 0.03} | cards))
    return path


def matrix(kind, first, scale=1.0):
    return {f"{kind}{first + i}_{first + j}": scale * v for (i, j), v in np.ndenumerate(TURN)}


def sky(header):
    """Of each pixel, in ICRS."""
    with warnings.catch_warnings(action="ignore"):
        wcs = WCS(header, naxis=["celestial"])
    return wcs.pixel_to_world(*np.indices((2, 4))[::-1]).icrs


HEADERS = {
    "plain": ("xyv", {}),
    "CROTA": ("xyv", {"CROTA2": 30.0, "EQUINOX": 1950.0, "RADESYS": "FK4"}),
    "PC": ("xyv", matrix("PC", 1)),
    "CD": ("xyv", matrix("CD", 1, 0.01) | {"CD3_3": 1.0}),
    "SIP": (
        "xyv",
        {
            "CTYPE1": "RA---TAN-SIP",
            "CTYPE2": "DEC--TAN-SIP",
            "A_ORDER": 2,
            "B_ORDER": 2,
            "A_0_2": 0.01,
        },
    ),
    "GLS": ("xyvs", {"CTYPE1": "RA---GLS", "CTYPE2": "DEC--GLS", "CTYPE4": ""}),
    "NCP": ("xyvs", {"CTYPE1": "RA---NCP", "CTYPE2": "DEC--NCP", "CUNIT3": "KM/S"}),
    "Stokes third": ("xysv", {"CTYPE1": "GLON-CAR", "CTYPE2": "GLAT-CAR", "CRVAL2": 0.0}),
    "spectral axis first": ("vxy", matrix("PC", 2)),
    "spectral axis second": ("xvy", {}),
}


@pytest.mark.parametrize("case", HEADERS)
def test_pixels_keep_their_spectra_and_their_place_on_the_sky(tmp_path, case):
    order, cards = HEADERS[case]
    cube = read_spectra(save_cube(tmp_path / "cube.fits", order, **cards))
    assert (cube.grid.shape, cube.names[6]) == ((2, 4), "pixel 2 1")
    assert_array_equal(cube[6].y, CUBE[1, 2])

    maps = {"count": np.zeros((2, 4)), "area": np.zeros((3, 2, 4))}
    write_maps(maps, cube.grid, "km/s", "K", tmp_path / "maps.fits")
    expected = sky(fits.getheader(tmp_path / "cube.fits"))
    for name in maps:
        found = sky(fits.getheader(tmp_path / "maps.fits", name))
        assert found.separation(expected).arcsec.max() < 1e-6


def test_a_cube_needs_no_flag_and_gives_maps(tmp_path):
    cube = save_cube(tmp_path / "cube.fits", "xyvs", **matrix("PC", 1))
    main(["lines", str(cube), *QUICK_FLAGS, "--seed", "1", "--out", str(tmp_path)])
    with fits.open(tmp_path / "maps.fits") as maps:
        maps.verify("exception")
        assert_array_equal(maps["COUNT"].data, [[0, 1, 2, 0], [1, 2, 0, np.nan]])
        truth = [[*positions(k), np.nan, np.nan][:2] for k in range(7)] + [[np.nan] * 2]
        assert_allclose(maps["POSITION"].data.reshape(2, 8).T, truth, atol=5 * 0.07)
        assert Unit(maps["AREA_SD"].header["BUNIT"]) == Unit("K km/s")
        assert maps["HEIGHT"].header["BMAJ"] == 0.03
        table = pd.read_csv(tmp_path / "spectra.csv")
        assert_allclose(maps["PROBABILITY"].data[table.pixel_y, table.pixel_x], table.probability)
    expected = sky(fits.getheader(cube))[table.pixel_y, table.pixel_x]
    assert_allclose([table.ra, table.dec], [expected.ra.deg, expected.dec.deg], rtol=1e-12)
    assert (tmp_path / "maps.png").read_bytes().startswith(b"\x89PNG")


def test_a_cube_without_coordinates_or_lines_is_still_drawn(tmp_path):
    np.save(tmp_path / "cube.npy", spectra(12)[::3].reshape(2, 2, 64))
    result = count_lines_in_each(read_spectra(tmp_path / "cube.npy"), QUICK, seed=1, out=tmp_path)
    assert_array_equal(result.maps()["count"], np.zeros((2, 2)))
    assert np.isnan(result.maps()["position"]).all()
    assert (tmp_path / "maps.png").exists()
