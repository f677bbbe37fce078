"""What a user can state, and what comes back."""

import json
from dataclasses import replace

import numpy as np
import pytest
from line_helpers import GAUSSIAN_AREA, X, gaussian, holds, lorentzian, noise
from scipy import special, stats

from unsmear import InputError, LineModel, LogUniform, Profile, Spectrum, count_lines
from unsmear.lines.goodness import goodness_of_fit
from unsmear.lines.mock import textbook_problem

ONE_LINE = Spectrum(X, 3 + gaussian(60, 20, 8) + noise(0), 1.0)


def fit_of(y, **stated):
    return count_lines(Spectrum(X, y), LineModel(**stated), seed=1)


def test_a_multiplet_counts_as_one_line():
    y = sum(gaussian(p - 15, h / 3, 5) + gaussian(p, h, 5) for p, h in ((60, 40), (140, 20)))
    fit = fit_of(y + noise(1), multiplet=[(0, 1), (-15, 1 / 3)])
    assert fit.count == 2
    assert holds(fit.lines[0].position, 60)
    assert holds(fit.lines[0].area, 40 * 4 / 3 * 5 * GAUSSIAN_AREA)


def test_a_dip_that_makes_up_for_wrong_ratios_is_pointed_out():
    y = gaussian(60, 40, 6) + gaussian(100, 60, 6) + gaussian(140, 40, 6) + noise(1)
    fit = fit_of(
        y,
        multiplet=[(-40, 0.4), (0, 1), (40, 0.4)],
        count_prior=[0, 1],
        opacity=False,
        anomalies=False,
    )
    assert holds(fit.dips[0].position, 100)
    assert any("as they would be without it" in warning for warning in fit.warnings)


@pytest.mark.parametrize(
    ("shape", "profile"),
    [
        ("lorentzian", lorentzian(80, 1, 8) / (4 * np.pi)),
        ("voigt", special.voigt_profile(X - 80, 2.5, 2)),
        (Profile([-1, 0, 3], [0, 1, 0]), np.interp(X, [72.5, 77.5, 92.5], [0, 0.1, 0])),
    ],
    ids=["lorentzian", "voigt", "tabulated"],
)
def test_stated_shapes(shape, profile):
    fit = fit_of(700 * profile + noise(2), shape=shape, baseline="constant", noise="white")
    assert fit.count == 1
    assert holds(fit.lines[0].position, 80) and holds(fit.lines[0].area, 700)


def test_absorption_and_both_signs():
    y = 100 - gaussian(60, 20, 8) + noise(3)
    assert holds(fit_of(y, sign="absorption").lines[0].height, -20)
    both = fit_of(y + gaussian(140, 15, 8), sign="both")
    assert both.count == 2
    assert holds(both.lines[0].height, -20) and holds(both.lines[1].height, 15)


@pytest.mark.parametrize("full", [1, 100])
def test_transmittance_is_fitted_as_absorbance(full):
    y = full * (0.9 * 10 ** -(gaussian(60, 1.2, 10) + gaussian(140, 0.1, 10)) + 0.004 * noise(4))
    fit = count_lines(Spectrum(X, y, transmittance=True), seed=1)
    assert fit.count == 2
    assert holds(fit.lines[0].height, 1.2) and holds(fit.lines[1].height, 0.1)


def test_excluded_ranges_hide_their_lines():
    fit = fit_of(ONE_LINE.y + gaussian(140, 90, 8) + 30 * (X == 139), exclude=[(150, 130)])
    assert (fit.count, len(fit.spectrum), fit.spikes) == (1, 179, [])


def test_known_lines_are_counted_and_measured():
    fit = fit_of(ONE_LINE.y, known=[150])
    assert (fit.count, fit.counts[0].count) == (2, 1)
    assert fit.lines[1].position.value == 150 and fit.lines[1].height.value < 1.5


@pytest.mark.parametrize("seed", range(3))
def test_a_shared_width_resolves_a_lone_blend(seed):
    y = gaussian(96, 30, 10) + gaussian(104, 26, 10) + noise(seed)
    assert fit_of(y, widths="shared").count == 2


def test_shared_width_and_count_prior():
    fit = fit_of(ONE_LINE.y + gaussian(140, 9, 11), widths="shared", wings=False)
    assert fit.lines[0].fwhm.value == pytest.approx(fit.lines[1].fwhm.value, rel=0.01)
    capped = fit_of(ONE_LINE.y + gaussian(140, 9, 8), count_prior=[1, 1], noise="white")
    assert capped.count == 1
    assert any("at its cap" in warning for warning in capped.warnings)


def test_upper_limit_matches_a_truncated_normal():
    stated = {"shape": "gaussian", "fwhm": 8, "baseline": "constant", "noise": "known"}
    model = LineModel(count_prior=[1], position=(0, 199), **stated)
    fit = count_lines(Spectrum(X, noise(5), 1.0), model, upper_limits=[150], runs=16, seed=1)
    design = np.column_stack([gaussian(150, 1, 8), X**0])
    covariance = np.linalg.inv(design.T @ design)
    mean, sd = (covariance @ design.T @ noise(5))[0], np.sqrt(covariance[0, 0])
    exact = stats.truncnorm(-mean / sd, np.inf, mean, sd)
    limit = fit.upper_limits[0]
    # The share below a 95% quantile from at least 500 independent draws.
    assert exact.cdf(limit.height) == pytest.approx(0.95, abs=4 * np.sqrt(0.95 * 0.05 / 500))
    assert limit.area == pytest.approx(limit.height * 8 * GAUSSIAN_AREA)


