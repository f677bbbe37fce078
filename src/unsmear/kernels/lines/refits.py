"""Moves in a blend that change one part, and then fit the parts around it again.

A blend's posterior is a thin, bent ridge, which a plain step leaves. Here a few Newton steps find
it again, and the group is drawn from the Gaussian there. The way back is worked out likewise.
Sizes must be free.
"""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import banded, baseline, edits, groups, priors, proposals
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import accepts, copy, dot, pick
from unsmear.kernels.lines.groups import Group
from unsmear.kernels.lines.layout import Chain, Problem, Record
from unsmear.kernels.lines.tuning import tune
from unsmear.kernels.lines.victims import log_chance_as_victim, pick_victim

_NEWTON_STEPS, _LONGEST_STEP = 3, 1.5  # the latter in leeways
_CLOSE = 6.0  # the chi-square left to gain, for each parameter, at which they stop
_LENIENCE = 6.0  # in ln L
_PIECES = 0.6  # the share of births that are split off their neighbour


@routine
def _settle(problem: Problem, chain: Chain, group: Group) -> tuple[int, float]:
    """Take Newton steps. Returns as `linearise` does."""
    step, leeways = chain.vectors[groups.STEP], chain.vectors[groups.LEEWAY]
    for left in range(_NEWTON_STEPS, -1, -1):
        groups.fill_trial(problem, chain, group)
        size, log_determinant = groups.linearise(problem, chain, group, chain.trial)
        pull = chain.vectors[groups.PULL][:size]
        if left == 0 or not dot(pull, pull) > _CLOSE * size:
            break
        copy(pull, step)
        banded.solve_upper(chain.matrix[:size], step[:size])
        excess = 1.0
        for k in range(group.terms, size):
            excess = max(excess, abs(step[k]) / (_LONGEST_STEP * leeways[k]))
        for k in range(size):
            step[k] /= excess
        groups.take_step(problem, chain, group)
    return size, log_determinant


@routine
def _refit(rng: Generator, problem: Problem, chain: Chain, group: Group) -> float:
    """Draw the group anew. Returns ln of the new prior over the density of that draw."""
    groups.lift(problem, chain, group)
    size, log_determinant = _settle(problem, chain, group)
    log_density = log_determinant + groups.draw_step(rng, chain, size, 1.0)
    groups.take_step(problem, chain, group)
    return groups.log_prior(problem, chain, group) - log_density


@routine
def _make_way(problem: Problem, chain: Chain, group: Group, old: Record, new: Record) -> None:
    """Change the guest. As a first guess, the group's first line makes up for its flux."""
    line, is_birth = group.slots[0], old.kind == at.EMPTY
    chain.saved[1] = chain.parts[line]
    part, sign = (new, -1.0) if is_birth else (old, 1.0)
    tied = problem.setup.widths == at.ONE_WIDTH
    if proposals.absorb(problem, chain, chain.parts[line], part, sign, tied) == -math.inf:
        chain.parts[line] = chain.saved[1]
    chain.parts[group.guest] = new


@routine
def _decide(rng: Generator, problem: Problem, chain: Chain, group: Group, log_ratio: float) -> bool:
    """`log_ratio` lacks the likelihood, and the density of the way back."""
    if not (log_ratio > -math.inf and groups.is_same(problem, chain, group)):
        return False
    # Most tries fit far worse. A first, lenient test spares them the way back.
    low, high = groups.fill_trial(problem, chain, group)
    gain = chain.rung.beta * edits.gain(problem, chain, chain.trial[at.BASELINE], low, high)
    first = math.copysign(max(abs(gain) - _LENIENCE, 0.0), gain)
    if not accepts(rng, first):
        return False

    groups.copy_parts(chain.parts, chain.proposed, group)
    copy(chain.work[baseline.TRIAL], chain.work[baseline.SPARE])
    if group.guest == at.NOBODY:
        chain.parts[group.pinned].size = chain.backup[group.pinned].size
    else:
        _make_way(problem, chain, group, chain.proposed[group.guest], chain.backup[group.guest])
    size, log_determinant = _settle(problem, chain, group)
    log_ratio += log_determinant + groups.log_density_of_way_back(problem, chain, group, size, 1.0)
    groups.copy_parts(chain.proposed, chain.parts, group)
    copy(chain.work[baseline.SPARE], chain.work[baseline.TRIAL])
    groups.fill_trial(problem, chain, group)
    return groups.keep_if_accepted(rng, problem, chain, group, low, high, log_ratio - first)


