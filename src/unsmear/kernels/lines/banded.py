"""Symmetric banded matrices and their Cholesky factors L, stored as band[row, row - column]."""

import math

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import routine

# Only proposals use these factors, so a pivot lost to rounding may be replaced.
_LEAST_PIVOT = 1e-13


@routine
def factorise(band: Floats) -> float:
    """Overwrite the matrix with L, and return ln det L."""
    log_determinant = 0.0
    for row in range(band.shape[0]):
        first = max(row - band.shape[1] + 1, 0)
        for column in range(first, row + 1):
            value = band[row, row - column]
            for k in range(first, column):
                value -= band[row, row - k] * band[column, column - k]
            if column < row:
                band[row, row - column] = value / band[column, 0]
            else:
                band[row, 0] = math.sqrt(max(value, _LEAST_PIVOT * band[row, 0]))
        log_determinant += math.log(band[row, 0])
    return log_determinant


@routine
def solve_lower(factor: Floats, vector: Floats) -> None:
    for row in range(vector.size):
        for offset in range(1, min(factor.shape[1], row + 1)):
            vector[row] -= factor[row, offset] * vector[row - offset]
        vector[row] /= factor[row, 0]


@routine
def solve_upper(factor: Floats, vector: Floats) -> None:
    for row in range(vector.size - 1, -1, -1):
        for offset in range(1, min(factor.shape[1], vector.size - row)):
            vector[row] -= factor[row + offset, offset] * vector[row + offset]
        vector[row] /= factor[row, 0]


@routine
def multiply_upper(factor: Floats, vector: Floats, product: Floats) -> None:
    for row in range(vector.size):
        product[row] = 0.0
        for offset in range(min(factor.shape[1], vector.size - row)):
            product[row] += factor[row + offset, offset] * vector[row + offset]
