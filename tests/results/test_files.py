"""result.nc: what it keeps, who reads it, and what it never damages."""

import json
import pickle
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest

import unsmear
from unsmear import InputError, load
from unsmear.formats.results import netcdf
from unsmear.nz.mock import mock_survey

STORED = Path(__file__).parent / "stored"


def pixels(figure):
    figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba())


def test_a_loaded_result_has_the_same_summary_arrays_and_figure(fit, tmp_path):
    fit.save(tmp_path / "a.nc")
    load(tmp_path / "a.nc").save(tmp_path / "b.nc")
    loaded = load(tmp_path / "b.nc")
    assert loaded.summary() == fit.summary()
    assert loaded.provenance == fit.record.provenance
    for group in fit.record.variables:
        np.testing.assert_equal(loaded.arrays(group), fit.record.arrays(group))
    np.testing.assert_array_equal(pixels(loaded.plot()), pixels(fit.plot()))


def test_a_loaded_result_answers_like_the_fit(line_fit, nz_fit, tmp_path):
    line_fit.save(tmp_path / "lines.nc")
    lines = load(tmp_path / "lines.nc")
    for name in ("count", "counts", "lines", "candidates", "warnings"):
        assert getattr(lines, name) == getattr(line_fit, name)
    np.testing.assert_equal(lines.samples(), line_fit.samples())
    assert list(lines.samples()) == list(line_fit.samples())
    nz_fit.save(tmp_path / "nz.nc")
    nz = load(tmp_path / "nz.nc")
    assert (nz.mean_z, nz.width) == (nz_fit.mean_z, nz_fit.width)
    np.testing.assert_array_equal(nz.draws, nz_fit.draws)
    for label, group in nz_fit.groups.items():
        np.testing.assert_equal(vars(nz.groups[label]), vars(group))