@routine
def resize(rng: Generator, problem: Problem, chain: Chain) -> None:
    """Scale one part, while the others make up for it."""
    slot, rung = edits.pick_part(rng, chain, at.LINE, at.WING), chain.rung
    if slot == at.NOBODY:
        return
    group = groups.begin(rng, problem, chain, slot, at.NOBODY, slot)
    if group.members < 2:
        return
    stretch = rung.resize * rng.standard_normal()
    log_ratio = stretch - groups.log_prior(problem, chain, group)
    chain.parts[slot].size *= math.exp(stretch)
    accepted = _decide(rng, problem, chain, group, log_ratio + _refit(rng, problem, chain, group))
    if not accepted:
        groups.copy_parts(chain.backup, chain.parts, group)
    rung.resize = tune(rung, rung.resize, accepted)


@routine
def _log_density_of_birth(
    problem: Problem, chain: Chain, part: Record, line: Record, tied: bool
) -> float:
    """NaN away from the line, which refuses the move in both directions."""
    if groups.distance(problem, part, line) >= 1.0:
        return math.nan
    piece = math.exp(proposals.log_density_of_piece(problem, chain, part, line, tied))
    new = math.exp(proposals.log_density_of_new(problem, chain, part))
    return math.log(_PIECES * piece + (1.0 - _PIECES) * new)


@routine
def join_or_leave(rng: Generator, problem: Problem, chain: Chain) -> None:
    """A line is born into a blend, next to one of its lines, or dies out of it."""
    state, parts, dies = chain.state, chain.parts, pick(rng, 2)
    if dies:
        slot, side = pick_victim(rng, problem, chain, at.LINE), 2.0 * pick(rng, 2) - 1.0
        line = at.NOBODY if slot == at.NOBODY else edits.neighbour(chain, slot, side)
    else:
        slot, line = edits.empty_slot(chain), edits.pick_part(rng, chain, at.LINE, at.OUTSIDE)
    more = state.number[at.LINE] + 1 - dies
    if slot == at.NOBODY or line == at.NOBODY or more >= chain.count_weights.size:
        return
    log_odds = chain.count_weights[more] - chain.count_weights[more - 1]
    log_odds += math.log((edits.number_of(chain, at.LINE, at.OUTSIDE) - dies) / 2.0)
    group = groups.begin(rng, problem, chain, line, slot, at.NOBODY)
    if group.members < 2 or math.isinf(log_odds):
        return

    log_ratio, used = -groups.log_prior(problem, chain, group), state.used
    chain.proposed[slot] = parts[slot]
    old, new = chain.backup[slot], chain.proposed[slot]
    tied = proposals.ties_widths(rng, problem, chain)
    new.kind, new.parent = at.EMPTY if dies else at.LINE, at.NOBODY
    if dies:
        log_odds += log_chance_as_victim(problem, chain, slot)
    else:
        if rng.random() < _PIECES:
            proposals.draw_piece(rng, problem, chain, new, parts[line], tied)
        else:
            proposals.draw_new(rng, problem, chain, new)
        log_ratio += log_odds - _log_density_of_birth(problem, chain, new, parts[line], tied)
        if not log_ratio + priors.log_prior(problem, state.shared, parts, new) > -math.inf:
            return
    state.used = max(used, slot + 1)
    _make_way(problem, chain, group, old, new)
    log_ratio += _refit(rng, problem, chain, group)
    if dies:
        log_ratio += _log_density_of_birth(problem, chain, old, parts[line], tied) - log_odds
    elif log_ratio > -math.inf and edits.are_neighbours(chain, slot, line):
        log_ratio += log_chance_as_victim(problem, chain, slot)
    else:
        log_ratio = -math.inf
    if _decide(rng, problem, chain, group, log_ratio):
        edits.recount(chain, slot, old.kind)
    else:
        groups.copy_parts(chain.backup, parts, group)
        state.used = used
