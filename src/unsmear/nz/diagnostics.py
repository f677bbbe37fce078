"""Whether the chains can be trusted."""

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
    from arviz_stats.base import array_stats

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
        both = np.concatenate([bulk, tails])
        if both.shape[1] == 1:  # R-hat compares chains, so a lone one is cut in two.
            both = both[..., : both.shape[2] // 2 * 2].reshape(len(both), 2, -1)
        ess, rhat = array_stats.ess(bulk, method="mean"), array_stats.rhat(both, method="split")
        return float(ess.min()), float(np.nan_to_num(rhat, nan=99, posinf=99).max())

    ess, rhat = zip(*pool.map(judge, np.array_split(series, -(-len(series) // 16))), strict=True)
    return min(ess), max(rhat)


def _normal_scores(series: Floats) -> Floats:
    """Rank normalisation. ArviZ's own, one series at a time, takes longer than the sampling."""
    from scipy.special import ndtri

    flat = series.reshape(len(series), -1)
    scores, size = np.empty(flat.shape), flat.shape[1]
    quantiles = ndtri((np.arange(size) + 5 / 8) / (size + 1 / 4))
    # Ties, such as zeros, would otherwise be ranked by position and look like a drift.
    shuffle = np.random.default_rng(0).permutation(size)
    np.put_along_axis(scores, shuffle[flat[:, shuffle].argsort(axis=1)], quantiles, axis=1)
    return scores.reshape(series.shape)
