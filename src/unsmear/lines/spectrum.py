"""A spectrum: y against x, with optional errors."""

import copy
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Bools, Floats
from unsmear.base.errors import InputError

MIN_POINTS = 5
MAX_POINTS = 10_000_000

# The power of sigma that each way of stating errors holds.
_POWERS = {"sigma": 1, "variance": 2, "ivar": -2}
_ASTROPY_ERRORS = {"std": "sigma", "var": "variance", "ivar": "ivar"}


class Spectrum:
    """Usable points in ascending order of x.

    Arrays may be masked or carry astropy units, and a specutils spectrum may stand alone in place
    of `x` and `y`. Errors are one of `sigma`, `variance` and `ivar` (inverse variance), each a
    number or an array. Points that are masked, not finite or without weight are left out and
    counted in `notes`. Unusable input raises `InputError`.
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        *,
        variance: ArrayLike | None = None,
        ivar: ArrayLike | None = None,
        x_unit: str = "",
        y_unit: str = "",
        transmittance: bool = False,
        notes: Iterable[str] = (),
    ) -> None:
        stated = {"sigma": sigma, "variance": variance, "ivar": ivar}
        errors = {kind: values for kind, values in stated.items() if values is not None}
        if len(errors) > 1:
            raise InputError(f"Give errors one way only, not as {' and '.join(errors)}.")
        if y is None:
            x, y, own_errors = _unpack_specutils(x)
            errors = errors or own_errors
        self.x_unit, self.y_unit = x_unit or _unit(x), y_unit or _unit(y)
        self.transmittance = transmittance

        xs, ys = _floats("x", x), _floats("y", y)
        if xs.ndim != 1 or xs.shape != ys.shape:
            raise InputError(
                f"x and y must be one-dimensional and equally long, not {xs.shape} and {ys.shape}."
            )
        unusable = {"blank, masked or not finite": ~(np.isfinite(xs) & np.isfinite(ys))}
        sigmas = None
        for kind, values in errors.items():
            sigmas = _as_sigma(kind, values, getattr(y, "unit", None), xs, ys)
            unusable[f"{kind} is zero or not finite"] = ~(np.isfinite(sigmas) & (sigmas > 0))
        usable, left_out = _sift(unusable, xs.size)
        self.notes = (*notes, *left_out)

        order = np.flatnonzero(usable)[np.argsort(xs[usable], kind="stable")]
        self.x: Floats = xs[order]
        self.y: Floats = ys[order]
        self.sigma: Floats | None = None if sigmas is None else sigmas[order]
        if len(self) < MIN_POINTS:
            problem = (
                f"A spectrum needs {MIN_POINTS} usable points or more, and this has {len(self)}."
            )
            raise InputError(" ".join([problem, *left_out]))
        if self.x[0] == self.x[-1]:
            raise InputError(f"Every point has x = {self.x[0]:g}. Choose another x.")

    def between(self, lo: float, hi: float) -> Self:
        """The points from `lo` to `hi`, both included, which may be given in either order."""
        lo, hi = sorted(_floats("The range", [_in_unit(end, self.x_unit) for end in (lo, hi)]))
        inside = (self.x >= lo) & (self.x <= hi)
        if inside.sum() < MIN_POINTS:
            raise InputError(
                f"The range {lo:g} to {hi:g} holds {inside.sum()} points, and {MIN_POINTS} or more "
                f"are needed. The spectrum runs from {self._extent()}."
            )
        part = copy.copy(self)
        part.x, part.y = self.x[inside], self.y[inside]
        part.sigma = None if self.sigma is None else self.sigma[inside]
        return part

    def __len__(self) -> int:
        return self.x.size

    def __repr__(self) -> str:
        errors = "without" if self.sigma is None else "with"
        return f"<Spectrum: {len(self):,} points from {self._extent()}, {errors} errors>"

    def _extent(self) -> str:
        return f"{self.x[0]:g} to {self.x[-1]:g} {self.x_unit}".rstrip()


def check_point_count(count: int) -> None:
    """Refuse a spectrum beyond the limit. Readers call this before they load one."""
    if count > MAX_POINTS:
        raise InputError(
            f"A spectrum may have up to {MAX_POINTS:,} points, not {count:,}. Bin it or cut it."
        )


def _unpack_specutils(spectrum: Any) -> tuple[Any, Any, dict[str, Any]]:
    if not hasattr(spectrum, "spectral_axis"):
        raise InputError("Give both x and y, or one specutils spectrum.")
    flux, errors = spectrum.flux, {}
    if spectrum.mask is not None:
        flux = flux * np.where(spectrum.mask, np.nan, 1.0)
    if (uncertainty := spectrum.uncertainty) is not None:
        if uncertainty.uncertainty_type not in _ASTROPY_ERRORS:
            raise InputError("The spectrum's uncertainty is of an unknown type. Pass sigma.")
        errors[_ASTROPY_ERRORS[uncertainty.uncertainty_type]] = uncertainty.quantity
    return spectrum.spectral_axis, flux, errors


def _unit(values: Any) -> str:
    return str(getattr(values, "unit", None) or "")


def _in_unit(values: Any, unit: Any) -> Any:
    """A quantity's numbers in `unit`; anything else as it is."""
    if not hasattr(values, "to_value"):
        return values
    try:
        return values.to_value(unit or None)
    except ValueError as error:
        raise InputError(f"Cannot convert {values.unit} to {unit}.") from error


def _floats(name: str, values: Any) -> Floats:
    """Plain numbers, with NaN where `values` is masked."""
    check_point_count(getattr(values, "size", 0))
    try:
        if np.iscomplexobj(values):
            raise InputError("it is complex")
        numbers = np.asarray(getattr(values, "unmasked", values), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers: {error}.") from error
    check_point_count(numbers.size)
    mask = getattr(values, "mask", None)
    return numbers if mask is None or callable(mask) else np.where(mask, np.nan, numbers)


def _as_sigma(kind: str, values: Any, y_unit: Any, x: Floats, y: Floats) -> Floats:
    power = _POWERS[kind]
    errors = _floats(kind, _in_unit(values, y_unit and y_unit**power))
    if errors.ndim == 0 and not 0 < errors < np.inf:
        raise InputError(f"{kind} must be a positive number, not {errors:g}.")
    if errors.ndim and errors.shape != y.shape:
        raise InputError(f"{kind} must be a number or have {y.size} values, not {errors.shape}.")
    errors = np.broadcast_to(errors, y.shape)
    negative = np.flatnonzero((errors < 0) & np.isfinite(y))
    if negative.size:
        raise InputError(
            f"{kind} is negative at {negative.size:,} of the points, first at x = "
            f"{x[negative[0]]:g} ({errors[negative[0]]:g}). Blank those, or use other errors."
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        return errors ** (1 / power)


def _sift(unusable: dict[str, Bools], size: int) -> tuple[Bools, list[str]]:
    """Which points to keep, and a note for each reason that removed some."""
    usable, notes = np.ones(size, dtype=bool), []
    for reason, affected in unusable.items():
        if count := np.count_nonzero(affected & usable):
            notes.append(f"Left out {count:,} of {size:,} points: {reason}.")
        usable &= ~affected
    return usable, notes
