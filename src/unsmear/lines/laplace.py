"""The evidence of a posterior that is close to Gaussian, from its peak and curvature."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from unsmear.base.arrays import Floats
from unsmear.lines.chart import Chart
from unsmear.lines.features import flattened
from unsmear.lines.ladder import Ladder

_STEP = 0.02  # of finite differences, in posterior standard deviations
_MOST_DIMENSIONS, _NEWTON_STEPS, _CHECKS = 60, 30, 4000
_MOST_OUTSIDE, _MOST_SCATTER = 0.03, 1.0


@dataclass(frozen=True)
class Laplace:
    """The value, if there is a peak; and why not to trust it, if there is a reason."""

    log_evidence: float | None
    doubt: str | None


def laplace_evidence(ladder: Ladder) -> Laplace:
    """`ladder` is warmed up at a fixed count. Its draws find the peak and test the assumptions."""
    draws = flattened(ladder.advance(600, 4).snapshots)
    chart = Chart.commonest(ladder.problem, draws)
    vectors, on_chart = chart.vectors(draws)
    dimensions = vectors.shape[1]
    if dimensions == 0:
        return Laplace(float(chart.log_density(vectors[:1])[0]), None)
    if dimensions > _MOST_DIMENSIONS or on_chart.mean() < 0.5:
        return Laplace(None, "too many parameters, or wings and strays that come and go")
    start = vectors[chart.log_density(vectors).argmax()]
    axes = np.linalg.cholesky(np.atleast_2d(np.cov(vectors.T)))

    def log_density(scores: Floats) -> Floats:
        return chart.log_density(start + scores @ axes.T)

    peak = np.zeros(dimensions)
    for _ in range(_NEWTON_STEPS):
        slope, curvature = _derivatives(log_density, peak)
        if not np.isfinite(curvature).all():
            return Laplace(None, "the best fit sits on a bound of the prior")
        values, directions = np.linalg.eigh(curvature)
        step = directions @ (directions.T @ slope / np.maximum(np.abs(values), 0.05))
        tries = peak + 0.5 ** np.arange(12)[:, None] * step
        peak = tries[log_density(tries).argmax()]
    if values.min() <= 0 or np.abs(slope).max() > 0.05:
        return Laplace(None, "there is no single peak: a line is not needed, or sits on a bound")

    height = log_density(peak[None])[0]
    volume = np.log(np.diag(axes)).sum() + 0.5 * np.log(2 * np.pi / values).sum()
    normal = ladder.rng.standard_normal((_CHECKS, dimensions))
    drop = log_density(peak + normal / np.sqrt(values) @ directions.T) - height
    misfit = (drop + 0.5 * np.sum(normal**2, axis=1))[np.isfinite(drop)]
    scores = np.linalg.solve(axes, (vectors - start).T).T - peak
    astray = np.mean((scores @ directions) ** 2 @ values > chdtri(dimensions, 1e-4))
    doubt = None
    if misfit.size < (1 - _MOST_OUTSIDE) * _CHECKS:
        doubt = "the peak spills over a bound: a line is not needed, or a parameter is at its limit"
    elif astray > _MOST_OUTSIDE or on_chart.mean() < 0.9:
        doubt = "the peak holds only part of the posterior, as when a line is not needed"
    elif misfit.std() > _MOST_SCATTER:
        doubt = "the posterior is far from Gaussian"
    return Laplace(float(height + volume), doubt)


def _derivatives(function: Callable[[Floats], Floats], point: Floats) -> tuple[Floats, Floats]:
    """The gradient, and minus the Hessian, by central differences."""
    steps, size = _STEP / 2 * np.eye(point.size), point.size
    ahead, across, back, behind = (
        function((point + one * steps[:, None] + other * steps).reshape(-1, size)).reshape(size, -1)
        for one, other in ((1, 1), (1, -1), (-1, 1), (-1, -1))
    )
    with np.errstate(invalid="ignore"):
        return np.diag(ahead - behind) / (2 * _STEP), (across + back - ahead - behind) / _STEP**2
