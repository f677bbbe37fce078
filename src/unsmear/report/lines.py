"""A line fit on the terminal."""

from unsmear.base.estimate import Estimate
from unsmear.lines.answers import Line
from unsmear.lines.fit import LineFit
from unsmear.report.terminal import format_estimate, plain_console, print_remarks, print_table

_NOT_EXCLUDED, _WORTH_A_ROW = 0.05, 0.005


def verdict(fit: LineFit) -> str:
    """The answer in plain words."""
    required = {0: "No line is", 1: "1 line is"}.get(fit.count, f"{fit.count} lines are")
    more = sum(count.probability for count in fit.counts if count.count > fit.count)
    if fit.counts[-1].log_evidence is not None and fit.counts[-1].count == fit.count:
        return f"{required} required; more were not tried."
    if more < _NOT_EXCLUDED:
        return f"{required} required; there is no sign of {'more' if fit.count else 'any'}."
    others = "more are" if fit.count else "one is"
    return f"{required} required; {others} not excluded (probability {more:.2f})."


def print_lines(fit: LineFit) -> None:
    """The answer and its tables on standard output; notes and warnings on standard error."""
    console = plain_console()
    console.print(verdict(fit), end="\n\n")
    _print_features(fit, "Lines", fit.lines)
    _print_features(fit, "Weaker candidates", fit.candidates)
    _print_features(fit, "Shoulders, counted as part of their lines", fit.shoulders)
    _print_counts(fit)
    for blend in fit.blends:
        console.print(
            f"Lines {blend.lines[0] + 1} to {blend.lines[-1] + 1} overlap. "
            f"Their summed area is {format_estimate(blend.area)}."
        )
    if fit.spikes:
        places = ", ".join(f"{spike.position.value:.6g}" for spike in fit.spikes)
        console.print(f"Spikes, not counted: {places}.")
    for limit in fit.upper_limits:
        console.print(
            f"At {limit.position:g}, with 95% probability: height below {limit.height:.3g} and "
            f"area below {limit.area:.3g}, for a FWHM of {format_estimate(limit.fwhm)}."
        )
    for variant in fit.robustness:
        console.print(f"With {variant.change}, the count is {variant.count}.")
    goodness = fit.goodness
    console.print(
        f"Residuals: chi2 per point {goodness.chi2_per_point:.2f}, "
        f"test for structure p = {goodness.structure_p:.2g}. Seed {fit.settings.seed}."
    )
    print_line_remarks(fit)


def print_line_remarks(fit: LineFit) -> None:
    print_remarks("note", fit.spectrum.notes)
    print_remarks("warning", fit.warnings)


def _print_features(fit: LineFit, title: str, lines: list[Line]) -> None:
    x, y = fit.spectrum.x_unit, fit.spectrum.y_unit
    units = {"position": x, "height": y, "area": f"{y} {x}" if x and y else "", "fwhm": x}
    headers = [f"{name}\n({unit})" if unit else name for name, unit in units.items()]
    rows = [
        [
            str(k),
            *(format_estimate(getattr(line, name)) for name in units),
            f"{line.probability:.2f}",
        ]
        for k, line in enumerate(lines, start=1)
    ]
    if rows:
        print_table(["", *headers, "P"], rows, title)


def _print_counts(fit: LineFit) -> None:
    rows = []
    for count in fit.counts:
        row = [str(count.count), f"{count.probability:.3f}"]
        if count.log_evidence is not None and count.log_evidence_error is not None:
            value, error = count.log_evidence, count.log_evidence_error
            rows.append(
                [*row, format_estimate(Estimate(value, error, value - error, value + error))]
            )
        elif count.probability >= _WORTH_A_ROW:
            rows.append(row)
    print_table(["lines", "probability", "ln evidence"][: len(rows[0])], rows)
