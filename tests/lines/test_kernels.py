"""The compiled profiles and likelihoods against plain NumPy and SciPy."""

import numba
import numpy as np
import pytest
from line_helpers import X, gaussian, lorentzian, noise, problem_of, tuned_ladder
from scipy import interpolate, linalg, optimize, special, stats

from unsmear import LineModel, Profile, Spectrum
from unsmear.kernels.lines import elementary
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Snapshots
from unsmear.kernels.lines.measure import draw_curves, measure_parts
from unsmear.kernels.lines.profiles import add_part
from unsmear.lines.features import flattened

Y = 20 + gaussian(80, 50, 9) + noise(0)


def state_of(problem, parts, shared=None, level=20.0):
    states = np.zeros(1, at.STATE)
    states["shared"][0, at.NOISE], states["used"] = 1, len(parts)
    for which, value in (shared or {}).items():
        states["shared"][0, which] = value
    size = problem.pieces.size - 2 + problem.basis.shape[0]
    return Snapshots(states, np.array([parts], at.PART), np.zeros((1, size)) + level)


def flux_of(model, parts, shared=None, x=X):
    problem, _ = problem_of(Spectrum(x, 20 + noise(0, x.size)), model)
    snapshot = state_of(problem, parts, shared)
    return draw_curves(problem, snapshot)[0, at.FLUX], measure_parts(problem, snapshot)[0]


def line(position, fwhm, size, kind=at.LINE, parent=-1):
    return kind, parent, position, fwhm, size


