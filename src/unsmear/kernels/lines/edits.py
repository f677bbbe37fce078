"""Accept or undo a change of one or two parts: `hold` them, change them in place, `settle`."""

import math

from numpy.random import Generator

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines import noise
from unsmear.kernels.lines.baseline import is_spline, keep_trial_baseline, make_room
from unsmear.kernels.lines.elementary import accepts, copy, pick, total
from unsmear.kernels.lines.layout import Chain, Problem, Record
from unsmear.kernels.lines.priors import is_line, log_prior_of_families
from unsmear.kernels.lines.profiles import add_edge, add_part, support

# The chance that the baseline gives way to a change, over the share of the spectrum that it covers.
# So the average move still costs in proportion to its own points.
_SPLINE_GIVES_WAY, _POLYNOMIAL_GIVES_WAY = 0.5, 3.0
_MOST_GIVING_WAY = 0.85  # A baseline at the bound of its prior has no way to give.


@routine
def number_of(chain: Chain, first_kind: int, last_kind: int) -> int:
    number = 0
    for kind in range(first_kind, last_kind + 1):
        number += chain.state.number[kind]
    return number


@routine
def pick_part(rng: Generator, chain: Chain, first_kind: int, last_kind: int) -> int:
    """The slot of a random part of these kinds, or NOBODY."""
    left = pick(rng, number_of(chain, first_kind, last_kind))
    for slot in range(chain.state.used):
        if first_kind <= chain.parts[slot].kind <= last_kind:
            if left == 0:
                return slot
            left -= 1
    return at.NOBODY


@routine
def empty_slot(chain: Chain) -> int:
    for slot in range(chain.parts.size):
        if chain.parts[slot].kind == at.EMPTY:
            return slot
    return at.NOBODY


@routine
def neighbour(chain: Chain, slot: int, side: float) -> int:
    """The nearest line on one side of a part, or NOBODY."""
    nearest, least = at.NOBODY, math.inf
    for other in range(chain.state.used):
        distance = side * (chain.parts[other].position - chain.parts[slot].position)
        if is_line(chain.parts[other]) and 0.0 < distance < least:
            nearest, least = other, distance
    return nearest


@routine
def are_neighbours(chain: Chain, slot: int, other: int) -> bool:
    side = math.copysign(1.0, chain.parts[other].position - chain.parts[slot].position)
    return neighbour(chain, slot, side) == other


@routine
def _log_prior_of_held(problem: Problem, chain: Chain, slot: int, partner: int) -> float:
    """The factors of the prior that depend on these parts, the count's among them."""
    state, parts = chain.state, chain.parts
    lines = state.number[at.LINE] + (parts[slot].kind == at.LINE) - (chain.saved[0].kind == at.LINE)
    if lines >= chain.count_weights.size:
        return -math.inf
    families = log_prior_of_families(problem, state, parts, slot, partner)
    return float(chain.count_weights[lines] + families)


@routine
def hold(problem: Problem, chain: Chain, slot: int, partner: int) -> float:
    """Save the parts and return their ln prior. The partner, a line or NOBODY, keeps its kind."""
    chain.saved[0] = chain.parts[slot]
    if partner != at.NOBODY:
        chain.saved[1] = chain.parts[partner]
    return _log_prior_of_held(problem, chain, slot, partner)


@routine
def settle(
    rng: Generator, problem: Problem, chain: Chain, slot: int, partner: int, log_ratio: float
) -> bool:
    """Decide on the held parts. `log_ratio` is ln(proposal ratio) less what `hold` returned."""
    parts = chain.parts
    if log_ratio > -math.inf:
        log_ratio += _log_prior_of_held(problem, chain, slot, partner)
    if log_ratio > -math.inf and (
        accepts(rng, log_ratio)
        if _looks_the_same(parts[slot], chain.saved[0]) and partner == at.NOBODY
        else _try_flux(rng, problem, chain, slot, partner, log_ratio)
    ):
        recount(chain, slot, chain.saved[0].kind)
        return True
    parts[slot] = chain.saved[0]
    if partner != at.NOBODY:
        parts[partner] = chain.saved[1]
    return False


