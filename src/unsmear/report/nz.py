"""A redshift distribution on the terminal."""

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.estimate import Estimate
from unsmear.nz.calibration import Calibrated
from unsmear.nz.coverage import Coverage
from unsmear.nz.distribution import Distribution
from unsmear.nz.fit import NzFit
from unsmear.report.terminal import format_estimate, plain_console, print_remarks, print_table

_MOST_ROWS = 16
_BAR_WIDTH = 24


def print_nz(fit: NzFit) -> None:
    """The answer and its tables on standard output; notes and warnings on standard error."""
    console = plain_console()
    subject = "stack" if fit.method == "stack" else "population"
    console.print(
        f"The {subject} of {fit.result.whole.galaxies:,} galaxies has mean redshift "
        f"{format_estimate(fit.mean_z)} and width {format_estimate(fit.width)} "
        f"(errors: {fit.errors}).",
        soft_wrap=True,
    )
    if fit.method != "stack":
        stack = fit.stack.whole
        console.print(
            f"Stacking the PDFs gives {stack.mean_z.value:.4f} and {stack.width.value:.4f}."
        )
    _print_bins(fit)
    _print_parts("Group", fit.groups, fit.stack.groups if fit.method != "stack" else {})
    _print_parts("Stratum", fit.strata, {})
    _print_coverage(fit.coverage, fit.calibration)
    if fit.diagnostics:
        console.print(
            f"{fit.draws[..., 0].size:,} draws: R-hat at most {fit.diagnostics.max_rhat:.3f}, "
            f"ESS at least {fit.diagnostics.min_ess:,.0f}. Seed {fit.seed}."
        )
    print_nz_remarks(fit)


def print_nz_remarks(fit: NzFit) -> None:
    print_remarks("note", fit.notes)
    print_remarks("warning", fit.warnings)


def _print_bins(fit: NzFit) -> None:
    """The bins, merged to fit a screen. Thin tails get one row each."""
    whole, edges = fit.result.whole, fit.edges
    first, last = np.searchsorted(np.cumsum(whole.mean), [0.002, 0.99])
    stride = -(-(last + 1 - first) // _MOST_ROWS)
    cuts = np.arange(first - first % stride, last + 1 + stride, stride).clip(max=edges.size - 1)
    cuts = np.union1d(cuts, [0, edges.size - 1])

    def merged(fractions: Floats) -> Floats:
        return np.asarray(np.add.reduceat(fractions, cuts[:-1], axis=-1))

    mean, sd = merged(whole.mean), merged(whole.draws).std(axis=(0, 1))
    density = mean / np.diff(edges[cuts])
    columns = {
        "z": [
            f"{low:.4g} to {high:.4g}"
            for low, high in zip(edges[cuts], edges[cuts[1:]], strict=False)
        ],
        "share (%)": [f"{100 * m:.2f} ± {100 * s:.2f}" for m, s in zip(mean, sd, strict=True)],
    }
    if fit.method != "stack":
        columns["stack (%)"] = [f"{100 * share:.2f}" for share in merged(fit.stack.whole.mean)]
    lengths = np.rint(_BAR_WIDTH * density / density.max()).astype(int)
    columns[""] = [("#" * length).ljust(_BAR_WIDTH, ".") for length in lengths]
    print_table(list(columns), zip(*columns.values(), strict=True))


def _print_parts(
    kind: str, parts: dict[str, Distribution], stacks: dict[str, Distribution]
) -> None:
    if not parts:
        return
    rows = []
    for name, part in parts.items():
        row = [
            name,
            f"{part.galaxies:,}",
            format_estimate(part.mean_z),
            format_estimate(part.width),
        ]
        if stack := stacks.get(name):
            row += [f"{stack.mean_z.value:.4f}", f"{stack.width.value:.4f}"]
        rows.append(row)
    print_table(
        [kind, "galaxies", "mean z", "width", *["stack z", "stack width"] * bool(stacks)], rows
    )


def _print_coverage(own: Coverage | None, calibrated: Calibrated | None) -> None:
    coverages = {"catalog": own} if own else {}
    if calibrated:
        coverages |= {"calibration": calibrated.before, "corrected": calibrated.after}
    rows = []
    for name, coverage in coverages.items():
        found = coverage.summary()
        shares = [f"{found[key]:.1%}" for key in ("within_68", "within_95", "outliers")]
        rows.append([name, f"{found['galaxies']:,}", *shares, f"{found['ks_p_value']:.2g}"])
    if rows:
        headers = ["PDFs", "galaxies", "truth in 68%", "in 95%", "beyond 99.9%", "PIT p-value"]
        print_table(headers, rows)
    if calibrated:
        summary = calibrated.summary()
        power, shift, wings, outliers = (
            format_estimate(Estimate(**summary[key]))
            for key in ("power", "shift", "wings", "outliers")
        )
        plain_console().print(
            f"Correction: power {power}, shift ({shift})(1 + z), wings {wings}, "
            f"outliers {outliers}.",
            soft_wrap=True,
        )
