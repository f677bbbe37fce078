"""Each export, read back by the program that it is meant for."""

import csv
import sys

import numpy as np
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

import unsmear
from unsmear import InputError
from unsmear.formats.writing import spreadsheet_text

HALF_BIN = 0.05


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def mean_as_cosmosis_reads(table, column):
    """It takes the density at the cells' centres, adds n(0) = 0 and integrates by trapezoids."""
    z, n = np.append(0, table["Z_MID"]), np.append(0, table[column])
    return np.trapezoid(z * n, z) / np.trapezoid(n, z)


def test_qp_holds_every_groups_draws(nz_fit, tmp_path):
    import qp

    nz_fit.export(tmp_path / "nz.hdf5", to="qp")
    ensemble = qp.read(str(tmp_path / "nz.hdf5"))
    masses = np.diff(ensemble.cdf(nz_fit.edges))
    for k, group in enumerate(nz_fit.groups.values()):
        own = masses[ensemble.ancil["bin_idx"] == k]
        np.testing.assert_allclose(own, np.concatenate(group.draws), atol=1e-12)


def test_sacc_holds_the_mean_the_draws_and_the_shifts(nz_fit, tmp_path):
    import sacc

    nz_fit.export(tmp_path / "nz.sacc", to="sacc", draws=20)
    data = sacc.Sacc.load_fits(str(tmp_path / "nz.sacc"))
    for k, group in enumerate(nz_fit.groups.values()):
        tracer = data.tracers[f"source_{k}"]
        mean = np.average(tracer.z, weights=tracer.nz)
        assert mean == pytest.approx(group.moment_draws[..., 0].mean(), abs=HALF_BIN / 50)
        assert tracer.ensemble.npdf == 20
        first = np.diff(tracer.ensemble.cdf(nz_fit.edges))[0]
        np.testing.assert_allclose(first, group.draws[0, 0], atol=1e-12)
    factor = data.tracer_uncertainties["source_shifts"].linear_transformation
    np.testing.assert_allclose(factor @ factor.T, nz_fit.group_covariance()[:2, :2], rtol=1e-6)


def test_cosmosis_keeps_each_bins_mass_and_the_mean(nz_fit, tmp_path):
    nz_fit.export(tmp_path / "nz.fits", to="cosmosis")
    table, header = fits.getdata(tmp_path / "nz.fits", "nz_source", header=True)
    assert header["NZDATA"] is True
    assert table.names == ["Z_LOW", "Z_MID", "Z_HIGH", "BIN1", "BIN2"]
    for column, group in zip(table.names[3:], nz_fit.groups.values(), strict=True):
        masses = table[column] * (table["Z_HIGH"] - table["Z_LOW"])
        binned = np.histogram(table["Z_MID"], nz_fit.edges, weights=masses)[0]
        np.testing.assert_allclose(binned, group.mean, atol=1e-12)
        expected = group.moment_draws[..., 0].mean()
        assert mean_as_cosmosis_reads(table, column) == pytest.approx(expected, abs=HALF_BIN / 50)


def test_hyperrank_realisations_are_joint(nz_fit, tmp_path):
    nz_fit.export(tmp_path / "nz.fits", to="hyperrank", draws=38)  # every 27th of 1,000
    with fits.open(tmp_path / "nz.fits") as file:
        file.verify("exception")
        tables = [file[f"nz_source_realisation_{k}"].data for k in range(38)]
        for column, group in zip(("BIN1", "BIN2"), nz_fit.groups.values(), strict=True):
            means = [mean_as_cosmosis_reads(table, column) for table in tables]
            drawn = group.moment_draws[..., 0].ravel()[::27]
            assert np.corrcoef(means, drawn)[0, 1] > 0.99


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(0.0, 0.4), st.floats(1.6, 4.0), st.integers(25, 200), st.floats(1.0, 1.3))
def test_any_edges_export_the_mean_of_a_known_gaussian(tmp_path_factory, low, high, bins, power):
    edges = low + (high - low) * np.linspace(0, 1, bins + 1) ** power
    catalog = unsmear.Catalog.from_gaussians(np.ones(100_000), 0.15)
    fit = unsmear.infer_nz(catalog, method="stack", edges=edges, draws=10, seed=1)
    fit.export(path := tmp_path_factory.mktemp("edges") / "nz.fits", to="cosmosis")
    half_bin = np.diff(edges).mean() / 2
    mean = mean_as_cosmosis_reads(fits.getdata(path), "BIN1")
    assert mean == pytest.approx(1, abs=half_bin / 20)


