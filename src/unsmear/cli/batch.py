"""`unsmear lines`, given many spectra."""

import sys
from pathlib import Path
from typing import Any

from unsmear.cli.output import print_json
from unsmear.formats.spectra.many import Spectra
from unsmear.lines.model import LineModel
from unsmear.report.batch import print_batch, print_batch_remarks
from unsmear.report.terminal import print_remarks
from unsmear.results.batch import count_lines_in_each

_WORTH_KEEPING = 20  # spectra


def count_each(
    spectra: Spectra, model: LineModel, json: bool, out: Path | None, **options: Any
) -> None:
    if out is None and len(spectra) > _WORTH_KEEPING:
        print_remarks(note=["With --out, tables and maps are written and a stopped run resumes."])
    result = count_lines_in_each(spectra, model, out=out, **options)
    if json:
        print_json(result.summary())
    else:
        listed = out is None or len(spectra) <= _WORTH_KEEPING
        print_batch(spectra.names, result.outcomes, result.seed, listed=listed)
    print_batch_remarks(spectra.names, result.outcomes)
    if out:
        print(f"Wrote {', '.join(result.file_names)} in {out}", file=sys.stderr)