def test_exp_and_log_match_numpy():
    both = numba.njit(lambda v: [(elementary.exp2(-abs(np.log(a))), elementary.log(a)) for a in v])
    values = 10 ** np.random.default_rng(0).uniform(-60, 60, 2000)
    powers, logs = np.array(both(values)).T
    np.testing.assert_allclose(powers, 2 ** -abs(np.log(values)), rtol=1e-10)
    np.testing.assert_allclose(logs, np.log(values), rtol=0, atol=1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_gaussians_on_uneven_points(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(200 * rng.random(150) ** 2)
    lines = rng.uniform([-5, 0.5, 1], [205, 30, 9], (4, 3))
    flux, _ = flux_of(LineModel(height=(0, 9)), [line(*each) for each in lines], x=x)
    expected = sum(gaussian(position, height, fwhm, x) for position, fwhm, height in lines)
    np.testing.assert_allclose(flux, expected, atol=2e-8)


def test_skewed_mixture_keeps_its_height_fwhm_and_area():
    x, shared = np.linspace(-3000, 3000, 120_001), {at.MIXING: 0.4, at.TAIL: 0.5, at.SKEW: 0.3}
    flux, figures = flux_of(LineModel(area=(0, 9), baseline="constant"), [line(1, 8, 5)], shared, x)
    peak = 1 - 8 * 0.3 / 2
    fwhm, share = np.where(x < peak, 8 * 0.7, 8 * 1.3), np.where(x < peak, 0.2, 0.6)
    shape = (1 - share) * gaussian(peak, 1, fwhm, x) + share * lorentzian(peak, 1, fwhm, x)
    np.testing.assert_allclose(flux, figures[0, 1] * shape, atol=5e-6)  # the tail's last value
    assert np.trapezoid(flux, x) == pytest.approx(5, rel=3e-3)  # less the tail beyond 300 FWHM
    assert x[flux > flux.max() / 2][[0, -1]] == pytest.approx([-3, 5], abs=0.06)


@pytest.mark.parametrize("share", [0.0, 0.21, 0.63, 1.0])
def test_voigt_matches_scipy(share):
    def voigt(x):
        return special.voigt_profile(x, (1 - share) / np.sqrt(8 * np.log(2)), share / 2)

    stretch = 9 / (2 * optimize.brentq(lambda x: voigt(x) - voigt(0) / 2, 0, 1))
    flux, _ = flux_of(LineModel(shape="voigt", area=(0, 9)), [line(80.3, 9, 5)], {at.MIXING: share})
    np.testing.assert_allclose(flux, 5 * voigt((X - 80.3) / stretch) / stretch, atol=1e-4)


def test_tabulated_multiplet():
    triangle = Profile([0, 1, 4], [0, 7, 0])
    model = LineModel(shape=triangle, multiplet=[(30, 0.5), (0, 1)], height=(0, 9))
    flux, figures = flux_of(model, [line(80, 10, 3)])
    expected = sum(
        np.interp(X, [p - 7.5, p - 2.5, p + 12.5], [0, h, 0]) for p, h in ((80, 3), (110, 1.5))
    )
    np.testing.assert_allclose(flux, expected, atol=5e-3)  # a corner falls between table nodes
    assert figures[0, 2] == pytest.approx(45)


@pytest.mark.parametrize(("opacity", "mixing", "sign"), [(0.3, 0, 1), (8, 0, -1), (2, 0.5, 1)])
def test_opacity_saturates_the_summed_multiplet(opacity, mixing, sign):
    members, x = [(-150, 3), (0, 7), (4, 5), (70, 1)], np.linspace(-3000, 3000, 24_001)
    model = LineModel(multiplet=members, height=(0, 9), baseline="constant", sign="both")
    shared = {at.OPACITY: opacity, at.MIXING: mixing, at.ANOMALY + 1: -0.2}
    members[2] = 4, 0.8 * 5
    flux, figures = flux_of(model, [line(1, 6, 2 * sign)], shared, x)
    depth = sum(
        (1 - mixing) * gaussian(1 + offset, ratio, 6, x)
        + mixing * lorentzian(1 + offset, ratio, 6, x)
        for offset, ratio in members
    )
    expected = 14 * sign * np.expm1(-opacity * depth / 7) / np.expm1(-opacity)
    np.testing.assert_allclose(flux, expected, atol=2e-4)  # the tails' last value
    assert figures[0, 2] == pytest.approx(np.trapezoid(expected, x), rel=3e-3)  # and what is beyond


@pytest.mark.parametrize("kind", [at.DIP, at.SWELL, at.SPIKE])
def test_a_stray_has_no_multiplet_in_its_area(kind):
    model = LineModel(multiplet=[(0, 1), (30, 2)])
    flux, figures = flux_of(model, [line(80.45, 1 if kind == at.SPIKE else 9, -4, kind)])
    assert figures[0, 2] == pytest.approx(flux.sum())


def test_step_rises_by_its_share_of_the_height():
    flat, stepped = (
        flux_of(LineModel(height=(0, 9)), [line(100, 10, 4)], {at.STEP: step})[0]
        for step in (0, 0.1)
    )
    np.testing.assert_allclose((stepped - flat)[[85, 100, 115]], [-0.2, 0, 0.2], atol=1e-3)


@pytest.mark.parametrize(
    ("tail", "shape"),
    [
        (-1, lambda u: special.expit(4 * np.arcsinh(1) * u) - 0.5),
        (0, lambda u: special.erf(2 * np.sqrt(np.log(2)) * u) / 2),
        (1, lambda u: np.arctan(2 * u) / np.pi),
    ],
)
def test_edges_match_their_closed_forms(tail, shape):
    problem, _ = problem_of(Spectrum(X, Y), LineModel())
    state = state_of(problem, [line(90.3, 9, 3, at.EDGE)], {at.EDGE_TAIL: tail}, level=0.0)
    found = draw_curves(problem, state)[0, at.BASELINE]
    np.testing.assert_allclose(found, shape((X - 90.3) / 9), atol=2e-4)


@numba.njit
def flux_and_slopes(problem, shared, parts):
    rows = np.zeros((7, X.size))
    add_part(problem, shared, parts[0], 1.0, rows[0], rows[3:], (rows[1], rows[2]))
    return rows[:3]


@pytest.mark.parametrize(
    ("shape", "shared"),
    [
        ("auto", {}),
        ("auto", {at.MIXING: 0.4, at.TAIL: 0.5, at.SKEW: -0.3, at.STEP: 0.1}),
        ("auto", {at.OPACITY: 3.0}),
        ("voigt", {at.MIXING: 0.6}),
    ],
)
def test_slopes_match_finite_differences(shape, shared):
    model = LineModel(shape=shape, multiplet=[(0, 2), (11, 1)], height=(0, 9))
    problem, _ = problem_of(Spectrum(X, Y), model)
    values = state_of(problem, [], shared).states["shared"][0]

    def curves(shift=0.0, stretch=0.0):
        parts = np.array([line(90.3 + shift, 8 * np.exp(stretch), 3)], at.PART)
        return flux_and_slopes(problem, values, parts)

    for slope, step in zip(curves()[1:], 1e-4 * np.eye(2), strict=True):
        expected = (curves(*step)[0] - curves(*-step)[0]) / 2e-4
        # The slope takes a tail as lowered by its last value, which is under 1e-3.
        np.testing.assert_allclose(slope, expected, atol=2e-3 * np.abs(expected).max())


def test_a_line_is_measured_with_its_wings():
    parts = [line(80, 9, 50), line(84, 14, 20, at.WING, 0)]
    x = np.linspace(40, 130, 90_001)
    total = gaussian(80, 50, 9, x) + gaussian(84, 20, 14, x)
    core = x[total > total.max() / 2]
    expected = core.mean(), total.max(), np.trapezoid(total, x), np.ptp(core)
    np.testing.assert_allclose(flux_of(LineModel(height=(0, 99)), parts)[1][0], expected, rtol=5e-4)


def test_baseline_is_a_cubic_spline():
    problem, _ = problem_of(Spectrum(X, Y), LineModel(knots=6))
    snapshot = state_of(problem, [], level=noise(1, 9))
    spline = interpolate.BSpline(np.arange(-3, 10) * 199 / 6, noise(1, 9), 3)
    np.testing.assert_allclose(
        draw_curves(problem, snapshot)[0, at.BASELINE], spline(X), atol=1e-12
    )


def log_likelihood(spectrum, kind, shared):
    problem, model = problem_of(spectrum, LineModel(noise=kind, height=(0, 99)))
    snapshot = state_of(problem, [line(80, 9, 50)], shared)
    residuals = draw_curves(problem, snapshot)[0, at.SCORE]
    return snapshot.states["log_likelihood"][0], residuals, model


def test_white_and_poisson_likelihoods():
    mean, sigma = 20 + gaussian(80, 50, 9), 1 + X / 100
    white = log_likelihood(Spectrum(X, Y, sigma), "white", {at.NOISE: 1.3})[0]
    assert white == pytest.approx(stats.norm.logpdf(Y, mean, 1.3 * sigma).sum(), abs=1e-6)
    counts = np.random.default_rng(1).poisson(mean)
    poisson = log_likelihood(Spectrum(X, counts), "poisson", {})[0]
    assert poisson == pytest.approx(stats.poisson.logpmf(counts, mean).sum(), abs=1e-6)


def test_flexible_likelihood_matches_a_dense_covariance():
    first_row = np.array([1, 0.5, 0.1, 0.15])
    solves = [linalg.solve_toeplitz(first_row[:k], first_row[1 : k + 1]) for k in (1, 2, 3)]
    lags, correlation = np.array([each[-1] for each in solves]), list(first_row)
    while len(correlation) < X.size:
        correlation.append(solves[-1] @ correlation[:-4:-1])
    shared = {at.NOISE: 0.9, at.GROWTH: 0.05, at.SHAPE_ERROR: 0.02}
    shared |= dict(zip((at.LAG1, at.LAG2, at.LAG3), lags, strict=True))
    flux, sigma = gaussian(80, 50, 9), 1 + X / 100
    value, residuals, model = log_likelihood(Spectrum(X, Y, sigma), "auto", shared)

    repeats = max(model.scales.fwhm / (2 * sum(correlation) - 1), 1)
    variance = (0.9 * sigma) ** 2 * (1 + 0.05 * (20 + flux - Y.min())) / np.prod(1 - lags**2)
    sd = np.sqrt(variance + repeats * (0.02 * flux) ** 2)
    covariance = linalg.toeplitz(correlation) * np.outer(sd, sd)
    assert value == pytest.approx(
        stats.multivariate_normal.logpdf(Y, 20 + flux, covariance), abs=1e-6
    )
    whitened = linalg.solve_triangular(np.linalg.cholesky(covariance), Y - 20 - flux, lower=True)
    np.testing.assert_allclose(residuals, whitened, atol=1e-7)


@pytest.mark.parametrize("kind", ["auto", "white", "poisson"])
def test_local_updates_track_the_whole_likelihood(kind):
    x = np.arange(900.0)
    mean = 20 + gaussian(2, 60, 4, x) + gaussian(500, 90, 4, x) + gaussian(505, 40, 4, x)
    problem, model = problem_of(
        Spectrum(x, np.random.default_rng(0).poisson(mean)), LineModel(noise=kind)
    )
    with tuned_ladder(problem, model, np.zeros(8), runs=2) as ladder:
        # Moves of shared parameters recompute everything, and would hide a slip.
        ladder.set_rungs(free=0, refresh=1.0)
        ladder.runs.states["shared"][..., at.LAG1 : at.LAG3 + 1] = [0.3, -0.2, 0.1]
        draws = flattened(ladder.advance(40, 1).snapshots)
    tracked = draws.states["log_likelihood"].copy()
    draw_curves(problem, draws)
    np.testing.assert_allclose(tracked, draws.states["log_likelihood"], rtol=0, atol=1e-6)
