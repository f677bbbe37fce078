"""What can be odd about a row of a catalog."""

from enum import IntFlag, auto
from typing import NamedTuple

import numpy as np

from unsmear.base.arrays import Bools, Floats, Ints

# Catalogs write -99, -9.9, 99 and the like for "no value".
PLAUSIBLE = (-9.0, 50.0)


class Fault(IntFlag):
    """The audit decides what follows from each."""

    NOT_FINITE = auto()
    SENTINEL = auto()
    NEGATIVE = auto()
    ALL_ZERO = auto()
    DISORDERED = auto()
    EDGE_SPIKE = auto()
    OFF_GRID = auto()
    BAD_WEIGHT = auto()
    BAD_PRIOR = auto()
    DIPS_BELOW_ZERO = auto()
    CLIPPED = auto()
    RUNS_OFF_GRID = auto()
    INNER_SPIKE = auto()


class Inspection(NamedTuple):
    """Per row: its faults, and the redshifts between which nearly all of its PDF lies."""

    faults: Ints
    low: Floats
    high: Floats


def first_fault(*tests: tuple[Fault, Bools | np.bool_]) -> Ints:
    """Per row, the first fault whose test holds: a row is left out for one reason."""
    faults = [np.int64(fault) for fault, _ in tests]
    return np.select([holds for _, holds in tests], faults, np.int64(0))


def is_sentinel(z: Floats) -> Bools:
    return (z <= PLAUSIBLE[0]) | (z >= PLAUSIBLE[1])


def is_known_redshift(z: Floats) -> Bools:
    """Lists of true redshifts also write -1 for "none"."""
    return (z > -0.1) & (z < PLAUSIBLE[1])
