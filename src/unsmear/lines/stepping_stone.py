"""The evidence for one count, from a ladder that reaches from the posterior to the prior."""

import math

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.lines.convergence import batch_means, standard_error
from unsmear.lines.ladder import Ladder

_SWAPS_REFUSED = 0.4  # between neighbouring rungs
_WIDEST_RATIO = 4.0  # of their betas, for the sake of thermodynamic integration
_LEAST_OVERLAP = 0.003
_TUNING_SWEEPS = (30, 40, 80, 120)


class SteppingStone:
    """ln evidence, as a sum of the ratios between neighbouring rungs.

    Each ratio is taken from both sides to the temperature halfway, so its variance is finite.
    """

    def __init__(self, ladder: Ladder, betas: Floats | None = None) -> None:
        """`ladder` is warmed up, at a fixed count. `betas`, if given, fall from 1 to 0."""
        self.ladder = ladder
        ladder.set_rungs(tuning=True)
        if betas is None:
            values = _space_rungs(ladder)
        else:
            ladder.set_betas(betas)
            values = ladder.advance(sum(_TUNING_SWEEPS)).log_likelihoods[:, -_TUNING_SWEEPS[0] :]
        ladder.set_rungs(tuning=False)
        self._levels = np.median(values, axis=(0, 1))
        self._terms: list[Floats] = []
        self._moments: list[Floats] = []

    def advance(self, sweeps: int, blocks: int) -> None:
        excess = self.ladder.advance(sweeps * blocks).log_likelihoods - self._levels
        half_gaps = -np.diff(self.ladder.betas) / 2
        from_hot, from_cold = half_gaps * excess[..., 1:], -half_gaps * excess[..., :-1]
        terms = np.exp(np.stack([from_hot, from_cold], -2).clip(-300, 300))
        self._terms.append(batch_means(terms, blocks))
        self._moments.append(batch_means(np.stack([excess, excess**2], -2), blocks))

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the variance of ln L, each (runs, batches, rungs)."""
        first, second = np.moveaxis(np.concatenate(self._moments, axis=1), -2, 0)
        centre = first.mean(axis=(0, 1))
        return self._levels + first, second - 2 * centre * first + centre**2

    def ladder_error(self) -> float:
        """Rungs that hardly overlap fix their ratio only to within the means of ln L on them."""
        means, gaps = np.concatenate(self._terms, 1).mean(axis=(0, 1)), -np.diff(self.ladder.betas)
        brackets = gaps * np.abs(np.diff(self.moments()[0].mean(axis=(0, 1))))
        log_overlaps = np.log(means).sum(axis=0) + gaps * np.diff(self._levels) / 2
        return float(brackets[log_overlaps < math.log(_LEAST_OVERLAP)].sum() / 2)

    def estimate(self) -> tuple[Floats, Floats]:
        """ln evidence and its error, as arrays of one value."""
        terms, gaps = np.concatenate(self._terms, axis=1), -np.diff(self.ladder.betas)
        means, signs = terms.mean(axis=(0, 1)), np.array([[1.0], [-1.0]])
        value = np.sum(signs * np.log(means)) + gaps @ (self._levels[1:] + self._levels[:-1]) / 2
        sampling = standard_error(np.sum(signs * terms / means, axis=(2, 3)))
        return np.array([value]), np.array([np.hypot(sampling, self.ladder_error())])


def _space_rungs(ladder: Ladder) -> Floats:
    """Set rungs from beta = 1 to 0 that swap equally often. Returns ln L on the last of them."""
    ladder.set_betas(np.array([1.0, 0.0]))
    posterior, prior = ladder.advance(60).log_likelihoods[:, 30:].transpose(2, 0, 1)
    faint = min(0.3 / max(np.median(posterior) - prior.mean(), 1.0), 0.3)
    betas = np.append(np.geomspace(1, faint, math.ceil(-math.log(faint)) + 1), 0.0)
    for sweeps in _TUNING_SWEEPS:
        ladder.set_betas(betas)
        values = ladder.advance(sweeps).log_likelihoods[:, sweeps // 2 :]
        log_odds = -np.diff(betas) * np.diff(values, axis=-1)
        refused = 1 - np.exp(np.minimum(log_odds, 0)).mean(axis=(0, 1))
        strides = -np.diff(np.log(betas + faint)) / math.log(_WIDEST_RATIO)
        barrier = np.append(0, np.cumsum(np.maximum(refused / _SWAPS_REFUSED, strides)))
        steps = np.linspace(0, barrier[-1], math.ceil(barrier[-1]) + 1)
        betas = np.exp(np.interp(steps, barrier, np.log(betas + faint))) - faint
        betas[[0, -1]] = 1.0, 0.0
    return values
