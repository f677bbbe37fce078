"""However many spectra are saved, the same ones are read, under their own names."""

import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from unsmear import InputError, read_spectra, read_spectrum
from unsmear.formats.spectra import contents

rng = np.random.default_rng(2)
X = np.linspace(4000, 4390, 40)
Y, SIGMA = rng.normal(10, 1, (12, 40)).round(4), rng.uniform(0.5, 2, (12, 40)).round(3)
NAMES = ["007", "1.10", "1.1", "Sample E", "Q", "10 ppm", *(f"star {k}" for k in range(6))]
ROWS = [f"row {k}" for k in range(12)]
AXIS = {"CRVAL1": 4000.0, "CRPIX1": 1.0, "CDELT1": 10.0}
WIDE = {"wavelength": X, **dict(zip(NAMES, Y, strict=True))}
LONG = {"id": np.repeat(NAMES, 40), "wave": np.tile(X, 12), "flux": Y.ravel(), "err": SIGMA.ravel()}
VECTORS = {"name": NAMES, "wave": np.tile(X, (12, 1)), "flux": Y, "ivar": SIGMA**-2}


def csv(columns, **options):
    return lambda path: pd.DataFrame(columns).to_csv(path, **{"index": False} | options)


def side_by_side(headers, *arrays):
    """For each spectrum, a column of each array."""
    table = np.stack(np.broadcast_arrays(*arrays), axis=1).reshape(-1, 40).T
    header = ",".join(name.format(k) for k in range(12) for name in headers)
    return lambda path: np.savetxt(path, table, "%.4f", ",", header=header, comments="")


def with_errors(y_name, error_name):
    errors = {error_name.format(k): one for k, one in enumerate(SIGMA)}
    return csv({"x": X, **{y_name.format(k): one for k, one in enumerate(Y)}, **errors})


def hdf5(arrays):
    def save(path):
        with h5py.File(path, "w") as file:
            file.update(arrays)

    return save


def parquet(columns):
    table = pa.table({name: list(values) for name, values in columns.items()})
    return lambda path: pq.write_table(table, path, row_group_size=5)


def fits_table(columns):
    return lambda path: Table(columns).write(path, format="fits")


def hdus(*extensions):
    return lambda path: fits.HDUList([fits.PrimaryHDU(), *extensions]).writeto(path)


def image(data, name, **cards):
    return fits.ImageHDU(data, fits.Header(cards), name)


def scans(path):
    blocks = (pd.DataFrame({"x": X, "y": y}).to_csv(index=False) for y in Y)
    path.write_text("".join(f"Scan {k}\n{block}\n" for k, block in enumerate(blocks)))


def spaced_out(path):
    parts = pd.DataFrame(LONG).groupby("id", sort=False)
    path.write_text(
        "id,wave,flux,err\n" + "\n".join(p.to_csv(header=False, index=False) for _, p in parts)
    )


def bare_array(array):
    def save(path):
        with path.open("wb") as file:
            np.save(file, array)

    return save


def numbered(pattern):
    return [pattern.format(k) for k in range(12)]


