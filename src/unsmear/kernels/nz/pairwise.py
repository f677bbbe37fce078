"""The move of the pairwise sampler: mass passes between two bins, and the rest stay as they are."""

import math

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.jit import kernel, routine
from unsmear.kernels.nz.likelihood import Likelihood, log_likelihood

LIKELIHOOD, PRIOR = range(2)


@kernel
def propose(
    columns: Floats,
    rest: Likelihood,
    stiffness: Floats,
    pair: Ints,
    normal: float,
    state: Floats,
    proposal: Floats,
) -> float:
    """Write a proposal. Return ln of its likelihood ratio times its Hastings ratio.

    The move is a Gaussian step in u = ln(rho_i / rho_j). `columns` is the likelihood's rows,
    transposed, and then its weights; `rest` has its other terms. A state is rho, then rows . rho,
    then the value of `rest`.
    """
    size, i, j = len(columns) - 1, pair[0], pair[1]
    a, b = state[i], state[j]
    forward = _step_size(stiffness, i, j, a, b)
    step = forward * normal
    raised = a * math.exp(step)
    new_a, new_b = (a + b) * raised / (raised + b), (a + b) * b / (raised + b)
    if min(new_a, new_b) < 1e-200:
        return -np.inf
    # The step back has another size, and equal steps in u are not equal steps in rho.
    back = _step_size(stiffness, i, j, new_a, new_b)
    change = math.log(forward / back) + 0.5 * (normal**2 - (step / back) ** 2)
    change += math.log(new_a / a) + math.log(new_b / b)

    for k in range(state.size):
        proposal[k] = state[k]
    proposal[i], proposal[j] = new_a, new_b
    for g in range(columns.shape[1]):
        shift = (new_a - a) * columns[i, g] + (new_b - b) * columns[j, g]
        if abs(shift) > 1e-12 * state[size + g]:  # Most galaxies are far from both bins.
            proposal[size + g] += shift
            if proposal[size + g] <= 0:
                return -np.inf
            change += columns[size, g] * math.log(proposal[size + g] / state[size + g])
    proposal[-1] = log_likelihood(rest, proposal[:size], np.empty(size))
    return float(change + proposal[-1] - state[-1])


@routine
def _step_size(stiffness: Floats, i: int, j: int, a: float, b: float) -> float:
    """The likelihood's stiffness is per unit of mass moved, and the prior's per unit of u."""
    slope = a * b / (a + b)
    return 2.4 / math.sqrt(stiffness[LIKELIHOOD, i, j] * slope**2 + stiffness[PRIOR, i, j] + 0.5)
