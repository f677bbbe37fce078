"""Metropolis-within-Gibbs on pairs of bins, for a prior that is any Python function."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.kernels.nz.likelihood import Likelihood, log_likelihood
from unsmear.kernels.nz.pairwise import propose
from unsmear.nz.chains import Sampling
from unsmear.nz.dirichlet import DirichletApproximation
from unsmear.nz.mode import curvature

_MOVES_PER_BIN = 4  # between one draw and the next
_NEIGHBOURS = 0.65  # the share of moves
_WARM_UP = (15, 30, 55)
_NUDGE = 0.05  # in ln(rho_i / rho_j), for the numerical derivative


@dataclass(frozen=True)
class UserDensity:
    """A user's log prior on the fractions of the bins `inner`, which are those within the edges.

    Under a flat prior on all bins those fractions are flat too, so it multiplies that.
    """

    function: Callable[[Floats], float]
    inner: slice

    def __call__(self, rho: Floats) -> float:
        inner = rho[self.inner]
        answer = self.function(inner / inner.sum())
        try:
            value = float(answer)
        except TypeError, ValueError:
            value = math.nan
        if not value < math.inf:
            raise InputError(f"A log prior must return one number, finite or -inf, not {answer!r}.")
        return value


class Trace(NamedTuple):
    outputs: Floats
    steps: float
    divergences: int = 0


@dataclass(frozen=True)
class PairwiseApproximation:
    """The peak under a flat prior, which needs no derivative of the user's.

    Chains begin there, or at `start` if the user's prior rules that out.
    """

    flat: DirichletApproximation
    prior: UserDensity
    start: Floats

    @property
    def rho(self) -> Floats:
        return self.flat.rho

    @property
    def covariance(self) -> Floats:
        return self.flat.covariance

    def moved(self, rho: Floats) -> Self:
        return replace(self, flat=self.flat.moved(rho))

    def improved(self, likelihood: Likelihood) -> Self:
        return replace(self, flat=self.flat.improved(likelihood))

    def log_prior(self, draws: Floats) -> Floats:
        return np.array([self.prior(rho) for rho in draws])

    def chains(self, likelihood: Likelihood, sampling: Sampling, pool: Executor) -> PairwiseChains:
        for fractions in (self.rho[self.prior.inner], self.start):
            rho = self.rho.copy()
            rho[self.prior.inner] = fractions * rho[self.prior.inner].sum() / fractions.sum()
            if self.prior(rho) > -math.inf:
                positions = np.tile(rho, (len(sampling.streams), 1))
                stiffness = np.zeros((2, rho.size, rho.size))
                return PairwiseChains(
                    likelihood, self.prior, positions, sampling.streams, stiffness
                )
        raise InputError(
            "The log prior is -inf wherever a chain could start. Give fractions that it allows: "
            "LogPrior(function, start=fractions)."
        )


@dataclass
class PairwiseChains:
    """Where each chain stands, and the `stiffness` along each pair that sizes its steps."""

    likelihood: Likelihood
    prior: UserDensity
    positions: Floats
    streams: list[np.random.Generator]
    stiffness: Floats

    def retarget(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood

    def resumed(self, streams: list[np.random.Generator], pool: Executor) -> Self:
        return replace(self, positions=self.positions.copy(), streams=streams)

    def steadied(self) -> Self:
        """Its moves cannot diverge."""
        return self

    def warm_up(self) -> Trace:
        """Returns the last part of the run."""
        return [self.run(draws, learning_rate=1.0) for draws in _WARM_UP][-1]

    def run(
        self,
        iterations: int,
        learning_rate: float = 0.0,
        advance: Callable[[float], None] = lambda _fraction: None,
    ) -> Trace:
        """Advance every chain, on this thread: the prior holds Python's lock."""
        if learning_rate:
            self._tune()
        likelihood, (count, size) = self.likelihood, self.positions.shape
        columns = np.vstack([likelihood.rows.T, likelihood.weights]).copy()
        rest = likelihood._replace(rows=np.zeros((0, size)), weights=np.zeros(0))
        outputs = np.empty((count, iterations, size))
        for draw in range(iterations):
            for rho, rng in zip(self.positions, self.streams, strict=True):
                rho[:] = self._sweep(rho, rng, columns, rest)
            outputs[:, draw] = self.positions
            advance((draw + 1) / iterations)
        return Trace(outputs, steps=_MOVES_PER_BIN * size)

    def _sweep(
        self, rho: Floats, rng: np.random.Generator, columns: Floats, rest: Likelihood
    ) -> Floats:
        prior, size, moves = self.prior, rho.size, _MOVES_PER_BIN * rho.size
        if size == 1:
            return rho
        # PDFs confuse neighbouring bins, so those trade most; distant ones move the mean.
        first, gaps = rng.integers(size, size=moves), rng.integers(1, size, moves)
        gaps[rng.random(moves) < _NEIGHBOURS] = 1
        pairs = np.column_stack([first, (first + gaps) % size])
        normals, thresholds = rng.standard_normal(moves), -rng.standard_exponential(moves)

        state = np.concatenate([rho, rho @ columns[:-1], [log_likelihood(rest, rho, 0 * rho)]])
        proposal, log_prior = np.empty_like(state), prior(rho)
        for pair, normal, least in zip(pairs, normals.tolist(), thresholds.tolist(), strict=True):
            change = propose(columns, rest, self.stiffness, pair, normal, state, proposal)
            if change > -math.inf and change + (proposed := prior(proposal)) - log_prior > least:
                state, proposal, log_prior = proposal, state, proposed
        return np.asarray(state[:size] / state[:size].sum())

    def _tune(self) -> None:
        """Second derivatives along each pair: the likelihood's exact, the prior's numerical."""
        prior, rho = self.prior, self.positions[0]
        information = curvature(self.likelihood, self.positions.mean(axis=0))
        own = np.diag(information)
        bends, here = np.zeros(information.shape), prior(rho)
        for i, j in zip(*np.triu_indices(rho.size, 1), strict=True):
            for factor in (math.exp(_NUDGE), math.exp(-_NUDGE)):
                nudged, scale = rho.copy(), (rho[i] + rho[j]) / (factor * rho[i] + rho[j])
                nudged[i], nudged[j] = scale * factor * rho[i], scale * rho[j]
                bends[i, j] += (here - prior(nudged)) / _NUDGE**2
        bends[np.isinf(bends)] = 0.1 / _NUDGE**2  # A wall of the prior lies within one nudge.
        self.stiffness = np.array([own[:, None] + own - 2 * information, bends + bends.T]).clip(0)
