"""`--json` and `--out DIR`, which every command that fits shares."""

import json
import shlex
import sys
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unsmear.results.lines import LineResult
    from unsmear.results.nz import NzResult

# What followed `unsmear`, as it was typed.
arguments: ContextVar[Sequence[str]] = ContextVar("arguments", default=())


def print_json(summary: dict[str, Any]) -> None:
    print(json.dumps(summary, allow_nan=False))


@dataclass(frozen=True)
class Output:
    """A folder that is ready for result.nc and report.html."""

    result: Path
    report: Path
    inputs: tuple[dict[str, Any], ...]

    @classmethod
    def prepare(cls, folder: Path, inputs: Iterable[Path | None] = ()) -> Output:
        """Call this before the fit, which a path that cannot be written would waste."""
        from unsmear.formats.files import describe_file
        from unsmear.formats.results.netcdf import check_result_destination
        from unsmear.formats.writing import check_destination, make_folder

        make_folder(folder)
        files = [path for path in dict.fromkeys(inputs) if path and path.is_file()]
        result, report = folder / "result.nc", folder / "report.html"
        for path in (result, report):
            check_destination(path, files)
        check_result_destination(result)
        return cls(result, report, tuple(map(describe_file, files)))

    def write(self, fit: LineResult | NzResult, command: str) -> None:
        fit = replace(fit, call=replace(fit.call, command=command, inputs=self.inputs))
        fit.save(self.result)
        fit.report(self.report)

    def finish(self, fit: LineResult | NzResult, seed: int) -> None:
        """Write, with the command as typed and its seed, and say where."""
        words = ["unsmear", *arguments.get()]
        if fit.call.given.get("seed") is None:
            words += ["--seed", str(seed)]
        self.write(fit, shlex.join(words))
        print(f"Wrote {self.result} and {self.report}", file=sys.stderr)
