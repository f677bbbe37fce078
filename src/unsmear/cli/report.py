"""`unsmear report`."""

import sys
from pathlib import Path

from unsmear.cli.kinds import Flag
from unsmear.cli.output import print_json


def report(
    result: Path,
    /,
    *,
    out: Path | None = None,
    json: Flag = False,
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
    from unsmear.formats.writing import check_destination, make_folder
    from unsmear.report import lines, nz
    from unsmear.report.terminal import print_blocks, print_remarks
    from unsmear.results.saved import SavedLines, load, result_file

    result = result_file(result)
    saved = load(result)
    name = "report.html" if result.stem == "result" else f"{result.stem}.html"
    out = out or result.parent
    if not out.suffix:
        make_folder(out)
    page = out / name if out.is_dir() else out
    check_destination(page, [result])
    saved.report(page)
    summary = saved.summary()
    if json:
        print_json(summary)
    elif isinstance(saved, SavedLines):
        verdict = lines.verdict(summary, fixed=saved.provenance["fixed_count"])
        print_blocks([verdict, *lines.details(summary)])
    else:
        print_blocks([nz.verdict(summary), *nz.details(summary, saved.draws)])
    print_remarks(note=summary["notes"], warning=summary["warnings"])
    print(f"Wrote {page}", file=sys.stderr)
