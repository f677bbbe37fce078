"""Independent runs of one tempering ladder: starting, growing and advancing them."""

import math
from collections.abc import Callable, Iterable, Sequence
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

_TASK_SECONDS = 0.15  # short enough for Ctrl-C
_WORTH_THREADS = 0.003  # seconds
_SPARE_SLOTS = 12
_NUDGES_PER_GLIDE = 5
_MOST_SEARCH = 25  # births a sweep that look for new lines; each may cover much of the spectrum
_STRAYS = list(at.STRAYS)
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
        runs: Iterable[Run],
        rng: Generator,
        pool: Executor,
        on_work: Callable[[float], None] = lambda _seconds: None,
    ) -> None:
        self.problem, self.runs, self.pool, self.on_work = problem, list(runs), pool, on_work
        self.rng, self.streams = rng, rng.spawn(len(self.runs))
        self.work = 0.0  # estimated core-seconds spent: unlike a clock, the same on every machine
        # Numba should compile in this thread, which Ctrl-C reaches.
        if not advance.signatures:  # type: ignore[attr-defined]
            self._advance_once(0, 0, map)

    @property
    def betas(self) -> Floats:
        return np.array(self.runs[0].rungs["beta"])

    def set_betas(self, betas: Floats) -> None:
        """Replace the rungs. Each new one copies the chain and tuning of the nearest old one."""
        distance = np.log((betas[:, None] + 1e-300) / (self.betas + 1e-300))
        if distance.size > 1:
            self.runs = [_on_rungs(run, np.abs(distance).argmin(axis=1)) for run in self.runs]
        self.set_rungs(beta=betas)

    def branch(self, runs: int) -> Self:
        """A new ladder of one rung, whose runs start from the coldest chains of this one."""
        coldest = np.zeros(1, dtype=np.int64)
        copies = (_on_rungs(self.runs[k % len(self.runs)], coldest) for k in range(runs))
        return type(self)(self.problem, copies, self.rng, self.pool, self.on_work)

    def drop_weakest_lines(self, keep: int) -> None:
        """In every other run, which starts it near the best fit with so few lines."""
        for run in self.runs[::2]:
            for state, parts in zip(run.states, run.parts, strict=True):
                lines = np.flatnonzero(parts["kind"] == at.LINE)
                weakest = lines[np.argsort(-np.abs(parts["size"][lines]))[keep:]]
                parts["kind"][(parts["kind"] == at.WING) & np.isin(parts["parent"], weakest)] = (
                    at.EMPTY
                )
                parts["kind"][weakest] = at.EMPTY
                state["number"] = np.bincount(parts["kind"], minlength=at.KINDS)

    def set_rungs(self, **fields: object) -> None:
        for run in self.runs:
            for name, value in fields.items():
                run.rungs[name] = value

    def confine(self, log_prior: Floats) -> None:
        """Set ln prior by number of free lines, and drive every chain to where it is not zero."""
        allowed = np.flatnonzero(np.isfinite(log_prior))
        for _ in range(_CONFINING_ROUNDS):
            counts = np.concatenate([run.states["number"][:, at.LINE] for run in self.runs])
            if np.isin(counts, allowed).all():
                self._set_count_weights(log_prior)
                return
            every = np.arange(max(log_prior.size, counts.max() + 1))
            self._set_count_weights(-1e15 * np.abs(every[:, None] - allowed).min(axis=1))
            self.plan_moves(jumps=True)
            self.advance(10)
        raise InputError(f"No room for {allowed[0]} lines under this model. Lower the count.")

    def _set_count_weights(self, log_prior: Floats) -> None:
        orderings = np.cumsum(np.log(np.maximum(np.arange(log_prior.size), 1)))
        self.runs = [run._replace(count_weights=log_prior + orderings) for run in self.runs]

    def plan_moves(self, *, jumps: bool, counting: bool = False) -> None:
        """Size a sweep to the parts there are now. Without `jumps`, the count stays as it is.

        A run that is only `counting` spends more of its time on changing the count.
        """
        number = self.typical_number()
        lines, parts = number[at.LINE : at.OUTSIDE + 1].sum(), number[at.LINE :].sum()
        rate, points = self.problem.setup["rate"], self.problem.points.shape[1]
        search = min(points / max(200, 20 * self.problem.setup["points_per_fwhm"]), _MOST_SEARCH)
        moves = np.zeros(at.MOVES)
        moves[at.NUDGE] = 1 + parts
        moves[at.TRADE] = 0.7 * parts if parts > 1.2 else 0
        moves[at.GLIDE] = min(0.5 + parts / 4, 8) if parts > 0.3 else 0
        moves[at.RELOCATE] = 0.3 * number[at.LINE] + (0 if jumps else 0.5)
        moves[at.JUMP], moves[at.SPLIT] = jumps * (3 + lines / 2 + search), jumps * (1 + lines / 2)
        moves[at.WING_JUMP] = rate[at.WING] * (1 + lines / 2 + number[at.WING])
        moves[at.RELABEL] = rate[at.WING] * (1 + parts / 2)
        moves[[at.SHARPEN, at.SUBSIDE]] = (rate[[at.SPIKE, at.SWELL]] > 0) * (1 + parts / 3)
        moves[at.STRAY_JUMP] = rate[_STRAYS].any() * (3 + search + number[_STRAYS].sum())
        if counting:
            moves[at.GLIDE] = min(moves[at.GLIDE], 1 + parts / 10)
            moves[[at.NUDGE, at.TRADE, at.RELOCATE, at.JUMP, at.SPLIT]] *= 0.45, 0.4, 0.3, 0.8, 2.2
        self.set_rungs(moves=moves.round())

    def typical_number(self) -> Floats:
        return np.asarray(np.concatenate([run.states["number"] for run in self.runs]).mean(axis=0))

    def sweep_cost(self) -> float:
        """Estimated core-seconds for one sweep of every run."""
        problem, rung, number = self.problem, self.runs[0].rungs[0], self.typical_number()
        setup, points = problem.setup, problem.points.shape[1]
        shapes = np.concatenate(
            [run.states["shared"][:, [at.MIXING, at.STEP]] for run in self.runs]
        )
        tails = 1.0 if problem.table.size else shapes.any(axis=1).mean()
        reach = np.array([setup["reach"], 3]) * setup["points_per_fwhm"]
        under = np.minimum(3 * reach, points) @ [tails, 1 - tails]
        # In nanoseconds.
        profile = len(problem.members) * (40 + under * (2.5 if problem.table.size else 0.8))
        likelihood = 0.3 if setup["likelihood"] == at.WHITE else 1.5
        families = 150 * number[at.WING] / max(number[at.LINE], 1) + 3 * number[at.LINE :].sum()
        moves = rung["moves"].sum() + _NUDGES_PER_GLIDE * rung["moves"][at.GLIDE]
        local = moves * (300 + families + 1.5 * profile + likelihood * under)
        reshaping = (
            rung["free"][: at.WING_RATE + 1].sum() * number[at.LINE :].sum() * (100 + profile / 2)
        )
        everywhere = (rung["free"].sum() + 3) * (100 + likelihood * points)
        return float(1e-9 * (local + reshaping + everywhere) * len(self.runs) * self.betas.size)

    def advance(self, sweeps: int, snapshot_every: int = 0) -> Trace:
        """Sweep every run at least `sweeps` times."""
        unit, cost = 2 * max(snapshot_every, 1), self.sweep_cost()  # swaps alternate in pairs
        tasks = math.ceil(sweeps * cost / len(self.runs) / _TASK_SECONDS)
        each = unit * math.ceil(sweeps / tasks / unit)
        draws = each // snapshot_every if snapshot_every else 0
        traces, mapper = [], self.pool.map if cost * each > _WORTH_THREADS else map
        for _ in range(math.ceil(sweeps / each)):
            traces.append(self._advance_once(each, draws, mapper))
            self.work += cost * each
            self.on_work(cost * each)
        return Trace.joined(traces)

    def _advance_once(self, sweeps: int, draws: int, mapper: Callable[..., Any]) -> Trace:
        used = max(run.states["used"].max() for run in self.runs)
        slots = max(self.runs[0].parts.shape[1], used + used // 4 + _SPARE_SLOTS)
        if slots > self.runs[0].parts.shape[1]:
            self.runs = [run._replace(parts=_with_slots(run.parts, slots)) for run in self.runs]
        runs, coefficients = len(self.runs), self.runs[0].coefficients.shape[1]
        trace = Trace(
            np.empty((runs, sweeps, self.betas.size)),
            np.empty((runs, sweeps), dtype=np.int64),
            Snapshots(
                np.empty((runs, draws), at.STATE),
                np.empty((runs, draws, slots), at.PART),
                np.empty((runs, draws, coefficients)),
            ),
        )

        def advance_run(k: int) -> None:
            snapshots = Snapshots(*(array[k] for array in trace.snapshots))
            outputs = trace.log_likelihoods[k], trace.counts[k], snapshots
            advance(self.streams[k], self.problem, self.runs[k], *outputs)

        list(mapper(advance_run, range(runs)))
        return trace


def _end_to_end(arrays: Sequence[Records]) -> Records:
    """Along the draws. NumPy joins plain bytes faster than records."""
    return np.concatenate([array.view(np.uint8) for array in arrays], axis=1).view(arrays[0].dtype)


def _with_slots(parts: Records, slots: int) -> Records:
    if parts.shape[-1] == slots:
        return parts
    wider = np.zeros((*parts.shape[:-1], slots), at.PART)
    wider[..., : parts.shape[-1]] = parts
    return wider


def _on_rungs(run: Run, rungs: Ints) -> Run:
    chains = run.chain_at[rungs]
    by_chain = ("states", "parts", "coefficients", "curves")
    by_rung = ("rungs", "guide_weights", "guide_factors")
    return run._replace(
        chain_at=np.arange(rungs.size),
        **{name: getattr(run, name)[chains] for name in by_chain},
        **{name: getattr(run, name)[rungs] for name in by_rung},
    )
