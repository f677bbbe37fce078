"""The compressed likelihood of the fractions rho."""

import math
from typing import NamedTuple

import numpy as np

# Numba's np.dot calls SciPy's BLAS, which must be loaded before `workers` limits its threads.
import scipy.linalg  # noqa: F401

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import kernel


class Likelihood(NamedTuple):
    """ln L = weights . ln(rows rho) - rho' scatter rho / 2 + (signal . m)^2 / (2 m . m).

    The last term, with m = design rho, is a Gaussian measurement of m times a free amplitude.
    """

    rows: Floats
    weights: Floats
    scatter: Floats
    design: Floats
    signal: Floats


@kernel
def log_likelihood(likelihood: Likelihood, rho: Floats, gradient: Floats) -> float:
    """Return ln L and write its gradient."""
    value = 0.0
    mixed = np.dot(likelihood.rows, rho)
    for g in range(mixed.size):
        value += likelihood.weights[g] * math.log(mixed[g])
    for g in range(mixed.size):
        mixed[g] = likelihood.weights[g] / mixed[g]
    np.dot(mixed, likelihood.rows, gradient)

    pull = np.dot(likelihood.scatter, rho)
    for k in range(rho.size):
        value -= 0.5 * rho[k] * pull[k]
        gradient[k] -= pull[k]

    if likelihood.signal.size:
        model = np.dot(likelihood.design, rho)
        overlap = np.dot(model, likelihood.signal)
        amplitude = overlap / np.dot(model, model)
        value += 0.5 * amplitude * overlap
        for i in range(model.size):
            residual = likelihood.signal[i] - amplitude * model[i]
            for k in range(rho.size):
                gradient[k] += amplitude * residual * likelihood.design[i, k]
    return value
