"""Each galaxy's updated PDF, in memory and in files."""

import csv

import numpy as np
import pytest

from unsmear import Catalog, InputError, infer_nz, read_catalog
from unsmear.formats import galaxies as files

IDS = ["=1+1", "a,b", "bad", "exact", *map(str, range(4, 5000))]


@pytest.fixture(scope="module")
def z():
    return np.random.default_rng(0).normal(1, np.hypot(0.2, 0.2), 5000)


@pytest.fixture(scope="module")
def fit(z):
    error = np.concatenate([[0.2, 0.2, np.nan, 0], np.full(4996, 0.2)])
    catalog = Catalog.from_gaussians(z, error, pdfs="likelihood", ids=IDS)
    return infer_nz(catalog, edges=np.linspace(0, 3, 31), draws=200, seed=1)


def test_shrinkage_matches_the_gaussian_closed_form(fit, z):
    galaxies, central = fit.galaxies(), np.flatnonzero(np.abs(z - 1) < 0.4)
    central = central[central > 3]
    # Prior and likelihood are equally wide. The population is known to about 0.005.
    for estimate in (galaxies.mean, galaxies.median, galaxies.mode):
        assert np.abs(estimate - (1 + z) / 2)[central].mean() < 0.015
    for spread in (galaxies.sd, (galaxies.high - galaxies.low) / 2):
        assert spread[central].mean() == pytest.approx(0.2 / np.sqrt(2), abs=0.01)
    np.testing.assert_allclose(galaxies.pdfs[central].sum(axis=1), 1)
    np.testing.assert_allclose(
        (galaxies.pdfs @ (fit.edges[1:] - 0.05))[central], galaxies.mean[central], atol=1e-3
    )
    assert list(galaxies.ids) == IDS
    assert np.isnan(galaxies.mean[2])
    assert (galaxies.mean[3], galaxies.sd[3]) == (z[3], 0)


def test_csv_keeps_order_and_text(fit, tmp_path):
    files.write_galaxies(fit, tmp_path / "g.csv")
    with (tmp_path / "g.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == ["'=1+1", *IDS[1:]]
    galaxies = fit.galaxies()
    np.testing.assert_allclose([float(row["z_mean"]) for row in rows], galaxies.mean, rtol=1e-5)
    found = [float(row["p_1_1.1"]) for row in rows]
    np.testing.assert_allclose(found, galaxies.pdfs[:, 10], rtol=1e-3, atol=1e-9)


def test_the_qp_file_reads_back(fit, tmp_path):
    files.write_galaxies(fit, tmp_path / "g.hdf5")
    catalog = read_catalog(tmp_path / "g.hdf5")
    assert list(catalog.read().ids) == IDS
    rows = np.arange(3, 50)
    found = catalog.read(rows).form.masses(fit.edges)
    np.testing.assert_allclose(found, fit.galaxies().pdfs[rows], atol=1e-6)


def test_a_failed_write_leaves_the_old_file(fit, tmp_path, monkeypatch):
    def interrupted(_fit, path):
        path.write_text("half")
        raise KeyboardInterrupt

    path = tmp_path / "g.csv"
    path.write_text("old")
    monkeypatch.setitem(files._WRITERS, ".csv", interrupted)
    with pytest.raises(KeyboardInterrupt):
        files.write_galaxies(fit, path)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]


def test_a_stack_updates_nothing(fit):
    with pytest.raises(InputError, match="no population"):
        infer_nz(fit.catalog, method="stack").galaxies()


def test_a_subsample_in_the_order_of_its_strata_is_updated_row_by_row():
    z = np.random.default_rng(0).normal(1, 0.3, 300)
    z[7] = np.nan
    catalog = Catalog.from_gaussians(z, 0.1, pdfs="likelihood", strata=np.arange(300) % 2)
    fit = infer_nz(catalog, draws=50, seed=1)
    chunk = fit.sample.census.random(300)
    assert (np.diff(chunk.rows) < 0).any()
    expected = fit.galaxies().pdfs[chunk.rows]
    np.testing.assert_allclose(fit.updated(chunk, fit.edges), expected, atol=1e-12)
