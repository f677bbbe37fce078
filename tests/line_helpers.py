"""What the line tests share."""

from contextlib import contextmanager

import numpy as np

from unsmear.base.workers import workers
from unsmear.lines.defaults import resolve
from unsmear.lines.ladder import Ladder
from unsmear.lines.mock import textbook_problem
from unsmear.lines.problem import build_problem
from unsmear.lines.start import blank_runs, free_parameters

X = np.arange(200.0)
GAUSSIAN_AREA = np.sqrt(np.pi / np.log(16))

# ln of the prior mean of exp(-chi2 / 2) for 0 to 4 lines, good to 0.004.
EXACT = {
    2: [-485.449, -197.241, -53.397, -53.324, -53.962],
    3: [-3737.846, -623.235, -98.150, -60.105, -60.885],
}


def exact_for(lines):
    spectrum, _ = textbook_problem(lines)
    return EXACT[lines] - np.log(np.sqrt(2 * np.pi) * spectrum.sigma).sum()


def gaussian(position, height, fwhm, x=X):
    return height * 2 ** (-4 * ((x - position) / fwhm) ** 2)


def lorentzian(position, height, fwhm, x=X):
    return height / (1 + 4 * ((x - position) / fwhm) ** 2)


def noise(seed, size=X.size):
    return np.random.default_rng(seed).standard_normal(size)


def holds(estimate, truth, sigmas=4):
    return abs(estimate.value - truth) < sigmas * estimate.sd


def problem_of(spectrum, model):
    points, model = resolve(spectrum, model, None)
    return build_problem(points, model), model


@contextmanager
def tuned_ladder(problem, model, log_prior, *, beta=1.0, runs=8, seed=0):
    with workers() as pool:
        starts = blank_runs(problem, model, runs)
        ladder = Ladder(problem, starts, np.random.default_rng(seed), pool)
        ladder.set_betas(np.array([beta]))
        ladder.set_rungs(tuning=True, free=free_parameters(problem))
        ladder.confine(log_prior)
        for _ in range(3):
            ladder.plan_moves(jumps=True)
            ladder.advance(100)
        ladder.set_rungs(tuning=False)
        yield ladder
