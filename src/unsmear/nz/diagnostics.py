"""Whether the chains can be trusted. ArviZ gives the same, but takes a second to import."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.nz.distribution import Distribution

MAX_RHAT = 1.01
_MOST_BINS = 1000


@dataclass(frozen=True)
class Diagnostics:
    """Over the bins and the moments: the least bulk ESS and the largest rank-normalised R-hat.

    `compression_error` is the scatter of the full log likelihood less the compressed one, which
    kept `exact_galaxies` as they are. `ripples` is the size of the errors that all PDFs share.
    """

    min_ess: float
    max_rhat: float
    divergences: int
    thin: int
    compression_error: float
    exact_galaxies: int
    ripples: float

    def converged(self, draws: int) -> bool:
        """`draws` counts all chains. Short runs are held to what their length can show."""
        slack = max(2000 / draws, 1)
        return self.min_ess > 400 / slack and self.max_rhat - 1 < (MAX_RHAT - 1) * slack


def ess_and_rhat(
    distribution: Distribution, segments: Sequence[int], pool: Executor
) -> tuple[float, float]:
    """`segments` are the lengths of runs with different targets; each is judged by itself."""
    bins = distribution.draws[..., :: -(-distribution.mean.size // _MOST_BINS)]
    series = np.concatenate([bins, distribution.moment_draws], axis=-1).transpose(2, 0, 1).copy()
    # Bins that are empty, to the precision of the sums, have nothing to converge.
    series = series[np.median(series, axis=(1, 2)) > 1e-25]
    series = series[np.ptp(series, axis=(1, 2)) > 1e-12 * series.max(axis=(1, 2))]
    if not len(series):
        return float(distribution.draws[..., 0].size), 1.0
    breaks = np.cumsum(segments)[:-1]

    def judge(block: Floats) -> tuple[float, float]:
        parts = np.split(block, breaks, axis=2)
        folded = [np.abs(part - np.median(part, axis=(1, 2), keepdims=True)) for part in parts]
        bulk, tails = (np.concatenate([*map(_normal_scores, p)], axis=2) for p in (parts, folded))
        ess, rhat = effective_size(bulk), np.maximum(split_rhat(bulk), split_rhat(tails))
        return float(ess.min()), float(np.nan_to_num(rhat, nan=99, posinf=99).max())

    ess, rhat = zip(*pool.map(judge, np.array_split(series, -(-len(series) // 16))), strict=True)
    return min(ess), max(rhat)


def split_rhat(series: Floats) -> Floats:
    """For each of `series` (series, chain, draw), after Vehtari et al. (2021)."""
    _, within, overall = _variances(series)
    return np.asarray(np.sqrt(overall / within))


def effective_size(series: Floats) -> Floats:
    """From the autocorrelations, summed in pairs for as long as those stay positive and fall."""
    halves, within, overall = _variances(series)
    _, chains, length = halves.shape
    spectra = np.fft.rfft(halves - halves.mean(axis=2, keepdims=True), 2 * length)
    covariances = np.fft.irfft((spectra.real**2 + spectra.imag**2).mean(axis=1)) / length
    correlations = (
        1 - (within[:, None] - covariances[:, : (length - 1) // 2 * 2]) / overall[:, None]
    )
    correlations[:, 0] = 1
    pairs = correlations.reshape(len(series), -1, 2).sum(axis=2)
    pairs[:, -1] = 0
    time = 2 * np.minimum.accumulate(pairs.clip(0), axis=1).sum(axis=1) - 1
    # Where chains alternate, the first lag beyond those pairs still counts.
    beyond = 2 * (pairs <= 0).argmax(axis=1)
    time += correlations[np.arange(len(series)), beyond].clip(0) * (beyond > 0)
    return np.asarray(chains * length / time.clip(1 / np.log10(chains * length)))


def _variances(series: Floats) -> tuple[Floats, Floats, Floats]:
    """The chains cut in two, and the variances within those halves and over all."""
    length = series.shape[2] // 2
    halves = np.concatenate([series[..., :length], series[..., -length:]], axis=1)
    within = halves.var(axis=2, ddof=1).mean(axis=1)
    return halves, within, within * (1 - 1 / length) + halves.mean(axis=2).var(axis=1, ddof=1)


def _normal_scores(series: Floats) -> Floats:
    """Rank normalisation."""
    from scipy.special import ndtri

    flat = series.reshape(len(series), -1)
    scores, size = np.empty(flat.shape), flat.shape[1]
    quantiles = ndtri((np.arange(size) + 5 / 8) / (size + 1 / 4))
    # Ties, such as zeros, would otherwise be ranked by position and look like a drift.
    shuffle = np.random.default_rng(0).permutation(size)
    np.put_along_axis(scores, shuffle[flat[:, shuffle].argsort(axis=1)], quantiles, axis=1)
    return scores.reshape(series.shape)
