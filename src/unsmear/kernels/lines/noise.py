"""The likelihood, as one cost per point, so that a move recomputes only the points it touches."""

import math

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import log, total
from unsmear.kernels.lines.layout import Problem

_LEAST_RATE = 1e-30  # stands for zero, where the model goes below it


@routine
def _predictors(shared: Floats) -> tuple[float, float, float]:
    """The autoregression that has the partial autocorrelations LAG1 to LAG3."""
    second, third = shared[at.LAG2], shared[at.LAG3]
    first = shared[at.LAG1] * (1.0 - second)
    return first - third * second, second - third * first, third


@routine
def _unpredicted(shared: Floats) -> float:
    """The share of the variance that earlier points do not predict."""
    result = 1.0
    for lag in range(at.LAG1, at.LAG3 + 1):
        result *= 1.0 - shared[lag] ** 2
    return result


@routine
def correlation_length(shared: Floats) -> float:
    """How many points it takes to make one independent one."""
    result = 1.0
    for lag in range(at.LAG1, at.LAG3 + 1):
        result *= (1.0 + shared[lag]) / (1.0 - shared[lag])
    return result


@routine
def _flexible_terms(problem: Problem, shared: Floats) -> tuple[float, float, float]:
    # Scaled so that finer sampling does not average the shape error away.
    repeats = max(problem.setup.points_per_fwhm / correlation_length(shared), 1.0)
    floor = shared[at.SHAPE_ERROR] ** 2 * repeats * _unpredicted(shared)
    return shared[at.NOISE] ** 2, shared[at.GROWTH], floor


@routine
def _variance(terms: tuple[float, float, float], stated: float, rise: float, flux: float) -> float:
    """`rise` is the signal above the lowest y."""
    scale, growth, floor = terms
    return stated * scale * (1.0 + growth * max(rise, 0.0)) + floor * flux**2


@routine
def fill_weights(problem: Problem, shared: Floats, flux: Floats, weights: Floats) -> None:
    """1 / variance of the white Gaussian noise that best stands in for the likelihood.

    It goes by the data's running level, not the baseline, so that it can guide baseline moves.
    """
    stated, background = problem.points[at.VARIANCE], problem.points[at.BACKGROUND]
    if problem.setup.likelihood == at.POISSON:
        unit = problem.setup.y_per_count
        for i in range(flux.size):
            weights[i] = 1.0 / (stated[i] + max(unit * flux[i], -0.9 * stated[i]))
    elif problem.setup.likelihood == at.WHITE:
        precision, scale = problem.points[at.PRECISION], shared[at.NOISE] ** -2
        for i in range(flux.size):
            weights[i] = precision[i] * scale
    else:
        terms = _flexible_terms(problem, shared)
        gain = correlation_length(shared) / _unpredicted(shared)  # as smooth features see it
        for i in range(flux.size):
            signal = flux[i] if problem.setup.sign <= 0.0 else max(flux[i], 0.0)
            rise = background[i] + signal - problem.setup.lowest
            weights[i] = 1.0 / (gain * _variance(terms, stated[i], rise, flux[i]))


@routine
def memory(problem: Problem) -> int:
    """How many points further a change of the model is felt."""
    return at.LAGS if problem.setup.likelihood == at.FLEXIBLE else 0


@routine
def _log_normalisation(problem: Problem, shared: Floats) -> float:
    """ln L plus the sum of the costs."""
    result = float(problem.setup.log_normalisation)
    if problem.setup.likelihood == at.WHITE:
        result -= problem.points.shape[1] * math.log(shared[at.NOISE])
    elif problem.setup.likelihood == at.FLEXIBLE:
        for lag in range(at.LAGS):
            result += 0.5 * (lag + 1) * math.log(1.0 - shared[at.LAG1 + lag] ** 2)
    return result