COLUMN, ROW = {"each": "column"}, {"each": "row"}
ACROSS = pd.DataFrame(Y, NAMES, X).rename_axis("sample")
INTERLEAVED = pd.DataFrame(LONG).sort_values("wave", kind="stable")
# How each is saved, the options it needs, the names (None: any), and whether it has errors.
LAYOUTS = {
    "columns": (csv(WIDE), COLUMN, NAMES, False),
    "columns after an index": (csv(WIDE, index=True), COLUMN, NAMES, False),
    "columns, decimal commas": (csv(WIDE, sep=";", decimal=","), COLUMN, NAMES, False),
    "columns named by numbers": (csv({"x": X} | dict(enumerate(Y))), COLUMN, numbered("{}"), False),
    "columns without names": (csv(WIDE, header=False), COLUMN, None, False),
    "columns in a sheet": (
        lambda p: pd.DataFrame(WIDE).to_excel(p, index=False, engine="openpyxl"),
        COLUMN,
        NAMES,
        False,
    ),
    "columns in FITS": (fits_table(WIDE), COLUMN, NAMES, False),
    "columns in Parquet": (parquet(WIDE), COLUMN, NAMES, False),
    "columns of a bare array": (bare_array(np.vstack([X, Y]).T), COLUMN, None, False),
    "columns of an HDF5 array": (hdf5({"wave": X, "flux": Y.T}), {}, numbered("flux {}"), False),
    "errors by suffix": (with_errors("s{}", "s{}_err"), COLUMN, numbered("s{}"), True),
    "errors by number": (with_errors("flux_{}", "err_{}"), COLUMN, numbered("flux_{}"), True),
    "pairs": (side_by_side(["x{}", "y{}"], X, Y), COLUMN, numbered("y{}"), False),
    "repeated names": (side_by_side(["Wave", "Flux", "Error"], X, Y, SIGMA), COLUMN, None, True),
    "rows under x": (ACROSS.to_csv, ROW, NAMES, False),
    "rows under x, in Parquet": (
        lambda p: ACROSS.rename(columns=str).to_parquet(p),
        ROW,
        NAMES,
        False,
    ),
    "rows under x with a unit": (ACROSS.rename(columns="{:g} nm".format).to_csv, ROW, NAMES, False),
    "rows without names": (lambda p: np.savetxt(p, np.vstack([X, Y])), ROW, ROWS, False),
    "vectors in FITS": (fits_table(VECTORS), {}, NAMES, True),
    "vectors in Parquet": (parquet(VECTORS), {}, NAMES, True),
    "vectors in HDF5": (hdf5({"wave": X, "flux": Y, "sigma": SIGMA}), {}, ROWS, True),
    "an image": (hdus(image(Y, "SCI", **AXIS), image(SIGMA, "ERR", **AXIS)), {}, ROWS, True),
    "an image with IDs apart": (
        hdus(image(Y, "FLUX"), image(X, "WAVE"), fits.BinTableHDU(Table({"TARGET": NAMES}))),
        {"ids": "target"},
        NAMES,
        False,
    ),
    "scans": (scans, {"each": "block"}, None, False),
    "HDUs": (
        hdus(*(image(y, f"CCD{k}", **AXIS) for k, y in enumerate(Y))),
        {"each": "block"},
        [f"block {k + 1} (CCD{k})" for k in range(12)],
        False,
    ),
    "long": (csv(LONG), {"ids": "id"}, NAMES, True),
    "long, with blank lines": (spaced_out, {"ids": "id"}, NAMES, True),
    "long, interleaved": (csv(INTERLEAVED), {"ids": "id"}, NAMES, True),
    "long, in Parquet": (parquet(LONG), {"ids": "id"}, NAMES, True),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_holds_the_same_spectra(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(contents, "_BUFFERED_VALUES", 7 * 40)  # Across the row groups.
    save, options, names, has_errors = LAYOUTS[layout]
    save(path := tmp_path / "spectra.xlsx")
    spectra = read_spectra(path, **options)
    assert len(set(spectra.names)) == 12
    assert names is None or spectra.names == names
    for k in (*range(12), 3):
        assert_allclose([spectra[k].x, spectra[k].y], [X, Y[k]], rtol=1e-12)
        assert np.allclose(spectra[k].sigma, SIGMA[k]) if has_errors else spectra[k].sigma is None


def test_each_y_keeps_its_own_x(tmp_path):
    xs = X + 300 * np.arange(12)[:, None]
    side_by_side(["Wavelength (nm)", "Abs"], xs, Y)(tmp_path / "a.csv")
    spectra = read_spectra(tmp_path / "a.csv", each="column")
    assert_allclose([one.x for one in spectra], xs)
    assert {one.x_unit for one in spectra} == {"nm"}


@pytest.mark.parametrize(
    "ids", [["blank", "ref", 1, 2, 3], [1, 2, 3, 4, "ref"], [1, "ref", 2, 3, 4]]
)
def test_ids_may_be_numbers_and_words_at_once(tmp_path, ids):
    rows = [
        f"{name},{x},{y}"
        for name, ys in zip(ids, Y, strict=False)
        for x, y in zip(X, ys, strict=True)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["Run 4", "sample,x,y", *rows]))
    spectra = read_spectra(tmp_path / "a.csv", ids="sample")
    assert spectra.names == list(map(str, ids))
    assert_array_equal([one.y for one in spectra], Y[:5])


def test_a_pattern_and_a_range_choose_a_part(tmp_path):
    csv(WIDE)(tmp_path / "a.csv")
    spectra = read_spectra(tmp_path / "a.csv", each="column", y="Star*", range=(4100, 4200))
    assert spectra.names == NAMES[6:]
    assert_array_equal(spectra[-1].y, Y[-1, 10:21])


def test_a_bad_cell_spoils_only_its_column(tmp_path):
    csv(WIDE | {"Q": [*Y[4, :20], "1O.5", *Y[4, 21:]]})(tmp_path / "a.csv")
    spectra = read_spectra(tmp_path / "a.csv", each="column")
    assert_array_equal(spectra[5].y, Y[5])
    with pytest.raises(InputError, match=r"line 22: '1O\.5' in column 'Q'"):
        spectra[4]


def test_notes_stay_with_their_spectrum(tmp_path):
    hdf5({"wave": X, "flux": Y, "sigma": SIGMA * (np.arange(12) > 0)[:, None]})(tmp_path / "a.h5")
    spectra = read_spectra(tmp_path / "a.h5")
    assert "Did not use 'sigma'" in spectra[0].notes[0]
    assert len(spectra[1].notes) == 1


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for k, night in enumerate(("monday", "tuesday")):
        (tmp_path / night).mkdir()
        csv({"x": X, "y": Y[k]})(tmp_path / night / "a.csv")
    spectra = read_spectra([*sorted(tmp_path.glob("*/a.csv")), tmp_path / "monday/a.csv"])
    assert spectra.names == ["monday/a.csv", "tuesday/a.csv"]
    assert_array_equal(spectra[1].y, Y[1])


def test_a_file_that_changes_after_it_is_listed_is_not_read(tmp_path):
    csv(WIDE)(path := tmp_path / "a.csv")
    spectra = read_spectra(path, each="column")
    path.write_bytes(path.read_bytes())
    assert_array_equal(spectra[0].y, Y[0])
    csv(WIDE | {"Q": Y[0]})(path)
    with pytest.raises(InputError, match="not as it was"):
        spectra[0]


@pytest.mark.parametrize(
    ("save", "options", "cause"),
    [
        (csv(WIDE), {"x": 0}, "--each column"),
        (scans, {}, "--each block"),
        (bare_array(Y), {}, "--each row or --each column"),
        (csv(LONG), {"ids": "object"}, "no column 'object'"),
        (fits_table(VECTORS), {"ids": "object"}, "no column 'object'"),
        (csv(WIDE), {"each": "sheet"}, "each must be"),
        (csv(WIDE), {"each": "column", "y": "galaxy*"}, "no column of y like"),
        (csv(WIDE), {"each": "column", "row": 2}, "Choose one spectrum"),
        (lambda path: np.savetxt(path, Y), {"each": "row"}, "no x, in order"),
    ],
)
def test_a_real_choice_is_left_to_the_user(tmp_path, save, options, cause):
    save(tmp_path / "a")
    with pytest.raises(InputError, match=cause):
        read_spectra(tmp_path / "a", **options)


@pytest.mark.parametrize("stored", ["float32", "int16"])
def test_a_cube_stays_on_disk(tmp_path, stored):
    cube = rng.normal(size=(1, 400, 100, 100)).astype(np.float32)
    hdu = fits.PrimaryHDU(cube, fits.Header({"CTYPE3": "FREQ", "CRVAL3": 1.0}))
    if stored == "int16":
        hdu.scale("int16", bscale=1e-3, bzero=0.5)
        hdu.data[0, 7, 99, 98] = hdu.header["BLANK"] = -32768
    hdu.writeto(tmp_path / "a.fits")
    expected = fits.getdata(tmp_path / "a.fits")[0, :, 99, 98]
    read_spectrum(tmp_path / "a.fits", pixel=(0, 0))  # So that imports are not counted.

    tracemalloc.start()
    spectrum = read_spectra(tmp_path / "a.fits")[-2]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(spectrum) == 400 - (stored == "int16")
    assert_allclose(spectrum.y, expected[np.isfinite(expected)], atol=1e-6)
    assert peak < (tmp_path / "a.fits").stat().st_size / 4
