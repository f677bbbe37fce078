"""Which part a death is tried on: mostly a faint one, since a strong one would survive.

That also spares a birth the odds against being picked again from among all the strong parts.
"""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import edits
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Chain, Problem, Record
from unsmear.kernels.lines.proposals import significance_per_size

_EVENLY = 0.3  # the share of picks that ignore strength: a neighbour may make up for any part
_UNSEEN = 3.0  # in sigma: fainter parts are all alike


@routine
def _frailty(problem: Problem, chain: Chain, part: Record) -> float:
    significance = part.size * significance_per_size(problem, chain, part)
    return float(1.0 / (_UNSEEN**2 + significance**2))


@routine
def pick_victim(rng: Generator, problem: Problem, chain: Chain, kind: int) -> int:
    """The slot of a part of this kind, or NOBODY."""
    if chain.state.number[kind] < 2 or rng.random() < _EVENLY:
        return edits.pick_part(rng, chain, kind, kind)
    victim, total = at.NOBODY, 0.0
    for slot in range(chain.state.used):
        if chain.parts[slot].kind == kind:
            frailty = _frailty(problem, chain, chain.parts[slot])
            total += frailty
            victim = slot if rng.random() * total <= frailty else victim
    return victim


@routine
def log_chance_as_victim(problem: Problem, chain: Chain, slot: int) -> float:
    """As the parts now stand, even if this one is newborn and not yet in the tallies."""
    part, others, of_others = chain.parts[slot], 0, 0.0
    for other in range(chain.state.used):
        if other != slot and chain.parts[other].kind == part.kind:
            others += 1
            of_others += _frailty(problem, chain, chain.parts[other])
    if not others:
        return 0.0
    own = _frailty(problem, chain, part)
    return math.log(_EVENLY / (others + 1) + (1.0 - _EVENLY) * own / (own + of_others))
