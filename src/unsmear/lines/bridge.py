"""The evidence for one count, by bridge sampling between its posterior and a mixture like it."""

import numpy as np
from scipy.special import expit

from unsmear.base.arrays import Floats
from unsmear.kernels.lines.layout import Snapshots
from unsmear.lines.chart import Chart
from unsmear.lines.convergence import batch_means, error_of_batches
from unsmear.lines.features import flattened
from unsmear.lines.ladder import Ladder
from unsmear.lines.mixture import Mixture

_EVERY, _PILOT_SWEEPS = 4, 800


class Bridge:
    """Far cheaper than a ladder to the prior, as long as the mixture has a fair `overlap`.

    The mixture lives on one chart. Draws with other parts count as lying where it is zero.
    """

    def __init__(self, ladder: Ladder) -> None:
        """`ladder` is warmed up, at a fixed count."""
        self.ladder, self.overlap, self._guess = ladder, 0.0, 0.0
        self._batches: list[Floats] = []
        pilot = self._draws(_PILOT_SWEEPS)
        self._chart = Chart.commonest(ladder.problem, pilot)
        vectors, _ = self._chart.vectors(pilot)
        if not 0 < 5 * vectors.shape[1] < len(vectors):
            return
        self._mixture = Mixture(vectors, ladder.rng)
        log_ratios = self._log_ratios(_PILOT_SWEEPS // 2)
        if not np.isfinite(log_ratios).any(axis=(0, 1)).all():
            return
        self._guess = float(np.median(log_ratios[..., 0][np.isfinite(log_ratios[..., 0])]))
        for _ in range(30):
            means = self._terms(log_ratios).mean(axis=(0, 1))
            self._guess += float(np.log(means[1] / means[0]))
        self.overlap = float(2 * means.min())

    def _draws(self, sweeps: int) -> Snapshots:
        return flattened(self.ladder.advance(sweeps, _EVERY).snapshots)

    def _log_ratios(self, sweeps: int) -> Floats:
        """(runs, draws, 2): ln(posterior / mixture) at draws from the one and from the other."""
        vectors, on_chart = self._chart.vectors(self._draws(sweeps))
        both = np.vstack([vectors, self._mixture.draw(self.ladder.rng, on_chart.size)])
        values = self._chart.log_density(both) - self._mixture.log_density(both)
        log_ratios = np.full((on_chart.size, 2), np.inf)
        log_ratios[on_chart, 0], log_ratios[:, 1] = np.split(values, [len(vectors)])
        return log_ratios.reshape(len(self.ladder.runs), -1, 2)

    def _terms(self, log_ratios: Floats) -> Floats:
        odds: Floats = (log_ratios - self._guess) * np.array([-1.0, 1.0])
        return expit(odds.clip(min=-300))

    def advance(self, sweeps: int, blocks: int) -> None:
        for _ in range(blocks):  # one at a time, since the draws take room
            self._batches.append(batch_means(self._terms(self._log_ratios(sweeps))))

    def estimate(self) -> tuple[Floats, Floats]:
        """ln evidence and its error, as arrays of one value."""
        batches = np.concatenate(self._batches, axis=1)
        means = batches.mean(axis=(0, 1))
        value = self._guess + np.diff(np.log(means))
        return value, error_of_batches(np.diff(batches / means))
