"""The methods' redshift distributions side by side, on the terminal."""

from unsmear.nz.comparison import NzComparison
from unsmear.nz.distribution import Distribution
from unsmear.report.blocks import Block, Table, format_estimate
from unsmear.report.terminal import print_blocks, print_remarks


def print_nz_comparison(comparison: NzComparison) -> None:
    """The table on standard output; notes and warnings on standard error."""
    print_blocks(_blocks(comparison))
    print_remarks(note=comparison.notes, warning=comparison.warnings)


def _blocks(comparison: NzComparison) -> list[Block]:
    scores, truth = comparison.scores, comparison.truth
    headers, legend = ["method", "mean z", "width"], []
    rows = {name: _moments(method) for name, method in comparison.methods.items()}
    if truth:
        headers.append("misplaced")
        legend.append("Misplaced: the share of galaxies in the wrong bin.")
        for name, score in scores.items():
            rows[name].append(f"{score.distance:.1%}")
    if truth and comparison.truth_is_exact:
        headers += ["in 68%", "in 95%"]
        legend.append("In 68%, 95%: the share that lie in bins whose interval holds the truth.")
        for name, score in scores.items():
            shares = score.within_68, score.within_95
            rows[name] += ["-" if share is None else f"{share:.0%}" for share in shares]
    table = [[name, *row] for name, row in rows.items()]
    if truth:
        table.append(["truth", *_moments(truth), *[""] * (len(headers) - 3)])
    return [Table(headers, table, "The methods compared"), *legend]


def _moments(method: Distribution) -> list[str]:
    return [
        format_estimate(moment) if method.has_errors else f"{moment.value:.4f}"
        for moment in (method.mean_z, method.width)
    ]