@routine
def _looks_the_same(part: Record, other: Record) -> bool:
    """Lines and wings differ only in their priors."""
    return bool(
        at.LINE <= min(part.kind, other.kind) <= max(part.kind, other.kind) <= at.WING
        and (part.position, part.fwhm, part.size) == (other.position, other.fwhm, other.size)
    )


@routine
def recount(chain: Chain, slot: int, old_kind: int) -> None:
    """Keep the tallies right after a part has changed its kind."""
    state = chain.state
    state.number[old_kind] -= 1
    state.number[chain.parts[slot].kind] += 1
    state.used = max(state.used, slot + 1)
    while state.used and chain.parts[state.used - 1].kind == at.EMPTY:
        state.used -= 1


@routine
def _try_flux(
    rng: Generator, problem: Problem, chain: Chain, slot: int, partner: int, log_ratio: float
) -> bool:
    shared, curves, trial = chain.state.shared, chain.curves, chain.trial
    size, edited = curves.shape[1], 1 if partner == at.NOBODY else 2
    low, high = size, 0
    for k in range(edited):
        old_low, old_high = support(problem, shared, chain.saved[k])
        new_low, new_high = support(problem, shared, chain.parts[partner if k else slot])
        low, high = min(low, old_low, new_low), max(high, old_high, new_high)
    eagerness = _SPLINE_GIVES_WAY if is_spline(problem) else _POLYNOMIAL_GIVES_WAY
    chance = min(eagerness * (high - low) / size, _MOST_GIVING_WAY)
    gives_way = problem.basis.shape[0] > 0 and rng.random() < chance
    is_edge = chain.saved[0].kind == at.EDGE or chain.parts[slot].kind == at.EDGE
    if gives_way or is_edge:
        gives_way, low, high = True, 0, size
    memory = noise.memory(problem)
    start, high = max(low - memory, 0), min(high + memory, size)

    copy(curves[at.FLUX][start:high], trial[at.FLUX][start:high])
    for k in range(edited):
        add_part(problem, shared, chain.saved[k], -1.0, trial[at.FLUX], trial)
        add_part(problem, shared, chain.parts[partner if k else slot], 1.0, trial[at.FLUX], trial)
    if is_edge:  # the spline gives way to it as to flux, but it belongs to the baseline
        add_edge(problem, shared, chain.saved[0], -1.0, trial[at.FLUX])
        add_edge(problem, shared, chain.parts[slot], 1.0, trial[at.FLUX])
    if gives_way:
        log_ratio += make_room(problem, chain)
    if is_edge:
        copy(curves[at.FLUX], trial[at.FLUX])
    baseline = trial[at.BASELINE] if gives_way else curves[at.BASELINE]
    if not keep_if_accepted(rng, problem, chain, baseline, low, high, log_ratio):
        return False
    if gives_way:
        keep_trial_baseline(chain)
    return True


@routine
def gain(problem: Problem, chain: Chain, baseline: Floats, low: int, high: int) -> float:
    """The rise in ln L with the trial flux and this baseline, changed from `low` to `high`."""
    shared, trial = chain.state.shared, chain.trial
    cost = noise.fill_costs(problem, shared, trial[at.FLUX], baseline, trial, low, high)
    return total(chain.curves[at.COST][low:high]) - cost


@routine
def keep_if_accepted(
    rng: Generator,
    problem: Problem,
    chain: Chain,
    baseline: Floats,
    low: int,
    high: int,
    log_ratio: float,
) -> bool:
    """Decide on the trial flux, by its `gain`."""
    curves, trial, rise = chain.curves, chain.trial, gain(problem, chain, baseline, low, high)
    if not accepts(rng, log_ratio + chain.rung.beta * rise):
        return False
    copy(trial[at.FLUX][low:high], curves[at.FLUX][low:high])
    copy(trial[at.COST][low:high], curves[at.COST][low:high])
    chain.state.log_likelihood += rise
    return True
