"""Evidences and posteriors against exact answers."""

from dataclasses import replace

import numpy as np
import pytest
from line_helpers import (
    EXACT,
    GAUSSIAN_AREA,
    X,
    exact_for,
    gaussian,
    holds,
    noise,
    problem_of,
    tuned_ladder,
)
from scipy import special, stats

from unsmear import LineModel, Spectrum, count_lines
from unsmear.kernels.lines import layout as at
from unsmear.lines import evidence
from unsmear.lines.bridge import Bridge
from unsmear.lines.mock import textbook_problem
from unsmear.lines.stepping_stone import SteppingStone
from unsmear.lines.warm_up import Schedule, warm_up


def assert_evidences(fit, exact):
    values, errors = np.array([(c.log_evidence, c.log_evidence_error) for c in fit.counts]).T
    assert (np.abs(values - exact) < 4 * np.hypot(errors, 0.004)).all(), (values - exact, errors)
    return errors


@pytest.mark.parametrize("lines", [2, 3])
def test_textbook_evidences(lines):
    fit = count_lines(*textbook_problem(lines), max_lines=4, precision=0.03, seed=1)
    assert assert_evidences(fit, exact_for(lines)).max() <= 0.03
    assert fit.count == lines
    assert any("hangs on the prior" in warning for warning in fit.warnings) == (lines == 3)


def test_textbook_evidences_by_stepping_stones(monkeypatch):
    monkeypatch.setattr(evidence, "_LEAST_OVERLAP", 2.0)
    fit = count_lines(*textbook_problem(2), max_lines=4, precision=0.1, seed=1)
    assert_evidences(fit, exact_for(2))


def test_quoted_errors_match_the_scatter_between_seeds():
    fits = [count_lines(*textbook_problem(2), max_lines=3, seed=seed) for seed in range(10)]
    last = np.array([(f.counts[-1].log_evidence, f.counts[-1].log_evidence_error) for f in fits])
    chi2 = np.sum((last[:, 0] - exact_for(2)[3]) ** 2 / (last[:, 1] ** 2 + 0.004**2))
    assert stats.chi2.ppf(0.001, 10) < chi2 < stats.chi2.ppf(0.999, 10)


def test_probabilities_without_a_cap_follow_the_geometric_prior():
    spectrum, model = textbook_problem(2)
    fit = count_lines(spectrum, replace(model, count_prior=1.0), precision=0.02, seed=1)
    odds = np.exp(np.array([*EXACT[2], -54.909]) + 53) * 0.5 ** np.arange(6)
    found = [count.probability for count in fit.counts[:6]]
    np.testing.assert_allclose(found, odds / odds.sum(), atol=4 * 0.01)
    assert fit.counts[2].log_evidence is None


def midpoints(low, high, size):
    return low + (high - low) * (np.arange(size) + 0.5) / size


def test_inferred_width_and_noise_against_quadrature():
    x = X[:30]
    y = gaussian(14, 3, 5, x) + noise(3, 30)
    stated = {"position": (5, 25), "fwhm": (3, 9), "height": (0, 6), "baseline": "none"}
    model = LineModel(shape="gaussian", noise="white", **stated)
    fit = count_lines(Spectrum(x, y), model, max_lines=1, precision=0.02, seed=1)

    grid = np.meshgrid(midpoints(5, 25, 120), midpoints(0, 6, 60), midpoints(3, 9, 30))
    low, high = problem_of(Spectrum(x, y), model)[0].setup["quantiles"][at.NOISE, [0, -1]]

    def over_noise(squares):  # a log-uniform scale, whose bounds lie far outside the likelihood
        return special.gammaln(15) - 15 * np.log(np.pi * squares) - np.log(2 * np.log(high / low))

    one = over_noise(np.sum((y - gaussian(*(g[..., None] for g in grid), x)) ** 2, -1))
    assert_evidences(fit, [over_noise(y @ y), special.logsumexp(one) - np.log(one.size)])


def test_poisson_evidence_against_quadrature():
    x = X[:40]
    counts = np.random.default_rng(2).poisson(0.4 + gaussian(20, 3, 5, x))
    stated = {"position": (5, 35), "fwhm": 5, "height": (0, 8), "level": (0, 2)}
    model = LineModel(shape="gaussian", baseline="constant", noise="poisson", **stated)
    fit = count_lines(Spectrum(x, counts), model, max_lines=1, precision=0.02, seed=1)

    level = midpoints(0, 2, 60)
    grid = [g[..., None] for g in np.meshgrid(midpoints(5, 35, 100), midpoints(0, 8, 40), level)]
    rates = level[:, None] + 0 * x, grid[2] + gaussian(grid[0], grid[1], 5, x)
    values = [stats.poisson.logpmf(counts, rate).sum(-1) for rate in rates]
    assert_evidences(fit, [special.logsumexp(each) - np.log(each.size) for each in values])


def test_known_line_on_a_slope_matches_least_squares():
    y = 5 + X / 50 + gaussian(70, 8, 12) + noise(4)
    model = LineModel(
        shape="gaussian", fwhm=12, known=[70], position=(0, 199), baseline="linear", noise="known"
    )
    fit = count_lines(Spectrum(X, y, 1.0), model, max_lines=1, seed=1)
    design = np.column_stack([gaussian(70, 1, 12), X**0, X])
    covariance = np.linalg.inv(design.T @ design)
    height, sd = (covariance @ design.T @ y)[0], np.sqrt(covariance[0, 0])
    # Some 500 draws, of which at least 150 are independent.
    assert abs(fit.lines[0].height.value - height) < 4 * 1.25 * sd / np.sqrt(150)
    assert fit.lines[0].height.sd == pytest.approx(sd, rel=4 / np.sqrt(2 * 150))
    assert holds(fit.lines[0].area, 8 * 12 * GAUSSIAN_AREA)


@pytest.mark.parametrize("count", [0, 1])
def test_bridge_and_stepping_stones_agree_on_the_default_model(count):
    """The bridge needs every normalising constant of the prior, and the stones need none."""
    x = X[:40]
    problem, model = problem_of(
        Spectrum(x, gaussian(20, 5, 4, x) + noise(5, 40)), LineModel(knots=4)
    )
    log_prior = np.where(np.arange(count + 1) == count, 0, -np.inf)
    estimates = []
    with tuned_ladder(problem, model, log_prior) as ladder:
        warm_up(ladder, log_prior, Schedule())
        for method, sweeps in ((Bridge, 8000), (SteppingStone, 2500)):
            job = method(ladder)
            job.advance(sweeps, 1)
            estimates.append(np.ravel(job.estimate()))
    (one, one_error), (other, other_error) = estimates
    assert abs(one - other) < 4 * np.hypot(one_error, other_error) < 0.9, estimates
