"""Moves of the parameters that all parts share: shape, width and noise."""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines import noise
from unsmear.kernels.lines.baseline import keep_trial_baseline, make_room
from unsmear.kernels.lines.elementary import accepts, copy
from unsmear.kernels.lines.layout import Chain, Problem, Records
from unsmear.kernels.lines.priors import is_line, log_prior_of_all
from unsmear.kernels.lines.profiles import sum_parts
from unsmear.kernels.lines.tuning import set_shared, tune, walk_shared


@routine
def update_shared(
    rng: Generator, problem: Problem, chain: Chain, which: int, backup: Records
) -> None:
    state, rung, parts = chain.state, chain.rung, chain.parts
    # Pooled widths have a centre that moves either with them or by itself.
    alone = which == at.WIDTH and problem.setup.widths == at.POOLED_WIDTHS and rng.random() < 0.7
    reshapes = which <= at.WIDTH and not alone
    stretches, in_prior = which == at.WIDTH and not alone, at.WIDTH <= which < at.NOISE
    unit, old = state.unit[which], state.shared[which]
    log_ratio = -log_prior_of_all(problem, state, parts) if in_prior else 0.0
    walk_shared(rng, problem, chain, which)
    if state.shared[which] == old:
        return
    for slot in range(state.used if stretches else 0):
        backup[slot] = parts[slot]
        if is_line(parts[slot]) or parts[slot].kind == at.WING:
            parts[slot].fwhm *= state.shared[which] / old
    if in_prior:
        log_ratio += log_prior_of_all(problem, state, parts)
    if noise.correlation_length(state.shared) > problem.setup.longest_correlation:
        log_ratio = -math.inf
    if log_ratio > -math.inf and (reshapes or which >= at.NOISE):
        accepted = _try_everywhere(rng, problem, chain, reshapes, log_ratio)
    else:
        accepted = accepts(rng, log_ratio)
    if not accepted:
        set_shared(problem, chain, which, unit)
        for slot in range(state.used if stretches else 0):
            parts[slot] = backup[slot]
    rung.step[which] = tune(rung, rung.step[which], accepted)


@routine
def _try_everywhere(
    rng: Generator, problem: Problem, chain: Chain, reshapes: bool, log_ratio: float
) -> bool:
    state, curves, trial = chain.state, chain.curves, chain.trial
    model = trial if reshapes else curves
    if reshapes:
        sum_parts(problem, state, chain.parts, trial[at.FLUX])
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
