"""The evidence for one count, by bridge sampling between its posterior and a mixture like it."""

import numpy as np
from scipy.special import expit

from unsmear.base.arrays import Floats
from unsmear.kernels.lines.layout import Snapshots
from unsmear.lines.chart import Chart
from unsmear.lines.convergence import batch_means, standard_error
from unsmear.lines.features import flattened
from unsmear.lines.ladder import Ladder
from unsmear.lines.mixture import Mixture

_EVERY, _PILOT_SWEEPS = 4, 800
# The mixture's draws are cheap and independent, so it gives more, and the bridge leans on it.
_DRAWS_PER_DRAW, _LEAN = 16, 4.0  # the latter in ln
_STALE = 0.4  # of the pilot's share on the chart


class Bridge:
    """Far cheaper than a ladder to the prior, as long as the mixture has a fair `overlap`.

    The mixture lives on one chart. Draws with other parts count as lying where it is zero.
    """

    def __init__(self, ladder: Ladder) -> None:
        """`ladder` is warmed up, at a fixed count."""
        self.ladder, self.overlap, self._guess = ladder, 0.0, 0.0
        self._batches: list[Floats] = []
        self._shares: list[float] = []  # of the draws on the chart: the pilot's, then each block's
        pilot = self._draws(_PILOT_SWEEPS)
        self._chart = Chart.commonest(ladder.problem, pilot)
        vectors, on_chart = self._chart.vectors(pilot)
        self._shares.append(on_chart.mean())
        if not 0 < 5 * vectors.shape[1] < len(vectors):
            return
        self._mixture = Mixture(vectors, ladder.rng)
        log_ratios = self._log_ratios(_PILOT_SWEEPS // 4, 2)
        if not all(np.isfinite(each).any() for each in log_ratios):
            return
        self._guess = float(np.median(log_ratios[0][np.isfinite(log_ratios[0])]))
        for _ in range(30):
            means = self._terms(log_ratios).mean(axis=(0, 1))
            self._guess += float(np.log(means[1] / means[0]))
        self.overlap = float(2 * means.min())
        self._guess += _LEAN

    def _draws(self, sweeps: int) -> Snapshots:
        return flattened(self.ladder.advance(sweeps, _EVERY).snapshots)

    def _log_ratios(self, sweeps: int, each: int) -> tuple[Floats, Floats]:
        """ln(posterior / mixture) at draws from the one, and at `each` as many from the other."""
        vectors, on_chart = self._chart.vectors(self._draws(sweeps))
        self._shares.append(on_chart.mean())
        both = np.vstack([vectors, self._mixture.draw(self.ladder.rng, each * on_chart.size)])
        pieces = np.array_split(both, len(self.ladder))
        values = np.hstack(list(self.ladder.pool.map(self._log_ratio, pieces)))
        ours, shape = np.full(on_chart.size, np.inf), (len(self.ladder), -1)
        ours[on_chart] = values[: len(vectors)]
        return ours.reshape(shape), values[len(vectors) :].reshape(*shape, each)

    def _log_ratio(self, vectors: Floats) -> Floats:
        return self._chart.log_density(vectors) - self._mixture.log_density(vectors)

    def _terms(self, log_ratios: tuple[Floats, Floats]) -> Floats:
        """(runs, draws, 2)."""
        ours, theirs = self._guess - log_ratios[0], log_ratios[1] - self._guess
        return np.stack([expit(ours.clip(min=-300)), expit(theirs.clip(min=-300)).mean(-1)], -1)

    def advance(self, sweeps: int, blocks: int) -> None:
        for _ in range(blocks):  # one at a time, since the draws take room
            terms = self._terms(self._log_ratios(sweeps, _DRAWS_PER_DRAW))
            self._batches.append(batch_means(terms))

    @property
    def is_stale(self) -> bool:
        """Whether the runs have since found a better mode, and left the chart for it."""
        later = self._shares[len(self._shares) // 2 :]
        return len(later) > 2 and bool(np.mean(later) < _STALE * self._shares[0])

    def estimate(self) -> tuple[Floats, Floats]:
        """ln evidence and its error, as arrays of one value."""
        batches = np.concatenate(self._batches, axis=1)
        means = batches.mean(axis=(0, 1))
        value = self._guess + np.diff(np.log(means))
        return value, standard_error(np.diff(batches / means))
