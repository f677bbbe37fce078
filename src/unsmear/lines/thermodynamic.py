"""Thermodynamic integration: ln evidence as the integral of mean ln L over beta."""

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.lines.convergence import standard_error


def thermodynamic_integral(betas: Floats, means: Floats, variances: Floats) -> tuple[float, float]:
    """The value, and its error from sampling and from the ladder.

    `betas` fall from 1 to 0. The moments of ln L are (runs, batches, rungs).
    """
    top = means[..., 0].mean()
    drops = means - top
    offset = 1 / max(abs(drops[..., -1].mean()), np.sqrt(variances[..., -1].mean()), 1.0)
    integrals = _integral(betas + offset, drops, variances)
    # Halving the rungs makes a cubic rule's error 16 times larger at best. Assume four times.
    rungs = np.arange(betas.size)
    halves = [np.union1d(rungs[start::2], rungs[[0, -1]]) for start in (0, 1)]
    coarse = [_integral(betas[k] + offset, drops[..., k], variances[..., k]).mean() for k in halves]
    ladder = np.abs(np.array(coarse) - integrals.mean()).max() / 3
    if betas.size < 5:  # too few to halve: only the ends of each step bound it
        ladder = np.abs(np.diff(betas) * np.diff(drops.mean(axis=(0, 1)))).sum() / 2
    return float(top + integrals.mean()), float(np.hypot(standard_error(integrals), ladder))


def _integral(shifted: Floats, drops: Floats, variances: Floats) -> Floats:
    """A cubic rule in ln(beta + offset), where the integrand is nearly flat.

    The slope of mean ln L is the variance of ln L, so it comes free.
    """
    heights = shifted * drops
    slopes, steps = heights + shifted**2 * variances, -np.diff(np.log(shifted))
    trapezoids = steps * (heights[..., 1:] + heights[..., :-1]) / 2
    return np.asarray(np.sum(trapezoids + steps**2 * np.diff(slopes) / 12, axis=-1))
