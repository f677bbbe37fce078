"""Moves of the parameters that all parts share: shape, width and noise."""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines import noise
from unsmear.kernels.lines.baseline import keep_trial_baseline, make_room
from unsmear.kernels.lines.elementary import accepts, copy, total
from unsmear.kernels.lines.layout import Chain, Problem, Record
from unsmear.kernels.lines.priors import is_line, log_prior_of_all
from unsmear.kernels.lines.profiles import sum_parts
from unsmear.kernels.lines.tuning import set_shared, tune, walk_shared

_SPREADING = 0.4
_EDGE_NARROWING, _EDGE_GROWTH = 0.48, 0.25  # in ln FWHM and ln rise, on the way to an arctangent


@routine
def update_shared(rng: Generator, problem: Problem, chain: Chain, which: int) -> None:
    is_white = which == at.NOISE and problem.setup.likelihood == at.WHITE
    if is_white and _redraw_white_noise(rng, problem, chain):
        return
    state, rung, parts = chain.state, chain.rung, chain.parts
    unit, old = state.unit[which], state.shared[which]
    bends_edges = which == at.EDGE_TAIL and state.number[at.EDGE] > 0
    in_prior = bends_edges or at.WIDTH <= which < at.NOISE
    log_ratio = -log_prior_of_all(problem, state, parts) if in_prior else 0.0
    walk_shared(rng, problem, chain, which, rung.step[which])
    if state.shared[which] == old:
        return
    stretched = state.used if which == at.WIDTH or bends_edges else 0
    for slot in range(stretched):
        chain.backup[slot] = parts[slot]
        if bends_edges:
            log_ratio += _follow_tail(rng, parts[slot], old, state.shared[which])
        elif is_line(parts[slot]) or parts[slot].kind == at.WING:
            parts[slot].fwhm *= state.shared[which] / old
    if in_prior:
        log_ratio += log_prior_of_all(problem, state, parts)
    if noise.correlation_length(state.shared) > problem.setup.longest_correlation:
        log_ratio = -math.inf
    reshapes = which <= at.WIDTH and (which != at.EDGE_TAIL or bends_edges)
    accepted = _decide(rng, problem, chain, reshapes, which >= at.NOISE, log_ratio)
    if not accepted:
        _undo(problem, chain, which, unit, stretched)
    rung.step[which] = tune(rung, rung.step[which], accepted)


@routine
def _follow_tail(rng: Generator, part: Record, old: float, new: float) -> float:
    """An edge with longer tails fits the same data if it is sharper and taller.

    Returns ln of the Jacobian.
    """
    if part.kind != at.EDGE:
        return 0.0
    old, new = max(old, 0.0), max(new, 0.0)
    narrowing = _EDGE_NARROWING * rng.uniform(0.7, 1.3) * (new**3 - old**3)
    growth = _EDGE_GROWTH * rng.random() * (new - old) - 0.5 * narrowing
    part.fwhm *= math.exp(-narrowing)
    part.size *= math.exp(growth)
    return growth


@routine
def _redraw_white_noise(rng: Generator, problem: Problem, chain: Chain) -> bool:
    """Propose NOISE from its conditional under a log-uniform prior. False if that falls outside.

    The chance of that does not depend on NOISE, so another move may then stand in.
    """
    state, table = chain.state, problem.setup.quantiles[at.NOISE]
    shape, log_range = 0.5 * chain.rung.beta * chain.curves.shape[1], math.log(table[-1] / table[0])
    # This, times the square of the least noise over the noise, is a gamma variate.
    scale = (
        chain.rung.beta * total(chain.curves[at.COST]) * (state.shared[at.NOISE] / table[0]) ** 2
    )
    variate, old = rng.standard_gamma(shape), state.unit[at.NOISE]
    unit = 0.5 * math.log(scale / variate) / log_range
    if not 0.0 <= unit <= 1.0:
        return False
    before = scale * math.exp(-2.0 * log_range * old)
    set_shared(problem, chain, at.NOISE, unit)
    log_ratio = variate - before + 2.0 * shape * log_range * (unit - old)
    if not _decide(rng, problem, chain, False, True, log_ratio):
        set_shared(problem, chain, at.NOISE, old)
    return True


@routine
def update_pool(rng: Generator, problem: Problem, chain: Chain) -> None:
    """Move the centre of the widths without them, or their spread with them.

    `update_shared` does the opposite. Each pair of moves is quick where the other is slow.
    """
    state, parts = chain.state, chain.parts
    which = at.SPREAD if rng.random() < _SPREADING else at.WIDTH
    unit, old = state.unit[which], state.shared[which]
    log_ratio = -log_prior_of_all(problem, state, parts)
    step = 0.3 if which == at.SPREAD else 0.3 * state.shared[at.SPREAD]
    walk_shared(rng, problem, chain, which, step)
    if state.shared[which] == old:
        return
    spread = state.used if which == at.SPREAD else 0
    for slot in range(spread):
        chain.backup[slot] = parts[slot]
        if is_line(parts[slot]):
            centre, power = state.shared[at.WIDTH], state.shared[which] / old
            parts[slot].fwhm = centre * (parts[slot].fwhm / centre) ** power
            log_ratio += math.log(power)
    log_ratio += log_prior_of_all(problem, state, parts)
    if not _decide(rng, problem, chain, spread > 0, False, log_ratio):
        _undo(problem, chain, which, unit, spread)


@routine
def _undo(problem: Problem, chain: Chain, which: int, unit: float, slots: int) -> None:
    set_shared(problem, chain, which, unit)
    for slot in range(slots):
        chain.parts[slot] = chain.backup[slot]


@routine
def _decide(
    rng: Generator, problem: Problem, chain: Chain, reshapes: bool, is_noise: bool, log_ratio: float
) -> bool:
    if log_ratio == -math.inf or not (reshapes or is_noise):
        return accepts(rng, log_ratio)
    state, curves, trial = chain.state, chain.curves, chain.trial
    model = trial if reshapes else curves
    if reshapes:
        sum_parts(problem, state, chain.parts, trial)
        log_ratio += make_room(problem, chain)
    log_likelihood = noise.log_likelihood(
        problem, state.shared, model[at.FLUX], model[at.BASELINE], trial
    )
    if not accepts(rng, log_ratio + chain.rung.beta * (log_likelihood - state.log_likelihood)):
        return False
    if reshapes:
        copy(trial[at.FLUX], curves[at.FLUX])
        keep_trial_baseline(chain)
    copy(trial[at.COST], curves[at.COST])
    state.log_likelihood = log_likelihood
    return True
