"""The page of a count of lines."""

from typing import Any

import numpy as np

from unsmear.formats.results.record import LineRecord
from unsmear.report import figures
from unsmear.report.blocks import Summary, Table, format_entry
from unsmear.report.figures.line_counts import corner_columns
from unsmear.report.lines import details, verdict
from unsmear.report.page.sections import Blocks, Page, facts, in_words, picture
from unsmear.report.page.strips import strips

_MOST_IN_CORNER = 8
_CHOICES = {
    "shape": {"auto": "anything from Gaussian to Lorentzian, perhaps asymmetric"},
    "widths": {
        "pooled": "alike, unless the data object",
        "shared": "all the same",
        "free": "independent",
    },
    "sign": {"both": "emission or absorption"},
    "baseline": {"smooth": "a smooth curve, inferred"},
    "noise": {
        "auto": "scale, growth with signal, correlation and spikes are all inferred",
        "white": "Gaussian and independent, with an inferred scale",
        "known": "Gaussian and independent, with the errors as given",
        "poisson": "that of counts",
    },
}
_PRIORS = {
    "position": "position",
    "fwhm": "FWHM",
    "height": "height",
    "area": "area",
    "strength": "strength (height √FWHM)",
    "level": "baseline level",
}


def page(record: LineRecord) -> Page:
    sections = {
        "In detail": _detail(record),
        "Diagnostics": _diagnostics(record),
        "Input": _input(record),
        "Assumptions": _assumptions(record),
    }
    answer = verdict(record.answers, fixed=record.provenance["fixed_count"])
    return Page("How many lines?", answer, record.warnings, _answer(record), sections)


def _answer(record: LineRecord) -> Blocks:
    caption = (
        "The data and the fit. Below, the residuals, whitened by the noise model; ±2 is shaded."
    )
    if record.lines:
        caption += " Numbers are rows of the table of lines."
    if record.candidates:
        caption += " A ? marks a weaker candidate."
    if len(record.section_summaries) > 1:
        caption += " Dotted lines part the sections, each of which has its own baseline."
    yield picture(caption, figures.spectrum, record)
    if record.lines or record.candidates:
        yield "Values are medians ± half the 68% interval. P is the probability of a line there."
    yield from details(record.answers)


def _detail(record: LineRecord) -> Blocks:
    positions = np.array([line.position.value for line in record.lines])
    for low, high in strips(record.spectrum.x, positions):
        caption = f"The fit from {low:.5g} to {high:.5g}."
        yield picture(caption, figures.spectrum, record, between=(low, high))
    if not record.provenance["fixed_count"]:
        caption = (
            "The required count is the largest that is reached with probability 0.95. It need not "
            "be the most probable one: data seldom exclude a further faint line."
        )
        yield picture(caption, figures.counts, record)
    yield picture("Where lines are probable, over all counts.", figures.positions, record)
    # Among many lines, the k-th from the left is not the same one from draw to draw.
    if record.count <= _MOST_IN_CORNER and (columns := corner_columns(record)):
        samples = record.samples()
        caption = (
            f"The {samples[columns[0]].size:,} draws that have the required count, with 68% and "
            "95% contours."
        )
        if len(samples) > len(columns):
            caption += f" These are the first {len(columns)} of {len(samples)} parameters."
        yield picture(caption, figures.corner, record)


def _diagnostics(record: LineRecord) -> Blocks:
    found, goodness = record.answers["diagnostics"], record.answers["goodness"]
    runs, draws = record.arrays("posterior")["count"].shape
    yield facts(
        {
            "converged": in_words(found["converged"]),
            "draws kept": f"{draws:,} from each of {runs} runs",
            "largest R-hat": f"{found['max_rhat']:.3f}",
            "largest sampling error of P(at least k lines)": f"{found['probability_error']:.3f}",
            "χ² per point": f"{goodness['chi2_per_point']:.2f}",
            "chance of so much scatter": f"{goodness['scatter_p']:.2g}",
            "chance of so much structure in the residuals": f"{goodness['structure_p']:.2g}",
        }
    )
    if shared := record.answers["shared"]:
        entries = {name.replace("_", " "): format_entry(one) for name, one in shared.items()}
        yield facts(entries, "Shape and noise, as inferred")
    if len(sections := record.section_summaries) > 1:
        yield _sections(sections)


def _sections(sections: list[Summary]) -> Table:
    """What `shared` and the diagnostics say of a spectrum in one piece."""
    names = list(dict.fromkeys(name for one in sections for name in one["shared"]))
    rows = [
        [
            f"{one['low']:.6g} to {one['high']:.6g}",
            str(one["count"]),
            in_words(one["converged"]),
            f"{one['max_rhat']:.2f}",
            *(format_entry(one["shared"][n]) if n in one["shared"] else "" for n in names),
        ]
        for one in sections
    ]
    headers = ["x", "lines", "converged", "R-hat", *(name.replace("_", " ") for name in names)]
    return Table(headers, rows, "Sections, with the shape and noise inferred in each")


def _input(record: LineRecord) -> Blocks:
    data = record.spectrum
    errors = "with their errors" if data.sigma is not None else "without stated errors"
    extent = f"{data.x[0]:g} to {data.x[-1]:g} {data.x_unit}".rstrip()
    yield f"{len(data):,} points from {extent} were fitted, {errors}."
    if (sections := len(record.section_summaries)) > 1:
        yield f"They form {sections} sections, each with its own line shape, baseline and noise."
    yield from record.answers["notes"]


def _assumptions(record: LineRecord) -> Blocks:
    model = record.provenance["model"]
    yield "The answer holds under this model. Priors left unstated were scaled from the data."
    choices = {name: in_words(model[name]) for name in _CHOICES}
    choices = {name: _CHOICES[name].get(text, text) for name, text in choices.items()}
    choices["wings and shoulders"] = "part of their lines" if model["wings"] else "none"
    if len(model["multiplet"]) > 1:
        choices["multiplet (offset, ratio)"] = in_words(model["multiplet"])
    choices |= {name: "allowed" for name in ("opacity", "anomalies") if model.get(name)}
    choices |= {name: in_words(model[name]) for name in ("known", "exclude") if model[name]}
    yield facts(choices, "Model")
    priors = {"number of lines": _count_prior(model["count_prior"]), "position": _prior(None)}
    priors |= {words: _prior(model[name]) for name, words in _PRIORS.items() if model[name]}
    yield facts(priors, "Priors")


def _prior(prior: Any) -> str:
    match prior:
        case None:
            return "uniform over the data"
        case [low, high]:
            return f"uniform from {low:.5g} to {high:.5g}"
        case {"low": low, "high": high}:
            return f"log-uniform from {low:.3g} to {high:.3g}"
    return f"fixed at {prior:.6g}"


def _count_prior(weights: Any) -> str:
    if isinstance(weights, float):
        return f"geometric, with mean {weights:g}"
    if isinstance(weights, list) and len(set(weights)) == 1:
        return f"uniform from 0 to {len(weights) - 1}"
    return f"weights from 0 up: {in_words(weights)}"
