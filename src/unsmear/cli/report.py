"""`unsmear report`."""

import sys
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def report(
    result: Path,
    /,
    *,
    out: Path | None = None,
    json: Annotated[bool, Parameter(negative="")] = False,
) -> None:
    """Show a saved result again, and write its report.

    Parameters
    ----------
    result
        A result.nc, or its folder.
    out
        The page to write, or its folder. By default report.html beside result.nc, and NAME.html
        beside any other NAME.nc.
    json
        Print the summary as JSON.
    """
    from unsmear.formats.writing import check_destination
    from unsmear.report import lines, nz
    from unsmear.report.terminal import print_blocks, print_remarks
    from unsmear.results.saved import SavedLines, load, result_file

    result = result_file(result)
    saved = load(result)
    name = "report.html" if result.stem == "result" else f"{result.stem}.html"
    out = out or result.parent
    page = out / name if out.is_dir() else out
    check_destination(page, [result])
    saved.report(page)
    summary = saved.summary()
    if json:
        print(dumps(summary, allow_nan=False))
    elif isinstance(saved, SavedLines):
        verdict = lines.verdict(summary, fixed=saved.provenance["fixed_count"])
        print_blocks([verdict, *lines.details(summary)])
    else:
        print_blocks([nz.verdict(summary), *nz.details(summary, saved.draws)])
    print_remarks("note", summary["notes"])
    print_remarks("warning", summary["warnings"])
    print(f"Wrote {page}", file=sys.stderr)
