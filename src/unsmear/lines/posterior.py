"""Sample the posterior over the count and everything else, until the count is settled."""

from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Snapshots
from unsmear.kernels.lines.measure import AREA, POSITION
from unsmear.lines.answers import REQUIRED
from unsmear.lines.births import with_hints
from unsmear.lines.convergence import scale_reduction, standard_error
from unsmear.lines.features import Sightings, find_features, flat_draws
from unsmear.lines.ladder import Ladder, Trace
from unsmear.lines.warm_up import Schedule

_PLENTY = 1500  # draws
_MAX_RHAT, _FAILING_RHAT = 1.15, 1.3


@dataclass(frozen=True)
class Convergence:
    converged: bool
    probability_error: float  # the largest, over k, of P(at least k lines)
    max_rhat: float  # the largest, over ln L and each line's position and area


@dataclass(frozen=True)
class Posterior:
    """Draws, with the runs first, and the probability of each number of free lines."""

    problem: Problem
    snapshots: Snapshots
    probabilities: Floats
    convergence: Convergence


def _worst_line_rhat(problem: Problem, snapshots: Snapshots) -> float:
    sightings, worst = Sightings.of(*flat_draws(problem, snapshots), at.LINE, at.KNOWN), 1.0
    for feature in find_features(sightings, REQUIRED):
        by_draw = np.full((sightings.draws, 2), np.nan)
        by_draw[sightings.draw[feature]] = sightings.figures[feature][:, [POSITION, AREA]]
        worst = max(worst, *map(scale_reduction, by_draw.T.reshape(2, *snapshots.states.shape)))
    return worst


def thinned(snapshots: Snapshots, draws: int) -> Snapshots:
    """About so many draws, evenly from each run, without the slots that none of them uses."""
    runs, each = snapshots.states.shape
    kept = np.linspace(0, each - 1, min(-(-draws // runs), each)).round().astype(int)
    fewer = Snapshots(*(array.take(kept, axis=1) for array in snapshots))
    return fewer._replace(parts=fewer.parts[..., : fewer.states["used"].max() + 1].copy())


def sample_posterior(ladder: Ladder, precision: float, draws: int, patience: float) -> Posterior:
    """Go on until P(at least k lines) is good to `precision` / 2 and plainly on one side of the
    level that makes a line required, or until `patience` times the budget is spent."""
    schedule = Schedule.of(ladder.problem, draws)
    budget = patience * schedule.budget
    blocks = [
        ladder.advance(schedule.block, schedule.snapshot_every) for _ in range(schedule.blocks)
    ]
    hinted = 0
    while True:
        # The oldest quarter goes, so that a run that was slow to settle does not count for ever.
        trace = Trace.joined(blocks[len(blocks) // 4 :])
        at_least = trace.counts[..., None] >= np.arange(trace.counts.min(), trace.counts.max() + 1)
        errors, margins = standard_error(at_least), np.abs(at_least.mean(axis=(0, 1)) - REQUIRED)
        error, rhat = float(errors.max()), scale_reduction(trace.log_likelihoods[..., 0])
        settled = (
            errors <= np.minimum(np.maximum(margins / 2.5, precision / 15), precision / 2)
        ).all()
        drawn = trace.snapshots.states.size
        if drawn >= draws and ((settled and rhat <= _MAX_RHAT) or ladder.work >= budget):
            snapshots = thinned(trace.snapshots, max(draws, _PLENTY))
            rhat = max(rhat, _worst_line_rhat(ladder.problem, snapshots))
            if rhat <= _MAX_RHAT or ladder.work >= budget:
                probabilities = np.bincount(trace.counts.ravel()) / trace.counts.size
                converged = error <= precision / 2 and rhat <= _FAILING_RHAT
                convergence = Convergence(converged, error, rhat)
                return Posterior(ladder.problem, snapshots, probabilities, convergence)
        if len(blocks) >= 2 * hinted:  # Proposals learn ever more rarely.
            ladder.problem, hinted = with_hints(ladder.problem, trace.snapshots), len(blocks)
        every = schedule.snapshot_every if drawn < max(draws, 10 * _PLENTY) else schedule.block // 2
        for _ in range(max(len(blocks) // 4, 1)):
            blocks.append(ladder.advance(schedule.block, every))
