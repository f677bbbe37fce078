"""A count of lines in words and tables."""

from collections.abc import Iterator

from unsmear.base.estimate import Estimate
from unsmear.lines.fit import LineFit
from unsmear.report.blocks import Block, Summary, Table, format_entry, format_estimate
from unsmear.report.terminal import print_blocks, print_remarks

_NOT_EXCLUDED, _WORTH_A_ROW = 0.05, 0.005
_LONGEST_UNIT = 14  # Beyond this, units in the headers would crowd out the numbers.
_NEXT = ("one", "a second", "a third", "a fourth", "a fifth", "a sixth", "a seventh", "an eighth")
_FEATURES = {
    "lines": "Lines",
    "candidates": "Weaker candidates",
    "shoulders": "Shoulders, counted as part of their lines",
}


def print_lines(fit: LineFit) -> None:
    """The answer and its tables on standard output; notes and warnings on standard error."""
    summary = fit.summary()
    print_blocks([verdict(summary, fixed=fit.model.fixes_count), *details(summary)])
    print_remarks(note=fit.spectrum.notes, warning=fit.warnings)


def verdict(summary: Summary, *, fixed: bool) -> str:
    """The answer in plain words. A `fixed` count was the user's, and is no finding."""
    count, last = summary["count"], summary["counts"][-1]
    lines = {0: "No line is", 1: "1 line is"}.get(count, f"{count} lines are")
    more = sum(row["probability"] for row in summary["counts"] if row["count"] > count)
    if fixed:
        return f"{lines} fitted, as asked; no other count was tried."
    if last["log_evidence"] is not None and last["count"] == count:
        return f"{lines} required; more were not tried."
    if more < _NOT_EXCLUDED and summary["candidates"]:  # A long spectrum's counts leave them out.
        return f"{lines} required; weaker candidates are listed apart."
    if more < _NOT_EXCLUDED:
        return f"{lines} required; there is no sign of {'more' if count else 'any'}."
    another = _NEXT[count] if count < len(_NEXT) else "another"
    return f"{lines} required; {another} is not excluded (probability {more:.2f})."


def details(summary: Summary) -> Iterator[Block]:
    for key, title in _FEATURES.items():
        if summary[key]:
            yield _features(summary, key, title)
    yield _counts(summary["counts"])
    for blend in summary["blends"]:
        first, last = blend["lines"][0] + 1, blend["lines"][-1] + 1
        yield (
            f"Lines {first} {'and' if last == first + 1 else 'to'} {last} overlap. "
            f"Their summed area is {format_entry(blend['area'])}."
        )
    if summary["spikes"]:
        places = ", ".join(f"{spike['position']['value']:.6g}" for spike in summary["spikes"])
        yield f"Spikes, not counted: {places}."
    for limit in summary["upper_limits"]:
        yield (
            f"At {limit['position']:g}, with 95% probability: height below {limit['height']:.3g} "
            f"and area below {limit['area']:.3g}, for a FWHM of {format_entry(limit['fwhm'])}."
        )
    for variant in summary["robustness"]:
        yield f"With {variant['change']}, the count is {variant['count']}."
    goodness = summary["goodness"]
    yield (
        f"Residuals: chi2 per point {goodness['chi2_per_point']:.2f}, "
        f"test for structure p = {goodness['structure_p']:.2g}. Seed {summary['seed']}."
    )


def _features(summary: Summary, key: str, title: str) -> Table:
    x, y = summary["units"]["x"], summary["units"]["y"]
    units = {"position": x, "height": y, "area": f"{y} {x}" if x and y else "", "FWHM": x}
    if max(map(len, units.values())) > _LONGEST_UNIT:
        stated = (f"position and FWHM in {x}" if x else "", f"height in {y}" if y else "")
        title, units = f"{title} ({'; '.join(filter(None, stated))})", dict.fromkeys(units, "")
    headers = [f"{name}\n({unit})" if unit else name for name, unit in units.items()]
    rows = [
        [*(format_entry(line[name.lower()]) for name in units), f"{line['probability']:.2f}"]
        for line in summary[key]
    ]
    if key == "lines":  # Only these are numbered in the figures.
        headers, rows = ["line", *headers], [[str(k), *row] for k, row in enumerate(rows, start=1)]
    return Table([*headers, "P"], rows, title)


def _counts(counts: list[Summary]) -> Table:
    rows = []
    for count in counts:
        row = [str(count["count"]), f"{count['probability']:.3f}"]
        value, error = count["log_evidence"], count["log_evidence_error"]
        if value is not None and error is not None:
            estimate = Estimate(value, error, value - error, value + error)
            rows.append([*row, format_estimate(estimate)])
        elif count["probability"] >= _WORTH_A_ROW:
            rows.append(row)
    return Table(["lines", "probability", "ln evidence"][: len(rows[0])], rows)
