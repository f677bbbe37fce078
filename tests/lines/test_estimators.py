"""The steps of the textbook analysis: fixed counts, Laplace, tempering, and other samplers."""

import dynesty
import emcee
import numpy as np
import pytest
from line_helpers import EXACT, X, exact_for, gaussian, noise
from scipy import special, stats

from unsmear import (
    FixedCountModel,
    InputError,
    LineModel,
    Spectrum,
    compare_evidence,
    count_lines,
    mock_spectrum,
    textbook_problem,
)
from unsmear.lines.thermodynamic import thermodynamic_integral


def assert_tempered(comparison, exact):
    for row, value in zip(comparison.rows, exact, strict=False):
        for each in (row.sampled, row.tempering.stepping_stone, row.tempering.thermodynamic):
            assert abs(each.value - value) < 4 * np.hypot(each.error, 0.004), (row.count, each)


@pytest.mark.parametrize("lines", [2, 3])
def test_tempered_estimates_match_the_exact_table(lines):
    comparison = compare_evidence(*textbook_problem(lines), max_lines=4, seed=2)
    assert_tempered(comparison, exact_for(lines))
    assert all(row.agree for row in comparison.rows)
    assert max(row.tempering.thermodynamic.error for row in comparison.rows) < 0.3
    assert (comparison.verdict, comparison.count) == ("saturates", lines)
    valid = [row for row in comparison.rows if row.laplace.doubt is None]
    assert [row.count for row in valid] == ([2] if lines == 2 else [])
    for row in valid:
        normalisation = exact_for(2)[2] - EXACT[2][2]
        assert row.laplace.log_evidence - normalisation == pytest.approx(-53.40, abs=0.006)
    for row in comparison.rows:
        assert (np.diff(row.tempering.mean_log_likelihood) < 0).all()


@pytest.mark.parametrize("betas", [[0, 1], [0, 0.003, 0.1, 1], np.linspace(0, 1, 8) ** 5])
def test_errors_own_up_to_a_coarse_ladder(betas):
    comparison = compare_evidence(*textbook_problem(3), max_lines=1, betas=betas, seed=1)
    assert_tempered(comparison, exact_for(3))
    assert comparison.verdict == "still rising"


def test_a_ladder_must_reach_the_prior():
    with pytest.raises(InputError, match="from 0 to 1"):
        compare_evidence(*textbook_problem(), max_lines=1, betas=[0.1, 1])


def test_thermodynamic_rule_on_a_gaussian():
    """Six parameters whose likelihood is 100 times narrower than their normal prior."""
    betas = np.append(np.geomspace(1, 1e-4, 12), 0) + np.zeros((2, 4, 1))
    variance = 1e4 / (1 + 1e4 * betas)
    value, error = thermodynamic_integral(betas[0, 0], -3 * variance, 3 * variance**2)
    assert abs(value + 3 * np.log(1 + 1e4)) <= error + 1e-9 < 0.05


def test_well_measured_lines_give_a_clear_maximum():
    mock = mock_spectrum(2, fwhm=0.05, sigma=0.05, spacing=0.4, areas=[0.5, 0.3], level=0.5, seed=1)
    comparison = compare_evidence(mock.spectrum, mock.model, max_lines=3, precision=0.5, seed=1)
    assert (comparison.verdict, comparison.count) == ("clear maximum", 2)
    row = comparison.rows[2]
    assert row.laplace.log_evidence == pytest.approx(row.sampled.value, abs=4 * row.sampled.error)


def test_unordered_samples_have_mirror_modes():
    fit = count_lines(*textbook_problem(), count=2, draws=2000, seed=1)
    ordered, mirrored = fit.samples(), fit.samples(ordered=False)
    assert list(ordered) == ["position 1", "area 1", "position 2", "area 2", "level"]
    assert (ordered["position 1"] < ordered["position 2"]).all()
    swapped = mirrored["position 1"] > mirrored["position 2"]
    assert swapped.size >= 2000 and stats.binomtest(swapped.sum(), swapped.size).pvalue > 0.001
    assert not fit.warnings


def test_emcee_finds_the_same_posterior():
    model = FixedCountModel(*textbook_problem(), 2)
    ours = count_lines(*textbook_problem(), count=2, draws=8000, seed=1).samples()
    ours = np.column_stack(
        [ours[name.removesuffix(" 1" * ("level" in name))] for name in model.names]
    )
    sampler = emcee.EnsembleSampler(
        64, model.ndim, lambda p: model.log_prior(p) + model.log_likelihood(p), vectorize=True
    )
    start = emcee.State(ours[::100][:64], random_state=np.random.RandomState(0).get_state())
    sampler.run_mcmc(start, 1500)
    theirs = sampler.get_chain(discard=300, flat=True)
    # Each side has at least 1,000 independent draws.
    assert (abs(theirs.mean(0) - ours.mean(0)) < 4 * np.sqrt(2 / 1000) * ours.std(0)).all()
    np.testing.assert_allclose(theirs.std(0), ours.std(0), rtol=4 * np.sqrt(1 / 1000))


def test_dynesty_finds_the_same_evidence():
    model, rng = FixedCountModel(*textbook_problem(), 2), np.random.default_rng(0)
    functions = model.log_likelihood, model.prior_transform, model.ndim
    sampler = dynesty.NestedSampler(*functions, nlive=80, rstate=rng, bootstrap=0, sample="unif")
    sampler.run_nested(print_progress=False)
    assert abs(sampler.results.logz[-1] - exact_for(2)[2]) < 4 * sampler.results.logzerr[-1]


def test_prior_transform_has_the_density_of_log_prior():
    """For the default model: the transform's Jacobian must be 1 / prior."""
    spectrum = Spectrum(X, gaussian(60, 20, 8) + noise(0))
    model = FixedCountModel(spectrum, LineModel(known=[90], sign="both", exclude=[(20, 40)]), 3)
    for point in np.random.default_rng(0).uniform(0.1, 0.9, (5, model.ndim)):
        steps = 1e-6 * np.eye(model.ndim)
        slopes = (
            model.prior_transform(point + steps) - model.prior_transform(point - steps)
        ) / 2e-6
        log_prior = model.log_prior(model.prior_transform(point))
        assert log_prior == pytest.approx(-np.linalg.slogdet(slopes)[1], abs=1e-3)


def test_mock_spectra_hold_what_was_asked():
    mock = mock_spectrum(3, fwhm=0.05, sigma=0.01, spacing=0.2, points=2000, seed=3)
    np.testing.assert_allclose(mock.positions, [0.3, 0.5, 0.7])
    x, sd = mock.spectrum.x, 0.05 / (2 * np.sqrt(2 * np.log(2)))
    truth = mock.level + stats.norm.pdf(x[:, None], mock.positions, sd) @ mock.areas
    chi2 = np.sum((mock.spectrum.y - truth) ** 2) / 0.01**2
    assert 0.001 < special.chdtr(2000, chi2) < 0.999
