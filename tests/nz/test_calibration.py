"""Learning the PDFs' faults from galaxies of known redshift."""

import numpy as np
import pytest
from nz.surveys import gridded, holds, observed, warned
from scipy import stats

from unsmear import Calibration, Catalog, InputError, infer_nz
from unsmear.base.machines import machines_for
from unsmear.base.workers import workers
from unsmear.nz.calibration import calibrate
from unsmear.nz.correction_fit import CorrectionFit
from unsmear.nz.coverage import Coverage
from unsmear.nz.sample import Sample

NODES = np.linspace(0, 3, 151)


def faulty(true_z, rng):
    """Posteriors under an unstated prior: shifted, half as wide as they should be, and clipped."""
    z = rng.normal(true_z + 0.04, 0.1)
    z = np.where(rng.random(z.size) < 0.04, rng.uniform(0, 3, z.size), z)
    values = gridded(z, 0.05, NODES) * np.exp(-3 * NODES)
    values[values < 0.01 * values.max(axis=1, keepdims=True)] = 0
    return Catalog.from_grid(values, NODES, pdfs="posterior")


def test_faulty_pdfs_are_corrected_and_fewer_calibrators_give_wider_errors():
    rng = np.random.default_rng(0)
    sample, fits = faulty(rng.normal(1, 0.25, 3000), rng), []
    for size in (2000, 100):
        true_z = rng.gamma(4, 0.22, size).clip(max=2.9)
        calibration = Calibration(faulty(true_z, rng), true_z)
        fits.append(infer_nz(sample, calibration=calibration, draws=160, seed=1))
        assert holds(fits[-1].mean_z, 1.0)
        assert holds(fits[-1].width, 0.25)
    many, few = fits
    assert not holds(many.width, many.stack.whole.width.value)
    assert few.mean_z.sd > 1.5 * many.mean_z.sd
    report = many.summary()["calibration"]
    assert report["before"]["within_68"] < 0.45
    assert report["after"]["within_68"] == pytest.approx(0.683, abs=3 * 0.0104)
    assert many.errors == "statistical and calibration"
    assert any("fair draw" in note for note in many.notes)


def test_spurious_peaks_beyond_the_calibrators_attract_no_galaxies():
    rng = np.random.default_rng(1)

    def with_ghosts(true_z):
        ghost = 0.3 * (rng.random(true_z.size) < 0.5)
        means = np.column_stack([rng.normal(true_z, 0.05), rng.normal(3, 0.1, true_z.size)])
        fractions = np.column_stack([1 - ghost, ghost])
        return Catalog.from_mixtures(means, 0.05, fractions, pdfs="posterior")

    known, unknown = rng.normal(0.6, 0.15, (2, 800))
    calibration = Calibration(with_ghosts(known), known)
    fit = infer_nz(with_ghosts(unknown), calibration=calibration, draws=100, seed=1)
    assert fit.result.whole.mean[fit.edges[1:] > 2].sum() < 0.005
    assert holds(fit.mean_z, 0.6)


def test_the_scores_are_the_gradient_of_the_objective():
    rng = np.random.default_rng(2)
    true_z = rng.uniform(0.3, 2, 200)
    rows = faulty(true_z, rng).described(true_z=true_z).read()
    with workers() as pool:
        fit = CorrectionFit(rows, NODES, pool, "posterior")
    point = np.concatenate([[-1, -0.0123, 0, -3, -3, 0.5], rng.normal(0, 0.3, 2 * fit.knots.size)])
    steps = 1e-5 * np.eye(point.size)
    numeric = [(fit.value(point + d, rows) - fit.value(point - d, rows)) / 2e-5 for d in steps]
    # The shape's derivatives are one-sided differences, and the prior's floor follows its peak.
    np.testing.assert_allclose(fit.scores(point, rows)[1], numeric, rtol=0.01, atol=0.05)


def test_honest_pdfs_need_no_correction():
    rng = np.random.default_rng(3)
    true_z = rng.uniform(0.5, 1.5, 3000)
    catalog = observed(true_z, 0.05, rng, true_z=np.where(np.arange(3000) < 10, -1, true_z))
    with machines_for(None) as machines:
        found = calibrate(Calibration(catalog), Sample.of(catalog, None, machines), 20, rng)
    assert found.left_out == 10
    assert found.best.outliers < 0.005
    assert abs(found.best.shift) < 3.5 * np.std([draw.shift for draw in found.draws])
    assert found.after.kolmogorov_smirnov()[1] > 0.01


def test_pit_and_its_test_match_scipy():
    rng = np.random.default_rng(4)
    true_z = rng.uniform(0.5, 1.5, 2000)
    z = rng.normal(true_z, 0.1)
    fit = infer_nz(Catalog.from_gaussians(z, 0.05, true_z=true_z), method="stack", draws=10)
    np.testing.assert_allclose(fit.coverage.pit, stats.norm.cdf(true_z, z, 0.05), atol=1e-3)
    assert warned(fit, "68% intervals hold the true redshift for 3")
    uniform = rng.random(2000)
    exact = stats.kstest(uniform, "uniform")
    assert Coverage(uniform).kolmogorov_smirnov() == pytest.approx(tuple(exact), rel=0.02)


def test_too_few_calibrators_are_refused():
    rng = np.random.default_rng(5)
    catalog = observed(np.ones(10), 0.1, rng)
    with pytest.raises(InputError, match="30 or more"):
        infer_nz(catalog, calibration=Calibration(catalog, rng.random(10)))
    with pytest.raises(InputError, match="true redshifts"):
        Calibration(catalog)
