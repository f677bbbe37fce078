"""`infer_nz` and `continue_nz`, as users call them."""

from dataclasses import dataclass, field
from functools import cached_property

from unsmear.formats.results.from_nz import record_nz
from unsmear.formats.results.provenance import Call
from unsmear.formats.results.record import NzRecord
from unsmear.nz import continuation, infer
from unsmear.nz.fit import NzFit
from unsmear.results.result import Result, returning


@dataclass(frozen=True, eq=False, repr=False)
class NzResult(NzFit, Result):
    """A `NzFit` that can be plotted, saved, reported and exported."""

    call: Call = field(default_factory=Call)

    @cached_property
    def record(self) -> NzRecord:
        return record_nz(self, self.call)


infer_nz = returning(NzResult, infer.infer_nz)
continue_nz = returning(NzResult, continuation.continue_nz)