@routine
def fill_costs(
    problem: Problem,
    shared: Floats,
    flux: Floats,
    baseline: Floats,
    out: Floats,
    low: int,
    high: int,
) -> float:
    """Write out[COST, low:high] and return its sum. Reads `memory` points before `low` too."""
    start = max(low - memory(problem), 0)
    y, flux, baseline = problem.points[at.Y][start:high], flux[start:high], baseline[start:high]
    cost = out[at.COST][start:high]
    if problem.setup.likelihood == at.WHITE:
        precision, scale = problem.points[at.PRECISION][start:high], 0.5 / shared[at.NOISE] ** 2
        for i in range(y.size):
            cost[i] = scale * precision[i] * (y[i] - baseline[i] - flux[i]) ** 2
    elif problem.setup.likelihood == at.POISSON:
        zero, per_y = problem.setup.lowest, 1.0 / problem.setup.y_per_count
        for i in range(y.size):
            rate = max((baseline[i] + flux[i] - zero) * per_y, _LEAST_RATE)
            cost[i] = rate - (y[i] - zero) * per_y * log(rate)
    else:
        stated = problem.points[at.VARIANCE][start:high]
        lowest = problem.setup.lowest
        score, terms = out[at.SCORE][start:high], _flexible_terms(problem, shared)
        for i in range(y.size):
            variance = _variance(terms, stated[i], baseline[i] + flux[i] - lowest, flux[i])
            score[i] = (y[i] - baseline[i] - flux[i]) / math.sqrt(variance)
            cost[i] = 0.5 * log(variance)
        _add_squared_innovations(shared, score, cost)
    return total(out[at.COST][low:high])


@routine
def _first_innovations(shared: Floats, score: Floats) -> tuple[float, float, float]:
    """The first points have fewer before them to be predicted from, and so a wider error."""
    lag1, lag2 = shared[at.LAG1], shared[at.LAG2]
    third = math.sqrt(1.0 - shared[at.LAG3] ** 2)
    second = third * math.sqrt(1.0 - lag2**2)
    return (
        score[0] * second * math.sqrt(1.0 - lag1**2),
        (score[1] - lag1 * score[0]) * second,
        (score[2] - lag1 * (1.0 - lag2) * score[1] - lag2 * score[0]) * third,
    )


@routine
def _innovation(predictors: tuple[float, float, float], score: Floats, i: int) -> float:
    """What the three points from `i` on fail to predict of the next."""
    first, second, third = predictors
    return float(score[i + 3] - first * score[i + 2] - second * score[i + 1] - third * score[i])


@routine
def _add_squared_innovations(shared: Floats, score: Floats, cost: Floats) -> None:
    first = _first_innovations(shared, score)
    for i in range(at.LAGS):
        cost[i] += 0.5 * first[i] ** 2
    predictors, later = _predictors(shared), cost[at.LAGS :]
    for i in range(later.size):
        later[i] += 0.5 * _innovation(predictors, score, i) ** 2


@routine
def fill_residuals(problem: Problem, shared: Floats, curves: Floats, residuals: Floats) -> None:
    """Residuals that are uncorrelated and of unit variance if the model is right.

    `curves` is as `log_likelihood` left it.
    """
    flux, baseline, y = curves[at.FLUX], curves[at.BASELINE], problem.points[at.Y]
    if problem.setup.likelihood == at.FLEXIBLE:
        first, predictors = _first_innovations(shared, curves[at.SCORE]), _predictors(shared)
        for i in range(at.LAGS):
            residuals[i] = first[i]
        for i in range(y.size - at.LAGS):
            residuals[i + at.LAGS] = _innovation(predictors, curves[at.SCORE], i)
        return
    for i in range(y.size):
        model = baseline[i] + flux[i]
        variance = problem.points[at.VARIANCE, i] * shared[at.NOISE] ** 2
        if problem.setup.likelihood == at.POISSON:
            unit, zero = problem.setup.y_per_count, problem.setup.lowest
            model, variance = max(model, zero), max((model - zero) / unit, _LEAST_RATE) * unit**2
        residuals[i] = (y[i] - model) / math.sqrt(variance)


@routine
def log_likelihood(
    problem: Problem, shared: Floats, flux: Floats, baseline: Floats, out: Floats
) -> float:
    """ln L of the whole spectrum. Writes out[COST]."""
    cost = fill_costs(problem, shared, flux, baseline, out, 0, flux.size)
    return _log_normalisation(problem, shared) - cost
