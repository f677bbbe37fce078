"""The lines in many spectra, in words and tables."""

from collections import Counter
from collections.abc import Iterator, Sequence

from unsmear.batch.line_rows import FIGURES
from unsmear.batch.outcome import Outcome
from unsmear.report.blocks import Block, Table, format_entry
from unsmear.report.terminal import print_blocks, print_remarks

_MOST_REMARKS = 10


def print_batch(
    names: Sequence[str], outcomes: Sequence[Outcome], seed: int, *, listed: bool
) -> None:
    """The totals, after every line if they are to be `listed`."""
    lines = [_lines(names, outcomes), *_limits(names, outcomes)] if listed else []
    print_blocks([*lines, *_totals(outcomes, seed)])


def print_batch_remarks(names: Sequence[str], outcomes: Sequence[Outcome]) -> None:
    """The notes that every fitted spectrum shares, and the first few errors and warnings."""
    notes = [one.notes for one in outcomes if one.status == "fitted"]
    pairs = list(zip(names, outcomes, strict=True))
    errors = [
        f"{name}: {one.error}" for name, one in pairs if one.status in ("unreadable", "failed")
    ]
    warnings = [f"{name}: {warning}" for name, one in pairs for warning in one.warnings]
    shared = [note for note in notes[0] if all(note in own for own in notes)]
    print_remarks(note=shared, error=_first(errors), warning=_first(warnings))


def _first(remarks: list[str]) -> list[str]:
    if (more := len(remarks) - _MOST_REMARKS) <= 0:
        return remarks
    return [*remarks[:_MOST_REMARKS], f"{more:,} more are in spectra.csv (--out) and --json."]


def _totals(outcomes: Sequence[Outcome], seed: int) -> Iterator[Block]:
    counts = Counter(one.count for one in outcomes if one.count is not None)
    rows = [[str(count), f"{spectra:,}"] for count, spectra in sorted(counts.items())]
    yield Table(["lines required", "spectra"], rows)
    statuses = Counter(one.status for one in outcomes)
    told = ", ".join(f"{number:,} {status}" for status, number in statuses.most_common())
    warned = sum(bool(one.warnings) for one in outcomes)
    yield f"Spectra: {told}; {warned:,} with warnings. Seed {seed}."


def _lines(names: Sequence[str], outcomes: Sequence[Outcome]) -> Table:
    units = {(one.x_unit, one.y_unit) for one in outcomes if one.status == "fitted"}
    stated = zip(("position and FWHM", "height"), min(units), strict=True)
    title = "; ".join(f"{what} in {unit}" for what, unit in stated if unit and len(units) == 1)
    rows = []
    for name, one in zip(names, outcomes, strict=True):
        rows += [
            [name, str(k), *(format_entry(line[n]) for n in FIGURES), f"{line['probability']:.2f}"]
            for k, line in enumerate(one.answers()["lines"], start=1)
        ] or [[name, "none" if one.status == "fitted" else one.status]]
    headers = ["spectrum", "line", "position", "height", "area", "FWHM", "P"]
    return Table(headers, rows, f"Lines ({title})".removesuffix(" ()"))


def _limits(names: Sequence[str], outcomes: Sequence[Outcome]) -> Iterator[Table]:
    rows = [
        [name, place, f"{height:.3g}", f"{area:.3g}"]
        for name, one in zip(names, outcomes, strict=True)
        for place, height, area in one.upper_limits()
    ]
    if rows:
        yield Table(["spectrum", "position", "height", "area"], rows, "Upper limits (95%)")