def test_mass_below_zero_is_not_dropped_in_silence(tmp_path):
    catalog = unsmear.Catalog.from_gaussians(np.full(50, 0.1), 0.1)
    fit = unsmear.infer_nz(catalog, method="stack", edges=np.linspace(-1, 1, 21), draws=10)
    with pytest.raises(InputError, match=r"15\.9% of this n"):
        fit.export(tmp_path / "nz.fits", to="cosmosis")
    assert not list(tmp_path.iterdir())


def test_the_covariance_is_that_of_shifts_then_stretches(nz_fit, tmp_path):
    nz_fit.export(tmp_path / "c.csv", to="covariance")
    rows = rows_of(tmp_path / "c.csv")
    names = [f"{what}_{label}" for what in ("shift", "stretch") for label in nz_fit.groups]
    assert [row["parameter"] for row in rows] == names
    scale = np.array([1, 1, *(g.moment_draws[..., 1].mean() for g in nz_fit.groups.values())])
    found = [[float(row[name]) for name in names] for row in rows]
    np.testing.assert_allclose(found, nz_fit.group_covariance() / np.outer(scale, scale))


def test_csv_cells_stay_text(line_fit, nz_fit, tmp_path):
    line_fit.export(tmp_path / "lines.csv", to="csv")
    rows = rows_of(tmp_path / "lines.csv")
    assert [float(row["area_low"]) for row in rows[:2]] == [one.area.low for one in line_fit.lines]
    assert [(row["line"], row["status"]) for row in rows[:2]] == [(k, "required") for k in "12"]
    assert rows[0]["y_unit"] == "'" + line_fit.spectrum.y_unit
    nz_fit.export(tmp_path / "nz.csv", to="csv")
    low = [row for row in rows_of(tmp_path / "nz.csv") if row["label"].startswith("'=low")]
    assert [float(row["fraction"]) for row in low] == nz_fit.groups["=low $\\no$"].mean.tolist()
    assert [float(row["z_low"]) for row in low] == nz_fit.edges[:-1].tolist()
    cells = ["-1", "-1+A1", "@a", "+1", "\t=1", "a=b"]
    assert [spreadsheet_text(cell)[0] for cell in cells] == list("-''''a")


@pytest.mark.parametrize("to", ["ecsv", "fits"])
def test_astropy_reads_the_tables(line_fit, nz_fit, tmp_path, to):
    line_fit.export(tmp_path / f"lines.{to}", to=to)
    table = Table.read(tmp_path / f"lines.{to}")
    assert table["position"].unit == units.nm and table["height"].unit is None
    assert list(table["position"][:2]) == [line.position.value for line in line_fit.lines]
    nz_fit.export(tmp_path / f"nz.{to}", to=to)
    table = Table.read(tmp_path / f"nz.{to}")
    np.testing.assert_array_equal(table["fraction"][:30], nz_fit.result.whole.mean)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("nz.txt", {"to": "qp"}, "end in .hdf5"),
        ("nz.hdf5", {"to": "qp", "draws": 1001}, "2 to 1,000 draws"),
        ("nz.csv", {"to": "csv", "draws": 5}, "holds no draws"),
        ("nz.csv", {"to": "excel"}, "are exported to qp"),
        ("nowhere/nz.csv", {"to": "csv"}, "folder that exists"),
        ("mine.csv", {"to": "csv"}, "say --overwrite"),
    ],
)
def test_a_bad_request_names_its_cause_and_touches_nothing(nz_fit, tmp_path, name, options, cause):
    (tmp_path / "mine.csv").write_text("z\n1\n")
    with pytest.raises(InputError, match=cause):
        nz_fit.export(tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["z\n1\n"]


def test_a_missing_library_is_named(nz_fit, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sacc", None)
    with pytest.raises(InputError, match="pip install sacc"):
        nz_fit.export(tmp_path / "nz.sacc", to="sacc")
