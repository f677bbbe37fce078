"""The state that every run starts from: a flat baseline, the known lines and perhaps an edge."""

import numpy as np

from unsmear.base.arrays import Bools
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Run
from unsmear.lines.model import LineModel
from unsmear.lines.scales import Scales, plainest_edge

_EAGER, _FAR_ABOVE = 0.35, 40.0  # in units of the noise
_NARROW = 0.6


def free_parameters(problem: Problem) -> Bools:
    return np.asarray(np.ptp(problem.setup["quantiles"], axis=1) > 0)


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


def blank_run(problem: Problem, model: LineModel, eager: bool = False) -> Run:
    """One chain at beta = 1.

    Free noise can stand in for a crowd of like lines, none of which could pay its way alone. So
    an `eager` run starts with the noise held low, unless some line stands far above it. Likewise
    one broad line can stand in for a blend, so a shared width starts out held narrow. And broad
    lines can stand in for an edge, so the other runs start with the plainest one.
    """
    assert model.scales is not None
    scales, known = model.scales, model.known
    narrow = model.widths == "shared"
    edge = None if eager else _first_edge(problem, scales)
    eager = eager and scales.y_range < _FAR_ABOVE * scales.noise
    setup, y = problem.setup, problem.points[at.Y]
    order, size = problem.basis.shape[0], baseline_size(problem)

    states = np.zeros(1, at.STATE)
    typical_fwhm = setup["points_per_fwhm"] * np.median(problem.points[at.SPACING])
    wanted = np.zeros(at.SHARED)
    wanted[[at.WIDTH, at.SPREAD]] = typical_fwhm * (_NARROW if narrow else 1.0), 0.1
    wanted[[at.SHAPE_ERROR, at.BEND]] = np.inf
    noise = _EAGER * scales.local_noise if eager else y - scales.background
    wanted[at.NOISE] = np.sqrt(np.mean(noise**2 / problem.points[at.VARIANCE]))
    for which, table in enumerate(setup["quantiles"]):
        node = min(np.searchsorted(table, wanted[which]), table.size - 1)
        states["unit"][0, which], states["shared"][0, which] = node / (table.size - 1), table[node]

    parts = np.zeros((1, len(known) + 1), at.PART)
    faintest = max(setup["size_low"], 1e-6 * setup["size_high"]) * (setup["sign"] or 1.0)
    for slot, position in enumerate(known):
        parts[0, slot] = at.KNOWN, at.NOBODY, position, states["shared"][0, at.WIDTH], faintest
    if edge:
        parts[0, -1] = edge
    states["number"] = np.bincount(parts["kind"][0], minlength=at.KINDS)
    states["used"] = np.count_nonzero(parts["kind"])

    rungs = np.zeros(1, at.RUNG)
    rungs["beta"], rungs["step"], rungs["nudge"], rungs["refresh"] = 1.0, 0.1, 0.5, 1.0
    rungs["glide"], rungs["free"] = 0.5, free_parameters(problem)
    rungs["free"][0, at.NOISE if eager else at.LAG1 : at.LAG3 + 1] = False
    rungs["free"][0, at.WIDTH] &= not narrow
    inset = 1e-3 * (setup["level_high"] - setup["level_low"])
    level = np.clip(y.mean(), setup["level_low"] + inset, setup["level_high"] - inset)
    return Run(
        np.zeros(1, dtype=np.int64),
        states,
        parts,
        np.full((1, size), level),
        np.empty((1, 4, y.size)),
        rungs,
        np.zeros((1, y.size)),
        np.ones((1, size, order)),
        np.zeros(1),
    )
