"""A result as named arrays and JSON, which owe nothing to the engine that made them.

Figures, reports and exports read only this, so a loaded result gives the same as a fresh one.
Every name here is in users' files: add to them, but never rename or redefine one.
"""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats
from unsmear.base.estimate import Estimate
from unsmear.batch.line_rows import FIGURES
from unsmear.lines.answers import Count, Line
from unsmear.lines.spectrum import Spectrum
from unsmear.nz.distribution import Distribution

# The median, and the ends of the central 68% and 95% intervals.
BAND = {"median": 0.5, "low": 0.158655, "high": 0.841345, "low_95": 0.025, "high_95": 0.975}


class Variable(NamedTuple):
    dimensions: tuple[str, ...]
    values: NDArray[Any]


type Group = dict[str, Variable]


def along(*dimensions: str, **arrays: Any) -> Group:
    """Variables that share their dimensions. None is left out."""
    return {
        name: Variable(dimensions, np.asarray(values))
        for name, values in arrays.items()
        if values is not None
    }


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """`answers` is the fit's summary, and `provenance` says how it came about."""

    kind: ClassVar[str]
    answers: dict[str, Any]
    provenance: dict[str, Any]
    variables: dict[str, Group]

    @property
    def record(self) -> Self:
        return self

    @property
    def warnings(self) -> list[str]:
        return list(self.answers["warnings"])

    def summary(self) -> dict[str, Any]:
        """The answers as plain values, ready for JSON."""
        return copy.deepcopy(self.answers)

    def arrays(self, group: str) -> dict[str, NDArray[Any]]:
        """One group's arrays by name; none if the result has no such group."""
        return {name: array.values for name, array in self.variables.get(group, {}).items()}


class LineRecord(Record):
    """A count of lines. The attributes are those of `LineFit`."""

    kind = "lines"

    def __repr__(self) -> str:
        return f"<Saved count of lines: {self.count} required, {len(self.warnings)} warnings>"

    @property
    def count(self) -> int:
        return int(self.answers["count"])

    @property
    def counts(self) -> list[Count]:
        names = "count", "probability", "log_evidence", "log_evidence_error"
        return [Count(*(row[name] for name in names)) for row in self.answers["counts"]]

    @property
    def lines(self) -> list[Line]:
        return [_line(row) for row in self.answers["lines"]]

    @property
    def candidates(self) -> list[Line]:
        return [_line(row) for row in self.answers["candidates"]]

    @property
    def section_summaries(self) -> list[dict[str, Any]]:
        """Of the stretches that were fitted apart, if the result lists them."""
        return list(self.answers.get("sections", ()))

    @property
    def spectrum(self) -> Spectrum:
        """The points that were fitted."""
        data, units = self.arrays("observed_data"), self.answers["units"]
        return Spectrum(
            data["x"], data["y"], data.get("sigma"), x_unit=units["x"], y_unit=units["y"]
        )

    def samples(self, ordered: bool = True) -> dict[str, Floats]:
        """Named columns of the draws that have the required count."""
        return self.arrays("samples" if ordered else "samples_unordered")


def _line(row: dict[str, Any]) -> Line:
    return Line(row["probability"], *(Estimate(**row[name]) for name in FIGURES))


class NzRecord(Record):
    """A redshift distribution. The attributes are those of `NzFit`."""

    kind = "nz"

    def __repr__(self) -> str:
        return (
            f"<Saved n(z) of {self.answers['galaxies']:,} galaxies: mean redshift "
            f"{self.mean_z.value:.4f} ± {self.mean_z.sd:.4f}, width {self.width.value:.4f}>"
        )

    @property
    def edges(self) -> Floats:
        return np.array(self.answers["edges"])

    @property
    def draws(self) -> Floats:
        """(chain, draw, bin): the fraction of galaxies in each bin."""
        return self.arrays("posterior")["fraction"]

    @property
    def mean_z(self) -> Estimate:
        return Estimate(**self.answers["mean_z"])

    @property
    def width(self) -> Estimate:
        return Estimate(**self.answers["width"])

    @property
    def whole(self) -> Distribution:
        return self._distribution(self.answers, "", ...)

    @property
    def groups(self) -> dict[str, Distribution]:
        return self._parts("groups", "group_")

    @property
    def strata(self) -> dict[str, Distribution]:
        return self._parts("strata", "stratum_")

    def _parts(self, key: str, prefix: str) -> dict[str, Distribution]:
        return {
            label: self._distribution(answers, prefix, np.s_[:, :, k])
            for k, (label, answers) in enumerate(self.answers[key].items())
        }

    def _distribution(self, answers: dict[str, Any], prefix: str, part: Any) -> Distribution:
        posterior = self.arrays("posterior")
        fraction, *moments = (posterior[prefix + n][part] for n in ("fraction", "mean_z", "width"))
        return Distribution(
            draws=fraction,
            moment_draws=np.stack(moments, axis=-1),
            mean=np.array(answers["mean"]),
            sd=np.array(answers["sd"]),
            galaxies=answers["galaxies"],
            **{name: Estimate(**answers[name]) for name in ("mean_z", "width", "outside")},
        )
