"""Independent runs of one tempering ladder: starting, growing and advancing them."""

import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Records, Run, Snapshots
from unsmear.kernels.lines.tempering import advance
from unsmear.lines.sweeps import Aim, planned_moves, sweep_seconds

_TASK_SECONDS = 0.15  # short enough for Ctrl-C
_WORTH_THREADS = 0.003  # seconds
_SPARE_SLOTS = 12
_CONFINING_ROUNDS = 500


@dataclass(frozen=True)
class Trace:
    """What some sweeps gave. Every array has the runs first."""

    log_likelihoods: Floats  # (runs, sweeps, rungs)
    counts: Ints  # (runs, sweeps): free lines of the coldest chain
    snapshots: Snapshots

    @classmethod
    def joined(cls, traces: Sequence[Self]) -> Self:
        if len(traces) == 1:
            return traces[0]
        slots = max(trace.snapshots.parts.shape[-1] for trace in traces)
        snapshots = [
            (states, _with_slots(parts, slots), coefficients)
            for states, parts, coefficients in (trace.snapshots for trace in traces)
        ]
        return cls(
            np.concatenate([trace.log_likelihoods for trace in traces], axis=1),
            np.concatenate([trace.counts for trace in traces], axis=1),
            Snapshots(*map(_end_to_end, zip(*snapshots, strict=True))),
        )


