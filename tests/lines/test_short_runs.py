"""The short schedule that each of many spectra gets, against closed forms and quadrature."""

import numpy as np
import pytest
from line_helpers import X, gaussian, noise
from scipy import special, stats

from unsmear import LineModel, LogUniform, Spectrum, count_lines
from unsmear.kernels.lines import layout as at

PLAIN = {"shape": "gaussian", "widths": "free", "baseline": "constant", "noise": "white"}


def chance_of_a_line(fit):
    return sum(one.probability for one in fit.counts if one.count)


def test_a_narrow_faint_line_gets_its_probability():
    model = LineModel(
        shape="gaussian",
        fwhm=LogUniform(1.5, 96),
        widths="free",
        height=(0, 8),
        position=(0, 199),
        baseline="none",
        noise="known",
        count_prior=[1, 1],
    )
    widths = 1.5 * 64 ** ((np.arange(24) + 0.5) / 24)
    profiles = gaussian(np.arange(0.125, 199, 0.25)[:, None, None], 1, widths[:, None])
    norms, misses = np.linalg.norm(profiles, axis=-1), []
    for seed in range(100):
        y = gaussian(30 + 1.37 * seed, 3.5, 2) + noise(seed)
        scores = profiles @ y / norms
        within = special.ndtr(8 * norms - scores) - special.ndtr(-scores)
        odds = np.mean(within / stats.norm.pdf(scores) / (8 * norms))
        fit = count_lines(Spectrum(X, y, 1.0), model, draws=250, seed=seed, threads=1)
        misses.append(chance_of_a_line(fit) - odds / (1 + odds))
    # Each is run to a standard error of 0.05 or less.
    assert np.abs(misses).max() < 4 * 0.05 and abs(np.mean(misses)) < 4 * 0.05 / 10


def test_a_faint_line_is_found_beside_a_low_point():
    """Dips are then looked for first, and a quiet spectrum has only one stage of warm-up."""
    y = gaussian(120, 1.4, 25) + noise(7)
    y[40] = -5
    fit = count_lines(Spectrum(X, y), LineModel(**PLAIN), draws=250, seed=1)
    # A long run gives 0.99.
    assert fit.model.scales.is_quiet and chance_of_a_line(fit) > 0.99 - 4 * 0.05


def test_a_multiplet_of_faint_members_is_found():
    """Each is 1.6 sigma high, and together they make 10 sigma."""
    x, offsets = np.arange(1000.0), np.cumsum(np.random.default_rng(0).uniform(8, 25, 18)) - 150
    model = LineModel(multiplet=[(offset, 1) for offset in offsets], **PLAIN)
    for seed in range(15):
        y = gaussian(300 + 25.3 * seed + offsets[:, None], 1.6, 3, x).sum(axis=0) + noise(
            seed, 1000
        )
        assert count_lines(Spectrum(x, y), model, draws=250, seed=seed, threads=1).count == 1


def test_no_line_is_born_without_a_size():
    """Flat data have no peak whose size a birth could start from."""
    model = LineModel(height=(0, 10), **PLAIN | {"noise": "known"})
    fit = count_lines(Spectrum(X, 0 * X, 1.0), model, draws=250, seed=1)
    parts = fit.sections[0].draws.parts
    assert parts["size"][parts["kind"] == at.LINE].min() > 0


def test_a_line_can_die_where_the_baseline_cannot_rise():
    model = LineModel(level=(-0.01, 0.01), **PLAIN)
    fit = count_lines(Spectrum(X, gaussian(100, 9, 60) + noise(0)), model, max_lines=1, seed=1)
    assert fit.count == 1 and np.isfinite(fit.counts[0].log_evidence)


@pytest.mark.parametrize("size", [12, 200])
def test_white_noise_has_its_closed_form(size):
    y = 3 * noise(1, size)
    model = LineModel(height=(0, 1), position=(0, size - 1), **PLAIN | {"baseline": "none"})
    fit = count_lines(Spectrum(X[:size], y), model, count=0, draws=1000, seed=1)
    (section,) = fit.sections
    bounds = section.problem.setup["quantiles"][at.NOISE, [0, -1]]
    high, low = stats.chi2.cdf(y @ y / bounds**2, size)
    ranks = stats.chi2.cdf(y @ y / section.draws.states["shared"][:, at.NOISE] ** 2, size)
    assert stats.kstest((ranks - low) / (high - low), "uniform").pvalue > 1e-3
