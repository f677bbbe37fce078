"""One spectrum of many: from where it is, to what is kept of its fit."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import BlankSpectrum, InputError
from unsmear.batch.line_rows import line_rows, line_summary
from unsmear.lines.count import count_lines
from unsmear.lines.fit import LineFit
from unsmear.lines.model import LineModel
from unsmear.lines.spectrum import Spectrum

Status = Literal["fitted", "blank", "unreadable", "failed"]


class Source(Protocol):
    """A spectrum that is read only by the worker that fits it."""

    def read(self) -> Spectrum: ...


@dataclass(frozen=True)
class InMemory:
    spectrum: Spectrum

    def read(self) -> Spectrum:
        return self.spectrum


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    """What is kept of one spectrum: its answers, without the draws.

    Attributes:
        lines: A row of `LINE_COLUMNS` for each of the `count` required lines, then each candidate.
        figures: What else was measured, by the name of its column.
    """

    status: Status
    error: str = ""
    count: int | None = None
    seed: int | None = None
    lines: Floats = field(default_factory=lambda: line_rows([]))
    figures: Mapping[str, float] = field(default_factory=dict)
    x_unit: str = ""
    y_unit: str = ""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def upper_limits(self) -> Iterator[tuple[str, float, float]]:
        """The position of each as text, and the limits on height and area."""
        for name, height in self.figures.items():
            if (place := name.removeprefix("height_limit_")) != name:
                yield place, height, self.figures[f"area_limit_{place}"]

    def answers(self) -> dict[str, Any]:
        """What is no single number, as `LineFit.summary` gives it."""
        lines = [line_summary(row) for row in self.lines.tolist()]
        return {
            "lines": lines[: self.count],
            "candidates": lines[self.count :],
            "units": {"x": self.x_unit, "y": self.y_unit},
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }


def fit_one(source: Source, model: LineModel, seed: int, options: Mapping[str, Any]) -> Outcome:
    """Whatever goes wrong is recorded, so that the other spectra go on."""
    try:
        spectrum = source.read()
    except BlankSpectrum as error:
        return Outcome("blank", str(error))
    except Exception as error:
        return Outcome("unreadable", explained(error))
    if np.ptp(spectrum.y) == 0:
        return Outcome("blank", f"Every point has y = {spectrum.y[0]:g}.")
    seed = own_seed(seed, spectrum)
    try:
        return _kept(count_lines(spectrum, model, seed=seed, **options), seed)
    except Exception as error:
        return Outcome("failed", explained(error), seed=seed)


def own_seed(seed: int, spectrum: Spectrum) -> int:
    """A spectrum is known by its values, so its result ignores its name, order and file format."""
    digest = hashlib.sha256(str(seed).encode() + spectrum.y.astype("<f8").tobytes()).digest()
    return int.from_bytes(digest[:4])


def explained(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _kept(fit: LineFit, seed: int) -> Outcome:
    figures = {
        "probability": sum(each.probability for each in fit.counts if each.count == fit.count),
        "probability_of_more": sum(
            each.probability for each in fit.counts if each.count > fit.count
        ),
        "chi2_per_point": fit.goodness.chi2_per_point,
    }
    for each in fit.counts:
        if each.log_evidence is not None and each.log_evidence_error is not None:
            figures[f"log_evidence_{each.count}"] = each.log_evidence
            figures[f"log_evidence_error_{each.count}"] = each.log_evidence_error
    for limit in fit.upper_limits:
        figures[f"height_limit_{limit.position:.12g}"] = limit.height
        figures[f"area_limit_{limit.position:.12g}"] = limit.area
    return Outcome(
        "fitted",
        count=fit.count,
        seed=seed,
        lines=line_rows([*fit.lines, *fit.candidates]),
        figures={name: float(value) for name, value in figures.items()},
        x_unit=fit.spectrum.x_unit,
        y_unit=fit.spectrum.y_unit,
        warnings=tuple(fit.warnings),
        notes=tuple(fit.spectrum.notes),
    )
