"""What a user may state about the lines, the baseline and the noise."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from unsmear.base.errors import InputError
from unsmear.lines.priors import Prior, Scales, as_numbers, as_prior, bounds
from unsmear.lines.shapes import Profile

Shape = Literal["auto", "gaussian", "lorentzian", "voigt"]
Widths = Literal["pooled", "shared", "free"]
Sign = Literal["emission", "absorption", "both"]
Baseline = Literal["smooth", "none", "constant", "linear", "quadratic", "cubic"]
Noise = Literal["auto", "white", "known", "poisson"]

SIZES = ("height", "strength", "area")
MAX_KNOTS = 2000
_SWITCHES = ("opacity", "anomalies", "wings", "step", "transmittance")


@dataclass(frozen=True, kw_only=True)
class LineModel:
    """A model of a spectrum. Whatever is left out is inferred, under a prior scaled from the data.

    A prior is a number (fixed), a pair (uniform) or a `LogUniform`.

    Attributes:
        shape: "auto" is anything from Gaussian to Lorentzian, with asymmetry; or a `Profile`.
        fwhm: The prior on each line's full width at half maximum.
        widths: "pooled" widths agree unless the data object; "shared" ones are all the same;
            "free" ones are independent, the default where `fwhm` is a range.
        height, area, strength: The prior on a line's size, by one of these; without its sign.
            Strength is height x sqrt(fwhm), which sets how well a line can be seen.
        position: Where lines may lie.
        sign: Whether lines point up, down or either way.
        multiplet: (offset, ratio) of each member of a pattern that counts as one line.
        opacity: Whether lines may be optically thick, which flattens them and evens out a
            multiplet.
        anomalies: Whether the ratios may be off by up to 40%. Both are allowed by default for a
            multiplet under noise "auto"; opacity only if no `area` is stated.
        known: Positions of lines that are there for certain.
        wings: Whether a line may have uncounted shoulders and broad wings.
        baseline: A smooth curve, a polynomial or nothing.
        level: The prior on the baseline's level.
        knots: The number of pieces of a smooth baseline, rounded up to an even one.
        step: Whether the baseline may step under each line.
        noise: "auto" infers its scale, growth with signal, correlation and spikes, and an error
            of the line shape; "white" infers only the scale; "known" takes sigma as the whole
            truth; "poisson" takes y as counts.
        transmittance: Whether y is a transmittance, to be fitted as absorbance.
        exclude: Ranges of x to leave out.
        seams: Where to cut the spectrum into sections that are fitted apart; () for nowhere. By
            default a long one is cut at quiet places.
        count_prior: The mean of a geometric prior on the number of lines beyond the known ones,
            or a weight for each number from 0 up.
        scales: What was taken from the data to set the other priors.
    """

    shape: Shape | Profile = "auto"
    fwhm: Prior | None = None
    widths: Widths | None = None
    height: Prior | None = None
    area: Prior | None = None
    strength: Prior | None = None
    position: Prior | None = None
    sign: Sign = "emission"
    multiplet: Sequence[tuple[float, float]] = ((0.0, 1.0),)
    opacity: bool | None = None
    anomalies: bool | None = None
    known: Sequence[float] = ()
    wings: bool | None = None
    baseline: Baseline = "smooth"
    level: Prior | None = None
    knots: int | None = None
    step: bool | None = None
    noise: Noise = "auto"
    transmittance: bool | None = None
    exclude: Sequence[tuple[float, float]] = ()
    seams: Sequence[float] | None = None
    count_prior: float | Sequence[float] | None = None
    scales: Scales | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self._check_choices()
        for name in ("fwhm", *SIZES, "position", "level"):
            if getattr(self, name) is not None:
                self._set(name, as_prior(name, getattr(self, name)))
        self._check_priors()
        self._set("multiplet", _pairs("multiplet", self.multiplet))
        if not self.multiplet or min(ratio for _, ratio in self.multiplet) <= 0:
            raise InputError("multiplet needs one (offset, ratio) or more, with positive ratios.")
        self._set("exclude", tuple(tuple(sorted(ends)) for ends in _pairs("exclude", self.exclude)))
        self._set("known", _distinct("known", self.known))
        if self.seams is not None:
            self._set("seams", _distinct("seams", self.seams))
        if self.count_prior is not None:
            weights = as_numbers("count_prior", self.count_prior)
            if weights.ndim > 1 or (weights < 0).any() or not weights.any():
                raise InputError("count_prior is a positive mean, or weights of 0 or more.")
            self._set("count_prior", tuple(weights.tolist()) if weights.ndim else float(weights))

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _check_choices(self) -> None:
        choices = {
            "shape": get_args(Shape),
            "widths": (*get_args(Widths), None),
            "sign": get_args(Sign),
            "baseline": get_args(Baseline),
            "noise": get_args(Noise),
        } | dict.fromkeys(_SWITCHES, (True, False, None))
        for name, allowed in choices.items():
            value = getattr(self, name)
            if not (name == "shape" and isinstance(value, Profile)) and value not in allowed:
                listed = ", ".join(str(choice) for choice in allowed if choice is not None)
                raise InputError(f"{name} must be one of {listed}, not {value!r}.")
        if self.knots is not None and self.knots not in range(1, MAX_KNOTS + 1):
            raise InputError(f"knots must be a whole number, 1 to {MAX_KNOTS}, not {self.knots!r}.")

    def _check_priors(self) -> None:
        sizes = [name for name in SIZES if getattr(self, name) is not None]
        if len(sizes) > 1:
            raise InputError(f"State a line's size one way, not by {' and '.join(sizes)}.")
        for name in sizes:
            low, high = bounds(getattr(self, name))
            if low < 0 or high == 0:
                raise InputError(f'{name} must be positive. For dips, set sign to "absorption".')
        if self.opacity and self.area is not None:
            raise InputError("opacity cannot go with a prior on area. State one on height.")
        if self.fwhm is not None and bounds(self.fwhm)[0] <= 0:
            raise InputError(f"fwhm must be above zero, not {self.fwhm}.")
        for name in ("position", "level"):
            if not isinstance(getattr(self, name), float | tuple | None):
                raise InputError(f"{name} takes a number or a pair, not a LogUniform.")

    @property
    def fixes_count(self) -> bool:
        return isinstance(self.count_prior, tuple) and int(np.count_nonzero(self.count_prior)) == 1

    @property
    def size(self) -> tuple[str, Prior] | None:
        """Which of height, strength and area has the prior, and that prior."""
        stated = [(name, getattr(self, name)) for name in SIZES if getattr(self, name) is not None]
        return stated[0] if stated else None


def settled(model: LineModel, **fields: Any) -> LineModel:
    """`replace` for values in their final form, without the checks, which a small fit feels."""
    other = copy.copy(model)
    vars(other).update(fields)
    return other


def _distinct(name: str, values: Any) -> tuple[float, ...]:
    return tuple(sorted(set(as_numbers(name, values).ravel().tolist())))


def _pairs(name: str, values: Any) -> tuple[tuple[float, float], ...]:
    numbers = as_numbers(name, values)
    if numbers.size and (numbers.ndim not in (1, 2) or numbers.shape[-1] != 2):
        raise InputError(f"{name} takes pairs of numbers, not {values!r}.")
    return tuple(sorted((first, second) for first, second in numbers.reshape(-1, 2).tolist()))