class Ladder:
    """Each run has its own chains and random stream, so threads cannot change the result."""

    def __init__(
        self,
        problem: Problem,
        runs: Run,
        rng: Generator,
        pool: Executor,
        on_work: Callable[[float], None] = lambda _seconds: None,
    ) -> None:
        self.problem, self.runs, self.pool, self.on_work = problem, runs, pool, on_work
        self.rng, self.streams = rng, rng.spawn(len(runs.states))
        self.work = 0.0  # estimated core-seconds spent: unlike a clock, the same on every machine
        # Numba should compile in this thread, which Ctrl-C reaches.
        if not advance.overloads:  # type: ignore[attr-defined]
            self._advance_once(0, 0, map)

    def __len__(self) -> int:
        return len(self.streams)

    @property
    def betas(self) -> Floats:
        return np.array(self.runs.rungs["beta"][0])

    def set_betas(self, betas: Floats) -> None:
        """Replace the rungs. Each new one copies the chain and tuning of the nearest old one."""
        if betas.size > 1 or self.runs.rungs.shape[1] > 1:
            distance = np.log((betas[:, None] + 1e-300) / (self.betas + 1e-300))
            self.runs = _chosen(self.runs, np.arange(len(self)), np.abs(distance).argmin(axis=1))
        self.set_rungs(beta=betas)

    def branch(self, runs: int) -> Self:
        """A new ladder of one rung, whose runs start from the coldest chains of this one."""
        copies = _chosen(self.runs, np.arange(runs) % len(self), np.zeros(1, dtype=np.int64))
        return type(self)(self.problem, copies, self.rng, self.pool, self.on_work)

    def restart(self, runs: Ints, source: int) -> None:
        for array in self.runs:
            array[runs] = array[source]

    def drop_weakest_lines(self, keep: int) -> None:
        """In every other run, which starts it near the best fit with so few lines."""
        for chain in itertools.product(range(0, len(self), 2), range(self.betas.size)):
            parts = self.runs.parts[chain]
            lines = np.flatnonzero(parts["kind"] == at.LINE)
            weakest = lines[np.argsort(-np.abs(parts["size"][lines]))[keep:]]
            parts["kind"][(parts["kind"] == at.WING) & np.isin(parts["parent"], weakest)] = at.EMPTY
            parts["kind"][weakest] = at.EMPTY
            self.runs.states["number"][chain] = np.bincount(parts["kind"], minlength=at.KINDS)

    def set_rungs(self, **fields: object) -> None:
        for name, value in fields.items():
            self.runs.rungs[name] = value

    def confine(self, log_prior: Floats) -> None:
        """Set ln prior by number of free lines, and drive every chain to where it is not zero."""
        allowed = np.flatnonzero(np.isfinite(log_prior))
        for _ in range(_CONFINING_ROUNDS):
            counts = self.runs.states["number"][..., at.LINE]
            if counts.max() < log_prior.size and np.isfinite(log_prior[counts]).all():
                self._set_count_weights(log_prior)
                return
            every = np.arange(max(log_prior.size, counts.max() + 1))
            self._set_count_weights(-1e15 * np.abs(every[:, None] - allowed).min(axis=1))
            self.plan_moves(jumps=True)
            self.advance(10)
        raise InputError(f"No room for {allowed[0]} lines under this model. Lower the count.")

    def _set_count_weights(self, log_prior: Floats) -> None:
        orderings = np.cumsum(np.log(np.maximum(np.arange(log_prior.size), 1)))
        self.runs = self.runs._replace(
            count_weights=(log_prior + orderings)[None].repeat(len(self), 0)
        )

    def plan_moves(self, *, jumps: bool, aim: Aim = "drawing") -> None:
        """Size a sweep to the parts there are now: see `planned_moves`."""
        number, is_cold = self.typical_number(), self.betas[0] == 1
        self.set_rungs(
            moves=planned_moves(self.problem, number, jumps=jumps, aim=aim, is_cold=is_cold)
        )

    def typical_number(self) -> list[float]:
        """The mean number of parts of each kind."""
        chains = self.runs.states["number"].reshape(-1, at.KINDS).tolist()
        return [sum(numbers) / len(chains) for numbers in zip(*chains, strict=True)]

    def sweep_cost(self) -> float:
        """Estimated core-seconds for one sweep of every run."""
        return sweep_seconds(self.problem, self.runs, self.typical_number())

    def advance(self, sweeps: int, snapshot_every: int = 0) -> Trace:
        """Sweep every run at least `sweeps` times."""
        unit, cost = 2 * max(snapshot_every, 1), self.sweep_cost()  # swaps alternate in pairs
        tasks = math.ceil(sweeps * cost / len(self) / _TASK_SECONDS)
        each = unit * math.ceil(sweeps / tasks / unit)
        draws = each // snapshot_every if snapshot_every else 0
        traces, mapper = [], self.pool.map if cost * each > _WORTH_THREADS else map
        for _ in range(math.ceil(sweeps / each)):
            traces.append(self._advance_once(each, draws, mapper))
            self.work += cost * each
            self.on_work(cost * each)
        return Trace.joined(traces)

    def _advance_once(self, sweeps: int, draws: int, mapper: Callable[..., Any]) -> Trace:
        used, slots = int(self.runs.states["used"].max()), self.runs.parts.shape[-1]
        if slots < used + used // 4 + _SPARE_SLOTS:
            slots = used + used // 4 + _SPARE_SLOTS
            self.runs = self.runs._replace(parts=_with_slots(self.runs.parts, slots))
        runs, coefficients = len(self), self.runs.coefficients.shape[-1]
        trace = Trace(
            np.empty((runs, sweeps, self.runs.rungs.shape[1])),
            np.empty((runs, sweeps), dtype=np.int64),
            Snapshots(
                np.empty((runs, draws), at.STATE),
                np.empty((runs, draws, slots), at.PART),
                np.empty((runs, draws, coefficients)),
            ),
        )
        each_run = map(Run._make, zip(*self.runs, strict=True))
        snapshots = map(Snapshots._make, zip(*trace.snapshots, strict=True))
        outputs = trace.log_likelihoods, trace.counts, snapshots
        list(mapper(advance, self.streams, itertools.repeat(self.problem), each_run, *outputs))
        return trace


def _end_to_end(arrays: Sequence[Records]) -> Records:
    """Along the draws. NumPy joins plain bytes faster than records."""
    return np.concatenate([array.view(np.uint8) for array in arrays], axis=1).view(arrays[0].dtype)


def _with_slots(parts: Records, slots: int) -> Records:
    if parts.shape[-1] == slots:
        return parts
    wider = np.zeros((*parts.shape[:-1], slots), at.PART)
    wider.view(np.uint8)[..., : parts.shape[-1] * parts.itemsize] = parts.view(np.uint8)
    return wider


def _chosen(old: Run, runs: Ints, rungs: Ints) -> Run:
    """Copies of these runs, each with these of its rungs and the chains that stand on them."""
    rows = runs[:, None]
    by_chain = (old.states, old.parts, old.coefficients, old.curves)
    by_rung = (old.rungs, old.guide_weights, old.guide_factors)
    return Run._make(
        [
            np.tile(np.arange(rungs.size), (runs.size, 1)),
            *(np.ascontiguousarray(array[rows, old.chain_at[rows, rungs]]) for array in by_chain),
            *(np.ascontiguousarray(array[rows, rungs]) for array in by_rung),
            old.count_weights[runs],
        ]
    )
