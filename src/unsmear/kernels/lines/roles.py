"""Two overlapping parts may be two lines, or either may be the other's wing.

The flux is the same, but each role's prior ends at a wall. A move that sums over the roles, and
then draws one, passes through those walls.
"""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Chain, Problem, Records
from unsmear.kernels.lines.priors import log_prior_of_families
from unsmear.kernels.lines.recasts import lines_are_free

NO_PAIR = -2  # Otherwise a pair's roles are given by the slot of its wing, or NOBODY.


@routine
def wing_of(problem: Problem, parts: Records, one: int, other: int) -> int:
    if one == other or not (problem.setup.rate[at.WING] and lines_are_free(problem.setup)):
        return NO_PAIR
    for slot, line in ((one, other), (other, one)):
        if parts[line].kind == at.LINE and parts[slot].kind == at.WING:
            return slot if parts[slot].parent == line else NO_PAIR
    return at.NOBODY if parts[one].kind == parts[other].kind == at.LINE else NO_PAIR


@routine
def _cast(parts: Records, one: int, other: int, wing: int) -> None:
    parts[one].kind = parts[other].kind = at.LINE
    if wing != at.NOBODY:
        parts[wing].kind, parts[wing].parent = at.WING, one + other - wing


@routine
def weigh(
    rng: Generator, problem: Problem, chain: Chain, one: int, other: int, redraw: bool
) -> float:
    """ln of the prior summed over the pair's roles, over that of those it is left in.

    The count's weight is in the sum alone. The tallies must be those of the roles that it has.
    """
    parts, held = chain.parts, wing_of(problem, chain.parts, one, other)
    if held == NO_PAIR:
        return 0.0
    with_a_wing = chain.state.number[at.LINE] - (held == at.NOBODY)
    chosen, log_sum, log_chosen = held, -math.inf, -math.inf
    for wing in (at.NOBODY, one, other):
        lines = with_a_wing + (wing == at.NOBODY)
        if lines >= chain.count_weights.size:
            continue
        _cast(parts, one, other, wing)
        log_prior = log_prior_of_families(problem, chain.state, parts, one, other)
        log_weight = log_prior + chain.count_weights[lines]
        if log_weight == -math.inf:
            continue
        log_sum = max(log_sum, log_weight) + math.log1p(math.exp(-abs(log_sum - log_weight)))
        if rng.random() <= math.exp(log_weight - log_sum) if redraw else wing == held:
            chosen, log_chosen = wing, log_prior
    _cast(parts, one, other, chosen)
    return log_sum - log_chosen
