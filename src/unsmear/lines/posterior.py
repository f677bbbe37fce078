"""Sample the posterior over the count and everything else, until the count is settled."""

from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats, evenly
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
    lines = snapshots.states["number"][..., at.LINE : at.KNOWN + 1]
    if lines.sum() < REQUIRED * snapshots.states.size:
        return 1.0
    sightings, worst = Sightings.of(*flat_draws(problem, snapshots), at.LINE, at.KNOWN), 1.0
    for feature in find_features(sightings, REQUIRED):
        by_draw = np.full((sightings.draws, 2), np.nan)
        by_draw[sightings.draw[feature]] = sightings.figures[feature][:, [POSITION, AREA]]
        worst = max(worst, *map(scale_reduction, by_draw.T.reshape(2, *snapshots.states.shape)))
    return worst


def thinned(snapshots: Snapshots, draws: int) -> Snapshots:
    """About so many draws, evenly from each run, without the slots that none of them uses."""
    runs, each = snapshots.states.shape
    if (wanted := -(-draws // runs)) < each:
        snapshots = Snapshots(*(array.take(evenly(wanted, each), axis=1) for array in snapshots))
    slots = min(snapshots.states["used"].max() + 1, snapshots.parts.shape[-1])
    return snapshots._replace(parts=snapshots.parts.take(range(slots), axis=-1))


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
        kept = blocks[len(blocks) // 4 :]
        counts = np.concatenate([block.counts for block in kept], axis=1)
        probabilities = np.bincount(counts.ravel()) / counts.size
        fewest = counts.min()
        errors = standard_error(counts[..., None] >= np.arange(fewest, probabilities.size))
        margins = np.abs(probabilities[::-1].cumsum()[::-1][fewest:] - REQUIRED)
        coldest = np.concatenate([block.log_likelihoods[..., 0] for block in kept], axis=1)
        error, rhat = float(errors.max()), scale_reduction(coldest)
        allowed = np.minimum(np.maximum(margins / 2.5, precision / 15), precision / 2)
        settled = (errors <= allowed).all()
        drawn = sum(block.snapshots.states.size for block in kept)
        if drawn >= draws and ((settled and rhat <= _MAX_RHAT) or ladder.work >= budget):
            snapshots = thinned(Trace.joined(kept).snapshots, max(draws, _PLENTY))
            rhat = max(rhat, _worst_line_rhat(ladder.problem, snapshots))
            if rhat <= _MAX_RHAT or ladder.work >= budget:
                converged = error <= precision / 2 and rhat <= _FAILING_RHAT
                convergence = Convergence(converged, error, rhat)
                return Posterior(ladder.problem, snapshots, probabilities, convergence)
        if len(blocks) >= 2 * hinted:  # Proposals learn ever more rarely.
            ladder.problem = with_hints(ladder.problem, Trace.joined(kept).snapshots)
            hinted = len(blocks)
            if ladder.problem.setup["rate"][at.WING]:
                jumps = bool(np.isfinite(ladder.runs.count_weights[0]).sum() > 1)
                ladder.plan_moves(jumps=jumps, aim="untangling")
        every = schedule.snapshot_every if drawn < max(draws, 10 * _PLENTY) else schedule.block // 2
        for _ in range(max(len(blocks) // 4, 1)):
            blocks.append(ladder.advance(schedule.block, every))
