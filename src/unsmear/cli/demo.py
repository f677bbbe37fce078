"""`unsmear demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from unsmear.cli.output import Output

if TYPE_CHECKING:
    from unsmear.results.lines import LineResult
    from unsmear.results.nz import NzResult


def demo(job: Literal["lines", "nz"] | None = None, /, *, out: Path | None = None) -> None:
    """Run the two reference analyses on generated data.

    Parameters
    ----------
    job
        Run only this one.
    out
        A folder for result.nc and report.html. If both jobs run, each gets a folder inside it.
    """
    jobs = {name: run for name, run in (("lines", _lines), ("nz", _nz)) if job in (None, name)}
    outputs = {name: Output.prepare(out if job else out / name) for name in jobs} if out else {}
    for name, run in jobs.items():
        fit = run()
        print()
        if outputs:
            outputs[name].write(fit, f"unsmear demo {name}")
    for output in outputs.values():
        print(f"Report: {output.report}")


def _lines() -> LineResult:
    from unsmear.lines.mock import textbook_problem
    from unsmear.report.lines import print_lines
    from unsmear.results.lines import count_lines

    print("How many lines are there? The truth: two, at 0.187 and 0.585, of area 0.60 and 0.71.\n")
    fit = count_lines(*textbook_problem(), max_lines=4, draws=2000, seed=1)
    print_lines(fit)
    return fit


def _nz() -> NzResult:
    from unsmear.nz.mock import mock_survey
    from unsmear.report.nz import print_nz
    from unsmear.results.nz import infer_nz

    survey = mock_survey(seed=1)
    print(
        f"What is the redshift distribution? The truth: mean {survey.true_z.mean():.4f}, "
        f"width {survey.true_z.std():.4f}.\n"
    )
    fit = infer_nz(survey.catalog(), reference=survey.reference, seed=1)
    print_nz(fit)
    return fit
