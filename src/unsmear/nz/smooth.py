"""The posterior under the smooth prior: a random walk in the slope of ln n(z).

Each bend (the change of slope at a knot) is Gaussian with variance tau^2 times a local factor. The
local factors have a prior with heavy tails: they stay near 1 unless the data show an edge or a
spike. Both are set at the peak of their marginal posterior; the sampler then infers the overall
strength around that peak, together with n(z).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.kernels.nz.targets import SmoothTarget
from unsmear.nz.basis import midpoints
from unsmear.nz.mode import Peak, find_peak, softmax
from unsmear.nz.preview import Preview

# The prior on tau: ln n(z) bends by about this much over the whole range, within a factor of 4.
_TYPICAL_BENDING = 40.0
_LOG_TAU_SD = 1.5
# The sampler infers a further factor on all bends. A wider prior on it would make a funnel
# wherever the population is narrower than the PDFs.
_LOG_STRENGTH_SD = 0.4
# The degrees of freedom of the local factors' prior, and how many knots share evidence for one.
_TAIL_DOF = 0.5
_WINDOW = 1.2
_STEEPEST_BEND = 4.0
_MOST_KNOTS = 160


def place_knots(preview: Preview, galaxies: int) -> Floats:
    """Knots about a third of a PDF's width apart where galaxies crowd; wider where they thin."""
    widths, z = np.diff(preview.cells), midpoints(preview.cells)
    window = np.hanning(7)
    density = np.convolve(preview.stack, window, "same") / np.convolve(widths, window, "same")
    spacing = np.maximum(density / density.max(), 1e-3) ** (-1 / 3)
    finest = np.quantile(preview.widths, 0.25) / 3 * min((galaxies / 2e4) ** -0.1, 1.5)
    most = np.clip(4 * galaxies**0.4, 30, _MOST_KNOTS)
    spacing *= np.sum(widths / spacing) / np.clip(np.sum(widths / spacing) / finest, 30, most)
    # Neighbouring intervals differ by 15% at most.
    spacing = (spacing + 0.15 * np.abs(z[:, None] - z)).min(axis=1)
    index = np.concatenate([[0], np.cumsum(widths / spacing)])
    count = min(round(index[-1]), _MOST_KNOTS) + 1
    return np.asarray(np.interp(np.linspace(0, index[-1], count), index, preview.cells))


@dataclass(frozen=True)
class SmoothApproximation:
    """`bends` @ (theta - offset) has independent entries of variance tau^2 `local`."""

    offset: Floats
    bends: Floats
    theta: Floats
    covariance: Floats
    local: Floats
    tau: float = 1.0
    adaptive: bool = True
    peak: Peak | None = None

    @classmethod
    def start(cls, knots: Floats, rho: Floats, adaptive: bool) -> Self:
        size, spacing = knots.size, np.diff(knots)
        slopes = np.diff(np.eye(size), axis=0) / spacing[:, None]
        bends = np.diff(slopes, axis=0) * midpoints(spacing)[:, None] * size**1.5
        # The overall tilt gets a prior as wide as the bending, which makes the whole proper.
        tilt = (np.eye(size)[-1] - np.eye(size)[0]) / 2
        offset = np.log(np.convolve(spacing, [0.5, 0.5]))
        bends = np.vstack([bends, tilt]) / _TYPICAL_BENDING
        zeros = np.zeros((size, size))
        return cls(offset, bends, np.log(rho), zeros, np.ones(size - 1), adaptive=adaptive)

    @property
    def rho(self) -> Floats:
        return softmax(self.theta)

    def moved(self, rho: Floats) -> Self:
        return replace(self, theta=np.log(rho))

    def improved(self, likelihood: Likelihood) -> Self:
        """Alternate between the mode and MacKay's updates of the variances."""
        index = np.arange(self.local.size - 1)
        window = np.exp(-0.5 * ((index[:, None] - index) / _WINDOW) ** 2)
        largest = (_STEEPEST_BEND * self.theta.size**1.5 / _TYPICAL_BENDING) ** 2
        fit = self._at_peak(likelihood, steps=50)
        for _ in range(15):
            assert fit.peak is not None
            variances = fit.tau**2 * fit.local
            squares = (fit.bends @ (fit.theta - fit.offset)) ** 2
            left = np.einsum(
                "jk,kj->j", fit.bends, np.linalg.solve(fit.peak.precision, fit.bends.T)
            )
            measured = np.clip(1 - left / variances, 0, 1)  # each bend's share of a parameter

            excess = np.sum(squares / variances - measured) - np.log(fit.tau) / _LOG_TAU_SD**2
            tau = fit.tau * np.exp(np.clip(excess / (measured.sum() + 1), -0.7, 0.7))
            local = fit.local.copy()
            if fit.adaptive:
                local[:-1] = (_TAIL_DOF + window @ squares[:-1] / tau**2) / (
                    _TAIL_DOF + window @ measured[:-1]
                )
                local = local.clip(max=max(largest / tau**2, 1))
            change = np.abs(np.log(tau**2 * local / variances)).max()
            fit = replace(fit, tau=float(tau), local=local)._at_peak(likelihood, steps=3)
            if change < 0.05:
                break
        fit = fit._at_peak(likelihood, steps=50)
        assert fit.peak is not None
        return replace(fit, covariance=fit.peak.covariance())

    def target(self, likelihood: Likelihood) -> tuple[SmoothTarget, Floats]:
        peak = self.peak
        assert peak is not None
        # Independent unit bends map to theta, with its mean under rho held at zero.
        whitened = self._whitened()
        shapes = np.linalg.inv(np.vstack([whitened, peak.rho]))[:, :-1]
        precision, rotation = np.linalg.eigh(shapes.T @ peak.information @ shapes)
        precision = precision.clip(0)
        modes = shapes @ rotation
        at_peak = rotation.T @ whitened @ (peak.theta - self.offset)
        pull = at_peak * (precision + 1)
        measured = np.sum((precision / (precision + 1)) ** 2)
        scales = np.ones(peak.theta.size)
        scales[-1] = (2 * measured + _LOG_STRENGTH_SD**-2) ** -0.5
        target = SmoothTarget(likelihood, self.offset, modes, precision, pull, _LOG_STRENGTH_SD)
        return target, scales

    def _whitened(self) -> Floats:
        return np.asarray(self.bends / (self.tau * np.sqrt(self.local))[:, None])

    def _at_peak(self, likelihood: Likelihood, steps: int) -> Self:
        whitened = self._whitened()
        stiffness = whitened.T @ whitened

        def log_prior(theta: Floats) -> tuple[float, Floats, Floats]:
            bends = whitened @ (theta - self.offset)
            return -0.5 * float(bends @ bends), -bends @ whitened, stiffness

        peak = find_peak(likelihood, log_prior, self.theta, steps)
        return replace(self, theta=peak.theta, peak=peak)
