"""The result of counting lines."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.estimate import Estimate
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.measure import AREA, FWHM, POSITION
from unsmear.lines.answers import Blend, Count, Line
from unsmear.lines.goodness import Goodness
from unsmear.lines.limits import UpperLimit
from unsmear.lines.model import LineModel
from unsmear.lines.robustness import Variant
from unsmear.lines.sections import COUNTED, Curves, Section, joined_curves
from unsmear.lines.settings import Settings
from unsmear.lines.shared_priors import anomalies
from unsmear.lines.spectrum import Spectrum
from unsmear.lines.start import free_parameters

_SHARED_NAMES = {
    "lorentzian_share": at.MIXING,
    "tail_asymmetry": at.TAIL,
    "skew": at.SKEW,
    "step": at.STEP,
    "opacity": at.OPACITY,
    "width_spread": at.SPREAD,
    "noise_growth": at.GROWTH,
    "noise_correlation": at.LAG1,
    "shape_error": at.SHAPE_ERROR,
}


def shared_draws(section: Section) -> dict[str, Floats]:
    """The shape and noise parameters that are inferred, by name."""
    free, shared = free_parameters(section.problem), section.draws.states["shared"]
    values = {name: shared[:, which] for name, which in _SHARED_NAMES.items() if free[which]}
    for member, which in anomalies(section.model).items():
        values[f"ratio_{member + 1}"] = section.model.multiplet[member][1] * (1 + shared[:, which])
    if free[at.NOISE]:  # NOISE is the scale of what earlier points do not predict
        unpredicted = np.prod(1 - shared[:, at.LAG1 : at.LAG3 + 1] ** 2, axis=1)
        values["noise_scale"] = shared[:, at.NOISE] / np.sqrt(unpredicted)
    return values


def shared_estimates(section: Section) -> dict[str, Estimate]:
    return {name: Estimate.from_draws(each) for name, each in shared_draws(section).items()}


def _with_required_count(section: Section) -> tuple[Floats, Floats]:
    """The figures of the lines, and the baseline's coefficients, in the draws with that count."""
    counted = section.own(*COUNTED)
    chosen = counted.sum(axis=1) == section.count
    figures = section.figures[chosen][counted[chosen]].reshape(chosen.sum(), section.count, 4)
    return figures, section.draws.coefficients[chosen]


@dataclass(frozen=True, kw_only=True, eq=False)
class LineFit:
    """How many lines a spectrum holds, where, and how strong.

    Attributes:
        count: The number of lines that the data require: P(at least this many) >= 0.95.
        counts: The probability of each count, and its evidence if `max_lines` was given.
        lines: The required lines, in order of position.
        candidates: Further lines with a probability of 0.2 or more.
        blends: The summed area of each group of overlapping lines.
        shoulders: Sizeable wings beside a line's peak. That line's figures include them.
        spikes: Outliers of one or two points, which are not counted.
        dips: Features of the other sign, which are not counted.
        shared: The shape and noise parameters that were inferred, if there is one section.
        upper_limits, robustness: What the keywords of those names asked for.
        spectrum: The points that were fitted.
        model: The model, with every prior explicit; with several sections, those are in theirs.
        sections: The stretches that were fitted apart, with their models and draws.
    """

    count: int
    counts: list[Count]
    lines: list[Line]
    candidates: list[Line]
    blends: list[Blend]
    shoulders: list[Line]
    spikes: list[Line]
    dips: list[Line]
    shared: dict[str, Estimate]
    goodness: Goodness
    upper_limits: list[UpperLimit]
    robustness: list[Variant]
    diagnostics: dict[str, float | bool]
    warnings: list[str]
    spectrum: Spectrum
    model: LineModel
    settings: Settings
    sections: list[Section]

    def curves(self, draws: int = 100) -> Curves:
        return joined_curves(self.sections, draws)

    def samples(self, ordered: bool = True) -> dict[str, Floats]:
        """Named columns of the draws that have `count` lines, without what is fixed.

        Lines are numbered by position. Unless `ordered`, they are numbered at random, as for a
        sampler that keeps labels: then each of the count! numberings is a mode of its own.
        """
        by_section = [_with_required_count(section) for section in self.sections]
        fewest = min(len(figures) for figures, _ in by_section)
        figures = np.concatenate([figures[:fewest] for figures, _ in by_section], axis=1)
        keys = figures[..., POSITION]
        if not ordered:
            keys = np.random.default_rng(self.settings.seed).random(keys.shape)
        figures = np.take_along_axis(figures, keys.argsort(axis=1)[..., None], axis=1)
        columns = {
            f"{name} {k + 1}": figures[:, k, which]
            for k in range(self.count)
            for name, which in (("position", POSITION), ("area", AREA), ("fwhm", FWHM))
        }
        coefficients = by_section[0][1]
        if self.model.baseline == "constant" and coefficients.size and len(by_section) == 1:
            columns["level"] = coefficients[:, 0]
        return {name: values for name, values in columns.items() if np.unique(values).size > 1}

    def summary(self) -> dict[str, Any]:
        """The answers as plain values, ready for JSON."""
        features = ("lines", "candidates", "shoulders", "spikes", "dips")
        tables = ("counts", *features, "upper_limits", "robustness")
        return {
            "count": self.count,
            **{name: [asdict(row) for row in getattr(self, name)] for name in tables},
            "blends": [{"lines": list(b.lines), "area": asdict(b.area)} for b in self.blends],
            "shared": {name: asdict(estimate) for name, estimate in self.shared.items()},
            "sections": [self._section_summary(section) for section in self.sections],
            "goodness": asdict(self.goodness),
            "diagnostics": dict(self.diagnostics),
            "units": {"x": self.spectrum.x_unit, "y": self.spectrum.y_unit},
            "seed": self.settings.seed,
            "notes": list(self.spectrum.notes),
            "warnings": list(self.warnings),
        }

    def _section_summary(self, section: Section) -> dict[str, Any]:
        low, high = section.extent
        shared = {name: asdict(each) for name, each in shared_estimates(section).items()}
        answers = {"low": low, "high": high, "count": section.count, "shared": shared}
        return answers | asdict(section.convergence)

    def __repr__(self) -> str:
        places = ", ".join(f"{line.position.value:.6g}" for line in self.lines)
        return f"<LineFit: {self.count} required [{places}], {len(self.warnings)} warnings>"
