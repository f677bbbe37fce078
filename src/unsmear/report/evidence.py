"""The estimators of the evidence on the terminal."""

from unsmear.lines.comparison import EvidenceComparison, EvidenceRow
from unsmear.report.blocks import Table
from unsmear.report.terminal import print_blocks

_VERDICTS = {
    "clear maximum": "The evidence has a clear maximum at {} lines.",
    "saturates": "The evidence saturates at {} lines: more are neither needed nor excluded.",
    "still rising": "The evidence is still rising at {} lines. Raise max_lines.",
}
_HEADERS = (
    "lines",
    "sampled",
    "stepping\nstone",
    "thermo-\ndynamic",
    "Laplace",
    "ln Bayes\nfactor",
)


def print_comparison(comparison: EvidenceComparison) -> None:
    verdict = _VERDICTS[comparison.verdict].format(comparison.count)
    doubts = [
        f"* Laplace is not valid for {row.count}: {row.laplace.doubt}."
        for row in comparison.rows
        if row.laplace.doubt
    ]
    doubts += [
        f"The estimates for {row.count} disagree: one has missed a mode, most likely the lower."
        for row in comparison.rows
        if not row.agree
    ]
    table = Table(_HEADERS, list(map(_cells, comparison.rows)), "ln evidence")
    print_blocks([verdict, table, *doubts])


def _cells(row: EvidenceRow) -> list[str]:
    estimates = row.sampled, row.tempering.stepping_stone, row.tempering.thermodynamic
    laplace = "" if row.laplace.log_evidence is None else f"{row.laplace.log_evidence:.2f}"
    return [
        str(row.count),
        *(f"{each.value:.2f}\n± {each.error:.2f}" for each in estimates),
        laplace + ("*" if row.laplace.doubt else ""),
        f"{row.log_bayes_factor:.2f}",
    ]