def test_robustness_tells_a_firm_count_from_one_that_hangs_on_the_prior():
    firm = count_lines(ONE_LINE, robustness=True, seed=1)
    assert [variant.count for variant in firm.robustness] == [1] * 4 and not firm.warnings
    loose = count_lines(*textbook_problem(3), robustness=True, seed=1)
    assert (loose.count, loose.robustness[0].count) == (3, 2)
    assert any("not robust" in warning for warning in loose.warnings)


def test_a_line_held_by_a_bound_is_flagged():
    fit = fit_of(ONE_LINE.y, fwhm=(9, 20))
    assert any("presses on the bound 9" in warning for warning in fit.warnings)


def test_a_wrong_model_fails_the_goodness_of_fit():
    stated = {"shape": "gaussian", "baseline": "constant", "noise": "known", "position": (0, 199)}
    model = LineModel(count_prior=[0, 1], height=(0, 999), **stated)
    fit = count_lines(Spectrum(X, lorentzian(80, 200, 9) + noise(6), 1.0), model, seed=1)
    assert any("fit is poor" in warning for warning in fit.warnings)


def test_goodness_is_uniform_on_white_noise():
    found = [goodness_of_fit(noise(seed)[None]) for seed in range(300)]
    assert stats.kstest([each.scatter_p for each in found], "uniform").pvalue > 0.001
    assert stats.kstest([each.structure_p for each in found], "uniform").pvalue > 0.001


def test_an_unconverged_run_says_so(monkeypatch):
    monkeypatch.setattr("unsmear.lines.settings._PATIENCE", 0.0)
    fit = count_lines(*textbook_problem(), precision=1e-4, seed=1)
    assert not fit.summary()["diagnostics"]["converged"]
    assert fit.warnings[0].startswith("Not converged")


@pytest.mark.parametrize("problem", [(ONE_LINE,), textbook_problem()])
def test_threads_do_not_change_the_result(problem):
    options = {"seed": 5, "max_lines": 3 if len(problem) > 1 else None}
    one, three = (count_lines(*problem, threads=n, **options).summary() for n in (1, 3))
    assert one == three == json.loads(json.dumps(one, allow_nan=False))


def test_the_resolved_model_and_the_seed_repeat_a_run():
    fit = count_lines(ONE_LINE)
    assert isinstance(fit.model.fwhm, LogUniform)
    assert count_lines(ONE_LINE, fit.model, seed=fit.settings.seed).summary() == fit.summary()


@pytest.mark.parametrize(
    "spectrum",
    [
        Spectrum(X[:5], [1, 2, 9, 2, 1.5]),
        Spectrum(X, gaussian(80, 1, 9)),
        Spectrum(X, X),
        Spectrum(np.repeat(X[:50], 4), np.repeat(gaussian(20, 9, 5)[:50], 4) + noise(1)),
        Spectrum(np.geomspace(1, 1e4, 200), ONE_LINE.y),
        Spectrum(np.r_[X[:100], 1e4 + X[:100]], ONE_LINE.y),
    ],
    ids=["five points", "no noise", "a ramp", "repeated x", "log axis", "huge gap"],
)
def test_awkward_spectra_give_a_sane_answer(spectrum):
    fit = count_lines(spectrum, seed=1)
    assert fit.count in ({0, 1} if len(spectrum) == 5 else {int(np.any(spectrum.y != X))})
    json.dumps(fit.summary(), allow_nan=False)


@pytest.mark.parametrize(
    ("stated", "options", "cause"),
    [
        ({"shape": "square"}, {}, "shape must be one of"),
        ({"fwhm": (3, 2)}, {}, "a low and a higher"),
        ({"fwhm": 0}, {}, "above zero"),
        ({"fwhm": "wide"}, {}, "must be numbers"),
        ({"area": (-1, 0)}, {}, "absorption"),
        ({"area": 1, "height": 1}, {}, "one way"),
        ({"multiplet": [(0, -1)]}, {}, "positive ratios"),
        ({"multiplet": [(0, 1), (0.008, 0.5)]}, {}, "multiplet spans 0.008, .* unit of x"),
        ({"multiplet": [(8000, 0.5), (0, 1)]}, {}, "multiplet spans 8000, .* unit of x"),
        ({"fwhm": (0.002, 0.03)}, {}, "at most 0.03, but the points are 1 apart"),
        ({"fwhm": 5000}, {}, "at least 5000, .* and span 199"),
        ({"known": [500]}, {}, "outside the data"),
        ({"position": (300, 400)}, {}, "outside the data"),
        ({"exclude": [(0, 197)]}, {}, "Only 2 points"),
        ({"noise": "poisson"}, {}, "counts"),
        ({"noise": "known"}, {}, "needs errors"),
        ({"count_prior": [0, 0, 1]}, {"max_lines": 1}, "no weight"),
        ({"known": [5, 9]}, {"max_lines": 1}, "known lines"),
        ({}, {"max_lines": 10**6}, "from 0 to 100"),
        ({}, {"precision": 0}, "positive"),
        ({}, {"seed": -1}, "seed"),
        ({}, {"upper_limits": [-3]}, "outside the data"),
    ],
)
def test_bad_settings_name_their_cause(stated, options, cause):
    with pytest.raises(InputError, match=cause):
        count_lines(Spectrum(X, ONE_LINE.y), replace(LineModel(), **stated), **options)
