"""A redshift distribution in words and tables."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.nz.fit import NzFit
from unsmear.report.blocks import Block, Summary, Table, format_entry
from unsmear.report.terminal import print_blocks, print_remarks

_MOST_ROWS = 16
_BAR_WIDTH = 24


def print_nz(fit: NzFit) -> None:
    """The answer and its tables on standard output; notes and warnings on standard error."""
    summary = fit.summary()
    print_blocks([verdict(summary), *details(summary, fit.draws)])
    cuts = [] if fit.catalog.group_edges is None else [f"{z:g}" for z in fit.catalog.group_edges]
    print_remarks(note=[*fit.notes, *group_cuts(cuts)], warning=fit.warnings)


def verdict(summary: Summary) -> str:
    subject = "stack" if summary["method"] == "stack" else "population"
    return (
        f"The {subject} of {summary['galaxies']:,} galaxies has mean redshift "
        f"{format_entry(summary['mean_z'])} and width {format_entry(summary['width'])} "
        f"(errors: {summary['errors']})."
    )


def details(summary: Summary, draws: Floats) -> Iterator[Block]:
    yield from against_stack(summary)
    yield bins(summary, draws, bars=True)
    yield from parts(summary)
    yield from honesty(summary)
    if found := summary["diagnostics"]:
        yield (
            f"{draws[..., 0].size:,} draws: R-hat at most {found['max_rhat']:.3f}, "
            f"ESS at least {found['min_ess']:,.0f}. Seed {summary['seed']}."
        )


def against_stack(summary: Summary) -> Iterator[str]:
    if summary["method"] != "stack":
        stack = summary["stack"]
        yield f"Stacking the PDFs gives {stack['mean_z']:.4f} and {stack['width']:.4f}."


def bins(summary: Summary, draws: Floats, *, bars: bool = False) -> Table:
    """The bins, merged to fit a screen. Thin tails get one row each."""
    edges = np.array(summary["edges"])
    first, last = np.searchsorted(np.cumsum(summary["mean"]), [0.002, 0.99])
    stride = -(-(last + 1 - first) // _MOST_ROWS)
    cuts = np.arange(first - first % stride, last + 1 + stride, stride).clip(max=edges.size - 1)
    cuts = np.union1d(cuts, [0, edges.size - 1])

    def merged(fractions: Floats) -> Floats:
        return np.asarray(np.add.reduceat(fractions, cuts[:-1], axis=-1))

    mean, sd = merged(summary["mean"]), merged(draws).std(axis=(0, 1))
    columns = {
        "z": [f"{low:.4g} to {high:.4g}" for low, high in pairwise(edges[cuts])],
        "share (%)": [f"{100 * m:.2f} ± {100 * s:.2f}" for m, s in zip(mean, sd, strict=True)],
    }
    if summary["method"] != "stack":
        columns["stack (%)"] = [f"{100 * share:.2f}" for share in merged(summary["stack"]["mean"])]
    if bars:
        density = mean / np.diff(edges[cuts])
        lengths = np.rint(_BAR_WIDTH * density / density.max()).astype(int)
        columns[""] = ["#" * length for length in lengths]
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def parts(summary: Summary) -> Iterator[Table]:
    for key, kind in (("groups", "Group"), ("strata", "Stratum")):
        stacks = summary["stack"].get(key, {}) if summary["method"] != "stack" else {}
        rows = []
        for name, part in summary[key].items():
            row = [name, f"{part['galaxies']:,}"]
            row += [format_entry(part["mean_z"]), format_entry(part["width"])]
            if stack := stacks.get(name):
                row += [f"{stack['mean_z']:.4f}", f"{stack['width']:.4f}"]
            rows.append(row)
        if rows:
            headers = [kind, "galaxies", "mean z", "width"]
            yield Table(headers + ["stack z", "stack width"] * bool(stacks), rows)


def group_cuts(cuts: Sequence[str]) -> Iterator[str]:
    if cuts:
        yield f"Groups are cut at {', '.join(cuts)} in each PDF's median; 0 is below {cuts[0]}."


def coverages(summary: Summary) -> dict[str, Summary]:
    """Each set of PDFs that could be checked against true redshifts."""
    found = {"catalog": summary["coverage"]} if summary["coverage"] else {}
    if calibration := summary["calibration"]:
        found |= {"calibration": calibration["before"], "corrected": calibration["after"]}
    return found


def honesty(summary: Summary) -> Iterator[Block]:
    """How often the PDFs hold the truth, and what a calibration changed."""
    rows = []
    for name, found in coverages(summary).items():
        shares = [f"{found[key]:.1%}" for key in ("within_68", "within_95", "outliers")]
        rows.append([name, f"{found['galaxies']:,}", *shares, f"{found['ks_p_value']:.2g}"])
    if rows:
        headers = ["PDFs", "galaxies", "truth in 68%", "in 95%", "beyond 99.9%", "PIT p-value"]
        yield Table(headers, rows)
    if calibration := summary["calibration"]:
        power, shift, wings, outliers = (
            format_entry(calibration[key]) for key in ("power", "shift", "wings", "outliers")
        )
        yield (
            f"Correction: power {power}, shift ({shift})(1 + z), wings {wings}, "
            f"outliers {outliers}."
        )
