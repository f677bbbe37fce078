"""The posterior under the smooth prior: a random walk in the slope of ln n(z).

Each bend (the change of slope at a knot) is Gaussian about a curvature that all knots share. Its
variance has a prior with heavy tails: it stays near tau^2 unless the data show an edge or a spike.
The variances are set at the peak of their marginal posterior; the sampler then infers their
overall strength around that peak, together with n(z).
"""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.kernels.nz.targets import SmoothTarget
from unsmear.nz.basis import midpoints
from unsmear.nz.chains import Chains, Sampling
from unsmear.nz.mode import Peak, find_peak, softmax
from unsmear.nz.preview import Preview

# The prior on tau: ln n(z) bends by about this much over the whole range, within a factor of 4.
_TYPICAL_BENDING = 40.0
_LOG_TAU_SD = 1.5
# The sampler infers a further factor on all bends. A wider prior on it would make a funnel
# wherever the population is narrower than the PDFs.
LOG_STRENGTH_SD = 0.4
# The degrees of freedom of the variances' prior, and how many knots share evidence for one.
_TAIL_DOF = 0.5
_WINDOW = 1.2
_STEEPEST_BEND = 4.0  # the largest prior sd of the change in ln n per knot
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
    """`bends` @ (theta - offset) is `parts` @ independent Gaussians of these `variances`.

    The parts are each knot's own bend, the overall tilt, and last the curvature that all share.
    """

    offset: Floats
    bends: Floats
    parts: Floats
    adaptive: bool
    variances: Floats
    tau: float
    theta: Floats
    covariance: Floats
    peak: Peak | None = None

    @classmethod
    def start(cls, knots: Floats, rho: Floats, adaptive: bool) -> Self:
        """Units are such that every variance is typically 1."""
        size, spacing = knots.size, np.diff(knots)
        slopes = np.diff(np.eye(size), axis=0) / spacing[:, None]
        bends = np.diff(slopes, axis=0) * midpoints(spacing)[:, None] * size**1.5
        # A prior on the overall tilt makes the whole proper.
        tilt = (np.eye(size)[-1] - np.eye(size)[0]) / 2
        bends = np.vstack([bends, tilt]) / _TYPICAL_BENDING
        # The unit of shared curvature is three times that of a Gaussian as wide as `rho`.
        gaussian = 0.5 * (knots - rho @ knots) ** 2
        parts = np.column_stack([np.eye(size - 1), bends @ gaussian * 1.5 / (rho @ gaussian)])
        offset = np.log(np.convolve(spacing, [0.5, 0.5]))
        zeros = np.zeros((size, size))
        return cls(offset, bends, parts, adaptive, np.ones(size), 1.0, np.log(rho), zeros)

    @property
    def rho(self) -> Floats:
        return softmax(self.theta)

    def moved(self, rho: Floats) -> Self:
        return replace(self, theta=np.log(rho))

    def improved(self, likelihood: Likelihood) -> Self:
        """Alternate between the mode and the variances."""
        fit, peak = self._at_peak(likelihood, steps=50)
        for _ in range(15):
            before = fit.variances
            fit, peak = fit._retuned(peak)._at_peak(likelihood, steps=3)
            if np.abs(np.log(fit.variances / before)).max() < 0.05:
                break
        fit, peak = fit._at_peak(likelihood, steps=50)
        return replace(fit, covariance=peak.covariance(), peak=peak)

    def log_prior(self, draws: Floats) -> Floats:
        """The density of ln rho, with the overall strength integrated out."""
        bends = (np.log(draws) - self.offset) @ (self._whitener() @ self.bends).T
        log_strength = LOG_STRENGTH_SD * np.linspace(-8, 8, 321)
        terms = -0.5 * np.outer((bends**2).sum(axis=1), np.exp(-2 * log_strength))
        terms -= bends.shape[1] * log_strength + 0.5 * (log_strength / LOG_STRENGTH_SD) ** 2
        return np.asarray(np.logaddexp.reduce(terms, axis=1))

    def chains(self, likelihood: Likelihood, sampling: Sampling, pool: Executor) -> Chains:
        return Chains.started(*self.target(likelihood), sampling, pool)

    def target(self, likelihood: Likelihood) -> tuple[SmoothTarget, Floats]:
        peak = self.peak or self._at_peak(likelihood, steps=50)[1]
        # Independent unit bends map to theta, with its mean under rho held at zero.
        whitened = self._whitener() @ self.bends
        shapes = np.linalg.inv(np.vstack([whitened, peak.rho]))[:, :-1]
        precision, rotation = np.linalg.eigh(shapes.T @ peak.information @ shapes)
        precision = precision.clip(0)
        pull = rotation.T @ whitened @ (peak.theta - self.offset) * (precision + 1)
        measured = np.sum((precision / (precision + 1)) ** 2)
        scales = np.ones(peak.theta.size)
        scales[-1] = (2 * measured + LOG_STRENGTH_SD**-2) ** -0.5
        modes = shapes @ rotation
        target = SmoothTarget(likelihood, self.offset, modes, precision, pull, LOG_STRENGTH_SD)
        return target, scales

    def _whitener(self) -> Floats:
        """The matrix that makes the bends independent, with unit variance."""
        sds = np.sqrt(self.variances)
        shared = self.parts[:, -1] * sds[-1] / sds[:-1]
        length = np.sqrt(1 + shared @ shared)
        return np.asarray(
            (np.eye(shared.size) - np.outer(shared, shared) / (length**2 + length)) / sds[:-1]
        )

    def _at_peak(self, likelihood: Likelihood, steps: int) -> tuple[Self, Peak]:
        whitened = self._whitener() @ self.bends
        stiffness = whitened.T @ whitened

        def log_prior(theta: Floats) -> tuple[float, Floats, Floats]:
            bends = whitened @ (theta - self.offset)
            return -0.5 * float(bends @ bends), -bends @ whitened, stiffness

        peak = find_peak(likelihood, log_prior, self.theta, steps)
        return replace(self, theta=peak.theta), peak

    def _retuned(self, peak: Peak) -> Self:
        """MacKay's update: a variance is the squared estimate over the share that is measured."""
        whitener = self._whitener()
        parts = whitener @ self.parts * np.sqrt(self.variances)
        reading = parts.T @ whitener @ self.bends  # from theta to each part over its prior sd
        scores = (reading @ (self.theta - self.offset)) ** 2
        unsure = np.einsum("jk,kj->j", reading, np.linalg.solve(peak.precision, reading.T))
        measured = np.clip((parts**2).sum(axis=0) - unsure, 0, 1)
        squares = scores * self.variances

        excess = np.sum(scores[:-2] - measured[:-2]) - np.log(self.tau) / _LOG_TAU_SD**2
        largest = _STEEPEST_BEND * squares.size**1.5 / _TYPICAL_BENDING
        tau = self.tau * np.exp(np.clip(excess / (measured[:-2].sum() + 1), -0.7, 0.7))
        tau = min(tau, largest)
        variances = np.full(self.variances.size, tau**2)
        variances[-2:] = squares[-2:].clip(1, 1e4)  # These two stay wide.
        if self.adaptive:
            index = np.arange(variances.size - 2)
            window = np.exp(-0.5 * ((index[:, None] - index) / _WINDOW) ** 2)
            local = (_TAIL_DOF * tau**2 + window @ squares[:-2]) / (
                _TAIL_DOF + window @ measured[:-2]
            )
            variances[:-2] = local.clip(max=largest**2)
        return replace(self, tau=float(tau), variances=variances)
