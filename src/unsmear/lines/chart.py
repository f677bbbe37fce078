"""States with one and the same set of parts, as vectors of numbers."""

import math
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from unsmear.base.arrays import Bools, Floats, Ints
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.baseline import is_anchor
from unsmear.kernels.lines.densities import fill_from_levels, log_densities
from unsmear.kernels.lines.layout import Problem, Records, Snapshots
from unsmear.kernels.lines.noise import correlation_length
from unsmear.kernels.lines.priors import has_own_width
from unsmear.lines.start import baseline_size, free_parameters

_LAG_NODES = 80


class Chart:
    """Coordinates for states whose parts, ordered by kind and position, are like `template`.

    A vector holds positions, ln FWHMs and sizes, then the shared parameters as normal scores under
    their priors, then the baseline's coefficients. Whatever is fixed is left out.
    """

    def __init__(self, problem: Problem, template: Records) -> None:
        self.problem, self._template = problem, template
        setup, kind = problem.setup, self._template["kind"]
        fixed_size = setup["size_low"] == setup["size_high"]
        self._varies: dict[str, Bools] = {
            "position": kind != at.KNOWN,
            "fwhm": np.array([has_own_width(setup["widths"], each) for each in kind], bool),
            "size": (kind > at.OUTSIDE) | (not fixed_size),
        }
        self._free = free_parameters(problem)
        self._coefficients = baseline_size(problem)
        self.lengths = [*(int(v.sum()) for v in (*self._varies.values(), self._free))]
        self._log_constant = (
            math.lgamma(np.sum(kind == at.LINE) + 1)
            - setup["rate"][list(at.STRAYS)].sum()
            + _log_baseline_constant(problem, self._coefficients)
            - _log_share_of_allowed_lags(problem)
        )

    @classmethod
    def commonest(cls, problem: Problem, draws: Snapshots) -> Self:
        parts = _ordered(draws.parts)
        _, first, counts = np.unique(_labels(parts), return_index=True, return_counts=True, axis=0)
        template = parts[first[counts.argmax()]]
        return cls(problem, template[template["kind"] != at.EMPTY])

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

    def _states(self, *columns: Floats) -> Snapshots:
        *of_parts, unit, coefficients = columns
        parts = np.tile(self._template, (len(unit), 1))
        for (name, varies), values in zip(self._varies.items(), of_parts, strict=True):
            parts[name][:, varies] = values
        states = np.zeros(len(unit), at.STATE)
        states["used"], states["unit"][:, self._free] = self._template.size, unit
        states["number"] = np.bincount(self._template["kind"], minlength=at.KINDS)
        return Snapshots(states, parts, np.ascontiguousarray(coefficients))

    def log_densities(self, vectors: Floats) -> tuple[Floats, Floats]:
        """ln prior, given the count, and ln likelihood, which is -inf out of the prior's bounds."""
        position, log_fwhm, size, normal, rest = np.hsplit(vectors, np.cumsum(self.lengths))
        states = self._states(position, np.exp(log_fwhm), size, ndtr(normal), rest)
        log_prior, log_likelihood = log_densities(self.problem, states)
        log_prior += self._log_constant - 0.5 * np.sum(normal**2 + math.log(2 * math.pi), axis=1)
        same_kind = np.diff(self._template["kind"]) == 0
        in_order = (np.diff(states.parts["position"], axis=1)[:, same_kind] >= 0).all(axis=1)
        return np.where(in_order, log_prior, -np.inf), log_likelihood

    def log_density(self, vectors: Floats) -> Floats:
        return np.add(*self.log_densities(vectors))

    def from_unit_cube(self, levels: Floats) -> Floats:
        """Uniform numbers become draws from the prior. For templates of counted lines only."""
        position, fwhm, size, unit, rest = np.hsplit(levels, np.cumsum(self.lengths))
        # Each position is the lowest of the uniform numbers that are left.
        position = 1 - np.cumprod((1 - position) ** (1 / np.arange(position.shape[1], 0, -1)), 1)
        spans = self.problem.spans
        ends = np.cumsum(np.diff(spans)) / self.problem.setup["span"]
        position = np.interp(position, np.append(0, np.repeat(ends, 2)[:-1]), spans.ravel())
        states = self._states(position, fwhm, size, unit, rest.copy())
        fill_from_levels(self.problem, states)
        bend = states.states["shared"][:, at.BEND, None]
        states.coefficients[:] = _baseline_from_levels(self.problem, rest, bend)
        return self.vectors(states)[0]


def _ordered(parts: Records) -> Records:
    """(draws, slots) sorted by kind and position, with empty slots last and parents renumbered."""
    if not parts.size:
        return parts
    parts = parts[:, : np.flatnonzero(parts["kind"].any(axis=0)).max(initial=0) + 1]
    order = np.lexsort((parts["position"], (parts["kind"] - 1) % at.KINDS), axis=1)
    parts = np.take_along_axis(parts, order, axis=1)
    is_wing = parts["kind"] == at.WING
    parents = np.take_along_axis(order.argsort(axis=1), parts["parent"] * is_wing, axis=1)
    parts["parent"] = np.where(is_wing, parents, at.NOBODY)
    return parts


def _labels(parts: Records) -> Ints:
    return np.asarray(parts["kind"] + at.KINDS * parts["parent"])


def _baseline_terms(problem: Problem, size: int) -> tuple[Floats, int]:
    """The matrix from coefficients to anchors, then third differences; and how many anchors."""
    rows = np.eye(size)
    anchors = rows[[is_anchor(problem, size, k) for k in range(size)]]
    return np.vstack([anchors, np.diff(rows, 3, axis=0)[: size - len(anchors)]]), len(anchors)


def _baseline_from_levels(problem: Problem, levels: Floats, bend: Floats) -> Floats:
    matrix, anchors = _baseline_terms(problem, levels.shape[1])
    low, high = problem.setup["level_low"], problem.setup["level_high"]
    terms = np.hstack([low + (high - low) * levels[:, :anchors], bend * ndtri(levels[:, anchors:])])
    return np.linalg.solve(matrix, terms.T).T.astype(np.float64)


def _log_baseline_constant(problem: Problem, size: int) -> float:
    """What normalises the kernels' prior on the baseline's coefficients."""
    if size == 0:
        return 0.0
    matrix, anchors = _baseline_terms(problem, size)
    log_range = math.log(problem.setup["level_high"] - problem.setup["level_low"])
    log_normals = 0.5 * (size - anchors) * math.log(2 * math.pi)
    return float(np.linalg.slogdet(matrix)[1]) - anchors * log_range - log_normals


def _log_share_of_allowed_lags(problem: Problem) -> float:
    """The prior on the noise's correlation is cut off at a longest correlation."""
    setup = problem.setup
    if setup["likelihood"] != at.FLEXIBLE:
        return 0.0
    nodes = np.linspace(0, at.QUANTILES - 1, 2 * _LAG_NODES + 1)[1::2].round().astype(int)
    shared = np.zeros((at.SHARED, *[_LAG_NODES] * at.LAGS))
    shared[at.LAG1 : at.LAG3 + 1] = np.meshgrid(*setup["quantiles"][at.LAG1 : at.LAG3 + 1, nodes])
    return math.log(np.mean(correlation_length(shared) <= setup["longest_correlation"]))
