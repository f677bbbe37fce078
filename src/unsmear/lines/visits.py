"""Ratios of evidence, from a chain whose prior makes it visit each count about as often."""

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.lines.convergence import batch_means, standard_error
from unsmear.lines.ladder import Ladder

_LEVELLING_ROUNDS, _LEVELLING_SWEEPS = 12, 250
_UNSEEN_ERROR = 30.0


class Visits:
    """Links the counts from `lowest` to `highest`: those around `start` that all runs reach."""

    def __init__(self, ladder: Ladder, least: int, start: int, cap: int) -> None:
        self.ladder = ladder
        counts = np.arange(cap + 1)
        log_prior = np.where(counts >= least, 0.0, -np.inf)
        ladder.set_rungs(tuning=True)
        for _ in range(_LEVELLING_ROUNDS):
            ladder.confine(log_prior)
            ladder.plan_moves(jumps=True, aim="counting")
            visits = (ladder.advance(_LEVELLING_SWEEPS).counts[..., None] == counts).mean(axis=1)
            reached = (visits > 0).mean(axis=0) > 0.7
            log_prior = _levelled(log_prior, visits.mean(axis=0), start)
            if reached[start:].all():
                break
        gaps = np.flatnonzero(~reached & (counts != start))
        self.lowest = int(gaps[gaps < start].max(initial=-1)) + 1
        self.highest = int(gaps[gaps > start].min(initial=cap + 1)) - 1
        log_prior[: self.lowest] = -np.inf
        ladder.confine(log_prior[: self.highest + 1])
        ladder.set_rungs(tuning=False)
        self._log_prior = log_prior[self.lowest : self.highest + 1]
        self._batches: list[Floats] = []

    def advance(self, sweeps: int, blocks: int) -> None:
        counts = self.ladder.advance(sweeps * blocks).counts
        shares = [batch_means(counts == k, blocks) for k in range(self.lowest, self.highest + 1)]
        self._batches.append(np.stack(shares, axis=-1))

    def estimate(self) -> tuple[Floats, Floats]:
        """ln evidence of each count less that of the lowest, and its error."""
        batches = np.concatenate(self._batches, axis=1)
        shares = np.maximum(batches.mean(axis=(0, 1)), 1e-12)
        values, relative = np.log(shares) - self._log_prior, batches / shares
        errors = standard_error(relative - relative[..., :1])
        return values - values[0], np.where(shares > 1e-12, errors, _UNSEEN_ERROR)


def _levelled(log_prior: Floats, shares: Floats, start: int) -> Floats:
    """Raise rare counts, by a bounded factor each; those above an unvisited one rise with it."""
    rises = np.diff(-np.log(shares + 2e-3), prepend=0)
    rises[(shares == 0) & (np.arange(shares.size) > start)] += 1.0
    return np.asarray(log_prior + np.cumsum(rises))
