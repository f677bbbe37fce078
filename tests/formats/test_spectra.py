"""Spectra from binary files and from Python objects, and the choice of their columns."""

import gzip
import pickle
import sys

import astropy.units as u
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import specutils
from astropy.io import fits
from astropy.nddata import InverseVariance
from astropy.table import Table
from astropy.utils.masked import Masked
from astropy.wcs import WCS
from numpy.testing import assert_allclose, assert_array_equal

from unsmear import InputError, Spectrum, read_spectrum
from unsmear.lines.spectrum import MAX_POINTS

rng = np.random.default_rng(1)
X, Y, SIGMA = np.linspace(4000, 4390, 40), rng.normal(10, 1, 40), rng.uniform(0.9, 1.1, 40)
COLUMNS = {"wavelength": X, "flux": Y, "flux_err": SIGMA}
LINEAR = {"CRVAL1": 4010.0, "CRPIX1": 2.0, "CDELT1": 10.0}


def assert_whole(spectrum, sigma=SIGMA):
    assert_allclose([spectrum.x, spectrum.y], [X, Y], rtol=1e-12)
    assert spectrum.sigma is None if sigma is None else np.allclose(spectrum.sigma, sigma)


def image(data, name=None, **cards):
    return fits.ImageHDU(data, fits.Header(cards), name)


@pytest.fixture
def saved_fits(tmp_path):
    def save(data=None, *extensions, **cards):
        hdus = fits.HDUList([fits.PrimaryHDU(data, fits.Header(cards)), *extensions])
        hdus.writeto(tmp_path / "a.fits", overwrite=True)
        return tmp_path / "a.fits"

    return save


@pytest.fixture
def saved_csv(tmp_path):
    def save(**columns):
        table = np.column_stack(list(columns.values()))
        np.savetxt(tmp_path / "a.csv", table, delimiter=",", header=",".join(columns), comments="")
        return tmp_path / "a.csv"

    return save


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["settings/gain"] = [2.0]
        file.create_group("run").update(COLUMNS)


