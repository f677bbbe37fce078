"""States with one and the same set of parts, as vectors of numbers."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from unsmear.base.arrays import Bools, Floats, Ints
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Records, Snapshots
from unsmear.kernels.lines.measure import log_posteriors
from unsmear.kernels.lines.noise import correlation_length
from unsmear.kernels.lines.priors import has_own_width
from unsmear.lines.start import free_parameters

_LAG_NODES = 80


class Chart:
    """Coordinates for the commonest set of parts among some draws, ordered by kind and position."""

    def __init__(self, problem: Problem, draws: Snapshots) -> None:
        parts = _ordered(draws.parts)
        _, first, counts = np.unique(_labels(parts), return_index=True, return_counts=True, axis=0)
        template = parts[first[counts.argmax()]]
        self.problem, self._template = problem, template[template["kind"] != at.EMPTY].copy()
        setup, kind = problem.setup, self._template["kind"]
        fixed_size = setup["size_low"] == setup["size_high"]
        self._varies: dict[str, Bools] = {
            "position": kind != at.KNOWN,
            "fwhm": np.array([has_own_width(setup["widths"], each) for each in kind], bool),
            "size": (kind > at.OUTSIDE) | (not fixed_size),
        }
        self._free = free_parameters(problem)
        self._coefficients = draws.coefficients.shape[1]
        self._log_constant = (
            math.lgamma(np.sum(kind == at.LINE) + 1)
            - setup["rate"][[at.OUTSIDE, at.DIP, at.SWELL, at.SPIKE]].sum()
            + _log_baseline_constant(problem, self._coefficients)
            - _log_share_of_allowed_lags(problem)
        )

    def vectors(self, draws: Snapshots) -> tuple[Floats, Bools]:
        """The coordinates of the draws that are on the chart, and which those are."""
        size, parts = self._template.size, _ordered(draws.parts)
        on_chart = draws.states["number"][:, at.LINE :].sum(axis=1) == size
        on_chart &= (_labels(parts[:, :size]) == _labels(self._template)).all(axis=1)
        position, fwhm, sizes = (
            parts[name][on_chart, :size][:, varies] for name, varies in self._varies.items()
        )
        normal = ndtri(draws.states["unit"][on_chart][:, self._free].clip(1e-15, 1 - 1e-15))
        columns = [position, np.log(fwhm), sizes, normal, draws.coefficients[on_chart]]
        return np.hstack(columns), on_chart

    def log_density(self, vectors: Floats) -> Floats:
        """ln(prior x likelihood) at a fixed count, in these coordinates."""
        lengths = [*(varies.sum() for varies in self._varies.values()), self._free.sum()]
        position, log_fwhm, size, normal, coefficients = np.hsplit(vectors, np.cumsum(lengths))
        parts = np.tile(self._template, (len(vectors), 1))
        for (name, varies), values in zip(
            self._varies.items(), (position, np.exp(log_fwhm), size), strict=True
        ):
            parts[name][:, varies] = values
        states = np.zeros(len(vectors), at.STATE)
        states["used"], states["unit"][:, self._free] = self._template.size, ndtr(normal)
        values = log_posteriors(self.problem, Snapshots(states, parts, coefficients.copy()))
        values -= 0.5 * np.sum(normal**2 + math.log(2 * math.pi), axis=1)
        same_kind = np.diff(self._template["kind"]) == 0
        in_order = (np.diff(parts["position"], axis=1)[:, same_kind] >= 0).all(axis=1)
        return np.where(in_order, values + self._log_constant, -np.inf)


def _ordered(parts: Records) -> Records:
    """(draws, slots) sorted by kind and position, with empty slots last and parents renumbered."""
    parts = parts[:, : np.flatnonzero(parts["kind"].any(axis=0)).max(initial=0) + 1]
    order = np.lexsort((parts["position"], (parts["kind"] - 1) % at.KINDS), axis=1)
    parts = np.take_along_axis(parts, order, axis=1)
    is_wing = parts["kind"] == at.WING
    parents = np.take_along_axis(order.argsort(axis=1), parts["parent"] * is_wing, axis=1)
    parts["parent"] = np.where(is_wing, parents, at.NOBODY)
    return parts


def _labels(parts: Records) -> Ints:
    return np.asarray(parts["kind"] + at.KINDS * parts["parent"])


def _log_baseline_constant(problem: Problem, size: int) -> float:
    """What normalises the kernels' prior on the baseline's coefficients."""
    if size == 0:
        return 0.0
    log_range = math.log(problem.setup["level_high"] - problem.setup["level_low"])
    if problem.pieces.size == 2:
        return -size * log_range
    # Adding a parabola through the anchors changes no third difference: a Vandermonde determinant.
    half = size // 2 - 1
    return 3 * math.log(half) - 3 * log_range - 0.5 * (size - 3) * math.log(2 * math.pi)


def _log_share_of_allowed_lags(problem: Problem) -> float:
    """The prior on the noise's correlation is cut off at a longest correlation."""
    setup = problem.setup
    if setup["likelihood"] != at.FLEXIBLE:
        return 0.0
    nodes = np.linspace(0, at.QUANTILES - 1, 2 * _LAG_NODES + 1)[1::2].round().astype(int)
    shared = np.zeros((at.SHARED, *[_LAG_NODES] * at.LAGS))
    shared[at.LAG1 : at.LAG3 + 1] = np.meshgrid(*setup["quantiles"][at.LAG1 : at.LAG3 + 1, nodes])
    return math.log(np.mean(correlation_length(shared) <= setup["longest_correlation"]))
