"""Errors that all PDFs share, and the discount on the likelihood that allows for them.

A trained photo-z code, or an interim prior taken from a finite sample, multiplies every galaxy's
likelihood by the same ripple 1 + e(z). Deconvolution would turn a ripple of 1% into a comb of
spikes. A population cannot imprint structure finer than the PDFs, so such structure in the score
(the gradient of ln L) measures the ripple. The score's variance then gains a term for it.

Vectors and matrices here are with respect to relative changes in rho.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.nz.mode import softmax, summed_shares

_LENGTHS = (1.0, 2.0, 4.0)  # in basis functions
_AMPLITUDES = np.geomspace(1e-4, 0.3, 141)
_SIGNALS = (0.03, 0.2, 1.5)  # the population's relative departure from the point of expansion
_DECISIVE = 8.0  # in ln evidence
_LARGE, _FEWEST_DISTINCT = 50_000, 20_000  # galaxies: where an excess is sought, and its limit
_EXCESS_STEP = 1.5
_CROWDED = 50  # galaxies in a pool, for its logarithm to be quadratic


class _Score(NamedTuple):
    """The score, its Hessian, its variance without ripples, and its response to a ripple."""

    value: Floats
    information: Floats
    noise: Floats
    response: Floats

    @classmethod
    def at(cls, likelihood: Likelihood, rho: Floats) -> Self:
        found, information = summed_shares(likelihood, rho)
        expected = likelihood.weights.sum() * rho
        # Where hardly a galaxy was seen, the sample says little about the score's variance.
        unseen = expected * (1 - found / expected).clip(0) ** 2 + 1e-6 * expected + 0.01
        noise = information + np.diag(unseen)
        return cls(found - expected, information, noise, np.diag(found) - information)


@dataclass(frozen=True)
class Ripples:
    """The standard deviation of e(z) and its correlation length, on top of a `known` covariance.

    Ripples are `expected` wherever a prior was divided out. A comb is then put down to them, though
    the population might really have one. A code that draws on a small training set also repeats
    itself in a large catalog, which is then worth 1 + `excess` times fewer galaxies.
    """

    amplitude: float = 0.0
    length: float = 1.0
    known: Floats | None = None
    expected: bool = False
    excess: float = 0.0

    @property
    def worth(self) -> float:
        """What each galaxy counts for."""
        return 1 / (1 + self.excess)

    def __bool__(self) -> bool:
        """Whether they call for a discount."""
        return bool(self.amplitude) or self.known is not None

    def measured(self, likelihood: Likelihood, rho: Floats) -> Self:
        """The ripples with the highest evidence, if that is decisive, at the mean ln worth."""
        score, reach = _Score.at(likelihood, rho), np.log1p(_most_excess(likelihood.weights.sum()))
        logs = np.linspace(0, reach, int(np.ceil(reach / np.log(_EXCESS_STEP))) + 1)
        without, first, found = self._fitted(score, 0.0)
        evidences = [first]
        for excess in np.expm1(logs[1:]):
            # Ripples can mimic an excess, so where they are plain its evidence may dip and rise.
            if evidences[-1] + _DECISIVE / 2 < max(evidences) <= without + _DECISIVE:
                break
            evidences.append(self._fitted(score, excess)[1])
        if max(evidences) <= without + _DECISIVE:
            return self
        if not reach:
            return found
        # Where the data hardly say, the prior on the worth keeps it from falling with their number.
        mean = np.average(logs, weights=softmax(np.array(evidences) - 2 * logs))
        return self._fitted(score, float(np.expm1(mean)))[2]

    def overrated(self, galaxies: int) -> Self:
        """Ripples so large that a fit under them stands on none."""
        return replace(self, amplitude=0.15, length=1.5, excess=_most_excess(galaxies))

    def _fitted(self, score: _Score, excess: float) -> tuple[float, float, Self]:
        """At this excess: ln evidence for the known ripples alone, for the best, and the best."""
        without, best, found = -np.inf, -np.inf, self
        known = replace(self, amplitude=0.0)._variance(score.response)
        noise = score.noise + excess * score.information + known
        for signal in _SIGNALS:
            root = np.linalg.cholesky(noise + signal**2 * score.noise @ score.noise)
            whiten = np.linalg.inv(root)
            value, response = whiten @ score.value, whiten @ score.response
            volume = np.log(np.diag(root)).sum()
            without = max(without, -0.5 * value @ value - volume)
            for length in _LENGTHS:
                powers, modes = np.linalg.eigh(Ripples(1.0, length)._variance(response))
                variances = 1 + np.outer(_AMPLITUDES**2, powers.clip(0))
                cost = np.sum((value @ modes) ** 2 / variances + np.log(variances), axis=1)
                if (evidence := -0.5 * cost.min() - volume) > best:
                    best, amplitude = evidence, float(_AMPLITUDES[cost.argmin()])
                    found = replace(self, amplitude=amplitude, length=length, excess=excess)
        return without, best, found

    def discount(self, likelihood: Likelihood, rho: Floats) -> Likelihood:
        """With the score s, its Hessian H and the ripples' variance V: -s' (H + V)^-1 s / 2.

        Only the part of ln L that is quadratic gives up curvature, so the result stays concave.
        """
        if not self:
            return likelihood
        likelihood = self.tempered(likelihood)
        score = _Score.at(likelihood, rho)
        variance = self._variance(score.response)
        crowded = likelihood.weights >= _CROWDED
        rows, weights = likelihood.rows[crowded], likelihood.weights[crowded]
        shares, bulk = summed_shares(likelihood._replace(rows=rows, weights=weights), rho)
        outer = np.outer(rho, rho)
        floor = np.diag(1e-9 * np.diag(score.noise))
        kept = bulk @ np.linalg.solve(bulk + variance + floor, bulk)
        slope = shares - variance @ np.linalg.solve(score.noise + variance, score.value)
        # On the simplex, slope . d - d' kept d / 2 with d = new / rho - 1 is a pure quadratic form.
        linear = ((slope + kept.sum(axis=1)) / rho)[:, None]
        scatter = 0.5 * (kept + kept.T) / outer - linear - linear.T
        return likelihood._replace(
            rows=likelihood.rows[~crowded], weights=likelihood.weights[~crowded], scatter=scatter
        )

    def tempered(self, likelihood: Likelihood) -> Likelihood:
        """That of as many galaxies as the catalog is worth."""
        return likelihood._replace(
            weights=self.worth * likelihood.weights, scatter=self.worth * likelihood.scatter
        )

    def score_variance(self, likelihood: Likelihood, rho: Floats) -> Floats:
        """What the ripples add to the covariance of the tempered score."""
        return self._variance(_Score.at(self.tempered(likelihood), rho).response)

    def _variance(self, response: Floats) -> Floats:
        index = np.arange(len(response))
        correlation = np.exp(-0.5 * ((index[:, None] - index) / self.length) ** 2)
        covariance = self.amplitude**2 * correlation + (0 if self.known is None else self.known)
        return np.asarray(response @ covariance @ response.T)


def _most_excess(galaxies: float) -> float:
    return galaxies / _FEWEST_DISTINCT - 1 if galaxies > _LARGE else 0.0


def looks_combed(rho: Floats) -> bool:
    """Whether the fractions have three or more peaks, with a dip of a third between each two."""
    peaks, rising, extreme = 0, True, 0.0
    for value in [*np.maximum(rho, 0.02 * rho.max()), 0.0]:
        if (value < extreme / 1.5) if rising else (value > extreme * 1.5):
            peaks, rising = peaks + rising, not rising
        extreme = max(extreme, value) if rising else min(extreme, value)
    return peaks >= 3
