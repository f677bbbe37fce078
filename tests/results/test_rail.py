"""The stages, inside RAIL itself."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
import qp
from rail.estimation.algos.naive_stack import NaiveStackSummarizer

from unsmear import InputError
from unsmear.rail import UnsmearSummarizer

RNG = np.random.default_rng(2)
TRUE_Z = RNG.normal(1.2, 0.2, 4000)
Z = RNG.normal(TRUE_Z, 0.15)
GRID = {"zmin": 0.0, "zmax": 2.5, "nzbins": 100, "n_samples": 50}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def gaussians(means, sd):
    return qp.Ensemble(
        qp.stats.norm, {"loc": means[:, None], "scale": np.full((means.size, 1), sd)}
    )


def moments(ensemble):
    z = np.linspace(0, 2.5, 2001)
    masses, z = np.diff(np.atleast_2d(ensemble.cdf(z))), (z[1:] + z[:-1]) / 2
    return masses @ z, np.sqrt(masses @ z**2 - (masses @ z) ** 2)


def test_the_stage_recovers_the_width_that_the_stack_inflates():
    stage = UnsmearSummarizer.make_stage(name="ours", pdfs="likelihood", **GRID)
    stack = NaiveStackSummarizer.make_stage(name="stack", **GRID)
    ours, theirs = (one.summarize(gaussians(Z, 0.15)) for one in (stage, stack))
    ours, theirs = qp.read(ours.path), qp.read(theirs.path)
    assert ours.npdf == theirs.npdf
    np.testing.assert_equal(ours.ancil, theirs.ancil)
    widths = moments(ours)[1]
    assert abs(widths.mean() - 0.2) < 4 * widths.std() < moments(theirs)[1].mean() - 0.2
    single = qp.read(stage.get_handle("single_NZ").path)
    assert moments(single)[0] == pytest.approx(stage.fit.mean_z.value, abs=1e-3)


def test_a_pipeline_runs_the_masked_stage_on_posteriors_in_a_file():
    grid = np.linspace(0, 3, 301)
    prior = np.exp(-0.5 * ((grid - 1) / 0.3) ** 2)
    np.savetxt("prior.txt", np.column_stack([grid, prior]), header="z density")
    shrink = 0.3**2 / (0.3**2 + 0.15**2)
    gaussians(1 + shrink * (Z - 1), 0.15 * shrink**0.5).write_to("pz.hdf5")
    bins = np.digitize(Z, [0.9, 1.2, 1.5])
    with h5py.File("bins.hdf5", "w") as file:
        file["class_id"] = bins + 1
    files = {"input": "pz.hdf5", "tomography_bins": "bins.hdf5", "output": "nz.hdf5"}
    options = {"pdfs": "posterior", "interim_prior": "prior.txt", **GRID, **files}
    options |= {"selected_bin": 1, "n_tomo_bins": 2, "single_NZ": "mean.hdf5"}
    words = [f"--{name}={value}" for name, value in options.items()]
    stage = [sys.executable, "-m", "ceci", "unsmear.rail.UnsmearMaskedSummarizer"]
    subprocess.run([*stage, *words], check=True)
    draws = qp.read("nz.hdf5")
    for k in (1, 2):
        means, truth = moments(draws)[0][draws.ancil["bin_idx"] == k], TRUE_Z[bins == k]
        error = np.hypot(means.std(), truth.std() / np.sqrt(truth.size))
        assert means.size == 50 and abs(means.mean() - truth.mean()) < 4 * error


def test_the_stage_does_not_guess_what_the_pdfs_are():
    with pytest.raises(InputError, match="Say what the PDFs are"):
        UnsmearSummarizer.make_stage(name="unsaid", **GRID).summarize(gaussians(Z, 0.15))
