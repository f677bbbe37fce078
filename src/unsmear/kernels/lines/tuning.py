"""Random walks of the shared parameters, and the tuning of step sizes during warm-up."""

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines.layout import Chain, Problem, Record
from unsmear.kernels.lines.priors import shared_value

_FRESH_DRAWS = 0.15  # these reach the stretches where a parameter is switched off


@routine
def tune(rung: Record, step: float, accepted: bool) -> float:
    """A step of at most 1 that is accepted about a third of the time."""
    if not rung.tuning:
        return step
    return min(max(step * (1.08 if accepted else 0.96), 1e-4), 1.0)


@routine
def walk_shared(rng: Generator, problem: Problem, chain: Chain, which: int, step: float) -> None:
    """A symmetric proposal under which the prior is flat."""
    step = 10.0 if rng.random() < _FRESH_DRAWS else step
    unit = (chain.state.unit[which] + step * rng.standard_normal()) % 2.0
    set_shared(problem, chain, which, min(unit, 2.0 - unit))


@routine
def set_shared(problem: Problem, chain: Chain, which: int, unit: float) -> None:
    chain.state.unit[which] = unit
    chain.state.shared[which] = shared_value(problem.setup, which, unit)
