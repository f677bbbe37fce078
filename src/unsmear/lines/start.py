"""The state that every run starts from: a flat baseline, the known lines and perhaps an edge."""

import numpy as np

from unsmear.base.arrays import Bools
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Run
from unsmear.lines.model import LineModel
from unsmear.lines.priors import Scales
from unsmear.lines.scales import plainest_edge

_EAGER, _FAR_ABOVE = 0.35, 40.0  # in units of the noise
_NARROW = 0.6
_UNTUNED = {"beta": 1.0, "step": 0.1, "nudge": 0.5, "glide": 0.5, "resize": 0.2, "refresh": 1.0}


def free_parameters(problem: Problem) -> Bools:
    return np.asarray(problem.setup["quantiles"][:, 0] < problem.setup["quantiles"][:, -1])


def baseline_size(problem: Problem) -> int:
    order = problem.basis.shape[0]
    return problem.pieces.size - 2 + order if order else 0


def _first_edge(problem: Problem, scales: Scales) -> tuple[int, int, float, float, float] | None:
    setup, points = problem.setup, problem.points
    found = plainest_edge(points[at.Y], scales.local_noise) if setup["rate"][at.EDGE] else None
    if found is None:
        return None
    point, width, rise = found
    fwhm = float(np.clip(width * points[at.SPACING, point], *setup["stray_fwhm"][at.EDGE]))
    position = float(points[at.X, point])
    inside = ((problem.spans[:, 0] < position) & (position < problem.spans[:, 1])).any()
    return (at.EDGE, at.NOBODY, position, fwhm, rise * fwhm**0.5) if inside else None


def blank_runs(problem: Problem, model: LineModel, runs: int, cooled: bool = True) -> Run:
    """Each has one chain, at beta = 1.

    Free noise can stand in for a crowd of like lines, none of which could pay its way alone. So
    if they are to be `cooled`, every second run starts with the noise held low, unless some line
    stands far above it. Broad lines can stand in for an edge, so the other runs start with the
    plainest one. And one broad line can stand in for a blend, so a shared width starts out narrow.
    """
    assert model.scales is not None
    scales, setup, y = model.scales, problem.setup, problem.points[at.Y]
    narrow, is_second = model.widths == "shared", np.arange(runs) % 2 == 1
    eager = is_second & (cooled and scales.y_range < _FAR_ABOVE * scales.noise)

    states, wanted = np.zeros(runs, at.STATE), np.zeros((runs, at.SHARED))
    wanted[:, at.WIDTH], wanted[:, at.SPREAD] = scales.fwhm * (_NARROW if narrow else 1.0), 0.1
    wanted[:, at.SHAPE_ERROR] = wanted[:, at.BEND] = np.inf
    noise = np.where(eager[:, None], _EAGER * scales.local_noise, y - scales.background)
    wanted[:, at.NOISE] = np.sqrt(noise**2 @ (1 / problem.points[at.VARIANCE]) / y.size)
    tables, free = setup["quantiles"], free_parameters(problem)
    states["shared"] = tables[:, 0]
    for which in free.nonzero()[0].tolist():
        nodes = tables[which, :-1].searchsorted(wanted[:, which])
        states["unit"][:, which] = nodes / (at.QUANTILES - 1)
        states["shared"][:, which] = tables[which, nodes]

    parts = np.zeros((runs, len(model.known) + 1), at.PART)
    faintest = max(setup["size_low"], 1e-6 * setup["size_high"]) * (setup["sign"] or 1.0)
    for slot, position in enumerate(model.known):
        parts[:, slot] = at.KNOWN, at.NOBODY, position, states["shared"][0, at.WIDTH], faintest
    states["used"] = states["number"][:, at.KNOWN] = len(model.known)
    if edge := _first_edge(problem, scales):
        parts[~is_second, -1], states["number"][~is_second, at.EDGE] = edge, 1
        states["used"] += ~is_second

    rungs = np.zeros(runs, at.RUNG)
    for name, value in _UNTUNED.items():
        rungs[name] = value
    rungs["free"] = free
    rungs["free"][:, at.LAG1 : at.LAG3 + 1] = rungs["free"][eager, at.NOISE : at.LAG1] = False
    rungs["free"][:, at.WIDTH] &= not narrow
    inset = 1e-3 * (setup["level_high"] - setup["level_low"])
    level = min(max(y.sum() / y.size, setup["level_low"] + inset), setup["level_high"] - inset)
    order, size = problem.basis.shape[0], baseline_size(problem)
    return Run(
        np.zeros((runs, 1), dtype=np.int64),
        states.reshape(runs, 1),
        parts.reshape(runs, 1, -1),
        np.full((runs, 1, size), level),
        np.empty((runs, 1, 4, y.size)),
        rungs.reshape(runs, 1),
        np.zeros((runs, 1, y.size)),
        np.ones((runs, 1, size, order)),
        np.zeros((runs, 1)),
    )
