"""Generated files for features.py: a spectrum in each format, and a catalog in each form."""

import gzip

import h5py
import numpy as np
import pandas as pd
from astropy.io import fits
from astropy.table import Table
from scipy.stats import norm

import unsmear


def spectrum(points, profile=lambda u: 2 ** (-4 * u**2)):
    """Counts, with a line of FWHM 8 in each 100 points."""
    x = np.arange(points, dtype=float)
    mean = 100 + 300 * profile((x % 100 - 40) / 8)
    return {"x": x, "y": np.random.default_rng(points).poisson(mean).astype(float)}


def write_csv(path, columns, **options):
    pd.DataFrame(columns).to_csv(path, index=False, **options)


def write_hdf5(path, columns):
    with h5py.File(path, "w") as file:
        file.update(columns)


def _lines(values):
    return "\n".join(map(str, values)) + "\n"


def _jcamp(path, columns):
    y = columns["y"].astype(int)
    rows = [" ".join(map(str, [k, *y[k : k + 10]])) for k in range(0, y.size, 10)]
    head = ["##TITLE=t", "##JCAMP-DX=4.24", "##FIRSTX=0", f"##LASTX={y.size - 1}"]
    path.write_text(_lines([*head, f"##NPOINTS={y.size}", "##XYDATA=(X++(Y..Y))", *rows, "##END="]))


def _vamas(path, columns):
    y = columns["y"]
    head = ["VAMAS Surface Chemical Analysis", *"abcd", 0, "NORM", "REGULAR", 1, *[0] * 5, 1]
    block = [*[0] * 10, "XPS", *[0] * 19, "Energy", "eV", 0, 1, 1, "Counts", "d", *[0] * 8]
    path.write_text(_lines([*head, *block, y.size, 0, 1, *y, "end of experiment"]))


def _spe(path, columns):
    y = columns["y"].astype(int)
    path.write_text(_lines(["$DATA:", f"0 {y.size - 1}", *y]))


def _gzipped(path, columns):
    write_csv(path, columns, compression=None)
    path.write_bytes(gzip.compress(path.read_bytes(), 1))


def _image(path, columns):
    fits.writeto(path, columns["y"], fits.Header({"CRVAL1": 0.0, "CDELT1": 1.0}))


SPECTRUM_WRITERS = {
    "csv": write_csv,
    "csv.gz": _gzipped,
    "decimal-commas.txt": lambda path, columns: write_csv(path, columns, sep=";", decimal=","),
    "xlsx": lambda path, columns: pd.DataFrame(columns).to_excel(path, index=False),
    "image.fits": _image,
    "table.fits": lambda path, columns: Table(columns).write(path),
    "hdf5": write_hdf5,
    "parquet": lambda path, columns: pd.DataFrame(columns).to_parquet(path),
    "npz": lambda path, columns: np.savez(path, **columns),
    "jdx": _jcamp,
    "vms": _vamas,
    "spe": _spe,
}


def write_many(path, layout, spectra):
    """Spectra of 200 points, all blank but the first, so that the time goes on all but fitting."""
    x, y = spectrum(200).values()
    ys = np.vstack([y, np.zeros((spectra - 1, x.size))])
    names = [f"s{k}" for k in range(spectra)]
    if layout == "columns.csv":
        write_csv(path, {"x": x, **dict(zip(names, ys, strict=True))})
    elif layout == "long.csv":
        write_csv(path, {"id": np.repeat(names, x.size), "x": np.tile(x, spectra), "y": ys.ravel()})
    elif layout == "rows.parquet":
        pd.DataFrame({"id": names, "x": [x] * spectra, "y": list(ys)}).to_parquet(path)
    else:
        cards = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CTYPE3": "VRAD", "CRVAL3": 0.0}
        cards |= {"CDELT1": -0.001, "CDELT2": 0.001}
        fits.writeto(path, ys.T.reshape(x.size, -1, 10), fits.Header(cards))


def write_catalog(path, form, galaxies):
    """The same Gaussian likelihoods, in one form or another."""
    survey = unsmear.mock_survey(galaxies, seed=galaxies)
    z, error = survey.z[:, None], survey.z_err[:, None]
    nodes, levels = np.linspace(-1, 7, 201), np.arange(5, 100, 10)
    rng = np.random.default_rng(0)
    forms = {
        "Gaussians": lambda: {"z": z[:, 0], "z_err": error[:, 0], "true_z": survey.true_z},
        "two-sided": lambda: {"z": z[:, 0], "z_err_low": error[:, 0], "z_err_high": error[:, 0]},
        "mixtures": lambda: {
            "meta/pdf_name": [b"mixmod"],
            "data/means": z + error * [-0.5, 0, 0.5],
            "data/stds": error * [0.9, 0.9, 0.9],
            "data/weights": np.full((galaxies, 3), 1 / 3),
        },
        "grid": lambda: {"pdf": norm.pdf(nodes, z, error).astype("f4"), "zgrid": nodes},
        "bins": lambda: {"pdf": np.diff(norm.cdf(nodes, z, error)).astype("f4"), "zgrid": nodes},
        "quantiles": lambda: {f"q{q:02}": norm.ppf(q / 100, z, error)[:, 0] for q in levels},
        "samples": lambda: {"samples": rng.normal(z, error, (galaxies, 50)).astype("f4")},
    }
    write_hdf5(path, forms[form]())
