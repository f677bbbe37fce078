"""`unsmear lines`."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from unsmear.base.errors import InputError
from unsmear.cli.inputs import SpectrumInput
from unsmear.cli.output import Output

if TYPE_CHECKING:
    from unsmear.lines.model import LineModel

Numbers = Annotated[list[float] | None, Parameter(consume_multiple=True, negative="")]
Pairs = Annotated[list[tuple[float, float]] | None, Parameter(consume_multiple=True, negative="")]
Flag = Annotated[bool, Parameter(negative="")]


@Parameter(group="The model")
@dataclass(kw_only=True)
class ModelOptions:
    model: Path | None = None
    """A TOML file of these options. Those given here override it."""
    shape: str | None = None
    """auto, gaussian, lorentzian, voigt, or a file that tabulates the profile."""
    fwhm: Numbers = None
    """The lines' width: one number, or its bounds."""
    widths: Literal["pooled", "shared", "free"] | None = None
    """Whether widths agree unless the data object, are all the same, or are independent."""
    height: Numbers = None
    """The bounds of a line's height."""
    area: Numbers = None
    """The bounds of a line's area."""
    position: Numbers = None
    """The bounds of a line's position."""
    sign: Literal["emission", "absorption", "both"] | None = None
    """Which way lines point; up by default."""
    multiplet: Pairs = None
    """OFFSET RATIO of each member of a pattern that counts as one line."""
    known: Numbers = None
    """Positions of lines that are there for certain."""
    wings: bool | None = None
    """Whether a line may have uncounted shoulders and broad wings."""
    baseline: Literal["smooth", "none", "constant", "linear", "quadratic", "cubic"] | None = None
    """The form of the baseline; smooth by default."""
    level: Numbers = None
    """The baseline's level: one number, or its bounds."""
    knots: int | None = None
    """The number of pieces of a smooth baseline."""
    step: bool | None = None
    """Whether the baseline may step under each line."""
    noise: Literal["auto", "white", "known", "poisson"] | None = None
    """Infer all of the noise, or only its scale; take the errors as they are; or take counts."""
    transmittance: bool | None = None
    """Whether y is a transmittance, to be fitted as absorbance."""
    exclude: Pairs = None
    """LO HI of each range of x to leave out."""
    seams: Numbers = None
    """Where to cut a long spectrum into sections; with no values, nowhere."""
    count_prior: Numbers = None
    """The mean of a geometric prior on the count, or a weight for each count from 0."""

    def build(self) -> LineModel:
        from unsmear.formats.model_file import read_model, read_shape
        from unsmear.lines.model import SIZES, LineModel

        stated = {name: value for name, value in asdict(self).items() if value is not None}
        model = read_model(stated.pop("model")) if self.model else LineModel()
        if self.shape:
            stated["shape"] = read_shape(self.shape)
        if self.count_prior and len(self.count_prior) == 1:
            stated["count_prior"] = self.count_prior[0]
        if self.height or self.area:
            stated = dict.fromkeys(SIZES) | stated
        return replace(model, **stated)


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
        A spectrum; or several files, a cube or a table of spectra.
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

    from unsmear.lines.comparison import compare_evidence
    from unsmear.lines.spectrum import Spectrum
    from unsmear.report.evidence import print_comparison
    from unsmear.report.lines import print_line_remarks, print_lines
    from unsmear.results.lines import count_lines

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
        comparison = compare_evidence(spectrum, model, betas=betas, **shared)
        if json:
            print(dumps(comparison.summary(), allow_nan=False))
        else:
            print_comparison(comparison)
        return
    profile = Path(options.shape) if options.shape else None
    output = Output.prepare(out, [*files, options.model, profile]) if out else None
    fit = count_lines(spectrum, model, **asked)
    try:
        if json:
            print(dumps(fit.summary(), allow_nan=False))
            print_line_remarks(fit)
        else:
            print_lines(fit)
    finally:  # A reader that leaves early, such as `head`, must not cost the files.
        if output:
            output.finish(fit, fit.settings.seed)
