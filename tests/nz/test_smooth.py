"""The default prior, against known populations."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from nz.surveys import distance, holds, observed, warned
from scipy import stats

from unsmear import Catalog, Dirichlet, Smooth, infer_nz
from unsmear.nz.mock import mock_survey, true_fractions

EDGES = np.linspace(0, 7, 71)


@pytest.fixture(scope="module")
def survey():
    return mock_survey(seed=1)


@pytest.fixture(scope="module")
def fit(survey):
    return infer_nz(survey.catalog(), edges=EDGES, seed=1)


def test_the_mock_is_drawn_from_its_stated_population(survey):
    edges = np.linspace(0, 6, 601)
    cdf = np.concatenate([[0], np.cumsum(true_fractions(edges))])
    assert cdf[-1] == pytest.approx(1)
    assert stats.kstest(survey.true_z, lambda z: np.interp(z, edges, cdf)).pvalue > 0.001
    assert stats.kstest((survey.z - survey.true_z) / survey.z_err, "norm").pvalue > 0.001


def test_the_default_fit_converges_and_halves_the_error_of_the_stack(fit):
    ours, stack = (
        np.abs(d.whole.mean - true_fractions(EDGES)).sum() for d in (fit.result, fit.stack)
    )
    assert ours < stack / 2
    assert fit.diagnostics.max_rhat < 1.01
    assert fit.diagnostics.min_ess > 400
    assert fit.draws.shape == (4, 1000, 70)
    np.testing.assert_allclose(fit.draws.sum(-1), 1)
    assert (fit.warnings, fit.errors, fit.diagnostics.ripples) == ([], "statistical only", 0)


def test_the_output_bins_play_no_part(survey, fit):
    wide = infer_nz(survey.catalog(), edges=EDGES[::10], seed=1)
    np.testing.assert_allclose(wide.draws, fit.draws.reshape(4, 1000, 7, 10).sum(-1), atol=1e-12)
    assert wide.mean_z.value == pytest.approx(fit.mean_z.value)


def test_default_edges_hold_everything():
    rng = np.random.default_rng(1)
    fit = infer_nz(observed(np.append(rng.uniform(0, 1, 300), 6.5), 0.1, rng), draws=100, seed=1)
    assert (fit.edges[0], fit.result.whole.outside.high) == (0, 0)
    assert fit.edges[-1] > 6.5


@pytest.mark.parametrize("prior", [Smooth(), Dirichlet()])
def test_galaxies_outside_the_edges_do_not_bias_the_bins_inside(prior):
    rng = np.random.default_rng(2)
    catalog = observed(rng.uniform(0, 2, 10_000), 0.05, rng)
    fit = infer_nz(catalog, edges=np.linspace(0.6, 1.4, 5), prior=prior, draws=300, seed=1)
    whole = fit.result.whole
    np.testing.assert_array_less(np.abs(whole.mean - 0.25), 3.5 * whole.sd)
    assert holds(whole.outside, 0.6)
    assert warned(fit, "outside the edges")


@pytest.mark.parametrize("shape", ["edge", "spike"])
def test_sharp_features_come_through(shape):
    rng, size = np.random.default_rng(3), 20_000
    true_z = rng.uniform(0.5, 1.2, size)
    if shape == "spike":
        true_z = np.where(rng.random(size) < 0.15, 0.625, rng.gamma(4, 0.2, size))
    catalog, edges = observed(true_z, rng.uniform(0.02, 0.05, size), rng), np.linspace(0, 4, 81)
    fit, stiff = (
        infer_nz(catalog, edges=edges, prior=Smooth(adaptive=adaptive), draws=300, seed=1)
        for adaptive in (True, False)
    )
    ours = distance(fit.result.whole.mean, true_z, edges)
    assert ours < distance(fit.stack.whole.mean, true_z, edges) / 2
    assert ours < distance(stiff.result.whole.mean, true_z, edges)


def test_a_population_narrower_than_its_pdfs():
    rng = np.random.default_rng(4)
    fit = infer_nz(observed(rng.normal(0.8, 0.05, 5000), 0.08, rng), seed=1)
    assert holds(fit.mean_z, 0.8)
    assert holds(fit.width, 0.05)
    assert not fit.warnings


@pytest.mark.parametrize("size", [1, 3, 30])
def test_a_handful_of_galaxies(size):
    fit = infer_nz(
        Catalog.from_gaussians(np.linspace(0.9, 1.1, size), 0.1, pdfs="likelihood"), seed=1
    )
    assert holds(fit.mean_z, 1.0)
    assert fit.mean_z.sd > 0.08 / np.sqrt(size)


def test_diagnostics_are_those_of_arviz(survey):
    fit = infer_nz(survey.catalog(), edges=np.linspace(0, 4, 21), draws=500, seed=1)
    series = np.moveaxis(np.concatenate([fit.draws, fit.result.whole.moment_draws], axis=-1), -1, 0)
    # ArviZ averages the ranks of repeated draws, which are few.
    assert fit.diagnostics.min_ess == pytest.approx(array_stats.ess(series).min(), rel=0.005)
    assert fit.diagnostics.max_rhat == pytest.approx(array_stats.rhat(series).max(), abs=1e-4)
