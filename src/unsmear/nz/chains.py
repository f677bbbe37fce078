"""Several NUTS chains on threads: their warm-up and their draws. Nothing here knows the model."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol, Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz import nuts
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.kernels.nz.targets import Target

_TASK_SECONDS = 0.15
# Iterations and learning rate of each stage of the warm-up.
_WARM_UP = ((15, 1.0), (30, 0.4), (50, 0.2), (30, 0.1))


@dataclass(frozen=True)
class Sampling:
    """One stream of random numbers per chain, and the draws to keep of each: one in `thin`."""

    streams: list[np.random.Generator]
    draws: int
    thin: int = 1


class Draws(Protocol):
    """`outputs` is (chain, draw, function); `steps` counts the likelihoods that a draw cost."""

    @property
    def outputs(self) -> Floats: ...

    @property
    def steps(self) -> float: ...

    @property
    def divergences(self) -> int: ...


class Sampler(Protocol):
    """What the engine asks of chains, NUTS or pairwise."""

    def warm_up(self) -> Draws: ...

    def run(
        self, iterations: int, learning_rate: float = ..., advance: Callable[[float], None] = ...
    ) -> Draws: ...

    def retarget(self, likelihood: Likelihood) -> None:
        """Go on under a better compression of the same likelihood."""

    def resumed(self, streams: list[np.random.Generator], pool: Executor) -> Sampler:
        """A copy that goes on from here."""

    def steadied(self) -> Sampler:
        """The same, with shorter steps."""


class Trace(NamedTuple):
    """`points` is (chain, draw, row, size) and `stats` (chain, draw, 2), as the kernel lays out."""

    points: Floats
    stats: Floats

    @property
    def outputs(self) -> Floats:
        return self.points[:, :, nuts.OUTPUT]

    @property
    def steps(self) -> float:
        return float(self.stats[:, :, nuts.STEPS].mean())

    @property
    def divergences(self) -> int:
        return int(self.stats[:, :, nuts.DIVERGED].sum())


@dataclass
class Chains:
    """Where each chain stands, with its own stream of random numbers, and the shared tuning."""

    target: Target
    positions: Floats
    streams: list[np.random.Generator]
    pool: Executor
    scales: Floats
    acceptance: float = 0.8
    step: float = 0.3

    @classmethod
    def started(cls, target: Target, scales: Floats, sampling: Sampling, pool: Executor) -> Self:
        streams = sampling.streams
        starts = [0.3 * scales * rng.standard_normal(scales.size) for rng in streams]
        return cls(target, np.array(starts), streams, pool, scales)

    def retarget(self, likelihood: Likelihood) -> None:
        self.target = self.target._replace(likelihood=likelihood)

    def resumed(self, streams: list[np.random.Generator], pool: Executor) -> Self:
        return replace(self, positions=self.positions.copy(), streams=streams, pool=pool)

    def steadied(self) -> Self:
        return replace(self, step=0.75 * self.step)

    def warm_up(self) -> Trace:
        """Tune the step size and each coordinate's scale. Returns the later part of the run."""
        traces = []
        for stage, (iterations, learning_rate) in enumerate(_WARM_UP):
            traces.append(self.run(iterations, learning_rate))
            if 0 < stage < len(_WARM_UP) - 1:
                points = traces[-1].points
                if traces[-1].divergences > 0.01 * iterations * len(points):
                    self.acceptance = 1 - 0.6 * (1 - self.acceptance)
                # For a Gaussian this ratio is the variance, even from a handful of draws.
                spread = points[:, :, nuts.POSITION].std(axis=(0, 1))
                slope = points[:, :, nuts.GRADIENT].std(axis=(0, 1))
                if spread.all() and slope.all():
                    self.scales = np.sqrt(spread / slope)
        return Trace(*(np.concatenate(parts, axis=1) for parts in zip(*traces[2:], strict=True)))

    def run(
        self,
        iterations: int,
        learning_rate: float = 0.0,
        advance: Callable[[float], None] = lambda _fraction: None,
    ) -> Trace:
        """Advance every chain, in batches short enough for Ctrl-C."""
        count, size = self.positions.shape
        trace = Trace(np.empty((count, iterations, 3, size)), np.empty((count, iterations, 2)))

        def run_batch(batch: slice, chain: int, step: float) -> float:
            state = self.streams[chain], self.positions[chain], self.scales, step
            out = trace.points[chain, batch], trace.stats[chain, batch]
            return nuts.run_chain(self.target, *state, self.acceptance, learning_rate, *out)

        # An empty batch compiles on this thread, where Ctrl-C can stop the compiler.
        steps, done, length = [run_batch(slice(0), 0, self.step)] * count, 0, 4
        # Estimated, not timed: a chain rounds differently where a batch starts.
        per_gradient = 2e-6 + 3e-10 * (self.target.likelihood.rows.size + 3 * size**2)
        while done < iterations:
            batch = partial(run_batch, slice(done, done + length))
            steps = list(self.pool.map(batch, range(count), steps))
            seconds = per_gradient * trace.stats[:, done : done + length, nuts.STEPS].sum()
            done += length
            advance(min(done / iterations, 1.0))
            length = max(int(length * min(_TASK_SECONDS / seconds, 8)), 1)
        if learning_rate:
            self.step = float(np.median(steps))
        return trace
