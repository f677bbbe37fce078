"""Turning users' arrays into arrays of the right kind and shape, or saying why not."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError

_MOST_VALUES = 250_000_000


def numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    """A numeric array, not copied where it is one already. Masked entries become NaN."""
    try:
        if np.ma.isMaskedArray(values):
            return np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan)
        array = np.asarray(values)
        return array if array.dtype.kind == "f" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from None


def ascending(values: ArrayLike, name: str) -> Floats:
    """Two or more finite numbers, each larger than the last."""
    array = np.squeeze(numbers(values, name)).astype(np.float64)
    if array.ndim != 1 or array.size < 2 or not np.isfinite(array).all():
        raise InputError(f"{name} must be a list of two or more finite numbers.")
    if (np.diff(array) <= 0).any():
        raise InputError(f"{name} must increase, with no value repeated.")
    return array


def column(values: ArrayLike, name: str, size: int | None = None) -> NDArray[Any]:
    """One entry per galaxy, of any type."""
    array = np.atleast_1d(np.asarray(values))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or size not in (None, array.size):
        wanted = "" if size is None else f" ({size:,})"
        raise InputError(f"{name} needs one entry per galaxy{wanted}, not shape {array.shape}.")
    return array


def table(values: ArrayLike, name: str) -> NDArray[Any]:
    """One row of numbers per galaxy."""
    array = numbers(values, name)
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(f"{name} needs one row per galaxy, not shape {array.shape}.")
    return array


def matching(values: ArrayLike, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Numbers of the given shape, which galaxies may share."""
    array = numbers(values, name)
    if len(shape) == 1 and array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise InputError(f"{name} has shape {array.shape}, where {shape} is needed.") from None


def check_fits(values: int, what: str, remedy: str) -> None:
    """Refuse a result too large for the memory of most machines."""
    if values > _MOST_VALUES:
        raise InputError(f"{what} would take {8e-9 * values:,.1f} GB. {remedy}")