def test_arviz_reads_the_draws(line_fit, nz_fit, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        import arviz

    nz_fit.save(tmp_path / "nz.nc")
    posterior = arviz.from_netcdf(tmp_path / "nz.nc").posterior
    np.testing.assert_array_equal(
        posterior["fraction"].transpose("chain", "draw", "z"), nz_fit.draws
    )
    for label, group in nz_fit.groups.items():
        assert posterior["group_mean_z"].sel(group=label).median() == pytest.approx(
            group.mean_z.value
        )
    line_fit.save(tmp_path / "lines.nc")
    data = arviz.from_netcdf(tmp_path / "lines.nc")
    table = arviz.summary(data, ["position"], skipna=True, round_to="none")
    assert np.all(np.abs(table["mean"] - [60, 140]) < 4 * table["sd"])
    for name, estimate in line_fit.shared.items():
        assert data.posterior[name].median() == pytest.approx(estimate.value)


def test_the_curves_are_those_of_the_true_lines(line_fit):
    curves, parts = line_fit.record.arrays("curves"), line_fit.record.arrays("components")
    for number, (centre, height) in enumerate([(60, 20), (140, 10)], start=1):
        own = parts["line"] == number
        truth = height * np.exp(-((parts["point"][own] - centre) ** 2) / 32)
        assert np.abs(parts["flux"][own] - truth).max() < 1.0  # twice one point's noise
    assert np.abs(curves["baseline"] - 5).max() < 0.5
    assert np.all((curves["low_95"] <= curves["low"]) & (curves["high"] <= curves["high_95"]))


def test_the_truth_is_the_weighted_histogram_of_usable_rows(nz_fit):
    catalog, truth = nz_fit.catalog.read(), nz_fit.record.arrays("truth")
    usable = np.arange(len(catalog)) != 7
    for label, fractions in zip(nz_fit.groups, truth["group_fraction"], strict=True):
        rows = usable & (catalog.groups == label)
        counts = np.histogram(catalog.true_z[rows], nz_fit.edges, weights=catalog.weights[rows])[0]
        np.testing.assert_allclose(fractions, counts / counts.sum())


def test_the_recorded_call_repeats_the_fit(line_fit):
    model = unsmear.LineModel(shape="gaussian", fwhm=(5, 15), height=unsmear.LogUniform(1, 99))
    first = unsmear.count_lines(line_fit.spectrum, model, runs=2)
    names = {"unsmear": unsmear, "spectrum": line_fit.spectrum}
    assert eval(first.record.provenance["command"], names).summary() == first.summary()


def test_the_checksum_follows_every_column():
    survey = mock_survey(5000, seed=1)
    nudged = survey.z_err + 1e-9 * (np.arange(5000) == 4999)
    catalogs = [
        survey.catalog(),
        survey.catalog(weights=survey.magnitude),
        unsmear.Catalog.from_gaussians(survey.z, nudged, true_z=survey.true_z),
    ]
    fits = [unsmear.infer_nz(one, method="stack") for one in (*catalogs, catalogs[0])]
    sums = [fit.record.provenance["data_sha256"] for fit in fits]
    assert len(set(sums)) == 3 and sums[0] == sums[-1]


def test_the_file_does_not_grow_with_the_catalog(tmp_path):
    sizes = []
    for galaxies in (1000, 100_000):
        catalog = mock_survey(galaxies, seed=1).catalog(groups=[0.8])
        fit = unsmear.infer_nz(catalog, method="stack", edges=[0, 1, 2], draws=10, seed=1)
        fit.save(tmp_path / "result.nc")
        sizes.append((tmp_path / "result.nc").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]


def test_results_cross_between_processes(fit):
    assert pickle.loads(pickle.dumps(fit)).record.answers == fit.summary()
    assert pickle.loads(pickle.dumps(unsmear.infer_nz)) is unsmear.infer_nz


def test_an_interrupted_save_leaves_the_earlier_result(line_fit, nz_fit, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    line_fit.save(tmp_path / "result.nc")
    before = (tmp_path / "result.nc").read_bytes()
    monkeypatch.setattr(netcdf, "_write_group", interrupt)
    with pytest.raises(KeyboardInterrupt):
        nz_fit.save(tmp_path / "result.nc")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_saving_never_replaces_another_kind_of_file(line_fit, tmp_path):
    (tmp_path / "spectrum.csv").write_text("x,y\n1,2\n")
    with h5py.File(tmp_path / "catalog.nc", "w") as file:
        file["z"] = [1.0]
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(InputError, match="is not a result"):
            line_fit.save(path)
        with pytest.raises(InputError, match="is not a result"):
            load(path)
        assert path.read_bytes() == before


def test_a_damaged_or_newer_file_is_named_as_such(nz_fit, tmp_path):
    nz_fit.save(path := tmp_path / "result.nc")
    whole = path.read_bytes()
    with h5py.File(path, "r+") as file:
        file.attrs["unsmear_format"] = netcdf.FORMAT + 1
        start = file["posterior/fraction"].id.get_chunk_info(0).byte_offset
    with pytest.raises(InputError, match="Upgrade unsmear"):
        load(path)
    for damaged in (
        whole[: len(whole) // 2],
        whole[: start + 99] + bytes(9) + whole[start + 108 :],
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            load(path)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.nc")), ids=lambda path: path.stem)
def test_results_saved_by_earlier_versions_open_whole(path, tmp_path):
    """These files are users' files. Add one for each new format; never write one again."""
    result = load(path)
    expected = json.loads(path.with_suffix(".json").read_text())
    assert {key: result.summary()[key] for key in expected} == expected
    with h5py.File(path) as file:
        for group in file:
            for name, values in result.arrays(group).items():
                if values.dtype.kind != "U":
                    np.testing.assert_array_equal(values, file[group][name])
        assert set(file) == set(result.variables)
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") >= 4 and result.provenance["command"] in page
    for to in ["csv", "fits", *["qp", "cosmosis", "covariance"] * (result.kind == "nz")]:
        result.export(tmp_path / f"{to}.hdf5", to=to)
        assert (tmp_path / f"{to}.hdf5").stat().st_size


def test_a_result_of_each_kind_is_stored_for_this_format():
    assert all((STORED / f"{kind}_{netcdf.FORMAT}.nc").exists() for kind in ("lines", "nz"))
