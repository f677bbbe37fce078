"""`count_lines`, as users call it."""

from dataclasses import dataclass, field
from functools import cached_property

from unsmear.formats.results.from_lines import record_lines
from unsmear.formats.results.provenance import Call
from unsmear.formats.results.record import LineRecord
from unsmear.lines import count
from unsmear.lines.fit import LineFit
from unsmear.results.result import Result, returning


@dataclass(frozen=True, eq=False, repr=False)
class LineResult(LineFit, Result):
    """A `LineFit` that can be plotted, saved, reported and exported."""

    call: Call = field(default_factory=Call)

    @cached_property
    def record(self) -> LineRecord:
        return record_lines(self, self.call)


count_lines = returning(LineResult, count.count_lines)
