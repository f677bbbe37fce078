"""The arrays and records that the line sampler works on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats, Ints

type Record = Any
type Records = NDArray[Any]

# Kinds of part. Everything that rises from the baseline is a part; only LINE and KNOWN count.
# A DIP has the sign that was not asked for, a SWELL is a low, broad wave in the baseline, and
# an EDGE is a step in it.
EMPTY, LINE, KNOWN, OUTSIDE, WING, DIP, SWELL, EDGE, SPIKE = range(9)
KINDS = 9
STRAYS = (OUTSIDE, DIP, SWELL, EDGE, SPIKE)  # the uncounted kinds that belong to no line
NOBODY = -1

PART = np.dtype(
    [
        ("kind", "i8"),
        ("parent", "i8"),  # the slot of a wing's line
        ("position", "f8"),
        ("fwhm", "f8"),
        ("size", "f8"),  # height, area or height x sqrt(fwhm): see SETUP.measure
    ]
)

# Parameters that all parts share, grouped by what a change of them makes stale.
MIXING, TAIL, STEP, SKEW, OPACITY, EDGE_TAIL, ANOMALY = range(7)  # the curves
ANOMALIES = 8  # from ANOMALY on: the share by which a member of a multiplet exceeds its ratio
WIDTH = 14  # the curves and the prior
SPREAD, WING_RATE = range(15, 17)  # only the prior
NOISE, GROWTH, SHAPE_ERROR, LAG1, LAG2, LAG3 = range(17, 23)  # the likelihood
BEND = 23  # the baseline's prior
SHARED = 24
LAGS = 3

# Each shared parameter is sampled as a uniform number, mapped through a table of its quantiles.
QUANTILES = 1025

HEIGHT, STRENGTH, AREA = range(3)  # twice the power of the FWHM in each
ONE_WIDTH, POOLED_WIDTHS, FREE_WIDTHS = range(3)
WHITE, FLEXIBLE, POISSON = range(3)

SETUP = np.dtype(
    [
        ("measure", "i8"),
        ("size_low", "f8"),  # of |size|
        ("size_high", "f8"),
        ("size_is_log", "?"),
        ("sign", "f8"),  # 1, -1, or 0 for both
        ("widths", "i8"),
        ("fwhm_low", "f8"),
        ("fwhm_high", "f8"),
        ("fwhm_is_log", "?"),
        ("stray_fwhm", "f8", (KINDS, 2)),  # the bounds for dips, swells and edges
        ("stray_low", "f8"),  # the least |size| of those and of spikes
        ("stray_height", "f8", KINDS),  # their greatest |height|
        ("rate", "f8", KINDS),  # the expected number of each uncounted kind
        ("span", "f8"),  # the summed length of Problem.spans
        ("margin", "f8"),  # how far outside the spans an uncounted line may lie
        ("reach", "f8"),  # in FWHM: where tails and steps end
        ("strongest_member", "f8"),  # the greatest ratio in the multiplet
        ("summed_square_ratios", "f8"),  # how many single peaks it is worth
        ("cells_per_x", "f8"),
        ("likelihood", "i8"),
        ("log_normalisation", "f8"),
        ("lowest", "f8"),  # the y from which noise grows; for counts, that of none
        ("y_per_count", "f8"),
        ("points_per_fwhm", "f8"),
        ("longest_correlation", "f8"),  # in points
        ("level_low", "f8"),
        ("level_high", "f8"),
        ("quantiles", "f8", (SHARED, QUANTILES)),
    ],
    align=True,
)

# Rows of Problem.points.
X, Y, VARIANCE, PRECISION, BACKGROUND, NOISINESS, SPACING = range(7)


class Problem(NamedTuple):
    """The data and the model: read, never written."""

    setup: Record
    points: Floats  # (7, n)
    cells: Ints  # the first point at or after the start of each even cell of x
    spans: Floats  # (m, 2): where counted lines may lie
    promise: Floats  # cumulative share of births to try in even cells across the spans
    hints: Records  # lines that came and went in earlier draws, to be tried again
    members: Floats  # (m, 3): each member's offset, its ratio, and its place in `shared` or 0
    table: Floats  # (mixings, nodes + 1): a tabulated profile, then its area; may be empty
    basis: Floats  # (order, n): the baseline's basis functions that are not zero at each point
    pieces: Ints  # the first point of each piece of the baseline, then n


STATE = np.dtype(
    [
        ("unit", "f8", SHARED),
        ("shared", "f8", SHARED),
        ("number", "i8", KINDS),
        ("used", "i8"),  # slots from here on are empty
        ("log_likelihood", "f8"),
    ]
)

# Rows of Chain.curves and Chain.trial. COST is each point's share of -ln L; SCORE is scratch.
FLUX, BASELINE, COST, SCORE = range(4)

# Kinds of move, for RUNG.moves.
NUDGE, TRADE, RELOCATE, JUMP, SPLIT, WING_JUMP, RELABEL, SHARPEN, SUBSIDE, STRAY_JUMP = range(10)
GLIDE, RESIZE, JOIN = range(10, 13)
MOVES = 13
GROUP = 4  # the most parts that glide together
GLIDING = 3 * GROUP + 4  # the most parameters, with those of a cubic
VECTORS, SLOPE_ROWS = 4, GLIDING + 6

RUNG = np.dtype(
    [
        ("beta", "f8"),
        ("tuning", "?"),
        ("bars_dips", "?"),
        ("moves", "i8", MOVES),  # how many of each a sweep makes
        ("free", "u1", SHARED),
        ("step", "f8", SHARED),
        ("nudge", "f8"),
        ("glide", "f8"),
        ("resize", "f8"),
        ("refresh", "f8"),  # the share of the baseline's randomness that an update renews
    ],
    align=True,
)


class Chain(NamedTuple):
    """One state, the rung of the ladder that it stands on, and scratch space."""

    state: Record
    parts: Records
    coefficients: Floats
    curves: Floats
    rung: Record
    guide_weights: Floats  # 1 / variance of each point as tuned, for proposals only
    guide_factor: Floats  # the baseline's banded Cholesky factor under those weights
    count_weights: Floats  # ln of prior x (number of free lines)!, by number of free lines
    saved: Records  # (2,): parts as they were before the move in progress
    backup: Records  # the same by slot, for moves of many parts
    proposed: Records  # the parts that a move proposes, while it works out the way back
    trial: Floats
    work: Floats  # (WORK_ROWS, coefficients)
    bands: Floats  # (2, coefficients, order)
    groups: Ints  # (2, GROUP + 1)
    slopes: Floats  # (SLOPE_ROWS, n): of each gliding parameter, then scratch
    reaches: Ints  # (GLIDING, 2): the range of points outside which each slope is zero
    matrix: Floats  # (GLIDING, GLIDING)
    vectors: Floats  # (VECTORS, GLIDING)


WORK_ROWS = 5


class Run(NamedTuple):
    """The chains of one run. State arrays go by chain, tuning arrays by rung.

    Outside the kernels, every array has a further axis first, for the runs.
    """

    chain_at: Ints
    states: Records
    parts: Records
    coefficients: Floats
    curves: Floats
    rungs: Records
    guide_weights: Floats
    guide_factors: Floats
    count_weights: Floats


class Snapshots(NamedTuple):
    """Copies of the coldest chain."""

    states: Records
    parts: Records
    coefficients: Floats
