"""Simulation-based calibration of the default line model.

Usage: python validation/lines.py [SPECTRA]

The priors are scaled once, to a spectrum with one line 30 sigma high, and then held fixed. States
come from the sampler with the likelihood off, which the tests hold to the stated priors. Their
noise is drawn here.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
from ranks import uniformity
from scipy import linalg, stats

from unsmear import LineModel, Spectrum, count_lines, mock_spectrum
from unsmear.base.workers import workers
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Snapshots
from unsmear.kernels.lines.measure import AREA, FWHM, POSITION, draw_curves, measure_parts
from unsmear.lines.answers import required_count
from unsmear.lines.defaults import resolve
from unsmear.lines.ladder import Ladder
from unsmear.lines.problem import build_problem
from unsmear.lines.scales import running_quantile
from unsmear.lines.sections import sample_sections
from unsmear.lines.settings import Settings, log_count_prior
from unsmear.lines.start import blank_runs, free_parameters
from unsmear.lines.windows import Window

X = np.arange(120.0)
DRAWS, LEAST_P = 39, 1e-3
SHARED = {"Lorentzian share": at.MIXING, "common width": at.WIDTH, "noise": at.NOISE}
SHARED |= {"noise correlation": at.LAG1, "baseline stiffness": at.BEND}
BINS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1.001)


@cache
def fixed_model():
    y = 30 * 2 ** (-4 * ((X - 60) / 6) ** 2) + np.random.default_rng(0).standard_normal(X.size)
    points, model = resolve(Spectrum(X, y), LineModel(), None)
    return build_problem(points, model), model


def prior_draw(rng):
    problem, model = fixed_model()
    with workers(1) as pool:
        ladder = Ladder(problem, blank_runs(problem, model, 1), rng, pool)
        ladder.set_rungs(beta=0.0, free=free_parameters(problem), step=1.0)
        ladder.confine(log_count_prior(model, X.size, None))
        ladder.plan_moves(jumps=True)
        return Snapshots(*(array[0, -1:] for array in ladder.advance(3000, 100).snapshots))


def simulate(truth, rng):
    """The noise model as the manual states it, with the whole covariance written out."""
    problem, model = fixed_model()
    shared, (flux, baseline, *_) = truth.states["shared"][0], draw_curves(problem, truth)[0]
    partial, predictors, correlations = shared[at.LAG1 : at.LAG3 + 1], np.zeros(0), [1.0]
    for lag in range(1, X.size):  # Durbin and Levinson's recursion
        new = partial[lag - 1] if lag <= partial.size else 0.0
        unpredicted = np.prod(1 - partial[: lag - 1] ** 2)
        correlations.append(predictors @ correlations[:0:-1] + new * unpredicted)
        predictors = np.append(predictors - new * predictors[::-1], new)
    rise = np.maximum(baseline + flux - model.scales.lowest, 0)
    variance = shared[at.NOISE] ** 2 * (1 + shared[at.GROWTH] * rise) / np.prod(1 - partial**2)
    repeats = max(model.scales.fwhm / np.prod((1 + partial) / (1 - partial)), 1)
    variance += repeats * (shared[at.SHAPE_ERROR] * flux) ** 2
    scores = np.linalg.cholesky(linalg.toeplitz(correlations)) @ rng.standard_normal(X.size)
    return baseline + flux + np.sqrt(variance) * scores


def quantities(problem, draws):
    """What does not depend on how lines are labelled, for each draw."""
    figures, curves = measure_parts(problem, draws), draw_curves(problem, draws)
    is_line = draws.parts["kind"] == at.LINE
    figures *= is_line[..., None]
    largest = figures[np.arange(len(figures)), figures[..., AREA].argmax(axis=1)]
    return {
        "count": is_line.sum(axis=1),
        "summed area": figures[..., AREA].sum(axis=1),
        "position of the largest line": largest[:, POSITION],
        "its area": largest[:, AREA],
        "its FWHM": largest[:, FWHM],
        "baseline at the middle": curves[:, at.BASELINE, X.size // 2],
        **{name: draws.states["shared"][:, which] for name, which in SHARED.items()},
        "ln likelihood": draws.states["log_likelihood"],  # draw_curves has filled it in
    }


def trial(seed):
    """The truth's rank in each quantity, the true count, each count's probability, convergence."""
    rng = np.random.default_rng([0, 1, seed])
    truth, model = prior_draw(rng), fixed_model()[1]
    y = simulate(truth, rng)
    # The running level only guides proposals, so it may follow the data.
    scales = replace(model.scales, background=running_quantile(y, 20, 0.5))
    window = Window(Spectrum(X, y), replace(model, scales=scales))
    [section], counts = sample_sections([window], Settings(None, None, 4, seed, 1))
    kept = ((np.arange(DRAWS) + 0.5) * section.draws.states.size / DRAWS).astype(int)
    drawn = quantities(section.problem, Snapshots(*(array[kept] for array in section.draws)))
    true = quantities(section.problem, truth)
    ranks = {
        name: np.sum(values < true[name]) + rng.integers(np.sum(values == true[name]) + 1)
        for name, values in drawn.items()
    }
    return ranks, true["count"][0], counts, section.convergence.converged


def rank_checks(trials):
    for name in trials[0][0]:
        ranks = np.array([each[0][name] for each in trials])
        inside = np.mean(np.abs(ranks - DRAWS / 2) < 0.35 * (DRAWS + 1))
        yield f"rank of {name}", f"{inside:.0%} in the central 70%", uniformity(ranks, DRAWS)


def count_checks(trials):
    pairs = [
        (one.probability, one.count == true) for _, true, counts, _ in trials for one in counts
    ]
    given, right = np.transpose(pairs)
    for low, high in pairwise(BINS):
        if (chosen := (low <= given) & (given < high)).any():
            share = given[chosen].mean()
            test = stats.binomtest(int(right[chosen].sum()), int(chosen.sum()), share)
            found = f"{test.statistic:.0%} right, of {test.n}"
            yield f"counts given a probability near {share:.0%}", found, test.pvalue
    too_many = sum(required_count(counts) > true for _, true, counts, _ in trials)
    test = stats.binomtest(int(too_many), len(trials), 0.05, "greater")
    yield "required count above the truth, at most 5%", f"{test.statistic:.1%}", test.pvalue


def evidence_pulls(task):
    """Squared differences between seeds over the quoted variance: each is chi-square, over dof."""
    number, is_default = task
    if is_default:
        rng = np.random.default_rng([1, number])
        y = 12 * 2 ** (-4 * ((X - rng.uniform(20, 100)) / 8) ** 2) + rng.standard_normal(X.size)
        spectrum, model, most = Spectrum(X, y), LineModel(), 2
    else:
        mock = mock_spectrum(1 + number % 3, seed=number)
        spectrum, model, most = mock.spectrum, mock.model, 4
    fits = [count_lines(spectrum, model, max_lines=most, seed=s, threads=1) for s in range(6)]
    values, errors = np.transpose(
        [[(one.log_evidence, one.log_evidence_error) for one in fit.counts] for fit in fits]
    )
    return np.mean(values.var(axis=1, ddof=1) / np.mean(errors**2, axis=1))


def evidence_checks(mapper, textbook, default):
    for name, spectra, is_default in (("textbook", textbook, False), ("default", default, True)):
        ratio = np.mean(list(mapper(evidence_pulls, [(k, is_default) for k in range(spectra)])))
        # The counts of one spectrum share errors, so only two of them are taken as independent.
        scatter = stats.chi2(2 * 5 * spectra, scale=1 / (2 * 5 * spectra))
        p = 2 * min(scatter.cdf(ratio), scatter.sf(ratio))
        yield f"scatter of evidences, {name} model", f"{ratio**0.5:.2f} times the error", p


if __name__ == "__main__":
    spectra = int(sys.argv[1]) if sys.argv[1:] else 400
    with ProcessPoolExecutor() as pool:
        trials = list(pool.map(trial, range(spectra)))
        checks = [*rank_checks(trials), *count_checks(trials), *evidence_checks(pool.map, 18, 8)]
    print(f"{sum(not each[3] for each in trials)} of {spectra} fits did not converge.\n")
    print("| check | found | p |\n|---|---|---|")
    for name, found, p in checks:
        print(f"| {name} | {found} | {p:.2g} |")
    sys.exit(int(min(p for *_, p in checks) < LEAST_P))
