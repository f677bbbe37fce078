"""Sample the posterior over the count and everything else, until the count is settled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Snapshots
from unsmear.lines.convergence import scale_reduction, standard_error
from unsmear.lines.ladder import Ladder, Trace
from unsmear.lines.start import free_parameters

_RUNGS, _HOTTEST = 3, 0.55
_ANNEALING = np.geomspace(0.1, 1, 8)
_ANNEALING_SWEEPS, _TUNING_SWEEPS, _TUNING_ROUNDS = 40, 100, 3
_FIRST_SWEEPS, _FIRST_DRAWS = 600, 150
_MAX_RHAT = 1.1
_HELD_AT_FIRST = [at.LAG1, at.LAG2, at.LAG3, at.BEND]


@dataclass(frozen=True)
class Posterior:
    """Draws, with the runs first, and the probability of each number of free lines."""

    snapshots: Snapshots
    probabilities: Floats
    probability_error: float  # the largest, over k, of P(at least k lines)
    rhat: float  # of ln L
    converged: bool


def warm_up(ladder: Ladder, log_prior: Floats, report: Callable[[float], None]) -> None:
    """Cool from a blank state. Correlated noise and a bending baseline, which could stand in for
    lines that have not been found yet, are held back at first."""
    free = free_parameters(ladder.problem)
    at_first = free.copy()
    at_first[_HELD_AT_FIRST] = False
    ladder.set_rungs(tuning=True)
    ladder.confine(log_prior)
    betas = np.geomspace(1, _HOTTEST, _RUNGS)
    for stage, cooling in enumerate(_ANNEALING):
        ladder.set_betas(cooling * betas)
        ladder.set_rungs(free=at_first if stage < _ANNEALING.size // 2 else free)
        ladder.plan_moves(jumps=True)
        ladder.advance(_ANNEALING_SWEEPS)
        report(0.0)
    for _ in range(_TUNING_ROUNDS):
        ladder.plan_moves(jumps=True)
        ladder.advance(_TUNING_SWEEPS)
    ladder.set_rungs(tuning=False)


def sample_posterior(
    ladder: Ladder, precision: float, budget: float, report: Callable[[float], None]
) -> Posterior:
    """Go on until P(at least k lines) is good to `precision` / 2, or `budget` is spent."""
    blocks = [ladder.advance(_FIRST_SWEEPS // 3, _FIRST_SWEEPS // _FIRST_DRAWS) for _ in range(3)]
    while True:
        # The oldest quarter goes, so that a run that was slow to settle does not count for ever.
        trace = Trace.joined(blocks[len(blocks) // 4 :])
        at_least = trace.counts[..., None] >= np.arange(trace.counts.min(), trace.counts.max() + 1)
        error = float(standard_error(at_least).max())
        rhat = scale_reduction(trace.log_likelihoods[..., 0])
        converged = error <= precision / 2 and rhat <= _MAX_RHAT
        if converged or ladder.work >= budget:
            probabilities = np.bincount(trace.counts.ravel()) / trace.counts.size
            return Posterior(trace.snapshots, probabilities, error, rhat, converged)
        report(max((precision / 2 / max(error, precision / 2)) ** 2, ladder.work / budget))
        for _ in range(max(len(blocks) // 4, 1)):
            blocks.append(ladder.advance(_FIRST_SWEEPS // 3, _FIRST_SWEEPS // _FIRST_DRAWS))
