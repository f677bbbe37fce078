"""`unsmear demo`."""

from typing import Literal


def demo(job: Literal["lines", "nz"] | None = None, /) -> None:
    """Run the two reference analyses on generated data.

    Parameters
    ----------
    job
        Run only this one.
    """
    if job != "nz":
        _lines()
    if job is None:
        print()
    if job != "lines":
        _nz()


def _lines() -> None:
    from unsmear.lines.count import count_lines
    from unsmear.lines.mock import textbook_problem
    from unsmear.report.lines import print_lines

    print("How many lines are there? The truth: two, at 0.187 and 0.585, of area 0.60 and 0.71.\n")
    print_lines(count_lines(*textbook_problem(), max_lines=4, seed=1))


def _nz() -> None:
    from unsmear.nz.infer import infer_nz
    from unsmear.nz.mock import mock_survey
    from unsmear.report.nz import print_nz

    survey = mock_survey(seed=1)
    print(
        f"What is the redshift distribution? The truth: mean {survey.true_z.mean():.4f}, "
        f"width {survey.true_z.std():.4f}.\n"
    )
    print_nz(infer_nz(survey.catalog(), reference=survey.reference, seed=1))
