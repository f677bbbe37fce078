"""Move a few overlapping parts at once, along the ridges that a Gauss-Newton step sees."""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import edits, groups, roles
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import pick
from unsmear.kernels.lines.layout import Chain, Problem
from unsmear.kernels.lines.tuning import tune


@routine
def glide(rng: Generator, problem: Problem, chain: Chain) -> None:
    """A step that would leave a Gaussian posterior exactly as it is."""
    slot, rung = edits.pick_part(rng, chain, at.LINE, at.WING), chain.rung
    if slot == at.NOBODY:
        return
    group = groups.begin(rng, problem, chain, slot, at.NOBODY, at.NOBODY)
    stride = min(rung.glide * math.exp(rng.random()), 1.0)
    partner = group.slots[1 + pick(rng, group.members - 1)] if group.members > 1 else slot
    size, log_determinant = groups.linearise(problem, chain, group, chain.curves)
    log_ratio = -log_determinant - groups.draw_step(rng, chain, size, stride)
    log_ratio -= groups.log_prior(problem, chain, group)
    log_ratio -= roles.weigh(rng, problem, chain, slot, partner, False)
    groups.take_step(problem, chain, group)
    log_ratio += roles.weigh(rng, problem, chain, slot, partner, True)
    log_ratio += groups.log_prior(problem, chain, group)
    accepted = log_ratio > -math.inf and groups.is_same(problem, chain, group)
    if accepted:
        groups.lift(problem, chain, group)
        low, high = groups.fill_trial(problem, chain, group)
        log_ratio += groups.linearise(problem, chain, group, chain.trial)[1]
        log_ratio += groups.log_density_of_way_back(problem, chain, group, size, stride)
        accepted = groups.keep_if_accepted(rng, problem, chain, group, low, high, log_ratio)
    if accepted:
        for member in group.slots:
            edits.recount(chain, member, chain.backup[member].kind)
    else:
        groups.copy_parts(chain.backup, chain.parts, group)
    rung.glide = tune(rung, rung.glide, accepted)
