"""The posteriors that the sampler explores, each in coordinates x where it is nearly N(0, 1)."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import kernel
from unsmear.kernels.nz.likelihood import Likelihood, log_likelihood

# Fractions stop falling here, where they mean nothing, before they become slow subnormal numbers.
DEPTH = 100.0


class SmoothTarget(NamedTuple):
    """ln rho = offset + modes c + constant, with each c ~ N(0, tau^2) and ln tau Gaussian.

    Were the likelihood Gaussian, with the diagonal `precision` and the slope `pull` at c = 0, then
    c = (pull s + x) s with s^-2 = precision + tau^-2 would make x independent of tau. The last
    entry of x is ln tau.
    """

    likelihood: Likelihood
    offset: Floats
    modes: Floats
    precision: Floats
    pull: Floats
    log_tau_sd: float


class DirichletTarget(NamedTuple):
    """rho is the normalised vector of independent Gamma(alpha) masses, scale softplus(y).

    With y = centre + mixing x, a mass is linear in x where it is well measured, so that the tight
    constraints between neighbouring bins stay straight. Their sum follows Gamma(total, total).
    """

    likelihood: Likelihood
    alpha: Floats
    scale: Floats
    centre: Floats
    mixing: Floats
    total: float


type Target = SmoothTarget | DirichletTarget


def log_density(target: Target, x: Floats, gradient: Floats, rho: Floats) -> float:
    """Return the log density at x; write its gradient, and the fractions that x stands for."""
    return float(_LOG_DENSITIES[type(target)](target, x, gradient, rho))


@overload(log_density, strict=False)  # type: ignore[untyped-decorator]
def _choose_when_compiling(target: Any, x: Any, gradient: Any, rho: Any) -> Any:
    # Passing a kernel to the sampler as an argument would defeat the compilation cache.
    chosen = _LOG_DENSITIES[target.instance_class]
    return lambda target, x, gradient, rho: chosen(target, x, gradient, rho)


@kernel
def _smooth(target: SmoothTarget, x: Floats, gradient: Floats, rho: Floats) -> float:
    size = x.size - 1
    log_tau = x[size]
    stiffness = math.exp(-2 * log_tau)
    s, c = np.empty(size), np.empty(size)
    for i in range(size):
        s[i] = 1 / math.sqrt(target.precision[i] + stiffness)
        c[i] = (target.pull[i] * s[i] + x[i]) * s[i]

    np.dot(target.modes, c, rho)
    top, total = -np.inf, 0.0
    for k in range(rho.size):
        rho[k] += target.offset[k]
        top = max(top, rho[k])
    for k in range(rho.size):
        rho[k] = math.exp(max(rho[k] - top, -DEPTH))
        total += rho[k]
    for k in range(rho.size):
        rho[k] /= total

    slope = np.empty(rho.size)
    value = log_likelihood(target.likelihood, rho, slope)
    mean_slope = np.dot(rho, slope)
    for k in range(rho.size):
        slope[k] = rho[k] * (slope[k] - mean_slope)
    by_c = np.dot(slope, target.modes)

    value -= 0.5 * (log_tau / target.log_tau_sd) ** 2 + size * log_tau
    by_log_tau = -log_tau / target.log_tau_sd**2 - size
    for i in range(size):
        value += math.log(s[i])
    for i in range(size):
        value -= 0.5 * stiffness * c[i] ** 2
        force = by_c[i] - stiffness * c[i]
        gradient[i] = force * s[i]
        growth = stiffness * s[i] ** 2  # d ln s / d ln tau
        by_log_tau += stiffness * c[i] ** 2 + growth * (1 + force * (2 * c[i] - s[i] * x[i]))
    gradient[size] = by_log_tau
    return float(value)


@kernel
def _dirichlet(target: DirichletTarget, x: Floats, gradient: Floats, rho: Floats) -> float:
    size = x.size
    by_y = np.dot(target.mixing, x)
    rise = np.empty(size)
    value = total = 0.0
    for k in range(size):
        y = by_y[k] + target.centre[k]
        soft, sigmoid = y, 1.0
        if y < -DEPTH:
            soft = sigmoid = math.exp(-DEPTH)
            value += target.alpha[k] * y
        elif y < 30:
            small = math.exp(-abs(y))
            log_sum = math.log1p(small)
            soft = max(y, 0.0) + log_sum
            sigmoid = (1.0 if y > 0 else small) / (1 + small)
            value += min(y, 0.0) - log_sum
        if y >= -DEPTH and target.alpha[k] != 1:
            value += (target.alpha[k] - 1) * math.log(soft)
        by_y[k] = 1 - sigmoid + (target.alpha[k] - 1) * sigmoid / soft
        rho[k], rise[k] = target.scale[k] * soft, target.scale[k] * sigmoid
        total += rho[k]
    for k in range(size):
        rho[k] /= total

    slope = np.empty(size)
    value += log_likelihood(target.likelihood, rho, slope)
    excess = target.total - target.alpha.sum()
    value += excess * math.log(total) - target.total * (total - 1)
    mean_slope = np.dot(rho, slope)
    for k in range(size):
        by_y[k] += rise[k] * ((slope[k] - mean_slope + excess) / total - target.total)
    np.dot(by_y, target.mixing, gradient)
    return float(value)


_LOG_DENSITIES: dict[type, Any] = {
    SmoothTarget: _smooth,
    DirichletTarget: _dirichlet,
}
