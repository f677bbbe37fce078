"""`unsmear lines`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from unsmear.base.errors import InputError
from unsmear.cli.inputs import SpectrumInput
from unsmear.cli.kinds import Flag, Numbers
from unsmear.cli.loading import loading
from unsmear.cli.model_options import ModelOptions
from unsmear.cli.output import Output, print_json


def lines(
    *files: Path,
    count: int | None = None,
    max_lines: int | None = None,
    compare: Flag = False,
    betas: Numbers = None,
    precision: float | None = None,
    upper_limits: Numbers = None,
    robustness: Flag = False,
    runs: int = 4,
    draws: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    json: Flag = False,
    out: Path | None = None,
    reading: Annotated[SpectrumInput | None, Parameter(name="*")] = None,
    options: Annotated[ModelOptions | None, Parameter(name="*")] = None,
) -> None:
    """Count the lines in a spectrum, or in each of many.

    Parameters
    ----------
    files
        A spectrum; or several files, a pattern such as 'night*.fits', a cube or a table of spectra.
    count
        Fit exactly this many lines.
    max_lines
        Give each count up to this an evidence, and the same prior. This takes longer.
    compare
        Set the estimators of the evidence side by side, for each count up to --max-lines.
    betas
        The ladder for --compare, from 1 to 0; adapted by default.
    precision
        The standard error asked of each ln evidence, or twice that of each probability.
    upper_limits
        Positions at which to limit the size of a line.
    robustness
        Count again under wider and narrower priors, and another shape and baseline.
    runs
        The number of independent runs, whose scatter gives the errors.
    draws
        The fewest posterior draws to keep: 500, or 250 for each of many spectra.
    seed
        Repeats a run exactly.
    threads
        How many cores to use; all by default.
    scheduler
        The address of a Dask scheduler, whose workers fit many spectra.
    json
        Print the summary as JSON.
    out
        A folder for result.nc and report.html; of many spectra, for tables, maps and resuming.
    """
    if not files:
        raise InputError("Name the file of a spectrum, or several.")
    if compare and (max_lines is None or count is not None or upper_limits or robustness):
        raise InputError("--compare needs --max-lines, and no --count, limits or --robustness.")
    if compare and out:
        raise InputError("--compare makes a table, and no result for --out. Keep it with --json.")
    if betas and not compare:
        raise InputError("--betas belongs to --compare.")

    with loading():
        from unsmear.formats.files import matching_files
        from unsmear.lines.spectrum import Spectrum
        from unsmear.report.lines import print_lines
        from unsmear.report.terminal import print_remarks
        from unsmear.results.lines import count_lines

    files = tuple(file for pattern in files for file in matching_files(pattern))
    options = options or ModelOptions()
    model, spectrum = options.build(), (reading or SpectrumInput()).read(*files)
    shared: dict[str, Any] = {"max_lines": max_lines, "precision": precision, "runs": runs}
    shared |= {"seed": seed, "threads": threads}
    asked: dict[str, Any] = {"count": count, "robustness": robustness}
    asked |= {} if draws is None else {"draws": draws}
    asked |= shared | {"upper_limits": upper_limits or ()}
    if not isinstance(spectrum, Spectrum):
        from unsmear.cli.batch import count_each

        if compare:
            raise InputError(f"--compare takes one spectrum, not {len(spectrum):,}.")
        return count_each(spectrum, model, json, out, scheduler=scheduler, **asked)
    if scheduler:
        raise InputError("--scheduler shares out many spectra, and this is one.")
    if compare:
        from unsmear.lines.comparison import compare_evidence
        from unsmear.report.evidence import print_comparison

        comparison = compare_evidence(spectrum, model, betas=betas, **shared)
        if json:
            print_json(comparison.summary())
        else:
            print_comparison(comparison)
        return
    profile = Path(options.shape) if options.shape else None
    output = Output.prepare(out, [*files, options.model, profile]) if out else None
    fit = count_lines(spectrum, model, **asked)
    try:
        if json:
            print_json(fit.summary())
            print_remarks(note=fit.spectrum.notes, warning=fit.warnings)
        else:
            print_lines(fit)
    finally:  # A reader that leaves early, such as `head`, must not cost the files.
        if output:
            output.finish(fit, fit.settings.seed)
