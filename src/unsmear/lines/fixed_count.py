"""A line model at one count, as the three functions that other samplers ask for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.kernels.lines import layout as at
from unsmear.lines.chart import Chart
from unsmear.lines.defaults import resolve
from unsmear.lines.model import LineModel
from unsmear.lines.problem import build_problem
from unsmear.lines.settings import with_count
from unsmear.lines.spectrum import Spectrum
from unsmear.lines.start import baseline_size, blank_runs


class FixedCountModel:
    """Exactly `count` lines, in order of position, and no wings, spikes or other uncounted parts.

    Each function takes one vector of the parameters in `names`, or an array with one in each row.
    The prior is normalised, so nested sampling gives ln p(data | count).
    """

    def __init__(self, spectrum: Spectrum, model: LineModel, count: int) -> None:
        points, model = resolve(spectrum, replace(with_count(model, count), wings=False), None)
        self.model, problem = model, build_problem(points, model)
        problem.setup["rate"][at.OUTSIDE :], problem.setup["longest_correlation"] = 0, np.inf
        problem.setup["quantiles"][at.EDGE_TAIL] = 0
        known, free = len(model.known), count - len(model.known)
        lines = np.full(
            free, np.array((at.LINE, at.NOBODY, 0, 1, problem.setup["size_low"]), at.PART)
        )
        lines["size"] *= problem.setup["sign"] or 1
        template = np.append(lines, blank_runs(problem, model, 1).parts[0, 0, :known])
        template["parent"] = at.NOBODY
        self._chart = Chart(problem, template)

        assert model.size is not None
        positions, widths, sizes, shared = self._chart.lengths
        levels = baseline_size(problem)
        groups = {"position": positions, "ln fwhm": widths, model.size[0]: sizes}
        groups |= {"shared score": shared, "level": levels}
        self.names = [f"{name} {k + 1}" for name, number in groups.items() for k in range(number)]
        self.ndim = len(self.names)

    def log_prior(self, parameters: ArrayLike) -> Any:
        return self._by_row(lambda rows: self._chart.log_densities(rows)[0], parameters)

    def log_likelihood(self, parameters: ArrayLike) -> Any:
        """It is -inf outside the prior's bounds."""
        return self._by_row(lambda rows: self._chart.log_densities(rows)[1], parameters)

    def prior_transform(self, unit_cube: ArrayLike) -> Any:
        """Independent uniform numbers become a draw from the prior."""
        return self._by_row(self._chart.from_unit_cube, unit_cube)

    def _by_row(self, function: Callable[[Floats], Floats], values: ArrayLike) -> Any:
        rows = np.asarray(values, dtype=np.float64)
        if rows.ndim not in (1, 2) or rows.shape[-1] != self.ndim:
            raise InputError(f"Give {self.ndim} parameters ({', '.join(self.names)}) in each row.")
        return function(rows) if rows.ndim == 2 else function(rows[None])[0]