WRITERS = {
    "group.h5": write_hdf5,
    "records.h5": lambda path: Table(COLUMNS).write(path, path="spectrum"),
    "table.fits": lambda path: Table(COLUMNS).write(path),
    "table.fits.gz": lambda path: Table(COLUMNS).write(path),
    "one_row.fits": lambda path: Table({"id": [3]} | {k: [v] for k, v in COLUMNS.items()}).write(
        path
    ),
    "rows.fits": lambda path: fits.writeto(path, np.array([X, Y, SIGMA])),
    "table.ecsv": lambda path: Table(COLUMNS).write(path),
    "table.parquet": lambda path: pq.write_table(pa.table(COLUMNS), path, row_group_size=7),
    "named.npz": lambda path: np.savez(path, **COLUMNS),
    "records.npy": lambda path: np.save(path, Table(COLUMNS).as_array()),
    "columns.npy": lambda path: np.save(path, np.column_stack([X, Y, SIGMA])),
    "rows.npy": lambda path: np.save(path, [X, Y, SIGMA]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_containers(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_whole(read_spectrum(tmp_path / name))


@pytest.mark.parametrize("name", [name for name in WRITERS if "ecsv" not in name])
def test_a_truncated_container_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    content = path.read_bytes()
    path.write_bytes(content[: -2500 if name.endswith(".fits") else len(content) * 2 // 3])
    with pytest.raises(InputError, match="cut short"):
        read_spectrum(path)


@pytest.mark.parametrize(
    "cards",
    [
        LINEAR | {"CTYPE1": "WAVE", "CUNIT1": "Angstrom"},
        {"CRVAL1": 50.0, "CRPIX1": 9.5, "CD1_1": -0.3, "CTYPE1": "VRAD", "CUNIT1": "km/s"},
        LINEAR | {"PC1_1": 0.5, "CTYPE1": "AWAV", "CUNIT1": "nm"},
        LINEAR | {"CTYPE1": "WAVE-LOG", "CUNIT1": "Angstrom"},
        LINEAR | {"CTYPE1": "WAVE-F2W", "CUNIT1": "Angstrom"},
    ],
)
def test_standard_axes_agree_with_wcslib(saved_fits, cards):
    spectrum = read_spectrum(saved_fits(Y, BUNIT="Jy", **cards))
    wcs = WCS(fits.Header(cards))
    x = (wcs.pixel_to_world_values(np.arange(40)) * wcs.wcs.cunit[0]).to_value(cards["CUNIT1"])
    assert_allclose([spectrum.x, spectrum.y], [np.sort(x), Y[np.argsort(x)]], rtol=1e-9)
    assert (spectrum.x_unit, spectrum.y_unit) == (cards["CUNIT1"], "Jy")


def test_iraf_and_sdss_logarithmic_axes(saved_fits):
    x = 10 ** (3.6 + 1e-4 * np.arange(40))
    iraf = read_spectrum(saved_fits(Y, CRVAL1=3.6, CDELT1=1e-4, **{"DC-FLAG": 1}))
    rows = {"ARRAY1": "SPECTRUM", "ARRAY2": "CONTINUUM-SUBTRACTED SPECTRUM", "ARRAY3": "ERROR"}
    old = read_spectrum(saved_fits(np.array([Y, Y - 10, SIGMA]), COEFF0=3.6, COEFF1=1e-4, **rows))
    table = Table({"flux": Y, "loglam": np.log10(x), "ivar": SIGMA**-2, "sky": Y + 1})
    hdus = [fits.BinTableHDU(table, name=name) for name in ("COADD", "B1-001")]
    new = read_spectrum(saved_fits(None, *hdus))
    for spectrum in (iraf, old, new):
        assert_allclose([spectrum.x, spectrum.y], [x, Y])
    assert_allclose([old.sigma, new.sigma], [SIGMA, SIGMA])


def test_iraf_multispec_orders(saved_fits):
    text = (
        'wtype=multispec spec1 = "1 7 0 4000. 10. 40 0. 1. 9." '
        'spec2 = "2 8 2 5000. 1. 40 0. 1. 9. 1. 0. 1 3 1. 40. 5100. 100. 2."'
    )
    cards = {"CTYPE1": "MULTISPE", "WAT2_001": text[:68], "WAT2_002": text[68:]}
    path = saved_fits(np.array([Y, 2 * Y]), **cards)
    assert_whole(read_spectrum(path, row=0), sigma=None)
    n = np.linspace(-1, 1, 40)
    assert_allclose(read_spectrum(path, row=1).x, 5100 + 100 * n + 2 * (2 * n**2 - 1))


def test_each_image_keeps_its_own_axis_and_errors(saved_fits):
    other = LINEAR | {"CRVAL1": 9000.0}
    path = saved_fits(
        None,
        image(Y + 1, "SCI", EXTVER=1, **other),
        image(SIGMA * 2, "ERR", EXTVER=1, **other),
        image(Y, "SCI", EXTVER=2, **LINEAR),
        image(SIGMA, "ERR", EXTVER=2, **LINEAR),
    )
    with pytest.raises(InputError, match=r"1 \(SCI\), 3 \(SCI\)"):
        read_spectrum(path)
    assert_whole(read_spectrum(path, block=3))


def test_one_arm_and_one_fibre_of_a_survey_file(saved_fits):
    arms = []
    for arm, shift in (("B", 500), ("R", 0)):
        arms += [
            image(X + shift, f"{arm}_WAVELENGTH"),
            image(np.array([-Y, Y + shift]), f"{arm}_FLUX"),
        ]
        arms += [image(np.array([Y, (SIGMA + shift) ** -2]), f"{arm}_IVAR")]
    assert_whole(read_spectrum(saved_fits(None, *arms), y="r_flux", row=1))


def test_a_tile_compressed_image_and_missing_padding(saved_fits):
    counts = np.arange(9000) % 7
    path = saved_fits(None, fits.CompImageHDU(counts.astype(np.int32), fits.Header(LINEAR)))
    assert_array_equal(read_spectrum(path).y, counts)
    path = saved_fits(Y, image(SIGMA, "ERR"), **LINEAR)
    content = path.read_bytes()
    path.write_bytes(content[: -2880 + SIGMA.nbytes])
    assert_whole(read_spectrum(path))
    path.write_bytes(content[:-4000])
    with pytest.raises(InputError, match="cut short"):
        read_spectrum(path)


def test_a_cube(saved_fits):
    cube = rng.normal(size=(1, 40, 3, 4))
    cube[0, :, 2, 1] = Y
    cards = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CTYPE3": "WAVE"}
    cards |= {key[:-1] + "3": value for key, value in LINEAR.items()}
    path = saved_fits(
        None, image(cube, "DATA", **cards), image(np.full_like(cube, 4), "STAT", **cards)
    )
    assert_whole(read_spectrum(path, pixel=(1, 2)), sigma=2)
    assert_whole(read_spectrum(path, row=9), sigma=2)
    for options in ({}, {"pixel": (4, 0)}, {"pixel": (-1, 0)}):
        with pytest.raises(InputError, match=r"4 x 3 spectra.*--pixel"):
            read_spectrum(path, **options)
    with pytest.raises(InputError, match="picture of the sky"):
        read_spectrum(saved_fits(cube[0, 0], CTYPE1="RA---TAN"))


def test_nexus_names_its_signal(tmp_path):
    with h5py.File(tmp_path / "a.nxs", "w") as file:
        group = file.create_group("entry/plot")
        group.update({"a": Y, "b": X, "c": -Y, "errors": SIGMA})
        group.attrs.update(signal="a", axes=["b"])
        group["b"].attrs["units"] = "eV"
    assert_whole(spectrum := read_spectrum(tmp_path / "a.nxs"))
    assert spectrum.x_unit == "eV"


@pytest.mark.parametrize(
    ("columns", "options", "sigma"),
    [
        ({"x": X, "y": Y, "var": SIGMA**2}, {}, SIGMA),
        ({"X": X, "Y": Y, "E": SIGMA}, {}, SIGMA),
        ({"x": X, "y": Y, "error (%)": 100 * SIGMA / Y}, {}, SIGMA),
        ({"E": X, "Fe": Y}, {}, None),
        ({"channel": np.arange(40), "energy": X, "net": Y, "net_err": SIGMA}, {}, SIGMA),
        ({"x": X, "x_err": 2 * SIGMA, "y": Y, "dy": SIGMA}, {}, SIGMA),
        ({"wave": X, "sky_err": 2 * SIGMA, "flux": Y, "sky": Y}, {}, None),
        ({"wave": X, "flux": -Y, "flux_err": SIGMA, "sky": Y}, {"y": "sky"}, None),
        ({"x1": -X, "y1": -Y, "x2": X, "y2": Y, "err2": SIGMA}, {"y": "Y2"}, SIGMA),
        ({"x": X, "y": Y, "w": SIGMA**-2}, {"ivar": "W"}, SIGMA),
        ({"a": Y, "b": SIGMA, "c": X}, {"x": 2, "y": "0", "sigma": "b"}, SIGMA),
        ({"x": X, "y": Y, "sigma": SIGMA}, {"sigma": "0.4"}, 0.4),
        ({"x": X, "y": Y, "sigma": SIGMA}, {"sigma": "none"}, None),
        ({"x": X, "y": Y, "sigma": 0 * SIGMA}, {}, None),
    ],
)
def test_columns_are_found(saved_csv, columns, options, sigma):
    assert_whole(read_spectrum(saved_csv(**columns), **options), sigma)


def test_the_notes_name_the_columns(saved_csv):
    (note,) = read_spectrum(saved_csv(**COLUMNS)).notes
    assert note == "Columns: x = 'wavelength', y = 'flux', sigma = 'flux_err'."


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": X, "y1": Y, "y2": -Y}, {}, "--y from 'y1', 'y2'"),
        ({"x": X, "before": Y, "after": -Y}, {}, "--y from 'before', 'after'"),
        ({"col0": X, "col1": Y, "col2": 90 * Y}, {}, "--y from 'col1', 'col2'"),
        ({"wavelength": X, "wavenumber": 1 / X, "y": Y}, {}, "--x from 'wavelength', 'wavenumber'"),
        ({"x": X, "y": Y, "err": SIGMA, "std": SIGMA}, {}, "--sigma from 'err', 'std'"),
        ({"x": X}, {}, "no column of y"),
        (COLUMNS, {"y": "counts"}, "no column 'counts'. Its columns are 'wavelength', "),
        (COLUMNS, {"y": 0, "x": 0}, "both the column"),
        (COLUMNS, {"sigma": "0,5"}, "no column '0,5'"),
        (COLUMNS, {"sigma": -1}, "positive number"),
        (COLUMNS, {"sigma": 1, "ivar": 1}, "one way only"),
        (COLUMNS, {"block": 1}, "no block 1"),
        (COLUMNS, {"row": 1}, "holds one spectrum"),
        (COLUMNS, {"decimal": ";"}, "decimal must be"),
        (COLUMNS | {"flux_err": -SIGMA}, {}, "negative at 40 of the points, first at x = 4000"),
        ({"x": X[:3], "y": Y[:3]}, {}, "needs 5 usable points"),
    ],
)
def test_bad_choices_name_their_cause(saved_csv, columns, options, message):
    with pytest.raises(InputError, match=message):
        read_spectrum(saved_csv(**columns), **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (gzip.compress(b""), "is empty"),
        (b"x,y\n", "no rows of numbers"),
        (b"\x89PNG\r\n\x1a\n" + rng.bytes(2000), "binary file"),
        (b"PK\x03\x04" + rng.bytes(200), "cut short or damaged"),
        (pickle.dumps(COLUMNS), "never loaded"),
    ],
    ids=range(6),
)
def test_wrong_files(tmp_path, content, message):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_spectrum(tmp_path / "a")


def test_missing_files_folders_and_libraries(tmp_path, saved_fits, monkeypatch):
    with pytest.raises(InputError, match="does not exist"):
        read_spectrum(tmp_path / "a")
    with pytest.raises(InputError, match="Cannot open"):
        read_spectrum(tmp_path)
    path = saved_fits(Y)
    monkeypatch.setitem(sys.modules, "astropy.io.fits", None)
    with pytest.raises(InputError, match="pip install astropy"):
        read_spectrum(path)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("A pickle was loaded.",)


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_pickled_arrays_are_not_loaded(tmp_path, save):
    save(tmp_path / "a", np.array([Trap()]))
    with pytest.raises(InputError, match="never loaded"):
        read_spectrum(next(tmp_path.iterdir()))


def test_too_many_points_are_refused_unread(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in "xy":  # 8 TB each if they were read.
            file.create_dataset(name, (10**12,), "f8", chunks=(1000,))
    (tmp_path / "a.txt").write_bytes(b"\n" * (MAX_POINTS + 5000))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="up to 10,000,000 points"):
            read_spectrum(path)


def test_points_are_sorted_and_bad_ones_counted():
    order = rng.permutation(40)
    ivar = np.where(np.arange(40) < 3, 0, SIGMA**-2)
    y = np.ma.array(np.where(X[5] == X, np.nan, Y), mask=X[6] == X)
    spectrum = Spectrum(X[order].astype(">f8"), y[order], ivar=ivar[order])
    kept = np.r_[3, 4, 7:40]
    assert_allclose([spectrum.x, spectrum.y, spectrum.sigma], [X[kept], Y[kept], SIGMA[kept]])
    assert [note.split(" points")[0] for note in spectrum.notes] == [
        "Left out 2 of 40",
        "Left out 3 of 40",
    ]
    assert spectrum.x.dtype.isnative


def test_quantities():
    y = Masked(Y * u.Jy, mask=X > 4380)
    spectrum = Spectrum(X * u.AA, y, variance=(1000 * SIGMA * u.mJy) ** 2)
    assert_allclose(spectrum.sigma, SIGMA[:-1])
    assert (spectrum.x_unit, spectrum.y_unit) == ("Angstrom", "Jy")
    assert_array_equal(spectrum.between(405.5 * u.nm, 400.5 * u.nm).x, X[1:6])
    with pytest.raises(InputError, match="Cannot convert"):
        Spectrum(X, y, 1 * u.m)
    with pytest.raises(InputError, match=r"holds 0 points.*runs from 4000 to 4380 Angstrom"):
        spectrum.between(1, 2)


def test_specutils():
    source = specutils.Spectrum(
        flux=Y * u.Jy, spectral_axis=X * u.AA, uncertainty=InverseVariance(SIGMA**-2), mask=X > 4380
    )
    spectrum = Spectrum(source)
    assert_allclose([spectrum.x, spectrum.y, spectrum.sigma], [X[:-1], Y[:-1], SIGMA[:-1]])
    assert (spectrum.x_unit, spectrum.y_unit) == ("Angstrom", "Jy")
